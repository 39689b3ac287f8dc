"""Reads the rows of an XLSX workbook."""

import re
import warnings
from bisect import bisect_right
from contextlib import closing
from decimal import Decimal
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape

from towline.errors import Invalid, TooLarge, TowlineError
from towline.sheets.grid import MAX_CELLS, MAX_UNPACKED_BYTES, Cell, Row, filled_rows, quoted, text_cell

MAX_SHEETS = 50
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=[\"']([A-Z]+\d+):([A-Z]+\d+)")
_UNDER_MERGED = Cell(fault="is merged with the cell above. Unmerge them, and fill in each row")


def read_sheets(data: bytes, only: str | None) -> dict[str, list[Row]]:
    """The sheet that is named, or else every visible one."""
    try:
        with ZipFile(BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(
                    f"The workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB. "
                    "Copy the lines to a new file."
                )
            with (
                closing(load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)) as values,
                closing(load_workbook(BytesIO(data), read_only=True, keep_links=False)) as formulas,
            ):
                return {name: _rows(values[name], formulas[name], archive) for name in _chosen(values, only)}
    except TowlineError:
        raise
    except Exception:  # openpyxl lets through whatever its ZIP and XML parsers raise
        raise Invalid("The file is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV UTF-8.") from None


def _chosen(book: Any, only: str | None) -> list[str]:
    if len(book.worksheets) > MAX_SHEETS:
        raise TooLarge(f"The workbook is over the limit of {MAX_SHEETS} sheets. Copy the lines to a new file.")
    if only is None:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    names = [sheet.title for sheet in book.worksheets]
    if found := [name for name in names if name.strip().casefold() == only.strip().casefold()]:
        return found
    raise Invalid(f"There is no sheet {quoted(only)}. The sheets are {', '.join(map(quoted, names))}.")


def _rows(values: Any, formulas: Any, archive: ZipFile) -> list[Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # the size that a sheet declares may be too small or huge
    rows = filled_rows(list(map(_cell, *pair)) for pair in zip(values.rows, formulas.rows, strict=True))
    _mark_merged(rows, archive.read(values._worksheet_path))
    return rows


def _mark_merged(rows: list[Row], xml: bytes) -> None:
    """A value merged down several rows is stored in the first alone. openpyxl's streaming mode does not report it."""
    numbers, marked = [row.number for row in rows], 0
    for merged in _MERGED.finditer(xml):
        (top, column), (bottom, _) = (coordinate_to_tuple(corner.decode()) for corner in merged.groups())
        first = bisect_right(numbers, top)
        if first and numbers[first - 1] == top and column - 1 in rows[first - 1].cells:
            for row in rows[first : bisect_right(numbers, bottom)]:
                row.cells[column - 1] = _UNDER_MERGED
                marked += 1
        if marked > MAX_CELLS:
            raise TooLarge(f"The sheet is over the limit of {MAX_CELLS:,} merged cells.")


def _cell(cell: Any, written: Any) -> Cell | None:
    value = cell.value
    if value is None:
        if written.data_type != "f" or cell.data_type == "str":
            return None
        formula = written.value if isinstance(written.value, str) else "="
        return Cell(formula, fault="is a formula with no saved result. Open the file in Excel and save it again")
    if isinstance(value, str):
        return text_cell(unescape(value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        kind = "TRUE or FALSE" if isinstance(value, bool) else "a date or a time"
        return Cell(str(value), fault=f"is stored as {kind}. Format the column as Text, and type the value again")
    # Excel keeps 15 digits; any beyond them are the noise of binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    text, shown_as = f"{number:f}", cell.number_format or ""
    if shown_as.endswith("%"):
        return Cell(f"{number * 100:f}%")
    if re.fullmatch(r"0[0\\ -]*0", shown_as) and text.isdigit() and len(text) <= shown_as.count("0"):
        digits = iter(text.zfill(shown_as.count("0")))
        text = "".join(next(digits) if each == "0" else each for each in shown_as.replace("\\", ""))
    return Cell(text, number)
