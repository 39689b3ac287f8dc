"""A workbook's cell, from its stored value and its number format."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from towline.errors import Fault, TooLarge
from towline.sheets.grid import MAX_CELLS, Cell, Row, text_cell

_PART = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^]]*]|(.)', re.DOTALL)
_PLAIN_LITERALS = " -+()/:$"
_AS_TEXT = "Format the column as Text, and type the value again"
DATE = Fault("storedAsDate", f"is stored as a date or a time. {_AS_TEXT}")
TRUTH = Fault("storedAsTruth", f"is stored as TRUE or FALSE. {_AS_TEXT}")
ERROR = Fault("cellError", "is a spreadsheet's error. Mend the formula, or type the value")
UNSAVED = Fault("unsavedFormula", "is a formula with no saved result. Open the file in Excel and save it again")
_UNDER_MERGED = Cell(fault=Fault("merged", "is merged with the cell above. Unmerge them, and fill in each row"))

Part = tuple[bool, str]
"""Whether it is literal text, and its characters."""


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[list[Part]]:
    """Colours and padding are left out."""
    sections: list[list[Part]] = [[]]
    for quoted, escaped, bare in _PART.findall(re.sub("(?i)general", "@", number_format or "@")):
        if bare == ";":
            sections.append([])
        elif quoted or escaped or bare:
            sections[-1].append((not bare or bare in _PLAIN_LITERALS, quoted or escaped or bare))
    return sections


def stored_text(text: str, number_format: str) -> Cell | None:
    cell, parts = text_cell(text), _sections(number_format)[-1]
    is_decorated = (False, "@") in parts and any(literal and each.strip() for literal, each in parts)
    return replace(cell, is_as_shown=False) if cell and is_decorated and "@" in number_format else cell


def stored_date(serial: str, from_1904: bool) -> Cell:
    """A time of day alone has no `day`."""
    with suppress(ValueError, OverflowError):
        if isinstance(moment := from_excel(float(serial), MAC_EPOCH if from_1904 else WINDOWS_EPOCH), datetime):
            return Cell(serial, fault=DATE, day=moment.date())
    return Cell(serial, fault=DATE)


def stored_number(value: str, number_format: str, from_1904: bool = False) -> Cell:
    if _is_date(number_format):
        return stored_date(value, from_1904)
    # Excel keeps 15 digits; any beyond them are the noise of binary fractions.
    number = Decimal(value if re.fullmatch(r"-?[0-9]{1,100}", value) else f"{float(value):.15g}")
    text, parts = f"{number:f}", _sections(number_format)[0]
    if (False, "%") in parts:
        return Cell(f"{number * 100:f}%")
    shown = _shown(text, parts) if not re.search(r"\[[<>=]", number_format) else None
    return Cell(text if shown is None else shown, number, is_as_shown=shown is not None)


_is_date = lru_cache(maxsize=256)(is_date_format)


def _shown(digits: str, parts: list[Part]) -> str | None:
    """Under a format of digits and literal text, such as 00"-"0000. None for any other."""
    marks = [each for literal, each in parts if not literal]
    if marks == ["@"]:
        return "".join(each if literal else digits for literal, each in parts).strip()
    if not digits.isdigit() or not marks or not set(marks) <= {"0", "#", ","}:
        return None
    if "," in marks:  # the separator of thousands depends on the computer
        return digits if len(digits) <= 3 and "".join(each for _, each in parts).strip() == "#,##0" else None
    shown, left, places = "", digits, len(marks)
    for literal, each in reversed(parts):
        if literal:
            shown = each + shown
            continue
        places -= 1
        taken, left = (left[-1:], left[:-1]) if places else (left, "")
        shown = (taken or each.strip("#")) + shown
    return shown.strip()


def mark_merged(rows: list[Row], ranges: Iterable[tuple[int, int, int]]) -> None:
    """A value merged down several rows is stored in the first alone. A range is its top, bottom and first column."""
    numbers, marked = [row.number for row in rows], 0
    for top, bottom, column in ranges:
        first = bisect_right(numbers, top)
        if first and numbers[first - 1] == top and column in rows[first - 1].cells:
            for row in rows[first : bisect_right(numbers, bottom)]:
                row.cells[column] = _UNDER_MERGED
                marked += 1
        if marked > MAX_CELLS:
            raise TooLarge(f"The sheet is over the limit of {MAX_CELLS:,} merged cells.").because("workbookTooLarge")
