"""What the ship's API returns."""

from typing import Any

from towline.model import Model
from towline.vessel.documents.types import State
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.packet import Attachment


class AttachmentState(Attachment):
    bytes_ashore: int
    stored_ashore: bool


class Document(Model):
    type: str
    id: str
    revision: int
    revision_id: str | None
    state: State
    body: dict[str, Any]
    receipt: Result | None
    attachments: list[AttachmentState]
    conflict: bool
    written_at: str


class Imported(Model):
    written: int
    unchanged: int


class Status(Model):
    database_id: str
    vessel_id: str
    name: str
    open: int
    """Documents without a receipt."""
    rejected: int
    conflicts: int
    bytes_to_send: int
    """Of packets and attachments; documents that are not yet packed are not counted."""
    last_contact: str | None
    bytes_sent: int
    bytes_received: int
    troubles: list[str]


class SyncResult(Model):
    done: bool
    cause: str | None = None
    """Why work is left."""
    requests: int
    bytes_sent: int
    bytes_received: int
    open: int
    rejected: int
    conflicts: int


class ConflictSide(Document):
    keep: str
    """What to pass to `resolve`: `mine` for the version that this ship shows, and otherwise `other` or its ID."""


class Conflict(Model):
    type: str
    id: str
    versions: list[ConflictSide]


class Restored(Model):
    kept: str | None
    """Where the file that was replaced is now."""
