"""Compression of format 1: zstd, primed with `dictionary-1.txt`, whose bytes are part of the format.

Text that the other end already holds can be added to the dictionary. A new revision then costs only its difference.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import zstandard

from towline.errors import Invalid
from towline.vessel.codes import Code

THOROUGH_UP_TO_BYTES = 1024 * 1024
THOROUGH, QUICK = 19, 9
MAX_WINDOW_LOG = 25
UNPRIMED_BYTES = range(128 * 1024, THOROUGH_UP_TO_BYTES + 1)
"""zstd sizes its search to the dictionary, so long text does better without a short one. It is read all the same."""


@cache
def _shared() -> bytes:
    return files(__package__).joinpath("dictionary-1.txt").read_bytes()


def primer_with(known: Sequence[bytes]) -> bytes:
    return b"\n".join((_shared(), *known))


def _dictionary(known: Sequence[bytes]) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(primer_with(known), dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def compress(data: bytes, known: Sequence[bytes] = (), checked: bool = False) -> bytes:
    """`checked` adds four bytes that show whether the reader used the same dictionary."""
    dictionary = _dictionary(known)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        THOROUGH if known or len(data) <= THOROUGH_UP_TO_BYTES else QUICK,
        source_size=len(data),
        dict_size=len(dictionary),
        window_log=min(MAX_WINDOW_LOG, (len(data) + len(dictionary)).bit_length()),
        format=zstandard.FORMAT_ZSTD1_MAGICLESS,
        write_content_size=False,
        write_checksum=checked,
    )
    primer = None if not known and len(data) in UNPRIMED_BYTES else dictionary
    return zstandard.ZstdCompressor(dict_data=primer, compression_params=parameters).compress(data)


def decompress(data: bytes, most_bytes: int, what: str, known: Sequence[bytes] = ()) -> bytes:
    """Never produces more than the limit, whatever size the data declares."""
    decompressor = zstandard.ZstdDecompressor(
        _dictionary(known), max_window_size=2**MAX_WINDOW_LOG, format=zstandard.FORMAT_ZSTD1_MAGICLESS
    )
    try:
        if len(decompressor.stream_reader(data).read(most_bytes + 1)) > most_bytes:
            raise Invalid(f"{what} inflates past the limit of {most_bytes:,} bytes.", code=Code.OVER_LIMIT)
        whole = decompressor.decompressobj()  # unlike the reader, it notices an end that is missing
        expanded = whole.decompress(data)
        if whole.eof:
            return expanded
    except zstandard.ZstdError:
        pass
    raise Invalid(f"{what} is damaged: it cannot be decompressed.", code=Code.DAMAGED)
