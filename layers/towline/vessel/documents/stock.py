"""Physical against book stock. They are separate facts with separate owners, and neither overwrites the other."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal, localcontext
from typing import Any, Literal, NamedTuple

from towline.document_lines import MAX_DECIMALS
from towline.model import Model
from towline.vessel.documents.bodies import moment
from towline.vessel.documents.sameness import folded, folded_unit

Body = Mapping[str, Any]
NO_PLACE = ""


class Place(Model):
    location: str | None
    quantity: Decimal
    unit: str
    counted_at: str


class StockDifference(Model):
    item_id: str
    physical: Decimal | None
    book: Decimal | None
    difference: Decimal | None
    """Physical less book. Where it is absent, `reason` says why."""
    reason: Literal["NOT_COUNTED", "SEVERAL_UNITS", "NO_BOOK_STOCK", "OTHER_UNIT"] | None
    unit: str | None
    counted_at: str | None
    places: list[Place]
    """The lines that stand, which `physical` adds up."""


class _Count(NamedTuple):
    """One count of one item, by place."""

    at: str
    places: dict[str, list[Place]]


def differences(counts: Iterable[Body], book_stock: Iterable[Body]) -> list[StockDifference]:
    """Counts come in order of ID, and of two with the same time the later stands. Each row awaits `in_unit_of`."""
    of_item: dict[str, list[_Count]] = defaultdict(list)
    for count in counts:
        at, own = count["countedAt"], dict[str, _Count]()
        for line in count["lines"]:
            place = Place(location=line.get("location"), quantity=line["quantity"], unit=line["unit"], counted_at=at)
            places = own.setdefault(line["itemId"], _Count(at, {})).places
            places.setdefault(folded(place.location or NO_PLACE), []).append(place)
        for item_id, each in own.items():
            of_item[item_id].append(each)
    with localcontext(prec=3 * MAX_DECIMALS):
        book: dict[str, Decimal] = defaultdict(Decimal)
        for body in book_stock:
            book[body["itemId"]] += Decimal(body["quantity"])
        return [_row(item, _standing(of_item[item]), book.get(item)) for item in sorted(of_item.keys() | book.keys())]


def _standing(counts: list[_Count]) -> list[Place]:
    """Each place's latest count. A line with no place may be of any, so it is never added to another count's."""
    standing: dict[str, list[Place]] = {}
    for count in sorted(counts, key=lambda count: moment(count.at)):
        if NO_PLACE in count.places:
            standing.clear()
        standing.pop(NO_PLACE, None)
        standing |= count.places
    return [place for _, places in sorted(standing.items()) for place in places]


def _row(item_id: str, places: list[Place], book: Decimal | None) -> StockDifference:
    units = {folded_unit(place.unit): place.unit for place in reversed(places)}
    physical = sum((place.quantity for place in places), Decimal()) if len(units) == 1 else None
    row = StockDifference(
        item_id=item_id,
        physical=physical,
        book=book,
        difference=None,
        reason=None,
        unit=", ".join(sorted(units.values())) or None,
        counted_at=max((place.counted_at for place in places), key=moment, default=None),
        places=places,
    )
    if physical is None:
        return row.but(reason="SEVERAL_UNITS" if places else "NOT_COUNTED")
    return row.but(reason="NO_BOOK_STOCK") if book is None else row.but(difference=physical - book)


def in_unit_of(row: StockDifference, item_unit: str | None) -> StockDifference:
    """Book stock is in the item's own unit, and a conversion is never guessed."""
    if row.difference is not None and item_unit and folded_unit(item_unit) != folded_unit(row.unit or ""):
        return row.but(difference=None, reason="OTHER_UNIT")
    return row
