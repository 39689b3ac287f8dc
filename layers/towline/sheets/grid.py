"""The rows of a table, whatever file they came from, and the limits on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from unicodedata import normalize

from towline.errors import Fault, TooLarge

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_UNPACKED_BYTES = 30 * 1024 * 1024
MAX_ROWS = 20_000
MAX_CELLS = 1_000_000
MAX_LISTED_CELLS = MAX_CELLS + MAX_ROWS  # a row counts as one
EXCEL_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    number: Decimal | None = None
    """Set where the file stores a number, which no locale can misread."""
    fault: Fault | None = None
    """Why the cell cannot be taken as a value, and the fix."""
    day: date | None = None
    """Set where the file stores a date."""
    is_as_shown: bool = True
    """False where a number format shows the cell in a way that `text` does not repeat."""


class Row(NamedTuple):
    number: int
    cells: dict[int, Cell]
    """The filled cells, by column, counted from 0."""
    is_hidden: bool = False
    """By hand, or by a filter."""


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    rows: Callable[[], list[Row]]


def filled_rows(table: Iterable[tuple[int, Iterable[tuple[int, Cell | None]]]]) -> list[Row]:
    """From each row's number, and the cells that the file lists for it."""
    rows, seen = [], 0
    for number, cells in table:
        filled, seen = {}, seen + 1
        for column, cell in cells:
            if cell:
                filled[column] = cell
            if (seen := seen + 1) > MAX_LISTED_CELLS:
                break
        if filled:
            rows.append(Row(number, filled))
        if len(rows) > MAX_ROWS or seen > MAX_LISTED_CELLS:
            raise TooLarge(
                f"The table is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. "
                "Copy the lines to a new file, or split them over several documents."
            ).because("tableTooLarge", rows=MAX_ROWS)
    return rows


def text_cell(text: str) -> Cell | None:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\u200b", "").replace("\ufeff", "")
    text = text.replace("\xa0", " ").replace("\u202f", " ").strip()
    return Cell(normalize("NFC", text)) if text else None


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")
