"""What Firstleg's routes return."""

from typing import Any

from towline.contract.envelope import SourceType
from towline.firstleg.outbox import Status
from towline.model import Instant, Model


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
