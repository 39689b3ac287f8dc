"""The inbox record: what Finance decided about one `eventId`. It is kept for ever."""

from typing import ClassVar

from towline.contract.delivery import ConsumerStatus
from towline.model import Instant, iso
from towline.store.records import IndexKey, Key, Record, due_index_key, joined


class InboxRecord(Record):
    KIND: ClassVar[str] = "inbox"

    event_id: str
    envelope: str
    trace_id: str
    received_at: Instant
    decided_at: Instant
    status: ConsumerStatus
    code: str
    message: str
    source_id: str | None = None
    attempts: int = 1
    due: Instant | None = None
    ticket: str = ""
    holds_id: bool = True
    """False where a waiting event turned out to be a damaged copy: the true event may still come."""

    @property
    def key(self) -> Key:
        return inbox_key(self.event_id)

    @property
    def spot(self) -> IndexKey | None:
        return due_index_key(self.status, self.event_id, self.due, self.received_at) if self.due else None


class DisplacedRecord(InboxRecord):
    """A record that created nothing, and whose `eventId` has gone to another body."""

    KIND: ClassVar[str] = "displaced"

    @property
    def key(self) -> Key:
        return Key(inbox_key(self.event_id).pk, joined("displaced", iso(self.decided_at), self.ticket))


def inbox_key(event_id: str) -> Key:
    return Key(joined("inbox", event_id))
