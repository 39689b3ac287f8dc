"""A packet: revisions of documents, as bytes that never change.

Contract version 1 is one byte of version; one byte that counts the bases, or 255 where nothing is compressed; 21 bytes
for each base; and the content, which is a line of JSON (`Manifest`) and then each revision's body on a line of its own.
A base is a revision that the other end has confirmed, and whose body primes the compression.

Version 2 marks a packet that 0.1.0 would misread, which that release then keeps unread. It has the same layout, or this
one: 128 is added to the count of bases; after the bases, two bytes count the revisions and nine give each one's ID,
which is random and would only spoil the compression; and the content, without those IDs, is compressed with PPMd.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import Field, ValidationError

from towline.errors import Invalid, explain
from towline.model import FailFast, Model, Name, Reason
from towline.vessel.codes import Code
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS
from towline.vessel.protocol import compression, ppmd
from towline.vessel.protocol.names import (
    DOCUMENT_KEY_BYTES,
    REVISION_ID_BYTES,
    PartyId,
    RevisionId,
    as_name,
    checksum_from,
    name_bytes,
)

FIRST_VERSION, CONTRACT_VERSION = 1, 2
MAX_CONTENT_BYTES = 8 * 1024 * 1024
MAX_SHIP_REVISIONS = 500
MAX_REPLACES = 2000
MAX_BASES = 64
MAX_BASE_BYTES = 8 * 1024 * 1024
SHORE = "shore"
_PLAIN, _PPMD = 255, 128
_BASE_BYTES = DOCUMENT_KEY_BYTES + REVISION_ID_BYTES
MAX_HEADER_BYTES = 2 + MAX_BASES * _BASE_BYTES
"""All that `bases_of` looks at."""


class Attachment(Model):
    name: Name
    size: int = Field(ge=0, le=MAX_ATTACHMENT_BYTES)
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")

    @property
    def checksum(self) -> str:
        return checksum_from(self.sha256)


class Revision(Model):
    """The ERP's revisions have no ID and replace none by name: for them, the later entry of the log wins."""

    type: Annotated[str, Field(max_length=64)]
    id: Annotated[str, Field(max_length=128)]
    number: int = Field(ge=1, lt=2**31)
    revision_id: RevisionId | None = None
    replaces: FailFast[tuple[RevisionId, ...]] = Field(default=(), max_length=MAX_REPLACES)
    attachments: FailFast[tuple[Attachment, ...]] = Field(default=(), max_length=MAX_ATTACHMENTS)
    cancelled: Reason | None = None
    """Why the owner cancelled the document. The body is then the one that it had."""
    order: int = Field(default=0, ge=0, lt=2**53)
    """Of a count or a movement: its place in the ship's order of writing. Of an item that was merged into the
    catalogue: where the log named it. 0.1.0 sends none."""
    ahead: bool = False
    """A count or a movement was dated over a day ahead of the ship's clock."""
    minute: int = Field(default=0, ge=0, lt=2**31)
    """When the ship wrote it, by its own clock, in minutes since 1970. It is only ever shown."""
    answers: RevisionId | None = None
    """Of a supply decision: the revision of its requisition."""


class Manifest(Model):
    sender: PartyId
    recipient: PartyId
    number: int = Field(ge=1, lt=2**53)
    revisions: FailFast[list[Revision]]


class Base(NamedTuple):
    document_key: str
    revision_id: str


@dataclass(frozen=True)
class Packet:
    manifest: Manifest
    bodies: Sequence[str]

    def __iter__(self) -> zip[tuple[Revision, str]]:
        return zip(self.manifest.revisions, self.bodies, strict=True)


def form(
    packet: Packet, bases: Mapping[Base, str] | None = None, plain_up_to_bytes: int = 0, version: int = FIRST_VERSION
) -> bytes:
    """Small packets that travel in crowds do better plain, because the exchange compresses them together."""
    content = _content(packet.manifest, packet.bodies)
    if len(content) <= plain_up_to_bytes:
        return bytes([version, _PLAIN]) + content
    names, known = _names_and_bodies(bases or {})
    return bytes([version, len(known)]) + names + compression.compress(content, known, checked=bool(known))


def form_with_ppmd(packet: Packet, bases: Mapping[Base, str]) -> bytes | None:
    """For a ship's packet. None where it is too large for PPMd."""
    revisions = packet.manifest.revisions
    ids = len(revisions).to_bytes(2) + b"".join(name_bytes(str(each.revision_id)) for each in revisions)
    manifest = packet.manifest.but(revisions=[each.but(revision_id=None) for each in revisions])
    names, known = _names_and_bodies(bases)
    content = ppmd.compress(_content(manifest, packet.bodies), known)
    return content and bytes([CONTRACT_VERSION, _PPMD + len(known)]) + names + ids + content


def _content(manifest: Manifest, bodies: Sequence[str]) -> bytes:
    return "\n".join((manifest.model_dump_json(exclude_defaults=True), *bodies)).encode()


def _names_and_bodies(bases: Mapping[Base, str]) -> tuple[bytes, list[bytes]]:
    names = b"".join(name_bytes(base.document_key) + name_bytes(base.revision_id) for base in bases)
    return names, [body.encode() for body in bases.values()]


def _is_ppmd(data: bytes) -> bool:
    return data[0] == CONTRACT_VERSION and _PPMD <= data[1] < _PLAIN


def _damaged(cause: str) -> Invalid:
    return Invalid(f"The packet is damaged: {cause}.", code=Code.DAMAGED)


def bases_of(data: bytes) -> list[Base]:
    """What the reader must look up before it can read the packet."""
    if len(data) < 2:
        raise _damaged("it is too short")
    if data[0] not in (FIRST_VERSION, CONTRACT_VERSION):
        message = f"The packet has contract version {data[0]}, and this release knows {CONTRACT_VERSION}. Upgrade it."
        raise Invalid(message, code=Code.UNKNOWN_VERSION)
    count = 0 if data[1] == _PLAIN else data[1] - (_PPMD if _is_ppmd(data) else 0)
    if count > MAX_BASES or len(data) < 2 + count * _BASE_BYTES:
        raise _damaged("its list of bases is wrong")
    names = (data[start : start + _BASE_BYTES] for start in range(2, 2 + count * _BASE_BYTES, _BASE_BYTES))
    return [Base(as_name(name[:DOCUMENT_KEY_BYTES]), as_name(name[DOCUMENT_KEY_BYTES:])) for name in names]


def read(data: bytes, held: Mapping[Base, str]) -> Packet:
    """Bodies are left as text and unchecked, so that a bad one spoils no other."""
    bases = bases_of(data)
    if not all(base in held for base in bases):
        raise Invalid("The packet builds on a revision that has not arrived yet.", code=Code.BASE_MISSING)
    content, known = data[2 + len(bases) * _BASE_BYTES :], [held[base].encode() for base in bases]
    if not _is_ppmd(data):
        return _parsed(content if data[1] == _PLAIN else _expanded(content, known))
    end = 2 + int.from_bytes(content[:2]) * REVISION_ID_BYTES
    packet = _parsed(ppmd.decompress(content[end:], "The packet", known))
    ids = [as_name(content[start : start + REVISION_ID_BYTES]) for start in range(2, end, REVISION_ID_BYTES)]
    if len(ids) != len(packet.bodies):
        raise _damaged("it has not one ID for each revision")
    revisions = [each.but(revision_id=name) for each, name in zip(packet.manifest.revisions, ids, strict=True)]
    return Packet(packet.manifest.but(revisions=revisions), packet.bodies)


def _parsed(content: bytes) -> Packet:
    try:
        head, _, rest = content.decode().partition("\n")
        manifest = Manifest.model_validate_json(head, by_name=False)
    except UnicodeDecodeError:
        raise _damaged("it is not UTF-8") from None
    except ValidationError as error:
        raise _damaged(explain(error, most=3)) from None
    if rest.count("\n") + 1 != len(manifest.revisions):
        raise _damaged("it has not one body for each revision")
    return Packet(manifest, rest.split("\n"))


def _expanded(content: bytes, bases: Sequence[bytes]) -> bytes:
    try:
        return compression.decompress(content, MAX_CONTENT_BYTES, "The packet", bases)
    except Invalid as error:
        if not bases or error.code != Code.DAMAGED:
            raise
    raise _damaged(
        "it builds on an earlier document whose copy on the ship is damaged. "
        "A later release of Towline than 0.1.0 mends that on board: upgrade it, then change the document and save it"
    )


def must_wait(error: Invalid) -> bool:
    """The packet may be sound: it is kept until a release or a base arrives with which it can be read."""
    return error.code in (Code.UNKNOWN_VERSION, Code.BASE_MISSING)
