"""Physical against book stock. They are separate facts with separate owners, and neither overwrites the other.

Physical stock is worked out place by place: the last count, plus deliveries, less the parts used since.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal, localcontext
from typing import Any, Literal, NamedTuple

from towline.document_lines import MAX_DECIMALS
from towline.model import Model
from towline.sameness import folded, folded_unit
from towline.vessel.documents.bodies import moment
from towline.vessel.documents.references import DocumentName
from towline.vessel.documents.stock_facts import Fact, Line, in_order_of_writing, is_later

NO_PLACE = ""

Doubt = Literal["UNCLEAR_PLACE", "UNCLEAR_UNIT", "UNCLEAR_ORDER", "NEGATIVE"]


class Place(Model):
    location: str | None
    unit: str
    counted: Decimal | None
    """Absent where goods were delivered to a place that has not been counted."""
    counted_at: str | None
    quantity: Decimal | None
    """What is there now. Absent where the item's movements leave that in doubt."""


class StockDifference(Model):
    item_id: str
    local_item_ids: list[str]
    """The ship's own items that are linked to this one, and are part of this row."""
    counted: Decimal | None
    physical: Decimal | None
    book: Decimal | None
    difference: Decimal | None
    """Physical less book. Where it is absent, `reason` says why."""
    reason: Literal["NOT_COUNTED", "SEVERAL_UNITS", "NO_BOOK_STOCK", "OTHER_UNIT", Doubt] | None
    cause: DocumentName | None
    """The document that leaves `physical` in doubt."""
    dated_ahead: list[DocumentName]
    """The item's counts and movements that were dated over a day ahead of the ship's clock."""
    unit: str | None
    counted_at: str | None
    places: list[Place]


class _Counted(NamedTuple):
    by: Fact
    lines: list[Line]


class _InDoubt(Exception):
    def __init__(self, reason: Doubt, movement: Fact) -> None:
        self.reason, self.movement = reason, movement


def row_of(
    item_id: str,
    facts: Sequence[Fact],
    facts_about: Callable[[str], Sequence[Fact]],
    now: datetime,
    with_movements: bool = True,
) -> StockDifference | None:
    """None for an item that is part of another's row, or has nothing to show. The row awaits `in_unit_of`."""
    if _linked_to(facts):
        return None
    local = dict(_linked_from(item_id, facts, facts_about))
    every = sorted((fact.seen_at(now) for some in (facts, *local.values()) for fact in some), key=in_order_of_writing)
    counts = _joined(fact for fact in every if fact.role == "count")
    movements = [fact for fact in every if fact.role in ("delivery", "use") and with_movements]
    books = [Decimal(fact.lines[0].quantity) for fact in every if fact.role == "book"]
    if not (counts or movements or books):
        return None
    with localcontext(prec=3 * MAX_DECIMALS):
        row = _row(item_id, counts, movements, sum(books, Decimal()) if books else None)
    ahead = dict.fromkeys(_name(fact) for fact in (*counts, *movements) if fact.ahead)
    return row.but(local_item_ids=sorted(local), dated_ahead=list(ahead))


def in_unit_of(row: StockDifference, item_unit: str | None) -> StockDifference:
    """Book stock is in the item's own unit, and a conversion is never guessed."""
    if row.difference is not None and item_unit and folded_unit(item_unit) != folded_unit(row.unit or ""):
        return row.but(difference=None, reason="OTHER_UNIT")
    return row


def _name(fact: Fact) -> DocumentName:
    return DocumentName(type=fact.type, id=fact.id)


def _linked_to(facts: Iterable[Fact]) -> str | None:
    """The shore takes one link for an item, but a restore can leave a ship with two."""
    return max((fact.other_item for fact in facts if fact.role == "linked to"), default=None)


def _linked_from(
    item_id: str, facts: Iterable[Fact], facts_about: Callable[[str], Sequence[Fact]]
) -> Iterable[tuple[str, Sequence[Fact]]]:
    for local in sorted({fact.other_item for fact in facts if fact.role == "linked from"}):
        if _linked_to(own := facts_about(local)) == item_id:
            yield local, own
            yield from _linked_from(local, own, facts_about)


def _joined(counts: Iterable[Fact]) -> list[Fact]:
    """One count may come as several facts, as when it has lines under two linked IDs."""
    by_id: dict[str, Fact] = {}
    for count in counts:
        earlier = by_id[count.id].lines if count.id in by_id else ()
        by_id[count.id] = count._replace(lines=(*earlier, *count.lines))
    return list(by_id.values())


def _in_order_of_time(counts: list[Fact]) -> list[Fact]:
    """They come in the order of writing, which holds wherever the dates cannot tell."""
    ordered: list[Fact] = []
    for count in counts:
        index = len(ordered)
        while index and is_later(ordered[index - 1], count):
            index -= 1
        ordered.insert(index, count)
    return ordered


def _place_of(line: Line) -> str:
    return folded(line.location or NO_PLACE)


class _Standing(NamedTuple):
    places: dict[str, _Counted]
    last_unplaced: Fact | None
    """The last count with a line of no place. All that came before it is void."""
    is_partial: bool
    """That line has given way to a later count, which leaves out a place where the item was."""


def _standing(counts: list[Fact]) -> _Standing:
    """Each place's latest count. A line with no place may be of any, so it is never added to another count's."""
    standing, last_unplaced, held = dict[str, _Counted](), None, dict[str, bool]()
    for count in _in_order_of_time(counts):
        own: dict[str, _Counted] = {}
        for line in count.lines:
            own.setdefault(_place_of(line), _Counted(count, [])).lines.append(line)
        if NO_PLACE in own:
            standing, last_unplaced = {}, count
        held |= {place: any(Decimal(line.quantity) for line in each.lines) for place, each in own.items()}
        if NO_PLACE in own and not held[NO_PLACE]:
            held = {place: held[place] for place in own}
        standing.pop(NO_PLACE, None)
        standing |= own
    left_out = {place for place, has_some in held.items() if has_some} - {NO_PLACE} - standing.keys()
    return _Standing(dict(sorted(standing.items())), last_unplaced, bool(left_out) and NO_PLACE not in standing)


def _row(item_id: str, counts: list[Fact], movements: list[Fact], book: Decimal | None) -> StockDifference:
    standing, last_unplaced, is_partial = _standing(counts)
    places = _counted_places(standing)
    units = {unit: place.unit for (_, unit), place in reversed(places.items())}
    row = StockDifference(
        item_id=item_id,
        local_item_ids=[],
        counted=_total(places.values()) if len(units) == 1 else None,
        physical=None,
        book=book,
        difference=None,
        reason="SEVERAL_UNITS" if places else "NOT_COUNTED",
        cause=None,
        dated_ahead=[],
        unit=", ".join(sorted(units.values())) or None,
        counted_at=max((each.by.at for each in standing.values()), key=moment, default=None),
        places=list(places.values()),
    )
    in_doubt = [place.but(quantity=None) for place in row.places]
    if row.counted is None:
        return row.but(places=in_doubt) if movements else row
    if is_partial and last_unplaced:
        return row.but(reason="UNCLEAR_PLACE", cause=_name(last_unplaced))
    try:
        moved = _moved({place: each for (place, _), each in places.items()}, standing, last_unplaced, movements)
    except _InDoubt as doubt:
        return row.but(reason=doubt.reason, cause=_name(doubt.movement), places=in_doubt)
    row = row.but(physical=(physical := _total(moved)), places=moved)
    return row.but(reason="NO_BOOK_STOCK") if book is None else row.but(reason=None, difference=physical - book)


def _total(places: Iterable[Place]) -> Decimal:
    return sum((place.quantity or Decimal() for place in places), Decimal())


def _counted_places(standing: dict[str, _Counted]) -> dict[tuple[str, str], Place]:
    """By place and unit."""
    places: dict[tuple[str, str], Place] = {}
    for name, (count, lines) in standing.items():
        for line in lines:
            empty = Place(location=line.location, unit=line.unit, counted=None, counted_at=count.at, quantity=None)
            place = places.get(key := (name, folded_unit(line.unit)), empty)
            quantity = (place.counted or 0) + Decimal(line.quantity)
            places[key] = place.but(counted=quantity, quantity=quantity)
    return places


def _moved(
    places: dict[str, Place], standing: dict[str, _Counted], last_unplaced: Fact | None, movements: list[Fact]
) -> list[Place]:
    """The places after each movement since their counts. They are all in one unit."""
    unit, last_use = next(iter(places.values())).unit, dict[str, Fact]()
    since = [
        (movement, line)
        for movement in movements
        for line in movement.lines
        if _is_since(movement, _counts_over(_place_of(line), standing, last_unplaced))
    ]
    for movement, line in since:
        if movement.role == "delivery" and NO_PLACE not in places and (name := _place_of(line)):
            places.setdefault(
                name, Place(location=line.location, unit=unit, counted=None, counted_at=None, quantity=None)
            )
    for movement, line in since:
        name = _place_among(_place_of(line), places, movement)
        if folded_unit(line.unit) != folded_unit(unit):
            raise _InDoubt("UNCLEAR_UNIT", movement)
        change = Decimal(line.quantity)
        if movement.role == "use":
            change, last_use[name] = -change, movement
        places[name] = places[name].but(quantity=(places[name].quantity or 0) + change)
    for name, movement in last_use.items():
        if (places[name].quantity or 0) < 0:
            raise _InDoubt("NEGATIVE", movement)
    return [place for _, place in sorted(places.items())]


def _counts_over(place: str, standing: dict[str, _Counted], last_unplaced: Fact | None) -> list[Fact]:
    """The counts that may already hold a movement at that place."""
    if place == NO_PLACE:
        return [each.by for each in standing.values()]
    if place in standing:
        return [standing[place].by]
    return [last_unplaced] if last_unplaced else []


def _is_since(movement: Fact, counts: list[Fact]) -> bool:
    answers = {is_later(movement, count) for count in counts}
    if None in answers:
        raise _InDoubt("UNCLEAR_ORDER", movement)
    if len(answers) > 1:
        raise _InDoubt("UNCLEAR_PLACE", movement)
    return False not in answers


def _place_among(name: str, places: dict[str, Place], movement: Fact) -> str:
    """A count with no place stands for every place that it does not name."""
    if name == NO_PLACE and len(places) == 1:
        return next(iter(places))
    if name != NO_PLACE and name in places:
        return name
    if name != NO_PLACE and NO_PLACE in places:
        return NO_PLACE
    raise _InDoubt("UNCLEAR_PLACE", movement)


def places_in_words(places: Iterable[Mapping[str, Any]]) -> str:
    """Takes them as the API gives them."""

    def in_words(place: Mapping[str, Any]) -> str:
        quantity = f"counted {place['counted']}" if place["quantity"] is None else place["quantity"]
        never_counted = " (never counted)" if place["counted"] is None else ""
        return f"{place['location'] or 'no place'}: {quantity} {place['unit']}{never_counted}"

    return "; ".join(map(in_words, places))


def warnings_in_words(row: Mapping[str, Any]) -> str:
    """Of a row as the API gives it."""

    def named(documents: Iterable[Mapping[str, str]]) -> str:
        return ", ".join(f"{each['type']} {each['id']}" for each in documents)

    notes = (
        f"{row['reason']}: {named([row['cause']])}" if row["cause"] else row["reason"],
        row["datedAhead"] and f"Dated ahead: {named(row['datedAhead'])}",
        row["localItemIds"] and f"Includes {', '.join(row['localItemIds'])}",
    )
    return "; ".join(filter(None, notes))
