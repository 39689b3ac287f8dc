"""Tells a table's lines from what people put around them: repeated headers, totals and signatures."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Literal

from towline.model import Model
from towline.sheets import values
from towline.sheets.grid import Row
from towline.sheets.headers import OF_LINES, key

_TOTAL = re.compile(
    r"(?:(?:grand |sub-? ?)totals?|totals? *[:=]|totals? (?:for|of|items|lines|qty|quantity))(?!\w).*"
    r"|(?:итого?|всего|общий итог|общее кол(?:ичество|-во))(?!\w).*"
    r"|(?:本页)?(?:[合总小共累] *计|总数).*|(?:sum|totals?) *[:=].*",
    re.IGNORECASE | re.DOTALL,
)
_MAYBE_TOTAL = re.compile(r"(?:totals?|sum)\W*", re.IGNORECASE)
_FIGURE = re.compile(r"[-\d\s.,']+|=.*|[xх×—–]", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(?!(?:19|20)\d\d ?[г年])\d+(?:[.,]\d+)? ?[^\W\d]{1,8}[23]?\.?")
_SIGNATURE = re.compile(
    r"___|\b(?:signature|signed|approved|prepared by|requested by|checked by|counted by|chief (?:engineer|officer|mate)"
    r"|master *(?:$|:)|captain|подпись|утверждаю|согласовано|составил|проверил|капитан|стармех|старпом"
    r"|(?:старший|ст\.) *(?:механик|помощник)|м\. ?п\.)(?!\w)|签[字名]|制表|经办|复核|船长|轮机长|审[批核]",
    re.IGNORECASE,
)

Why = Literal["title", "header", "total", "below"]


class LeftOutRow(Model):
    number: int
    why: Why
    text: str

    @classmethod
    def of(cls, row: Row, why: Why) -> LeftOutRow:
        return cls(number=row.number, why=why, text=" ".join(cell.text for cell in row.cells.values())[:80].strip())


def split(header: Row, rows: list[Row], columns: Mapping[str, int]) -> tuple[list[Row], list[LeftOutRow]]:
    """`columns` has the column of each field that is known so far."""
    lines, left_out = list[Row](), list[LeftOutRow]()
    since_total = whole = Decimal()
    for row in rows:
        if _repeats(header, row) or (not lines and _numbers_columns(row)):
            left_out.append(LeftOutRow.of(row, "header"))
        elif _is_total(row, columns, {since_total, whole} if len(lines) > 1 else set()):
            left_out.append(LeftOutRow.of(row, "total"))
            since_total = Decimal()
        else:
            lines.append(row)
            quantity = min(_quantities(row, columns), default=0)
            since_total, whole = since_total + quantity, whole + quantity
    below = _first_below(lines, columns)
    left_out += (LeftOutRow.of(row, "below") for row in lines[below:])
    return lines[:below], sorted(left_out, key=lambda each: each.number)


def _repeats(header: Row, row: Row) -> bool:
    same = (at in row.cells and key(row.cells[at].text) == key(cell.text) for at, cell in header.cells.items())
    return bool(header.cells) and all(same)


def _numbers_columns(row: Row) -> bool:
    """As the row under the header of a Russian form does."""
    return len(row.cells) > 2 and [cell.text for cell in row.cells.values()] == [
        str(number) for number in range(1, len(row.cells) + 1)
    ]


def _quantities(row: Row, columns: Mapping[str, int]) -> list[Decimal]:
    cell = row.cells.get(columns.get("quantity", -1))
    return values.possible_numbers(cell) if cell else []


def _is_total(row: Row, columns: Mapping[str, int], sums: set[Decimal]) -> bool:
    """Total also makes oil, so that word alone beside a unit is a total only where it adds up."""
    cells = [cell for at, cell in sorted(row.cells.items()) if at != columns.get("unit") or len(row.cells) < 3]
    words = [cell.text for cell in cells if not (cell.fault or _FIGURE.fullmatch(cell.text))]
    if len(words) != 1:
        return False
    if _TOTAL.fullmatch(words[0]):
        return True
    has_unit = len(cells) < len(row.cells)
    return bool(_MAYBE_TOTAL.fullmatch(words[0])) and (not has_unit or bool(sums & {*_quantities(row, columns)}))


def _first_below(rows: list[Row], columns: Mapping[str, int]) -> int:
    """Notes and signatures have no quantity and no unit of the table's. They begin after a gap, or by their words.
    A row right under the last line may be a line that lacks both, and so is not passed over."""

    def unit(row: Row) -> str:
        return key(row.cells[columns["unit"]].text) if columns.get("unit") in row.cells else ""

    last = max((index for index, row in enumerate(rows) if _quantities(row, columns)), default=None)
    if last is None:
        return len(rows)
    units = {unit(row) for row in rows[: last + 1]} - {""}

    def may_be_of_a_table(row: Row) -> bool:
        cell = row.cells.get(columns["quantity"])
        return unit(row) in units or bool(cell and _WITH_UNIT.fullmatch(cell.text)) or len(OF_LINES.fields_in(row)) > 2

    last = max(index for index in range(last, len(rows)) if index == last or may_be_of_a_table(rows[index]))
    for index in range(last + 1, len(rows)):
        is_apart = rows[index].number > rows[index - 1].number + 1
        if is_apart or any(_SIGNATURE.search(cell.text) for cell in rows[index].cells.values()):
            return index
    return len(rows)
