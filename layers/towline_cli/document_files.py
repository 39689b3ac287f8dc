"""Makes a document's body from the file that `towline ship put` is given."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import PurePath
from typing import IO, Any

import click

from towline.errors import Invalid, NotFound, Refused, TooLarge
from towline.model import iso
from towline.sheets.grid import quoted
from towline.sheets.lines import LINES_FIELD, Reading, read_sheet
from towline.vessel.documents.stock_facts import DATE_FIELDS
from towline.vessel.ship import Ship, lookups
from towline_cli.files import name_of, read_bytes, read_object
from towline_cli.sheet_options import MARKS, assigned, left_out_notes, meanings_of, sheet_options

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
MOST_CODES = 20


def body_options(command: Callable[..., None]) -> Callable[..., None]:
    """The keywords of `read_body`."""
    field = click.option("--field", multiple=True, metavar="NAME=TEXT", help="Set a field; NAME= alone removes it.")
    return field(sheet_options(command))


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
    column: Sequence[str],
    ignore_column: Sequence[str],
) -> dict[str, Any]:
    """JSON is the whole body. A spreadsheet replaces the lines, and leaves the other fields as they are."""
    data, name = read_bytes(file), name_of(file)
    if not _is_sheet(data, name, document_type):
        again = BytesIO(data)
        again.name = name
        return _with_fields(read_object(again), field)
    try:
        mark, meanings = MARKS.get(decimal or ""), meanings_of(column, ignore_column)
        reading = read_sheet(data, document_type, encoding=encoding, decimal_mark=mark, sheet=sheet, columns=meanings)
    except (Invalid, Refused, TooLarge) as error:
        raise type(error)(f"{name}: {error} Nothing was imported.", code=error.code) from None
    try:
        body = vessel.get(document_type, document_id).body
    except NotFound:
        dated_now = document_type in ("stock_count", "delivery")
        body = {DATE_FIELDS[document_type]: iso(vessel.db.clock.now())} if dated_now else {}
    for note in _notes(vessel, reading):
        click.echo(note, err=True)
    return _with_fields({**body, LINES_FIELD[document_type]: reading.lines}, field)


def _notes(vessel: Ship, reading: Reading) -> Iterator[str]:
    yield from left_out_notes(reading.left_out_sheets, reading.columns, reading.left_out_rows)
    if unknown := lookups.unknown_items(vessel.db, reading.lines):
        more = f", and {len(unknown) - MOST_CODES:,} more" if len(unknown) > MOST_CODES else ""
        yield f"Not in the catalogue or the ship's own items: {', '.join(map(quoted, unknown[:MOST_CODES]))}{more}."


def _is_sheet(data: bytes, name: str, document_type: str) -> bool:
    suffix = PurePath(name).suffix.lower()
    if data.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"[", b""):
        return suffix in SHEET_SUFFIXES
    return suffix in SHEET_SUFFIXES or (document_type in LINES_FIELD and suffix != ".json")


def _with_fields(body: dict[str, Any], assignments: Sequence[str]) -> dict[str, Any]:
    for name, value in assigned(assignments).items():
        if value:
            body[name] = value
        else:
            body.pop(name, None)
    return body
