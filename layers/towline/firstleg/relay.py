"""The relay is the outbox's job: its first attempt comes from the table's stream, and the runner does the rest."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from towline import telemetry
from towline.budgets import WORKER_START_SECONDS
from towline.cases.model import Case, Finding
from towline.cases.store import CaseStore
from towline.contract.delivery import MAX_BATCH_EVENTS
from towline.errors import Unavailable
from towline.firstleg import outbox
from towline.firstleg.finance_client import FinanceClient
from towline.firstleg.outbox import WAITING, OutboxItem
from towline.firstleg.store import outbox_key
from towline.jobs.handler import Handler
from towline.jobs.model import Outcome
from towline.jobs.runner import Runner
from towline.settings import Rollout
from towline.store.records import Key, shards
from towline.store.table import readable
from towline.store.unit_of_work import UnitOfWork
from towline.telemetry import logger


class Relay(Handler[OutboxItem]):
    model, batch_size = OutboxItem, MAX_BATCH_EVENTS

    def __init__(self, finance: FinanceClient, rollout: Rollout) -> None:
        self._finance = finance
        self.partitions = shards(*(state for state in WAITING if state != "HELD" or not rollout.hold_changes))

    def key(self, subject: str) -> Key:
        return outbox_key(subject)

    def run(self, jobs: Sequence[OutboxItem], deadline: datetime) -> list[Outcome]:
        return self._finance.send(jobs, deadline)

    def finished(self, work: UnitOfWork, job: OutboxItem, started: OutboxItem, outcome: Outcome) -> OutboxItem:
        return outbox.delivered(job, started.attempts, outcome, work.clock.now())

    def failed(self, job: OutboxItem, outcome: Outcome) -> OutboxItem:
        return outbox.failed(job, outcome)

    def finding(self, work: UnitOfWork, job: OutboxItem, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        if job.status == "REJECTED":
            work.afterwards(partial(telemetry.count, "Rejections"))
        finding = usual.but(kind=f"OUTBOX_{job.status}", tenant_id=job.tenant_id, dead_letter=job.status == "FAILED")
        return finding, {"body": job.envelope.encode()}

    def case_about(self, job: OutboxItem) -> str:
        return job.event_id

    def replays(self, case: Case) -> bool:
        return case.kind.startswith("OUTBOX_")


def from_stream(runner: Runner[OutboxItem], cases: CaseStore, event: dict[str, Any]) -> dict[str, Any]:
    """A failing event goes to the queue, so only a failing table makes the stream try again."""
    changes = [record["dynamodb"] for record in event["Records"]]
    try:
        items = readable(OutboxItem, (change["NewImage"] for change in changes), cases.report_damage)
        runner.run_now(
            (item for item in items if item.status == "PENDING"), cases.table.clock.after(WORKER_START_SECONDS)
        )
    except Unavailable:
        logger.exception("the stream will bring these records again")
        return {"batchItemFailures": [{"itemIdentifier": changes[0]["SequenceNumber"]}]}
    return {"batchItemFailures": []}
