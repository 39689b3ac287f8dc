"""A fee changes after it was billed."""

from towline_cli.billing import BILL_COLUMNS, REVERSAL_COLUMNS
from towline_cli.checks import expect
from towline_cli.demo.fees import TENANT, adjust, sources_become
from towline_cli.demo.stage import Stage
from towline_cli.output import table

BILL = "/finance/v1/bills/B-1"


def _tasks_are(stage: Stage, status: str) -> None:
    tasks = list(stage.api.each("/finance/v1/reversals", tenantId=TENANT))
    table(tasks, REVERSAL_COLUMNS)
    expect("the reversal tasks", [task["status"] for task in tasks], [status])


def _bill_is(stage: Stage, version: int, total: str) -> None:
    bill = stage.api.get(BILL)
    table([bill], BILL_COLUMNS)
    expect("the bill", (bill["status"], bill["version"], bill["total"]), ("ISSUED", version, total))


def reissue(stage: Stage) -> None:
    stage.scene("A clerk bills what is in the pool.")
    pool = stage.api.each("/finance/v1/pool", tenantId=TENANT)
    stage.api.put(BILL, {"tenantId": TENANT, "sourceIds": [source["sourceId"] for source in pool]})
    _bill_is(stage, 1, "600.00")

    stage.scene("The billed fee is adjusted. The bill is frozen, so a reversal task opens.")
    adjust(stage, "790", "575.25")
    sources_become(stage, "790", ("SUPERSEDED", "600.00"), ("AVAILABLE", "575.25"))
    _bill_is(stage, 1, "600.00")
    _tasks_are(stage, "OPEN")

    stage.scene("The clerk reissues the bill, which closes the task.")
    stage.api.post(f"{BILL}/reissue", {"fromVersion": 1, "reason": "Reweighed"})
    _bill_is(stage, 2, "575.25")
    _tasks_are(stage, "DONE")
