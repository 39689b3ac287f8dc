"""Finishes the bills that a crash, or a request's deadline, left half built."""

from collections.abc import Sequence
from datetime import datetime

from towline.billing.bills import Bills
from towline.billing.model import Reminder
from towline.billing.store import BILLING, reminder_key
from towline.jobs.handler import Handler
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.store.records import Key, shards


class HalfBuiltBills(Handler[Reminder]):
    """A bill's last step deletes its reminder."""

    model, partitions = Reminder, shards(BILLING)

    def __init__(self, bills: Bills) -> None:
        self._bills = bills

    def key(self, subject: str) -> Key:
        return reminder_key(subject)

    def run(self, jobs: Sequence[Reminder], deadline: datetime) -> list[Outcome]:
        return [UNFINISHED if self._bills.finish(job.bill_id, deadline).progress else DONE for job in jobs]
