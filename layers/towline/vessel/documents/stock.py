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
    latest: dict[str, dict[str, tuple[datetime, Body, list[Body]]]] = defaultdict(dict)
    for count in counts:
        when, etag = moment(count["countedAt"]), {"countedAt": count["countedAt"]}
        for line in count["lines"]:
            places, location = latest[line["itemId"]], line.get("location") or ""
            if location not in places or (places[location][1] is not etag and when >= places[location][0]):
                places[location] = when, etag, []
            if places[location][1] is etag:
                places[location][2].append(line)
    with localcontext(prec=3 * MAX_DECIMALS):
        book: dict[str, Decimal] = defaultdict(Decimal)
        for body in book_stock:
            book[body["itemId"]] += Decimal(body["quantity"])
        return [_row(item, list(latest[item].values()), book.get(item)) for item in sorted(latest.keys() | book.keys())]


def _row(item_id: str, places: list[tuple[datetime, Body, list[Body]]], book: Decimal | None) -> StockDifference:
    lines = [line for _, _, some in places for line in some]
    units = sorted({line["unit"] for line in lines})
    physical = sum((Decimal(line["quantity"]) for line in lines), Decimal()) if len(units) == 1 else None
    return StockDifference(
        item_id=item_id,
        physical=physical,
        book=book,
        difference=None if physical is None or book is None else physical - book,
        unit=", ".join(units) or None,
        counted_at=max(places, key=lambda place: place[0])[1]["countedAt"] if places else None,
    )
