"""What Firstleg's routes return."""

from typing import Any, Literal

from towline.contract.envelope import SourceType
from towline.contract.snapshot import Direction
from towline.firstleg.outbox import Status
from towline.model import Day, Instant, Model


class SavedDraft(Model):
    source_type: SourceType
    fee_id: str
    draft: dict[str, Any]


class Published(Model):
    source_type: SourceType
    fee_id: str
    fee_version: int
    publication_status: str
    event_id: str


class EventState(Model):
    event_id: str
    status: Status
    attempts: int
    code: str | None
    next_attempt_at: Instant | None


class FeeHistory(SavedDraft):
    versions: list[dict[str, Any]]
    """Each version's snapshot, with who published or voided it and why."""
    events: list[EventState]


class PublicationState(Model):
    source_type: SourceType
    fee_id: str
    fee_version: int | None
    review_status: str
    publication_status: str


FeeState = Literal["DRAFT", Status, "MISSING"]


class FeeRow(Model):
    """A draft, or a fee at its latest version."""

    source_type: SourceType
    parent_id: str
    fee_id: str
    fee_version: int | None
    publication_status: str
    state: FeeState
    """How far its latest event has got. MISSING: the table has lost it."""
    code: str | None
    """Finance's answer to that event."""
    tenant_id: str
    customer_id: str
    customer_name: str
    fee_item_name: str
    direction: Direction
    business_date: Day
    currency: str
    total_amount: str
