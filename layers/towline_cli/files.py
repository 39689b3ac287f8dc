"""Reads the files that commands take, and writes the ones that they give."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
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


@contextmanager
def replacing(path: Path, sparing: Path | None = None, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Writes a file whole or not at all, by default for its owner's eyes only. `sparing` must not be overwritten."""
    if sparing and path.exists() and path.samefile(sparing):
        raise Invalid(f"{path} is the database itself. Choose another name.")
    if not path.parent.is_dir():
        raise Invalid(f"There is no folder {path.parent} to write {path.name} into.")
    with TemporaryDirectory(prefix=".towline-", dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)


def json_values(file: IO[bytes], most_line_bytes: int = MAX_FILE_BYTES) -> Iterator[tuple[str, Any]]:
    """The values of JSON Lines, or the members of one JSON array, each with where it stands."""
    for number, line in enumerate(iter(lambda: file.readline(most_line_bytes), b""), 1):
        where, start = f"{name_of(file)}, line {number}", line.removeprefix(BOM_UTF8).strip()[:1]
        if start == b"[" and number == 1:
            members = exact_json.loads(line + read_bytes(file), name_of(file), exact_json.MAX_DEPTH + 2)
            yield from ((f"{name_of(file)}, item {index}", each) for index, each in enumerate(members, 1))
        elif len(line) == most_line_bytes:
            raise TooLarge(f"{where} is larger than the limit of {most_line_bytes:,} bytes.")
        elif start:
            yield where, exact_json.loads(line, where, exact_json.MAX_DEPTH + 1)
