"""The fee exchange, on good days and bad."""

from typing import Any

from towline import exact_json
from towline.contract.delivery import EVENT_PATH, SERVICE_TOKEN_HEADER
from towline.contract.envelope import canonical_hash
from towline_cli.api import path
from towline_cli.cases import CASE_COLUMNS
from towline_cli.checks import expect, until
from towline_cli.demo.stage import Stage
from towline_cli.fees import SOURCE_COLUMNS
from towline_cli.operations import reconciled
from towline_cli.output import say, table

TENANT = "123"
DRAFT = {
    "tenantId": TENANT,
    "customerId": "C-1",
    "customerName": "深圳示例贸易有限公司",
    "feeItemId": "I-7",
    "feeItemCode": "OCEAN",
    "feeItemName": "海运费",
    "direction": "RECEIVABLE",
    "businessDate": "2026-08-10",
    "currency": "CNY",
    "totalAmount": "600.00",
}


def fee_path(fee_id: str) -> str:
    return f"/firstleg/v1/inbounds/456/fees/{fee_id}"


def publish(stage: Stage, fee_id: str, **changes: str) -> str:
    stage.api.put(fee_path(fee_id), DRAFT | changes)
    return str(stage.api.post(f"{fee_path(fee_id)}/approve")["eventId"])


def adjust(stage: Stage, fee_id: str, amount: str) -> None:
    adjustment = {"fromVersion": 1, "reason": "Reweighed", "changes": {"totalAmount": amount}}
    stage.api.post(f"{fee_path(fee_id)}/adjust", adjustment)


def sources_become(stage: Stage, fee_id: str, *wanted: tuple[str, str]) -> list[dict[str, Any]]:
    return until(
        f"the sources of fee {fee_id}",
        lambda: list(stage.api.each("/finance/v1/sources", tenantId=TENANT, feeId=fee_id)),
        lambda found: tuple((each["status"], each["totalAmount"]) for each in found) == wanted,
    )


def _outbox_becomes(stage: Stage, fee_id: str, status: str) -> None:
    events = until(
        f"an outbox item to be {status}",
        lambda: stage.api.get(fee_path(fee_id))["events"],
        lambda found: found[-1]["status"] == status,
    )
    table(events, ("eventId", "status", "attempts", "code"))


def _send(stage: Stage, envelope: dict[str, Any]) -> dict[str, Any]:
    headers = {SERVICE_TOKEN_HEADER: stage.service_token}
    reply = stage.api.raw("POST", EVENT_PATH, exact_json.dumps(envelope).encode(), headers).json_object() or {}
    table([reply | (reply.get("data") or {})], ("code", "consumerStatus", "sourceId", "replay"))
    return reply


def _case_opens(stage: Stage, subject: str) -> None:
    def cases() -> list[dict[str, Any]]:
        return [case for case in stage.api.each("/ops/v1/cases", status="OPEN") if case["subject"] == subject]

    table(until("a case", cases), CASE_COLUMNS)


def life_of_a_fee(stage: Stage) -> None:
    stage.scene("Firstleg approves a fee. Finance verifies it against the snapshot and keeps a source.")
    event_id = publish(stage, "789")
    table(sources_become(stage, "789", ("AVAILABLE", "600.00")), SOURCE_COLUMNS)

    stage.scene("The same event comes again. It gets the first answer, and nothing changes.")
    envelope = stage.api.get(path("/finance/v1/events/{}", event_id))["envelope"]
    expect("the duplicate's mark", _send(stage, envelope).get("replay"), "FIN-EVT-001")

    stage.scene("Its eventId comes with other content. The first stands, and a case keeps the second.")
    payload = envelope["payload"] | {"note": "x"}
    reply = _send(stage, envelope | {"payload": payload, "payloadHash": canonical_hash(payload)})
    expect("the conflict's code", reply.get("code"), "FIN-EVT-002")
    sources_become(stage, "789", ("AVAILABLE", "600.00"))
    _case_opens(stage, event_id)

    stage.scene("The fee is adjusted. Only the new version is billable.")
    adjust(stage, "789", "640.50")
    table(sources_become(stage, "789", ("SUPERSEDED", "600.00"), ("AVAILABLE", "640.50")), SOURCE_COLUMNS)

    stage.scene("The fee is voided. Nothing is deleted.")
    stage.api.post(f"{fee_path('789')}/void", {"version": 2, "reason": "Shipment cancelled"})
    table(sources_become(stage, "789", ("SUPERSEDED", "600.00"), ("VOIDED", "640.50")), SOURCE_COLUMNS)
    _outbox_becomes(stage, "789", "DELIVERED")


def outage(stage: Stage) -> None:
    stage.scene("The link to Finance goes down, and comes back. The event waits, and arrives once.")
    stage.finance_link.down = True
    publish(stage, "790")
    _outbox_becomes(stage, "790", "RETRYING")
    stage.finance_link.down = False
    _outbox_becomes(stage, "790", "DELIVERED")
    table(sources_become(stage, "790", ("AVAILABLE", "600.00")), SOURCE_COLUMNS)


def dead_letter(stage: Stage) -> None:
    stage.scene("The link stays down past the last attempt. The event becomes a dead letter, and the alarm fires.")
    stage.finance_link.down = True
    event_id = publish(stage, "791")
    _outbox_becomes(stage, "791", "FAILED")
    stage.finance_link.down = False
    _case_opens(stage, event_id)
    _alarm_becomes(stage, "ALARM", dead_letters=1)


def _alarm_becomes(stage: Stage, state: str, dead_letters: int) -> None:
    def read() -> tuple[str, int]:
        status = stage.api.get("/ops/v1/status")
        alarms = {alarm["name"]: alarm["state"] for alarm in status["alarms"]}
        return alarms["fees-dead-letters"], status["deadLetters"]["fees"]

    found = until(f"the alarm to be {state}", read, lambda found: found == (state, dead_letters))
    say("Alarm fees-dead-letters: {}. Dead letters: {}.".format(*found))


def recovery(stage: Stage) -> None:
    stage.scene("The operator replays the case. The event arrives, the alarm clears, and both sides agree.")
    run = stage.api.post("/ops/v1/bulk", {"kind": "OUTBOX_FAILED", "reason": "Finance is back"})
    until("the replay", lambda: stage.api.get(f"/ops/v1/bulk/{run['bulkId']}")["closed"])
    _outbox_becomes(stage, "791", "DELIVERED")
    _alarm_becomes(stage, "OK", dead_letters=0)
    found = reconciled(stage.api)
    say(f"Reconciled {found['checked']} fees and bills: {len(found['differences'])} differences.")
    expect("the differences", found["differences"], [])
