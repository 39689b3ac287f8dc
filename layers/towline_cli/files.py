"""Reads the JSON files that commands take."""

from typing import IO, Any

from towline import exact_json
from towline.errors import Invalid, TooLarge

MAX_FILE_BYTES = 32 * 1024 * 1024


def read_bytes(file: IO[bytes], most_bytes: int = MAX_FILE_BYTES) -> bytes:
    data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise TooLarge(f"{name_of(file)} is larger than {most_bytes:,} bytes, the limit for this command.")
    return data


def name_of(file: IO[bytes]) -> str:
    name = str(getattr(file, "name", "<stdin>"))
    return "Standard input" if name == "<stdin>" else name


def read_object(file: IO[bytes]) -> dict[str, Any]:
    value = exact_json.loads(read_bytes(file), name_of(file))
    if not isinstance(value, dict):
        raise Invalid(f"{name_of(file)} must hold one JSON object.")
    return value
