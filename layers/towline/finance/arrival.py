"""One body on its way through the inbox, and the line that the log gets about it."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from towline.cases.model import Replay
from towline.contract.delivery import EventReply
from towline.contract.envelope import Event, Malformed, read_event
from towline.contract.logs import event_fields
from towline.contract.snapshot import SnapshotAnswer


@dataclass
class Arrival:
    body: bytes
    trace_id: str
    attempt: int | None = None
    own_retry: bool = False
    """Finance itself is trying a waiting event again."""
    damage: str | None = None
    """A stored item that it needs cannot be read."""
    replay: Replay | None = None
    answer: SnapshotAnswer | None = None
    of_head: dict[int, SnapshotAnswer] = field(default_factory=dict)
    """By version: what Firstleg has of the one that Finance holds, where this event casts doubt on that."""
    at: datetime | None = None

    @cached_property
    def event(self) -> Event | Malformed:
        return read_event(self.body)


def log_line(arrival: Arrival, reply: EventReply) -> dict[str, object]:
    event, status = arrival.event, reply.data.consumer_status if reply.data else None
    if isinstance(event, Event):
        about = event_fields(event.id, arrival.trace_id, event.envelope.tenant_id, event.fee, arrival.attempt, status)
    else:
        about = event_fields(event.event_id, arrival.trace_id, None, None, arrival.attempt, status)
    return about | {"code": reply.code, "duplicate": reply.replay is not None}
