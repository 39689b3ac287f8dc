"""The lists of documents that the service gives."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from pydantic import Field

from towline import exact_json
from towline.errors import Invalid
from towline.model import Page, Paging
from towline.sameness import folded
from towline.vessel.documents.bodies import When
from towline.vessel.documents.stock_facts import DATE_FIELDS, is_later_by_date
from towline.vessel.ship import Document, Ship, lookups
from towline.vessel.ship.store.revision_rows import RevisionRow

PAGE_CHARACTERS = 4_000_000
ANSWERS = (
    ("requisition", "supply_decision", "requisitionId"),
    ("requisition", "delivery", "requisitionId"),
    ("repair_order", "work_completion", "repairOrderId"),
    ("local_item", "item_link", "localItemId"),
    ("equipment", "equipment_link", "localEquipmentId"),
)
_DATES = DATE_FIELDS | {"report": "reportedAt"}


class Listing(Paging):
    type: str | None = None
    order: Literal["id", "newest"] = "id"
    state: Literal["REJECTED"] | None = None
    q: str = Field(default="", max_length=200)
    since: When | None = None
    until: When | None = None
    """Both are included. They go by a document's own date, or else by when it was written."""


def page(ship: Ship, asked: Listing) -> Page[Document]:
    if asked.type:
        ship.db.types.named(asked.type)
    newest, after = asked.order == "newest", []
    if asked.cursor:
        first, slash, second = asked.cursor.partition("/")
        if not slash or newest != first.isdecimal():
            raise Invalid("cursor: pass the nextCursor of the page before, with the same order.")
        after = [first] if newest else [first, second]
    items: list[Document] = []
    size, cursor, next_cursor = 0, None, None
    with ship.db.transaction(write=False):
        rows = ship.db.revisions.listed(asked.type, newest, after, rejected=bool(asked.state))
        for row in filter(_filter(ship, asked), rows) if asked.q or asked.since or asked.until else rows:
            if len(items) == asked.limit or size > PAGE_CHARACTERS:
                next_cursor = cursor
                break
            items.append(ship.register.view(row))
            size, cursor = size + len(row.body), f"{row.seq}/" if newest else f"{row.type}/{row.id}"
        del rows  # ends its read, so that a damaged document can be mended
    items = [ship.shown(each.type, each.id) if each.damaged else each for each in items]
    return Page(items=items, next_cursor=next_cursor)


def _filter(ship: Ship, asked: Listing) -> Callable[[RevisionRow], bool]:
    """Every word must occur in what the document shows, which includes the names of what it refers to."""
    words, types = folded(asked.q).split(), ship.db.types
    labels = lookups.labels(ship.db) if words and asked.type not in lookups.ITEMS else {}

    def matches(row: RevisionRow) -> bool:
        if not row.is_sound:
            return False
        body = exact_json.loads(row.body)
        own = body.get(_DATES.get(row.type, "")) if types.is_built_in(row.type) else None
        date = own or row.written_at
        if (asked.since and is_later_by_date(asked.since, date)) or (
            asked.until and is_later_by_date(date, asked.until)
        ):
            return False
        texts = [
            row.id,
            row.message or "",
            row.cancelled or "",
            *(each.name for each in row.attachments),
            *_texts(body),
        ]
        text = folded(" ".join((*texts, *(labels.get(each, "") for each in texts)))) if words else ""
        return all(word in text for word in words)

    return matches


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif value is not None:
        yield str(value)


def answers(ship: Ship, documents: list[Document]) -> dict[str, list[Document]]:
    """By ID: the documents that answer or link each of these."""
    found: dict[str, list[Document]] = {}
    for asking, kind, field in ANSWERS:
        if ids := [each.id for each in documents if each.type == asking]:
            for name, asker in ship.db.revisions.referring(kind, field, ids):
                found.setdefault(asker, []).append(ship.shown(kind, name))
    return found


def names(ship: Ship, documents: list[Document]) -> dict[str, dict[str, str]]:
    return lookups.names(ship.db, ([each.body, each.requisition and each.requisition.lines] for each in documents))
