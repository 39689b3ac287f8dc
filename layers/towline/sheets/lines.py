"""Turns the crew's CSV, TSV or XLSX into the lines of a document, or refuses the whole file."""

import re
from collections.abc import Callable, Collection
from typing import Any

from towline.document_lines import BAD_DOCUMENT, OVER_LIMIT, RequisitionLine, StockLine
from towline.errors import Invalid, TooLarge
from towline.model import Input
from towline.sheets import delimited, headers, values
from towline.sheets.grid import MAX_FILE_BYTES, Cell, Row, quoted

LINES_FIELD = {"requisition": "lines", "stock_count": "lines", "delivery": "lines", "work_completion": "partsUsed"}
MOST_FAULTS = 5
_HEADER_CHARACTERS = 32 * 1024
_TOTAL = re.compile(r"(?:(?:grand |sub-? ?)?totals?|sum|итого?|всего|общий итог)\W*", re.IGNORECASE)


def read_lines(
    data: bytes,
    document_type: str,
    *,
    encoding: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    ignore_columns: Collection[str] = (),
) -> list[dict[str, Any]]:
    """The value of the body's `LINES_FIELD`. Quantities are `int` or `Decimal`; `decimal_mark` is "." or ","."""
    try:
        if document_type not in LINES_FIELD:
            raise Invalid(f"A spreadsheet gives the lines of {', '.join(LINES_FIELD)} only; other types take JSON.")
        if decimal_mark and decimal_mark not in values.DECIMAL_MARKS:
            raise Invalid("The decimal mark must be a point or a comma.")
        return _lines(_table(data, encoding, sheet), document_type == "requisition", decimal_mark, ignore_columns)
    except Invalid as error:
        raise Invalid(str(error), code=BAD_DOCUMENT) from None
    except TooLarge as error:
        raise TooLarge(str(error), code=OVER_LIMIT) from None


def _table(data: bytes, encoding: str | None, sheet: str | None) -> list[Row]:
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MB for a spreadsheet.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an old .xls file, or one with a password. Save it as XLSX without one, or as CSV UTF-8.")
    if data.startswith(b"PK\x03\x04"):
        from towline.sheets.workbook import read_sheets  # openpyxl is slow to import

        tables = {name: rows for name, rows in read_sheets(data, sheet).items() if headers.find_header(rows)}
        filled = {name: rows for name, rows in tables.items() if headers.find_header(rows) is not rows[-1]} or tables
        if len(filled) > 1:
            raise Invalid(f"Several sheets hold lines: {', '.join(map(quoted, filled))}. Choose one with --sheet.")
        return next(iter(filled.values()), [])
    delimiters, text = delimited.split_sep_line(delimited.decode(data, encoding))

    def fields_found(delimiter: str) -> int:
        header = headers.find_header(delimited.read_rows(text[:_HEADER_CHARACTERS], delimiter, strict=False))
        return len(headers.fields_in(header)) if header else 0

    return delimited.read_rows(text, max(delimiters, key=fields_found))


def _lines(table: list[Row], requisition: bool, mark: str | None, ignored: Collection[str]) -> list[dict[str, Any]]:
    model = RequisitionLine if requisition else StockLine
    fields = {info.alias or name: info.is_required() for name, info in model.model_fields.items()}
    header = headers.find_header(table)
    if header is None:
        found = (
            f"Row {table[0].number} starts with {quoted(next(iter(table[0].cells.values())).text)}. " if table else ""
        )
        raise Invalid(f"No header row was found. {found}Put these names above the lines: {headers.spelled(fields)}.")
    rows = [row for row in table if row.number > header.number and not _is_furniture(row, header)]
    columns = headers.columns_of(header, rows, fields, ignored, technical=requisition)
    if missing := [field for field, required in fields.items() if required and field not in columns]:
        raise Invalid(f"Row {header.number}, the header, has no column for: {headers.spelled(missing)}. Add it.")
    cells = {row.number: {field: row.cells[at] for field, at in columns.items() if at in row.cells} for row in rows}
    mark = mark or values.settled_mark(each["quantity"] for each in cells.values() if "quantity" in each)
    readers: dict[str, Callable[[Cell], object]] = {
        "quantity": lambda cell: values.quantity(cell, mark),
        "unit": values.unit,
        "itemId": values.identifier,
        "partNumber": values.identifier,
    }
    lines, faults = [], []
    for number, given in cells.items():
        try:
            if given:
                lines.append(_line({field: given[field] for field in fields if field in given}, readers, model))
        except Invalid as error:
            faults.append(f"Row {number}: {error}.")
    if faults:
        more = [f"And {len(faults) - MOST_FAULTS} more."] if len(faults) > MOST_FAULTS else []
        raise Invalid(" ".join(faults[:MOST_FAULTS] + more))
    if not lines:
        raise Invalid(f"There are no lines under the header in row {header.number}.")
    return lines


def _is_furniture(row: Row, header: Row) -> bool:
    """A repeated header, or a total. A row with a unit, or any text but the label, is a line: Total also makes oil."""
    if all(
        at in row.cells and headers.key(row.cells[at].text) == headers.key(cell.text)
        for at, cell in header.cells.items()
    ):
        return True
    label, *rest = (cell for _, cell in sorted(row.cells.items()))
    return bool(_TOTAL.fullmatch(label.text)) and all(
        cell.fault or re.fullmatch(r"[-\d\s.,']+|=.*", cell.text) for cell in rest
    )


def _line(cells: dict[str, Cell], readers: dict[str, Callable[[Cell], object]], model: type[Input]) -> dict[str, Any]:
    line = {}
    for field, cell in cells.items():
        try:
            line[field] = readers.get(field, values.text)(cell)
        except ValueError as error:
            raise Invalid(f"the {field} {quoted(cell.text)} {error}") from None
    try:
        model.read(line)
    except Invalid as error:
        shown = ", ".join(quoted(cell.text) for cell in cells.values())
        raise Invalid(f"{error} (the row has {shown}). Correct the row, or delete it") from None
    return line
