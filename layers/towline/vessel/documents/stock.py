"""Physical against book stock. They are separate facts with separate owners, and neither overwrites the other."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal, localcontext
from typing import Any

from towline.document_lines import MAX_DECIMALS
from towline.model import Model
from towline.vessel.documents.bodies import moment

Body = Mapping[str, Any]
_Counted = tuple[datetime, int, str, list[Body]]
"""A count's time, its number among the counts, its time as written, and its lines for one item at one location."""


class StockDifference(Model):
    item_id: str
    physical: Decimal | None
    book: Decimal | None
    difference: Decimal | None
    """Physical less book; absent where either is, or where the item was counted in several units."""
    unit: str | None
    counted_at: str | None


def differences(counts: Iterable[Body], book_stock: Iterable[Body]) -> list[StockDifference]:
    """Physical stock is the latest count of an item at each location, added up. Counts come in order of ID, and of
    two with the same time the later stands."""
    latest: dict[str, dict[str, _Counted]] = defaultdict(dict)
    for number, count in enumerate(counts):
        when = moment(count["countedAt"])
        for line in count["lines"]:
            places, location = latest[line["itemId"]], line.get("location") or ""
            if location not in places or (when, number) > places[location][:2]:
                places[location] = when, number, count["countedAt"], []
            if places[location][1] == number:
                places[location][3].append(line)
    with localcontext(prec=3 * MAX_DECIMALS):
        book: dict[str, Decimal] = defaultdict(Decimal)
        for body in book_stock:
            book[body["itemId"]] += Decimal(body["quantity"])
        return [_row(item, list(latest[item].values()), book.get(item)) for item in sorted(latest.keys() | book.keys())]


def _row(item_id: str, places: list[_Counted], book: Decimal | None) -> StockDifference:
    lines = [line for *_, some in places for line in some]
    units = sorted({line["unit"] for line in lines})
    physical = sum((Decimal(line["quantity"]) for line in lines), Decimal()) if len(units) == 1 else None
    return StockDifference(
        item_id=item_id,
        physical=physical,
        book=book,
        difference=None if physical is None or book is None else physical - book,
        unit=", ".join(units) or None,
        counted_at=max(places, key=lambda place: place[0])[2] if places else None,
    )
