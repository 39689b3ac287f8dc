"""Finance's work in the background: events that wait for their snapshot, replays, and bills that a crash left."""

from collections.abc import Sequence
from datetime import datetime

from towline.audit.entries import Attribution
from towline.batching import batched
from towline.billing.bills import Billing
from towline.billing.model import BILLING
from towline.cases.model import Case
from towline.contract.delivery import MAX_BATCH_EVENTS
from towline.finance.arrival import Arrival
from towline.finance.inbox import Inbox
from towline.finance.inbox_record import InboxRecord, inbox_key
from towline.jobs.backlog import QUEUE_GRACE_SECONDS, overdue
from towline.jobs.messages import RetryMessage
from towline.store.table import readable


class FollowUp:
    waiting_states: Sequence[str] = ("PENDING_SOURCE", BILLING)

    def __init__(self, inbox: Inbox, billing: Billing) -> None:
        self._billing = billing
        self._inbox, self.cases, self._table = inbox, inbox.cases, inbox.cases.table

    def retry(self, nudges: Sequence[RetryMessage]) -> dict[RetryMessage, datetime]:
        now = self._table.clock.now()
        due = [record for record, at in self._waiting(nudges) if at <= now]
        self._inbox.receive([_again(record, record.ticket) for record in due])
        return {self._inbox.nudge_for(record): at for record, at in self._waiting(nudges)}

    def sweep(self, restart: bool) -> None:
        self._billing.sweep(restart, self.cases.unreadable_item)
        due_by = None if restart else self._table.clock.after(-QUEUE_GRACE_SECONDS)
        for records in overdue(
            self._table, InboxRecord, ["PENDING_SOURCE"], due_by, MAX_BATCH_EVENTS, self.cases.unreadable_item
        ):
            self._inbox.receive([_again(record, None) for record in records])

    def replay(self, cases: Sequence[Case], by: Attribution) -> None:
        for part in batched(cases, MAX_BATCH_EVENTS):
            bodies = self.cases.bodies(part)
            self._inbox.receive([Arrival(body, self._table.clock.random_id(), replay=by) for body in bodies])

    def abandon(self, nudge: RetryMessage) -> None:
        """A waiting event has no limit of attempts: the sweeper goes on with it, and it gets a case at the end of
        `source.retention`."""

    def _waiting(self, nudges: Sequence[RetryMessage]) -> list[tuple[InboxRecord, datetime]]:
        items = self._table.items(inbox_key(nudge.subject) for nudge in nudges).values()
        records = readable(InboxRecord, items, self.cases.unreadable_item)
        return [(record, record.due) for record in records if record.due and self._inbox.nudge_for(record) in nudges]


def _again(record: InboxRecord, ticket: str | None) -> Arrival:
    return Arrival(record.envelope.encode(), record.trace_id, record.attempts + 1, own_retry=True, ticket=ticket)
