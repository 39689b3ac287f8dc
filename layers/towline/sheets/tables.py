"""Finds the table in a file of any kind that is read."""

from towline.errors import Invalid, TooLarge
from towline.sheets import delimited, headers
from towline.sheets.grid import MAX_FILE_BYTES, Row, quoted

_HEADER_CHARACTERS = 32 * 1024
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def table_in(data: bytes, encoding: str | None, sheet: str | None) -> tuple[list[Row], str | None]:
    """Its rows, and for a workbook its sheet's name."""
    if len(data) > MAX_FILE_BYTES:
        message = f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MB for a spreadsheet."
        raise TooLarge(message).because("sheetTooLarge", megabytes=MAX_FILE_BYTES >> 20)
    return _in_workbook(data, sheet) if data.startswith(_WORKBOOKS) else (_in_text(data, encoding), None)


def _in_workbook(data: bytes, sheet: str | None) -> tuple[list[Row], str | None]:
    from towline.sheets.workbook import read_sheets  # its libraries are slow to import

    filled = {name: rows for name, rows in read_sheets(data, sheet).items() if rows}
    headed = {name: rows for name, rows in filled.items() if headers.find_header(rows)}
    with_lines = {name: rows for name, rows in headed.items() if headers.find_header(rows) is not rows[-1]}
    if len(tables := with_lines or headed or filled) > 1:
        message = f"Several sheets may hold lines: {', '.join(map(quoted, tables))}. Choose one with --sheet."
        raise Invalid(message).because("whichSheet", choices=list(tables))
    return next(((rows, name) for name, rows in tables.items()), ([], None))


def _in_text(data: bytes, named_encoding: str | None) -> list[Row]:
    """Garbled text must never be stored, so a guessed encoding stands only where the headings bear it out."""
    encoding = named_encoding or delimited.likely_encoding(data)
    delimiters, text = delimited.split_sep_line(delimited.decode(data, encoding))

    def start(delimiter: str) -> list[Row]:
        return delimited.read_rows(text[:_HEADER_CHARACTERS], delimiter, strict=False)

    def fit(delimiter: str) -> tuple[int, int]:
        header = headers.find_header(rows := start(delimiter))
        return len(headers.fields_in(header)) if header else 0, sum(len(row.cells) for row in rows)

    delimiter = max(delimiters, key=fit)
    if not (named_encoding or encoding in delimited.SELF_EVIDENT):
        header = headers.find_header(start(delimiter))
        if not (header and any(map(headers.is_known_and_not_latin, header.cells.values()))):
            raise delimited.which_encoding(data, "The file is not UTF-8, and its headings do not show what it is.")
    return delimited.read_rows(text, delimiter)
