"""What each document says about stock, item by item, and the order of counts and movements."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from towline.errors import Invalid
from towline.vessel.documents.bodies import moment
from towline.vessel.documents.types import BUILT_IN, LATER_TYPES

AHEAD = timedelta(days=1)
DATE_FIELDS = {"stock_count": "countedAt", "delivery": "receivedAt", "work_completion": "completedAt"}
STOCK_TYPES = (*DATE_FIELDS, "book_stock", "item_link")
_DAY_CHARACTERS = len("2026-08-10")

Role = Literal["count", "delivery", "use", "book", "linked to", "linked from"]
_ROLES: dict[str, Role] = {"stock_count": "count", "delivery": "delivery", "work_completion": "use"}


class Line(NamedTuple):
    quantity: str
    unit: str = ""
    location: str | None = None


class Fact(NamedTuple):
    """What one document says about one item."""

    role: Role
    type: str
    id: str
    lines: tuple[Line, ...] = ()
    at: str = ""
    written: tuple[int, ...] = ()
    """Sorts the ship's documents in the order of writing."""
    ahead: bool = False
    """It was dated over a day ahead of the clock when it was written."""
    other_item: str = ""

    def seen_at(self, now: datetime) -> Fact:
        """A date that is still ahead is so, whatever the clock said then."""
        return self._replace(ahead=True) if self.at and is_ahead(self.at, now) else self


def date_of(kind: str, body: Mapping[str, Any]) -> str | None:
    """Of a count or a movement."""
    return body[DATE_FIELDS[kind]] if kind in DATE_FIELDS and _fits(kind, body) else None


def is_ahead(date: str, written_at: datetime) -> bool:
    return moment(date) - written_at > AHEAD


def _fits(kind: str, body: Mapping[str, Any]) -> bool:
    """A fleet's own type may have the name of a later built-in one."""
    try:
        return kind not in LATER_TYPES or bool(BUILT_IN[kind].check(body))
    except Invalid:
        return False


def facts_of(
    kind: str, name: str, body: Mapping[str, Any], written: tuple[int, ...], was_ahead: Callable[[str], bool]
) -> dict[str, Fact]:
    """By the item's ID. `was_ahead` is asked about the date of a count or a movement."""
    if not _fits(kind, body):
        return {}
    if kind == "book_stock":
        return {body["itemId"]: Fact("book", kind, name, (Line(str(body["quantity"])),))}
    if kind == "item_link":
        local, listed = body["localItemId"], body["itemId"]
        return {
            local: Fact("linked to", kind, name, other_item=listed),
            listed: Fact("linked from", kind, name, other_item=local),
        }
    lines: dict[str, list[Line]] = {}
    for line in body.get("lines") or body.get("partsUsed") or ():
        lines.setdefault(line["itemId"], []).append(Line(str(line["quantity"]), line["unit"], line.get("location")))
    ahead = was_ahead(at := body[DATE_FIELDS[kind]])
    return {item: Fact(_ROLES[kind], kind, name, tuple(some), at, written, ahead) for item, some in lines.items()}


def in_order_of_writing(fact: Fact) -> tuple[Any, ...]:
    return fact.written, fact.type, fact.id


def is_later(one: Fact, other: Fact) -> bool | None:
    """None where the dates cannot tell. What is dated ahead comes after nothing that was written after it."""
    first, second = sorted((one, other), key=in_order_of_writing)
    by_date = is_later_by_date(second.at, first.at)
    if first.ahead:
        doubtful = second.ahead and not by_date  # the clock may be wrong, and both dates right
        by_date = None if doubtful else True
    return by_date if by_date is None else by_date == (one is second)


def is_later_by_date(one: str, other: str) -> bool | None:
    """A date without a time may be any time of that day."""
    if _DAY_CHARACTERS in (len(one), len(other)):
        one, other = one[:_DAY_CHARACTERS], other[:_DAY_CHARACTERS]
    first, second = moment(other), moment(one)
    return None if first == second else second > first
