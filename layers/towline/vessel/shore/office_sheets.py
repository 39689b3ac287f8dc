"""A vessel's reports and stock as spreadsheets, from the rows that the API gives."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import Any

from towline.contract.money import exact_number
from towline.document_lines import MAX_DECIMALS
from towline.errors import TooLarge
from towline.sheets.export import COLUMN_CHARACTERS, Sheet, Value
from towline.vessel.documents.stock import places_in_words, warnings_in_words

MAX_READINGS = 1000
_REPORT = ("id", "date", "reportedAt", "kind", "state", "revision", "text")
_FIGURES = ("counted", "physical", "book", "difference")
_STOCK = ("itemId", "name", "unit", *_FIGURES, "notes", "countedAt", "places")


def _cell(value: Any) -> Value:
    if value is None:
        return ""
    return value if isinstance(value, str | int | Decimal) else str(value)


def _reading(value: Any) -> Value:
    """A report may give its numbers as text."""
    with suppress(ValueError):
        return exact_number(value, MAX_DECIMALS)
    return _cell(value)


def reports_sheet(reports: Iterable[Mapping[str, Any]]) -> Sheet:
    """Each is a row of the list with its `body`. Every reading gets a column."""
    rows, names = [], dict[str, None]()
    for report in reports:
        body = report["body"]
        values = body["values"] if isinstance(body.get("values"), dict) else {}
        names |= dict.fromkeys(values)
        day = date.fromisoformat(report["date"])
        first = [report["id"], day, _cell(body.get("reportedAt")), _cell(body.get("kind")), report["state"]]
        rows.append(([*first, report["revision"], _cell(body.get("text"))], values))
    if len(names) > MAX_READINGS:
        raise TooLarge(f"These reports have over {MAX_READINGS:,} different readings. Choose fewer days.").because(
            "tooMuchToExport"
        )
    cells = ([*first, *(_reading(values.get(name)) for name in names)] for first, values in rows)
    columns = [*_REPORT, *names]
    return Sheet("Reports", chain([columns], cells), [COLUMN_CHARACTERS] * len(columns), number_format="General")


def stock_sheet(rows: Iterable[Mapping[str, Any]]) -> Sheet:
    def cells(row: Mapping[str, Any]) -> list[Value]:
        figures = {name: Decimal(row[name]) for name in _FIGURES if row[name] is not None}
        words = {"places": places_in_words(row["places"]), "notes": warnings_in_words(row)}
        return [_cell({**row, **figures, **words}[name]) for name in _STOCK]

    return Sheet("Stock", chain([_STOCK], map(cells, rows)), [COLUMN_CHARACTERS] * len(_STOCK), number_format="General")
