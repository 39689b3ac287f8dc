"""The inbox record: what Finance decided about one `eventId`. It is kept for ever."""

from towline.contract.delivery import ConsumerStatus
from towline.jobs.model import Job
from towline.model import Instant


class InboxRecord(Job):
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
    came_after: int | None = None
    """A higher `sequence` of the same fee, where one came first. It decides nothing."""
    holds_id: bool = True
    """False where a waiting event turned out to be a damaged copy: the true event may still come."""


class DisplacedRecord(InboxRecord):
    """A record that created nothing, and whose `eventId` has gone to another body."""
