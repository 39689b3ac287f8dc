"""Turns the crew's CSV, TSV or workbook into the lines of a document, or refuses the whole file."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from towline.document_lines import BAD_DOCUMENT, OVER_LIMIT, RequisitionLine, StockLine
from towline.errors import Invalid, TooLarge
from towline.model import Input, Model
from towline.sheets import furniture, values
from towline.sheets.columns import (
    IGNORED,
    Column,
    columns_of,
    must_be_clear,
    must_name_fields,
    must_not_be_financial,
    places_of,
)
from towline.sheets.furniture import LeftOutRow
from towline.sheets.grid import Cell, Row, quoted
from towline.sheets.headers import OF_LINES
from towline.sheets.tables import table_in

LINES_FIELD = {"requisition": "lines", "stock_count": "lines", "delivery": "lines", "work_completion": "partsUsed"}
_NO_HEADER = Row(0, {})


class Reading(Model):
    lines: list[dict[str, Any]]
    """The value of the body's `LINES_FIELD`. Quantities are `int` or `Decimal`."""
    sheet: str | None
    fields: list[str]
    """Those that a column may hold."""
    columns: list[Column]
    left_out_rows: list[LeftOutRow]
    left_out_sheets: tuple[str, ...] = ()


def read_lines(data: bytes, document_type: str, **options: Any) -> list[dict[str, Any]]:
    return read_sheet(data, document_type, **options).lines


def read_sheet(
    data: bytes,
    document_type: str,
    *,
    encoding: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    ignore_columns: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Reading:
    """`decimal_mark` is "." or ",". `columns` gives a column's field, by its heading or its number from 1."""
    try:
        if document_type not in LINES_FIELD:
            raise Invalid(f"A spreadsheet gives the lines of {', '.join(LINES_FIELD)} only; other types take JSON.")
        if decimal_mark and decimal_mark not in values.DECIMAL_MARKS:
            raise Invalid("The decimal mark must be a point or a comma.")
        model = RequisitionLine if document_type == "requisition" else StockLine
        meanings = {**(columns or {}), **dict.fromkeys(ignore_columns, IGNORED)}
        found = table_in(data, OF_LINES, encoding, sheet)
        reading = _reading(found.rows, model, decimal_mark, meanings)
        return reading.but(sheet=found.sheet, left_out_sheets=found.left_out_sheets)
    except Invalid as error:
        raise Invalid(str(error), code=BAD_DOCUMENT, problems=error.problems) from None
    except TooLarge as error:
        raise TooLarge(str(error), code=OVER_LIMIT, problems=error.problems) from None


def _reading(table: list[Row], model: type[Input], mark: str | None, meanings: Mapping[str, str]) -> Reading:
    fields = {info.alias or name: info.is_required() for name, info in model.model_fields.items()}
    must_name_fields(meanings, fields)
    header, rows = _header_and_rows(table)
    if model is RequisitionLine:
        must_not_be_financial(header)
    rows, left_out = furniture.split(header, rows, places_of(columns_of(header, rows, fields, meanings)))
    columns = columns_of(header, rows, fields, meanings)
    if not any(each.field for each in columns) and rows:
        start = f"Row {table[0].number} starts with {quoted(next(iter(table[0].cells.values())).text)}"
        raise Invalid(
            f"No header row was found. {start}. Put these names above the lines: {OF_LINES.spelled(fields)}; "
            "or say what each column holds, as in --column 2=quantity."
        ).because("noHeader", columns=columns, fields=list(fields))
    if not rows:
        raise _no_lines()
    must_be_clear(columns, fields)
    first = header.number or rows[0].number
    titles = [LeftOutRow.of(row, "title") for row in table if row.number < first]
    try:
        lines = _lines(rows, places_of(columns), model, mark)
    except Invalid as error:  # a column may have been misread, so a page offers them again
        error.problems[0].details.update(columns=columns, fields=list(fields))
        raise
    return Reading(lines=lines, sheet=None, fields=list(fields), columns=columns, left_out_rows=titles + left_out)


def _no_lines() -> Invalid:
    return Invalid("There are no lines in the file, or none under its header.").because("noLines")


def _header_and_rows(table: list[Row]) -> tuple[Row, list[Row]]:
    """Where no heading is known, the table begins at its first wide row, which is a header if it holds no number."""
    if (header := OF_LINES.find_header(table)) is None:
        if (start := next((row for row in table if len(row.cells) > 2), None) or next(iter(table), None)) is None:
            raise _no_lines()
        if start is table[-1] or any(map(values.possible_numbers, start.cells.values())):
            return _NO_HEADER, [row for row in table if row.number >= start.number]
        header = start
    return header, [row for row in table if row.number > header.number]


def _lines(rows: list[Row], places: dict[str, int], model: type[Input], mark: str | None) -> list[dict[str, Any]]:
    cells = {row.number: {field: row.cells[at] for field, at in places.items() if at in row.cells} for row in rows}
    mark = mark or values.settled_mark(each["quantity"] for each in cells.values() if "quantity" in each)
    readers: dict[str, Callable[[Cell], object]] = {
        "quantity": lambda cell: values.quantity(cell, mark),
        "unit": values.unit,
        "itemId": values.identifier,
        "partNumber": values.identifier,
        "note": values.text,
    }
    order = [info.alias or name for name, info in model.model_fields.items()]
    lines, faults = [], list[tuple[int, Invalid]]()
    for number, given in cells.items():
        try:
            if given:
                lines.append(_line({field: given[field] for field in order if field in given}, readers, model))
        except Invalid as error:
            faults.append((number, error))
    if faults:
        raise values.refusal(faults)
    if not lines:
        raise _no_lines()
    return lines


def _line(cells: dict[str, Cell], readers: dict[str, Callable[[Cell], object]], model: type[Input]) -> dict[str, Any]:
    given = ((field, cell) for field, cell in cells.items() if not (field == "itemId" and values.says_none(cell)))
    line = {field: values.read(cell, field, readers.get(field, values.own_text)) for field, cell in given}
    try:
        model.read(line)
    except Invalid as error:
        shown = ", ".join(quoted(cell.text) for cell in cells.values())
        cause = str(error).replace(": Field required", " is empty")
        raise Invalid(
            f"{cause} (the row has {shown}). Correct the row, or delete it", problems=error.problems
        ) from None
    return line
