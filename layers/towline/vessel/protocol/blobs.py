"""Packets and attachments travel as blobs, in chunks that are named by checksum and offset."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field, model_validator

from towline.model import Model
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES
from towline.vessel.protocol.names import Checksum, PartyId
from towline.vessel.protocol.packet import MAX_CONTENT_BYTES

Range = tuple[int, int]
"""A start, and an end that is not included."""


class Blob(Model):
    """A packet, named by database, number and checksum; or an attachment, which has the checksum only."""

    checksum: Checksum
    size: int = Field(ge=0, le=MAX_ATTACHMENT_BYTES)
    database: PartyId | None = None
    number: int = Field(default=0, ge=0, lt=2**53)

    @property
    def is_packet(self) -> bool:
        return self.database is not None

    @property
    def blob(self) -> Blob:
        return Blob(checksum=self.checksum, size=self.size, database=self.database, number=self.number)

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.is_packet and self.size > MAX_CONTENT_BYTES:
            raise ValueError(f"a packet has at most {MAX_CONTENT_BYTES:,} bytes")
        return self


class Chunk(Blob):
    """An empty chunk asks how much of the blob has arrived."""

    offset: int = Field(default=0, ge=0)
    length: int = Field(default=0, ge=0)
    data: bytes = Field(default=b"", exclude=True, repr=False)

    @classmethod
    def of(cls, blob: Blob, offset: int = 0, data: bytes = b"") -> Self:
        return cls(
            checksum=blob.checksum,
            size=blob.size,
            database=blob.database,
            number=blob.number,
            offset=offset,
            length=len(data),
            data=data,
        )

    @property
    def is_whole(self) -> bool:
        return self.length == self.size

    @model_validator(mode="after")
    def _within_blob(self) -> Self:
        if self.offset + self.length > self.size:
            raise ValueError("a chunk reaches past the end of its blob")
        return self


def with_range(held: Sequence[Range], new: Range) -> tuple[Range, ...]:
    merged: list[Range] = []
    for start, end in sorted((*held, new)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif end > start:
            merged.append((start, end))
    return tuple(merged)


def gaps(held: Sequence[Range], size: int) -> Iterator[Range]:
    reached = 0
    for start, end in (*held, (size, size)):
        if start > reached:
            yield reached, start
        reached = max(reached, end)
