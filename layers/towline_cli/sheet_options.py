"""The options with which a command reads a spreadsheet, and its notes on what it left out."""

from collections.abc import Callable, Iterator, Sequence

import click

from towline.errors import Invalid
from towline.sheets.columns import IGNORED, Column
from towline.sheets.furniture import LeftOutRow
from towline.sheets.grid import quoted

MARKS = {"point": ".", "comma": ","}
_WHY = {
    "rowNumbers": "row numbers",
    "notTaken": "there is no such field",
    "ignored": "as you asked",
    "title": "above the table",
    "header": "a repeated header",
    "total": "a total",
    "below": "under the table",
}
_OPTIONS = (
    click.option("--encoding", help="A CSV's encoding, such as cp1251, where its headings do not show it."),
    click.option("--decimal", type=click.Choice(list(MARKS)), help="The decimal mark, where 1,234 is ambiguous."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, where several hold lines."),
    click.option("--column", multiple=True, metavar="NAME=FIELD", help="What a column holds, by heading or number."),
    click.option("--ignore-column", multiple=True, metavar="NAME", help="Leave out this column of a spreadsheet."),
)


def sheet_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def meanings_of(column: Sequence[str], ignore_column: Sequence[str]) -> dict[str, str]:
    meanings = {heading: meaning for heading, _, meaning in (each.rpartition("=") for each in column)}
    if "" in meanings:
        raise Invalid("--column takes NAME=FIELD: a column's heading or number, and the field that it holds.")
    return meanings | dict.fromkeys(ignore_column, IGNORED)


def assigned(assignments: Sequence[str]) -> dict[str, str]:
    fields = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise Invalid(f"--field takes NAME=TEXT, not {assignment!r}.")
        fields[name] = value
    return fields


def left_out_notes(sheets: Sequence[str], columns: Sequence[Column], rows: Sequence[LeftOutRow]) -> Iterator[str]:
    for name in sheets:
        yield f"Left out: the sheet {quoted(name)} (it has no known header, or no lines)."
    for column in columns:
        if column.left_out:
            yield f"Left out: the column {column.name} ({_WHY[column.left_out]})."
    for row in rows:
        yield f"Left out: row {row.number}, {quoted(row.text)} ({_WHY[row.why]})."
