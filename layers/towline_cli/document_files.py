"""Makes a document's body from the file that `towline ship put` is given."""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import PurePath
from typing import IO, Any

import click

from towline.errors import Invalid, NotFound, Refused, TooLarge
from towline.model import iso
from towline.sheets.lines import LINES_FIELD, read_lines
from towline.vessel.ship import Ship
from towline_cli.files import name_of, read_bytes, read_object

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
_MARKS = {"point": ".", "comma": ","}
_OPTIONS = (
    click.option("--field", multiple=True, metavar="NAME=TEXT", help="Set a field; NAME= alone removes it."),
    click.option("--encoding", help="A CSV's encoding, such as cp1251 or utf-16. Default: UTF-8."),
    click.option("--decimal", type=click.Choice(list(_MARKS)), help="The decimal mark, where 1,234 is ambiguous."),
    click.option("--sheet", metavar="NAME", help="The sheet of an XLSX, where several hold lines."),
    click.option("--ignore-column", multiple=True, metavar="NAME", help="Leave out this column of a spreadsheet."),
)


def body_options(command: Callable[..., None]) -> Callable[..., None]:
    """The keywords of `read_body`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_body(
    vessel: Ship,
    document_type: str,
    document_id: str,
    file: IO[bytes],
    *,
    field: Sequence[str],
    encoding: str | None,
    decimal: str | None,
    sheet: str | None,
    ignore_column: Sequence[str],
) -> dict[str, Any]:
    """JSON is the whole body. A spreadsheet replaces the lines, and leaves the other fields as they are."""
    data, name = read_bytes(file), name_of(file)
    if not _is_sheet(data, name, document_type):
        again = BytesIO(data)
        again.name = name
        return _with_fields(read_object(again), field)
    try:
        mark = _MARKS.get(decimal or "")
        lines = read_lines(
            data, document_type, encoding=encoding, decimal_mark=mark, sheet=sheet, ignore_columns=ignore_column
        )
    except (Invalid, Refused, TooLarge) as error:
        raise type(error)(f"{name}: {error} Nothing was imported.", code=error.code) from None
    try:
        body = vessel.get(document_type, document_id).body
    except NotFound:
        body = {"countedAt": iso(vessel.db.clock.now())} if document_type == "stock_count" else {}
    return _with_fields({**body, LINES_FIELD[document_type]: lines}, field)


def _is_sheet(data: bytes, name: str, document_type: str) -> bool:
    suffix = PurePath(name).suffix.lower()
    if data.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"[", b""):
        return suffix in SHEET_SUFFIXES
    return suffix in SHEET_SUFFIXES or (document_type in LINES_FIELD and suffix != ".json")


def _with_fields(body: dict[str, Any], assignments: Sequence[str]) -> dict[str, Any]:
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise Invalid(f"--field takes NAME=TEXT, such as priority=urgent, not {assignment!r}.")
        if value:
            body[name] = value
        else:
            body.pop(name, None)
    return body
