"""The rows of a table, whatever file they came from, and the limits on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple
from unicodedata import normalize

from towline.errors import TooLarge

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_UNPACKED_BYTES = 30 * 1024 * 1024
MAX_ROWS = 20_000
MAX_CELLS = 1_000_000
EXCEL_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    number: Decimal | None = None
    """Set where the file stores a number, which no locale can misread."""
    fault: str | None = None
    """Why the cell cannot be taken as a value, and the fix."""


class Row(NamedTuple):
    number: int
    cells: dict[int, Cell]
    """The filled cells, by column, counted from 0."""


def filled_rows(table: Iterable[list[Cell | None]]) -> list[Row]:
    rows, seen = [], 0
    for number, cells in enumerate(table, 1):
        seen += len(cells) or 1
        if filled := {column: cell for column, cell in enumerate(cells) if cell}:
            rows.append(Row(number, filled))
        if len(rows) > MAX_ROWS or seen > MAX_CELLS:
            raise TooLarge(
                f"The table is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells, empty ones included. "
                "Copy the lines to a new file, or split them over several documents."
            )
    return rows


def text_cell(text: str) -> Cell | None:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\u200b", "").replace("\ufeff", "")
    text = text.replace("\xa0", " ").replace("\u202f", " ").strip()
    return Cell(normalize("NFC", text)) if text else None


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")
