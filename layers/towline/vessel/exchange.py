"""One exchange: a request that carries everything the ship has to say, and the shore's reply."""

from pydantic import Field

from towline.model import Bulk, Model
from towline.settings import FleetType
from towline.vessel.log import Progress, Receipt, Stretch
from towline.vessel.names import Checksum, PartyId, Tag
from towline.vessel.pieces import Piece, Range

PATH = "/vessel/v1/exchange"
MAX_DATA_BYTES = 3_500_000
"""Of pieces and entries in one message, which keeps its frame under 4 MB."""
MAX_PIECES = 200
MAX_LINGER_SECONDS = 10


class Want(Model):
    checksum: Checksum
    offset: int = Field(default=0, ge=0)
    catalogue: bool = False


class Message(Model):
    database: PartyId
    pieces: Bulk[tuple[Piece, ...]] = ()


class Request(Message):
    log: Progress = Progress()
    catalogue: Progress = Progress()
    pieces: Bulk[tuple[Piece, ...]] = Field(default=(), max_length=MAX_PIECES)
    wants: Bulk[tuple[Want, ...]] = Field(default=(), max_length=MAX_PIECES)
    rejections: Bulk[tuple[Receipt, ...]] = Field(default=(), max_length=10)
    """Receipts for those packets of the ERP in which the ship refused something."""
    room: int = Field(default=0, ge=0, le=MAX_DATA_BYTES)
    """How many bytes of entries and pieces the reply may carry."""
    linger: int = Field(default=0, ge=0, le=MAX_LINGER_SECONDS)
    """How long the shore may hold its reply for a receipt, which saves the ship a second request."""
    open: int = Field(default=0, ge=0, lt=2**31)
    """Documents without a receipt, for the fleet's status."""
    types: Tag = ""
    """The fingerprint of the fleet's own document types, as the ship last heard them."""


class Refusal(Model):
    code: str
    message: str


class Reply(Message):
    request_id: str = ""
    refusal: Refusal | None = None
    log: Stretch | None = None
    catalogue: Stretch | None = None
    """A log that is left out has nothing new."""
    held: Bulk[dict[Checksum, Bulk[tuple[Range, ...]]]] = Field(default_factory=dict)
    """What has arrived of each parcel that the request named, and that the entries of this reply do not show
    as stored."""
    damaged: Bulk[tuple[Checksum, ...]] = ()
    types: Bulk[dict[str, FleetType]] | None = None
