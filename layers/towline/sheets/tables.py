"""Finds the table in a file of any kind that is read."""

import re
from typing import NamedTuple

from towline.errors import Invalid, TooLarge
from towline.sheets import delimited
from towline.sheets.grid import MAX_FILE_BYTES, Row, quoted
from towline.sheets.headers import Headings
lazy from towline.sheets.workbook import read_sheets

_HEADER_CHARACTERS = 32 * 1024
_MARKUP = re.compile(r"\s*<(?:html|table|meta|!doctype|\?xml)", re.IGNORECASE)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Found(NamedTuple):
    rows: list[Row]
    sheet: str | None = None
    left_out_sheets: tuple[str, ...] = ()
    """Visible ones that hold something."""


def table_in(data: bytes, headings: Headings, encoding: str | None, sheet: str | None) -> Found:
    if len(data) > MAX_FILE_BYTES:
        message = f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MB for a spreadsheet."
        raise TooLarge(message).because("sheetTooLarge", megabytes=MAX_FILE_BYTES >> 20)
    if data.startswith(_WORKBOOKS):
        return _in_workbook(data, headings, sheet)
    return Found(_in_text(data, headings, encoding))


def _in_workbook(data: bytes, headings: Headings, sheet: str | None) -> Found:

    filled = {name: rows for name, rows in read_sheets(data, sheet).items() if rows}
    headed = {name: rows for name, rows in filled.items() if headings.find_header(rows)}
    with_lines = {name: rows for name, rows in headed.items() if headings.find_header(rows) is not rows[-1]}
    if len(tables := with_lines or headed or filled) > 1:
        message = f"Several sheets may hold lines: {', '.join(map(quoted, tables))}. Choose one with --sheet."
        raise Invalid(message).because("whichSheet", choices=list(tables))
    others = tuple(name for name in filled if name not in tables)
    return next((Found(rows, name, others) for name, rows in tables.items()), Found([]))


def _in_text(data: bytes, headings: Headings, named_encoding: str | None) -> list[Row]:
    """Garbled text must never be stored, so a guessed encoding stands only where the headings bear it out."""
    encoding = named_encoding or delimited.likely_encoding(data)
    delimiters, text = delimited.split_sep_line(delimited.decode(data, encoding))
    if _MARKUP.match(text):
        message = "The file is a web page or XML, whatever its name says. Open it in Excel, and save it as XLSX."
        raise Invalid(message).because("notAWorkbook")

    def start(delimiter: str) -> list[Row]:
        return delimited.read_rows(text[:_HEADER_CHARACTERS], delimiter, strict=False)

    def fit(delimiter: str) -> tuple[int, int]:
        header = headings.find_header(rows := start(delimiter))
        return len(headings.fields_in(header)) if header else 0, sum(len(row.cells) for row in rows)

    delimiter = max(delimiters, key=fit)
    if not (named_encoding or encoding in delimited.SELF_EVIDENT):
        header = headings.find_header(start(delimiter))
        if not (header and any(map(headings.is_known_and_not_latin, header.cells.values()))):
            raise delimited.which_encoding(data, "The file is not UTF-8, and its headings do not show what it is.")
    return delimited.read_rows(text, delimiter)
