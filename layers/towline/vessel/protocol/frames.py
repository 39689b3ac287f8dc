"""A message on the wire or in a file: compressed, then encrypted and authenticated with the vessel's key.

A frame of format 1 is "TL", the version, the direction, the vessel's ID after its length, a nonce of 12 bytes, and the
ChaCha20-Poly1305 of the rest, with all before the nonce as associated data. Inside is the message as a line of JSON,
and then its chunks' bytes. A file is "TLF", its version, and frames, each after its length in four bytes.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from pydantic import ValidationError

from towline.errors import Invalid, TooLarge, Unauthenticated, explain
from towline.vessel.codes import Code
from towline.vessel.protocol.compression import compress, decompress
from towline.vessel.protocol.messages import Message, Reply, Request
from towline.vessel.protocol.names import name_bytes

FRAME_VERSION = FILE_VERSION = 1
MAX_FRAME_BYTES = 4 * 1024 * 1024
MAX_MESSAGE_BYTES = 6 * 1024 * 1024
MAX_TRAILING_BYTES = 64
KEY_BYTES = 32
NONCE_BYTES = 12
MAGIC, FILE_MAGIC = b"TL", b"TLF"
_DIRECTIONS: dict[type[Message], bytes] = {Request: b">", Reply: b"<"}


def compressed(message: Message) -> bytes:
    line = message.model_dump_json(exclude_defaults=True).encode()
    return compress(b"".join((line, b"\n", *(chunk.data for chunk in message.chunks))))


def seal(message: Message, vessel_id: str, key: str) -> bytes:
    header = MAGIC + bytes([FRAME_VERSION]) + _DIRECTIONS[type(message)] + bytes([len(vessel_id)]) + vessel_id.encode()
    nonce = os.urandom(NONCE_BYTES)
    return header + nonce + ChaCha20Poly1305(name_bytes(key)).encrypt(nonce, compressed(message), header)


def _damaged(cause: str) -> Invalid:
    return Invalid(f"This is not a whole Towline exchange: {cause}.", code=Code.DAMAGED)


def _unknown_version(version: int) -> Invalid:
    return Invalid(f"The exchange has format {version}, which this release does not know.", code=Code.UNKNOWN_VERSION)


def wrong_key() -> Unauthenticated:
    message = "The exchange is damaged, or was sealed with a key that is unknown, expired or revoked."
    return Unauthenticated(message, code=Code.BAD_KEY)


@dataclass(frozen=True)
class Frame:
    """What can be read without a key."""

    vessel_id: str
    header: bytes
    sealed: bytes

    @classmethod
    def of(cls, data: bytes, kind: type[Message]) -> Frame:
        if len(data) < 5 or not data.startswith(MAGIC):
            raise _damaged("it does not begin as one")
        if data[2] != FRAME_VERSION:
            raise _unknown_version(data[2])
        if data[3:4] != _DIRECTIONS[kind]:
            side = "shore" if kind is Request else "ship"
            raise Invalid(f"This exchange is not addressed to the {side}: it goes the other way.", code=Code.DAMAGED)
        end = 5 + data[4]
        if len(data) < end + NONCE_BYTES or not re.fullmatch(rb"[a-z0-9-]{1,32}", data[5:end]):
            raise _damaged("it names no vessel")
        return cls(data[5:end].decode(), data[:end], data[end:])

    def open[M: (Request, Reply)](self, kind: type[M], keys: Iterable[str]) -> tuple[M, str]:
        """The message, and the key that opened it."""
        for key in keys:
            try:
                cipher = ChaCha20Poly1305(name_bytes(key))
                compressed = cipher.decrypt(self.sealed[:NONCE_BYTES], self.sealed[NONCE_BYTES:], self.header)
            except InvalidTag:
                continue
            return _message(kind, decompress(compressed, MAX_MESSAGE_BYTES, "The exchange")), key
        raise wrong_key()


def _message[M: (Request, Reply)](kind: type[M], content: bytes) -> M:
    line, _, data = content.partition(b"\n")
    try:
        message = kind.model_validate_json(line, by_name=False)
    except ValidationError as error:
        raise _damaged(explain(error, most=3)) from None
    if sum(chunk.length for chunk in message.chunks) != len(data):
        raise _damaged("its chunks do not add up")
    chunks, start = [], 0
    for chunk in message.chunks:
        chunks.append(chunk.but(data=data[start : start + chunk.length]))
        start += chunk.length
    return message.but(chunks=tuple(chunks))


def write_file(file: IO[bytes], frames: Iterable[bytes]) -> int:
    """Returns the bytes written."""
    written = file.write(FILE_MAGIC + bytes([FILE_VERSION]))
    return written + sum(file.write(len(frame).to_bytes(4) + frame) for frame in frames)


def read_file(file: IO[bytes]) -> Iterator[bytes]:
    start = file.read(4)
    if len(start) < 4 or not start.startswith(FILE_MAGIC):
        raise _damaged("the file does not begin as one")
    if start[3] != FILE_VERSION:
        raise _unknown_version(start[3])
    length = file.read(4)
    while True:
        size = int.from_bytes(length)
        if size > MAX_FRAME_BYTES:
            message = "The file is damaged, or a part of it is larger than the limit of 4 MB."
            raise TooLarge(message, code=Code.OVER_LIMIT)
        if len(length) < 4 or len(frame := file.read(size)) < size:
            raise _damaged("the file is cut short")
        yield frame
        length = file.read(4)
        if not length.strip() and not file.read(MAX_TRAILING_BYTES).strip():  # a mailer may have added line ends
            return
