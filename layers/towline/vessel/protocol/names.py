"""Short names, since every byte is paid for at sea."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256
from typing import Annotated

from pydantic import Field

from towline.clock import Clock

CHECKSUM_BYTES = 18
DOCUMENT_KEY_BYTES = 12
REVISION_ID_BYTES = 9
TAG_BYTES = 6

Checksum = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{24}$")]
RevisionId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{12}$")]
Tag = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{0,16}$")]
PartyId = Annotated[str, Field(pattern=r"^[a-z0-9-]{1,32}$")]
"""Of a vessel or a database."""


def as_name(data: bytes) -> str:
    return urlsafe_b64encode(data).decode()


def name_bytes(name: str) -> bytes:
    return urlsafe_b64decode(name)


def random_name(clock: Clock, size_bytes: int) -> str:
    return as_name(bytes.fromhex(clock.random_id(size_bytes)))


def checksum_from(sha256_hex: str) -> str:
    """A packet or an attachment is named by the first 144 bits of its SHA-256."""
    return as_name(bytes.fromhex(sha256_hex)[:CHECKSUM_BYTES])


def checksum_of(data: bytes | bytearray) -> str:
    return checksum_from(sha256(data).hexdigest())


def document_key(document_type: str, document_id: str) -> str:
    return as_name(sha256(f"{document_type}\0{document_id}".encode()).digest()[:DOCUMENT_KEY_BYTES])
