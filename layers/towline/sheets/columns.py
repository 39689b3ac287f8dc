"""Says which field each column holds, and which columns are left out."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Literal

from towline.document_lines import FINANCIAL, FINANCIAL_FIELD, NOT_FINANCIAL
from towline.errors import Invalid, Refused
from towline.model import Model
from towline.sheets.grid import Row, quoted
from towline.sheets.headers import OF_LINES, Headings, key

IGNORED = "ignore"
MAX_COLUMNS = 200
_ROW_NUMBERS = {
    key(name)
    for name in ["Line", "Line No", "Row", "Pos", "Sr No", "Sl No", "№ п/п", "N п/п", "п/п", "Поз", "№ строки", "序号"]
}
_MAYBE_ROW_NUMBERS = {key(name) for name in ["", "#", "№", "N", "Nr", "Номер", "Item", "Item No"]}
_ROW_NUMBER = re.compile(r"(?:0|[1-9][0-9]{0,4})(?:\.[0-9]{1,3})*[.)]?")


class Column(Model):
    number: int
    """Counted from 1."""
    heading: str
    example: str
    field: str | None = None
    left_out: Literal["rowNumbers", "notTaken", "ignored"] | None = None

    @property
    def name(self) -> str:
        return quoted(self.heading) if self.heading else f"number {self.number}"


def columns_of(
    header: Row, rows: list[Row], fields: Collection[str], meanings: Mapping[str, str], headings: Headings = OF_LINES
) -> list[Column]:
    """Those with data, or with a heading that no other has. `meanings` are a person's, by heading or by number."""
    held: dict[int, list[str]] = {at: [] for at in header.cells}
    for row in rows:
        for at, cell in row.cells.items():
            held.setdefault(at, []).extend(() if cell.fault and not cell.text else (cell.text,))
    if len(filled := [at for at, texts in held.items() if texts]) > MAX_COLUMNS:
        raise Invalid(f"The table has over {MAX_COLUMNS} columns.").because("workbookTooLarge")
    chosen, columns = {key(name) or name: meaning for name, meaning in meanings.items()}, []
    for at, texts in sorted(held.items()):
        heading = header.cells[at].text if at in header.cells else ""
        meaning = chosen.get(str(at + 1)) or chosen.get(key(heading) or heading) or headings.field_named(heading)
        column = Column(number=at + 1, heading=heading, example=texts[0][:60] if texts else "")
        if meaning in fields:
            columns.append(column.but(field=meaning))
        elif texts:
            columns.append(column.but(left_out=meaning and ("ignored" if meaning == IGNORED else "notTaken")))
    taken = {each.field for each in columns if each.example}
    has_ids, first = bool({"itemId", "feeId"} & taken), min(filled, default=0) + 1

    def settled(column: Column) -> Column:
        if column.field or column.left_out or not (column.heading or column.number == first):
            return column
        return column.but(left_out="rowNumbers") if _numbers_rows(column, held[column.number - 1], has_ids) else column

    return [settled(each) for each in columns if each.example or each.field not in taken]


def _numbers_rows(column: Column, texts: list[str], has_ids: bool) -> bool:
    """Under a heading such as "No", numbers may as well be IDs, unless they count up or the IDs are elsewhere."""
    name, numbers = key(column.heading), [text for text in texts if not text.startswith("=")]
    if name in _ROW_NUMBERS:
        return all(len(each) <= len("10000.100.") for each in numbers)
    if name not in _MAYBE_ROW_NUMBERS or not all(map(_ROW_NUMBER.fullmatch, numbers)):
        return False
    counts = [int(re.split(r"\D", each)[0]) for each in numbers]
    counts_up = all(after in (before, before + 1, 1) for before, after in pairwise(counts))
    starts_low = counts[:1] in ([], [0], [1])
    return has_ids or (counts_up and (starts_low or (len(counts) > 1 and not name.startswith("item"))))


def places_of(columns: list[Column]) -> dict[str, int]:
    return {each.field: each.number - 1 for each in columns if each.field}


def must_name_fields(meanings: Mapping[str, str], fields: Collection[str]) -> None:
    if wrong := next((each for each in meanings.values() if each not in (*fields, IGNORED)), None):
        raise Invalid(f"A column cannot hold {quoted(wrong)}. The fields are: {', '.join(fields)}.")


def must_not_be_financial(header: Row) -> None:
    for cell in header.cells.values():
        if FINANCIAL.search(cell.text):
            message = f"Column {quoted(cell.text)}: a financial field. {NOT_FINANCIAL} Delete the column."
            raise Refused(message, code=FINANCIAL_FIELD).because("financialColumn", heading=cell.text)


def must_be_clear(columns: list[Column], fields: Mapping[str, bool], headings: Headings = OF_LINES) -> None:
    """`fields` says which are required."""
    asked, by_field = {"columns": columns, "fields": list(fields)}, dict[str, Column]()
    fix = f"Say what it is with --column {{0}}=FIELD, where FIELD is one of {', '.join(fields)}"
    for each in columns:
        name = quoted(each.heading or str(each.number))
        if each.field in by_field and each.example:
            message = f"The columns {by_field[each.field].name} and {each.name} both give the {each.field}."
            raise Invalid(f"{message} Leave one out with --ignore-column.").because(
                "twoColumns", field=each.field, **asked
            )
        if each.field:
            by_field[each.field] = each
        elif not each.left_out:
            hint = "" if each.heading else " In CSV, put quotes around a value that holds the delimiter."
            raise Invalid(
                f"The unknown column {each.name} has {quoted(each.example)}. {fix.format(name)}, "
                f"or leave it out with --ignore-column {name}.{hint}"
            ).because("unknownColumn", column=each.heading or each.number, **asked)
    if missing := [field for field, required in fields.items() if required and field not in by_field]:
        message = f"The header has no column for: {headings.spelled(missing)}. Add it."
        raise Invalid(message).because("missingColumn", field=missing[0], **asked)
