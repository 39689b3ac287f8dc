"""What the ship's API returns."""

from typing import Any, Literal

from towline.model import Model
from towline.vessel.documents.references import Answered, DocumentName
from towline.vessel.documents.types import State
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.packet import Attachment

Alert = Literal["FILE_DAMAGED", "SHORE_REFUSES", "NOT_RECOVERED", "COPY_LOST", "COPY_DAMAGED", "BACKUP_FAILED"]
"""The worst first. The file needs a restore; the shore refuses the key or the database; a file that a restore kept
holds work; something must be written again; the shore has the sound copy; the daily backup failed."""
Obstacle = Literal["LINK_DOWN", "LOGIN_PAGE", "MONTHLY_CAP"]
HeldBack = Literal["attachments", "routine", "everything"]
"""What the monthly cap holds back: attachments; those and routine documents; or urgent ones too."""
DAMAGE: tuple[Alert, ...] = ("FILE_DAMAGED", "COPY_LOST", "COPY_DAMAGED")


class AttachmentState(Attachment):
    bytes_ashore: int
    stored_ashore: bool
    bytes_aboard: int
    stored_aboard: bool
    requested: bool
    """It is being fetched from the shore. One that is neither aboard nor requested waits for `fetch`."""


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
    written_at_is_known: bool = True
    """False where `written_at` is only when the revision came back to this database."""
    damaged: bool = False
    """Its copy aboard fails its checksum, so the body and the attachments are left empty."""
    cancelled: bool = False
    cancel_reason: str | None = None
    requisition: Answered | None = None
    """For a supply decision: what it answered, if that is known."""


class Imported(Model):
    written: int
    unchanged: int
    still_cancelled: int = 0
    """Of the unchanged: they were cancelled with this very content, and stay so."""
    revived: int = 0
    """Of the written: they were cancelled, and their new content makes them live."""


class Status(Model):
    database_id: str
    vessel_id: str
    name: str
    url: str
    """Where the ship calls the shore."""
    open: int
    """Documents without a receipt."""
    rejected: int
    conflicts: int
    bytes_to_send: int
    """Of packets and attachments; documents that are not yet packed are not counted."""
    bytes_to_fetch: int
    """Of the packets and attachments that the ship knows of and has asked for."""
    last_contact: str | None
    bytes_sent: int
    bytes_received: int
    """These two count all that ever crossed: on the link with HTTP, TLS and failed tries, and as files."""
    bytes_this_month: int
    """On the link, in both directions."""
    monthly_cap: int | None
    held_back: HeldBack | None
    last_check: str | None
    """When `check` or a backup last read the whole file."""
    alerts: list[Alert]
    troubles: list[str]


class SyncResult(Model):
    done: bool
    cause: str | None = None
    """Why work is left."""
    obstacle: Obstacle | None = None
    requests: int
    bytes_sent: int
    bytes_received: int
    open: int
    rejected: int
    conflicts: int


class ConflictSide(Document):
    keep: str
    """What to pass to `resolve`: `mine` for the version that this ship shows, and otherwise `other` or its ID."""
    shown_ashore: bool
    """This is the version that the office has."""


class Conflict(Model):
    type: str
    id: str
    versions: list[ConflictSide]


class Unsent(Model):
    """What only an earlier file holds."""

    unsent: list[DocumentName]
    """Documents of which the shore lacks the last revision or an attachment, for all that is known."""
    confirmed: list[DocumentName]
    """Documents that the shore had confirmed. Only a sync shows whether it still has them."""
    unreadable: list[DocumentName]
    """Documents that are damaged there, and that the database lacks. A sync fetches what the shore has."""
    complete: bool
    """False if the file is so damaged that these lists may leave documents out."""

    @property
    def needs_a_person(self) -> bool:
        return bool(self.unsent or self.unreadable or not self.complete)


class Restored(Unsent):
    kept: str | None
    """Where the file that was replaced is now."""
    earlier: dict[str, Unsent]
    """The files of earlier restores that still hold work."""
    troubles: list[str]
    """What is damaged in the backup."""
