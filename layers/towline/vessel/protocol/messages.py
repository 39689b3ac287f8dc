"""One exchange: a request that carries everything the ship has to say, and the shore's reply."""

from pydantic import Field

from towline.model import FailFast, Model, digest
from towline.settings import BaseUrl, FleetType
from towline.vessel.protocol.blobs import Chunk, Range
from towline.vessel.protocol.log import LogPage, Progress, Receipt
from towline.vessel.protocol.names import Checksum, PartyId, Tag
from towline.vessel.protocol.packet import FIRST_VERSION
from towline.vessel.protocol.releases import FIRST_RELEASE

PATH = "/vessel/v1/exchange"
HEADERS = {"Content-Type": "application/octet-stream", "Accept": "application/octet-stream"}
"""API Gateway decides by these two whether a body is binary."""
MAX_DATA_BYTES = 3_500_000
"""Of chunks and entries in one message, which keeps its frame under 4 MB."""
MAX_CHUNKS = 200
MAX_LONG_POLL_SECONDS = 10


def address_tag(url: str | None) -> str:
    return digest(url, 6) if url else ""


class Want(Model):
    checksum: Checksum
    offset: int = Field(default=0, ge=0)
    catalogue: bool = False
    again: bool = False
    """The ship had it, and its copy is damaged. That is no sign of a restore."""


class Message(Model):
    database: PartyId
    chunks: FailFast[tuple[Chunk, ...]] = Field(default=(), alias="pieces")


class Request(Message):
    log: Progress = Progress()
    catalogue: Progress = Progress()
    chunks: FailFast[tuple[Chunk, ...]] = Field(default=(), alias="pieces", max_length=MAX_CHUNKS)
    wants: FailFast[tuple[Want, ...]] = Field(default=(), max_length=MAX_CHUNKS)
    rejections: FailFast[tuple[Receipt, ...]] = Field(default=(), max_length=10)
    """Receipts for those packets of the ERP in which the ship refused something."""
    room: int = Field(default=0, ge=0, le=MAX_DATA_BYTES)
    """How many bytes of entries and chunks the reply may carry."""
    fill: bool = False
    """The reply travels as a file, where a round trip is dear. `room` then counts its bytes after compression."""
    linger: int = Field(default=0, ge=0, le=MAX_LONG_POLL_SECONDS)
    """A long poll: the seconds that the shore may hold its reply for a receipt, which saves a second request."""
    open: int = Field(default=0, ge=0, lt=2**31)
    """Documents without a receipt, for the fleet's status."""
    types: Tag = ""
    """The fingerprint of the fleet's own document types, as the ship last heard them."""
    address: Tag = ""
    """The fingerprint of the shore's URL, as the ship last heard it."""
    release: str = Field(default=FIRST_RELEASE, pattern=r"^[0-9A-Za-z.+-]{1,32}$")


class Refusal(Model):
    code: str
    message: str


class Reply(Message):
    request_id: str = ""
    refusal: Refusal | None = None
    log: LogPage | None = None
    catalogue: LogPage | None = None
    """A log that is left out has nothing new."""
    held: FailFast[dict[Checksum, FailFast[tuple[Range, ...]]]] = Field(default_factory=dict)
    """What has arrived of each blob that the request named, unless this reply's entries show it as stored."""
    held_at: int = 0
    """When that was so, in milliseconds by the shore's clock. It tells a late file from a new one."""
    damaged: FailFast[tuple[Checksum, ...]] = ()
    types: FailFast[dict[str, FleetType]] | None = None
    url: BaseUrl | None = None
    """Where the shore now wants to be called."""
    reads: int = FIRST_VERSION
    """The latest contract version of packets that the shore reads."""


def leaves_more(reply: Reply) -> bool:
    """The ship has yet to hear the end of a log."""
    return any(page and (page.more or page.landmarks is not None) for page in (reply.log, reply.catalogue))
