"""Reads fees from CSV or a workbook, and names every row that is wrong."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from towline.contract.envelope import PARENT_FIELD
from towline.contract.money import is_currency
from towline.errors import Invalid
from towline.firstleg import rules
from towline.firstleg.changes import FeeChange
from towline.firstleg.fee_headings import HEADINGS, SIGNS, WORDS
from towline.firstleg.model import Draft
from towline.sheets import days, furniture, values
from towline.sheets.columns import Column, columns_of, must_be_clear, must_name_fields, places_of
from towline.sheets.furniture import LeftOutRow
from towline.sheets.grid import Cell, Row, quoted, text_cell
from towline.sheets.headers import key
from towline.sheets.tables import table_in

FIELDS = {"feeId": True, "sourceType": False} | {
    it.alias or name: it.is_required() for name, it in Draft.model_fields.items()
}
"""And whether each is required."""
NUMBERS = ("totalAmount", "chargeableQuantity", "actualGrossWeightKg", "actualVolumeCbm")
FEWEST_CELLS_OF_A_FEE = 5


class FeeFile(NamedTuple):
    fees: dict[int, FeeChange]
    """By row, each as a draft."""
    faults: dict[int, str]
    columns: list[Column]
    left_out_rows: list[LeftOutRow]
    left_out_sheets: tuple[str, ...]
    skipped_hidden_rows: int


def read_fees(
    data: bytes,
    *,
    encoding: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    meanings: Mapping[str, str] | None = None,
    defaults: Mapping[str, str] | None = None,
    hidden_rows: Literal["import", "skip"] | None = None,
) -> FeeFile:
    """`meanings` give a column's field, by its heading or number. `defaults` stand for a column that the file lacks."""
    meanings, defaults = meanings or {}, defaults or {}
    must_name_fields(meanings, FIELDS)
    if wrong := next((each for each in defaults if each not in FIELDS), None):
        raise Invalid(f"A fee has no field {quoted(wrong)}. The fields are: {', '.join(FIELDS)}.")
    table = table_in(data, HEADINGS, encoding, sheet)
    meanings, defaults = _with_the_amounts_heading(table.rows, meanings, defaults)
    header, rows, left_out = _parts(table.rows, meanings)
    columns = columns_of(header, rows, FIELDS, meanings, HEADINGS)
    places = places_of(columns)
    _must_have_every_field(columns, defaults)
    hidden = [row for row in rows if row.is_hidden and hidden_rows != "import"]
    if hidden and hidden_rows is None:
        raise Invalid(
            f"Rows are hidden or filtered out: {len(hidden):,}, the first being row {hidden[0].number}. "
            "Say what becomes of them, with --hidden-rows import or --hidden-rows skip."
        )
    rows = [row for row in rows if not row.is_hidden] if hidden else rows
    fixed = {name: cell for name, text in defaults.items() if (cell := text_cell(text))}
    cells = {row.number: {name: row.cells[at] for name, at in places.items() if at in row.cells} for row in rows}
    figures = (_bare(each[name]) for each in cells.values() for name in NUMBERS if name in each)
    mark = decimal_mark or values.settled_mark(figures)
    fees, faults = _fees({number: own for number, own in cells.items() if own}, fixed, mark)
    if not (faults or hidden) and "totalAmount" in places:
        totals = {each.number for each in left_out if each.why == "total"}
        faults = _wrong_totals([row for row in table.rows if row.number in totals], places["totalAmount"], fees)
    return FeeFile(fees, faults, columns, left_out, table.left_out_sheets, len(hidden))


def _must_have_every_field(columns: list[Column], defaults: Mapping[str, str]) -> None:
    try:
        must_be_clear(columns, {name: required and name not in defaults for name, required in FIELDS.items()}, HEADINGS)
    except Invalid as error:
        if error.problems[0].kind != "missingColumn":
            raise
        field = error.problems[0].details["field"]
        option = "--tenant ID" if field == "tenantId" else f"--field {field}=TEXT"
        raise Invalid(f"{error} Or give one value for all rows, as with {option}.") from None
    if not {*PARENT_FIELD.values()} & {*places_of(columns), *defaults}:
        stand_ins = {"inboundCode": "inboundId", "containerNo": "containerId"}
        hints = (f"{it.heading}={stand_ins[it.field]}" for it in columns if it.field in stand_ins)
        option = f"--column {next(hints, 'HEADING=inboundId')}"
        raise Invalid(f"The header has no column for Inbound ID or Container ID. Add one, or name one, as in {option}.")


def _wrong_totals(totals: list[Row], at: int, fees: Mapping[int, FeeChange]) -> dict[int, str]:
    """A total that no reading explains shows that a row was lost or mistyped. It may be of all the rows, of those
    above it or since the last total, and of one currency or direction, or the one direction less the other."""
    faults, drafts = {}, {number: each.fee for number, each in fees.items() if each.fee}
    for start, row in zip([0, *(each.number for each in totals)], totals, strict=False):
        stated = {abs(each) for each in values.possible_numbers(_bare(row.cells.get(at, Cell())))}
        spans = (0, math.inf), (0, row.number), (start, row.number)
        sums = (_sums([it for number, it in drafts.items() if low < number < high]) for low, high in spans)
        if stated and not any(stated & each for each in sums):
            whole = sum(each.total_amount for each in drafts.values())
            faults[row.number] = (
                f"the total is {row.cells[at].text}, but the rows add up to {whole}. Correct or delete it"
            )
    return faults


def _sums(drafts: list[Draft]) -> set[Decimal]:
    found = set()
    for currency in {None, *(each.currency for each in drafts)}:
        own = [each for each in drafts if currency in (None, each.currency)]
        whole = sum((each.total_amount for each in own), Decimal())
        payable = sum((each.total_amount for each in own if each.direction == "PAYABLE"), Decimal())
        found |= {whole, payable, whole - payable, abs(whole - 2 * payable)}
    return found


def _with_the_amounts_heading(
    table: list[Row], meanings: Mapping[str, str], defaults: Mapping[str, str]
) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """A heading such as Amount (USD) gives the currency of all rows."""
    header = HEADINGS.find_header(table)
    for cell in header.cells.values() if header else ():
        name, _, unit = normalize("NFKC", cell.text).rstrip(")").partition("(")
        currency = _word(WORDS["currency"], Cell(unit.strip()))
        if HEADINGS.field_named(name) == "totalAmount" and is_currency(currency) and cell.text not in meanings:
            if _word(WORDS["currency"], Cell(defaults.get("currency", currency))) != currency:
                raise Invalid(f"The heading {quoted(cell.text)} names another currency than --field does.")
            return {cell.text: "totalAmount", **meanings}, {**defaults, "currency": currency}
    return meanings, defaults


def _parts(table: list[Row], meanings: Mapping[str, str]) -> tuple[Row, list[Row], list[LeftOutRow]]:
    """The header, the rows of fees, and the rest."""
    wide = (row for row in table if len(row.cells) >= FEWEST_CELLS_OF_A_FEE)
    if (header := HEADINGS.find_header(table) or (next(wide, None) if meanings else None)) is None:
        needed = HEADINGS.spelled(name for name, required in FIELDS.items() if required)
        raise Invalid(f"No header row was found. Put these above the fees: Inbound ID or Container ID, {needed}.")
    below = {row.number: row for row in table if row.number > header.number}
    at = places_of(columns_of(header, list(below.values()), FIELDS, meanings, HEADINGS)).get("totalAmount", -1)
    plain = [
        Row(row.number, {it: _bare(cell) if it == at else cell for it, cell in row.cells.items()})
        for row in below.values()
    ]
    _, around = furniture.split(header, plain, {"quantity": at})
    around = [it for it in around if it.why != "below" or len(below[it.number].cells) < FEWEST_CELLS_OF_A_FEE]
    numbers = {each.number for each in around}
    if not (rows := [row for number, row in below.items() if number not in numbers]):
        raise Invalid("There are no fees under the header.")
    return header, rows, [LeftOutRow.of(row, "title") for row in table if row.number < header.number] + around


def _bare(cell: Cell) -> Cell:
    """Without a currency's sign."""
    return replace(cell, text=cell.text.strip("".join(SIGNS) + "￥＄ "))


def _fees(
    rows: Mapping[int, dict[str, Cell]], fixed: dict[str, Cell], mark: str | None
) -> tuple[dict[int, FeeChange], dict[int, str]]:
    fees, faults, first_rows = dict[int, FeeChange](), dict[int, str](), dict[tuple[str, str], int]()
    for number, cells in rows.items():
        try:
            fee = _fee(cells, fixed, mark)
            if (first := first_rows.setdefault((fee.address.source_type, fee.fee_id), number)) != number:
                raise Invalid(f"the feeId {quoted(fee.fee_id)} is in row {first} too")
            fees[number] = fee
        except Invalid as error:
            faults[number] = str(error).replace("fee.", "").replace(": Field required", " is empty")
    return fees, faults


def _fee(cells: dict[str, Cell], fixed: dict[str, Cell], mark: str | None) -> FeeChange:
    filled = {name: cell for name, cell in cells.items() if FIELDS[name] or not values.says_none(cell)}
    given, defaults = (
        {name: values.read(it, name, _reader(name, mark)) for name, it in each.items()} for each in (filled, fixed)
    )
    if other := next((name for name, value in defaults.items() if given.get(name, value) != value), None):
        raise Invalid(
            f"its {other} is {quoted(str(given[other]))}, but a heading or option gives {quoted(str(defaults[other]))}"
        )
    given |= defaults
    amount = normalize("NFKC", cells["totalAmount"].text) if "totalAmount" in cells else ""
    if sign := next((it for it, own in SIGNS.items() if it in amount and given.get("currency") not in own), None):
        raise Invalid(f"the totalAmount has the sign {sign}, which is not that of its currency")
    parent = _parent_field(given)
    message = {"action": "draft", "version": 1, parent: given.pop(parent, None), "fee": given}
    fee = FeeChange.read(message | ({"feeId": given.pop("feeId")} if "feeId" in given else {}))
    assert fee.fee is not None
    rules.save_draft(None, fee.address, fee.fee)
    return fee


def _parent_field(given: dict[str, Any]) -> str:
    if (kind := given.pop("sourceType", None)) is not None:
        if kind not in PARENT_FIELD:
            raise Invalid(f"the sourceType {quoted(kind)} is neither inbound nor container")
        return PARENT_FIELD[kind]
    named = [name for name in PARENT_FIELD.values() if name in given]
    if len(named) > 1:
        raise Invalid("it has both an inboundId and a containerId. Add a column Source type that says whose fee it is")
    return named[0] if named else "inboundId"


def _reader(name: str, mark: str | None) -> Callable[[Cell], object]:
    if name in NUMBERS:
        return lambda cell: values.quantity(_bare(cell), mark)
    if name in WORDS:
        return partial(_word, WORDS[name])
    if name == "businessDate":
        return days.day
    return values.identifier if name.endswith(("Id", "Code", "No")) else values.own_text


def _word(words: Mapping[str, str], cell: Cell) -> str:
    written = values.own_text(cell)
    return next((value for value, known in words.items() if key(written) in known.split()), written.upper())
