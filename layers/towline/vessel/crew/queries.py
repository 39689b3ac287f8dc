"""What the service looks up in the ship's database."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from towline.errors import Invalid, NotFound
from towline.model import Input, Page, Paging
from towline.vessel.documents.references import LINK_FIELDS, mentioned
from towline.vessel.documents.sameness import folded
from towline.vessel.documents.types import CATALOGUE_ITEM
from towline.vessel.ship import Document, Ship

PAGE_CHARACTERS = 4_000_000
ITEMS = (CATALOGUE_ITEM, "local_item")
ANSWERS = (
    ("requisition", "supply_decision", "requisitionId"),
    ("requisition", "delivery", "requisitionId"),
    ("repair_order", "work_completion", "repairOrderId"),
    ("local_item", "item_link", "localItemId"),
    ("equipment", "equipment_link", "localEquipmentId"),
)


class Listing(Paging):
    type: str | None = None
    order: Literal["id", "newest"] = "id"


class Search(Input):
    q: str = Field(default="", max_length=200)
    limit: int = Field(default=20, ge=1, le=100)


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
        for seq, kind, name in ship.db.revisions.page(asked.type, newest, after, asked.limit + 1):
            if len(items) == asked.limit or size > PAGE_CHARACTERS:
                next_cursor = cursor
                break
            row = ship.register.heads(kind, name)[0]
            items.append(ship.register.view(row))
            size, cursor = size + len(row.body), f"{seq}/" if newest else f"{kind}/{name}"
    items = [ship.shown(each.type, each.id) if each.damaged else each for each in items]
    return Page(items=items, next_cursor=next_cursor)


def extra_of(ship: Ship, kind: str, name: str) -> dict[str, Any]:
    with suppress(NotFound):
        return {field: value for field, value in ship.shown(kind, name).body.items() if field == "extra"}
    return {}


def search(ship: Ship, asked: Search) -> dict[str, Any]:
    """Every word must occur. An exact ID, part number or name comes first, and then names that begin so. An item of
    the ship's that is linked finds the catalogue's in its place."""
    words = folded(asked.q).split()
    phrase, ranks = " ".join(words), dict[tuple[str, str], tuple[bool, bool, str]]()
    with ship.db.transaction(write=False):
        rows = ship.db.revisions.fields(ITEMS, ("name", "partNumber", "unit"))
        items, links = {(kind, item): rest for kind, item, *rest in rows}, _links(ship, "item_link")
    for (kind, item), (name, part, _) in items.items():
        text = "\n".join(map(folded, (name, part or "", item)))
        if all(word in text for word in words):
            rank = phrase not in text.split("\n"), not text.startswith(phrase), text
            listed = CATALOGUE_ITEM, links.get(item, "")
            offered = listed if kind == "local_item" and listed in items else (kind, item)
            ranks[offered] = min(rank, ranks.get(offered, rank))
    best = sorted(ranks, key=ranks.__getitem__)[: asked.limit]
    fields = ("type", "id", "name", "partNumber", "unit")
    return {"items": [dict(zip(fields, (*key, *items[key]), strict=True)) for key in best], "total": len(ranks)}


def _links(ship: Ship, kind: str) -> dict[str, str]:
    """The ERP's ID for each of the ship's."""
    return {own: theirs for _, _, own, theirs in ship.db.revisions.fields([kind], LINK_FIELDS[kind])}


def answers(ship: Ship, documents: list[Document]) -> dict[str, list[Document]]:
    """By ID: the documents that answer or link each of these."""
    found: dict[str, list[Document]] = {}
    for asking, kind, field in ANSWERS:
        if ids := [each.id for each in documents if each.type == asking]:
            for name, asker in ship.db.revisions.referring(kind, field, ids):
                found.setdefault(asker, []).append(ship.shown(kind, name))
    return found


def names(ship: Ship, bodies: Iterable[Any]) -> dict[str, dict[str, str]]:
    """What people call the things that the bodies name by ID."""
    bodies, found = list(bodies), {}
    for field, kinds, label in (
        ("itemId", ITEMS, "name"),
        ("equipmentId", ("equipment",), "name"),
        ("repairOrderId", ("repair_order",), "description"),
    ):
        rows = ship.db.revisions.fields(kinds, [label], ids=list(mentioned(bodies, field)))
        found[field] = {name: text for _, name, text in rows}
    links = _links(ship, "equipment_link")
    linked = ship.db.revisions.fields(["equipment"], ["name"], ids=list(links))
    found["equipmentId"] = {links[name]: text for _, name, text in linked} | found["equipmentId"]
    return found
