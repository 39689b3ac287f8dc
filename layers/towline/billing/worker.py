"""Finishes the bills that a crash, or a request's deadline, left half built."""

from collections.abc import Sequence
from datetime import datetime

from towline.billing.bills import Bills
from towline.billing.model import Reminder
from towline.billing.store import BILLING, reminder_key
from towline.cases.model import Finding
from towline.jobs.handler import Handler
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.store.records import Key, shards
from towline.store.unit_of_work import UnitOfWork


class HalfBuiltBills(Handler[Reminder]):
    """A bill's last step deletes its reminder."""

    model, partitions = Reminder, shards(BILLING)

    def __init__(self, bills: Bills) -> None:
        self._bills = bills

    def key(self, subject: str) -> Key:
        return reminder_key(subject)

    def run(self, jobs: Sequence[Reminder], deadline: datetime) -> list[Outcome]:
        return [UNFINISHED if self._bills.finish(self._bills.step(job), deadline).progress else DONE for job in jobs]

    def finding(self, work: UnitOfWork, job: Reminder, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        return usual.but(tenant_id=job.scope), {}
