"""PPMd (variant H, as in 7-Zip), which makes fresh text about a quarter smaller than zstd does.

PPMd has no dictionary. So the primer is compressed in front of the text, and the bytes that this shares with the
compressed primer alone are left out: the reader makes them again. The form is the text's length in three bytes, its
CRC-32, one byte that counts the compressed primer's bytes that are not shared, and the rest of the stream.
"""

import operator
import zlib
from collections.abc import Sequence
from itertools import takewhile

lazy import pyppmd

from towline.errors import Invalid
from towline.vessel.codes import Code
from towline.vessel.protocol.compression import primer_with

ORDER, MEMORY_BYTES = 10, 32 * 1024 * 1024
MAX_BYTES = 1024 * 1024
"""Of the primer and the text together. It bounds the time that reading takes."""
_HEADER_BYTES = 8


def _stream(data: bytes) -> bytes:
    encoder = pyppmd.Ppmd7Encoder(ORDER, MEMORY_BYTES)
    return bytes(encoder.encode(data) + encoder.flush())


def compress(data: bytes, known: Sequence[bytes]) -> bytes | None:
    """None where it does not apply."""
    if len(primer := primer_with(known)) + len(data) > MAX_BYTES:
        return None
    alone, together = _stream(primer), _stream(primer + data)
    shared = sum(1 for _ in takewhile(bool, map(operator.eq, alone, together, strict=False)))
    if len(alone) - shared > 255:
        return None
    packed = len(data).to_bytes(3) + zlib.crc32(data).to_bytes(4) + bytes([len(alone) - shared]) + together[shared:]
    return packed if _expanded(packed, primer) == data else None  # a packet never changes, so it is tried first


def decompress(data: bytes, what: str, known: Sequence[bytes]) -> bytes:
    """Never produces more than the limit, whatever size the data declares."""
    if len(primer := primer_with(known)) + int.from_bytes(data[:3]) > MAX_BYTES:
        raise Invalid(f"{what} inflates past the limit of {MAX_BYTES:,} bytes.", code=Code.OVER_LIMIT)
    if (expanded := _expanded(data, primer)) is None:
        raise Invalid(f"{what} is damaged: it cannot be decompressed.", code=Code.DAMAGED)
    return expanded


def _expanded(data: bytes, primer: bytes) -> bytes | None:
    if len(data) <= _HEADER_BYTES:
        return None
    alone, size = _stream(primer), len(primer) + int.from_bytes(data[:3])
    stream = alone[: len(alone) - data[7]] + data[_HEADER_BYTES:]
    try:
        whole = bytes(pyppmd.Ppmd7Decoder(ORDER, MEMORY_BYTES).decode(stream, size))
    except ValueError, pyppmd.PpmdError:
        return None
    text = whole[len(primer) :]
    return text if len(whole) == size and zlib.crc32(text).to_bytes(4) == data[3:7] else None
