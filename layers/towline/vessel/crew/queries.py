"""What the service looks up in the ship's database."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import Field

from towline.errors import Invalid
from towline.model import Input, Page, Paging
from towline.vessel.documents.sameness import folded
from towline.vessel.ship import Document, Ship

PAGE_CHARACTERS = 4_000_000
ITEMS = ("catalogue_item", "local_item")
ANSWERS = {"requisition": ("supply_decision", "requisitionId"), "repair_order": ("work_completion", "repairOrderId")}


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


def search(ship: Ship, asked: Search) -> dict[str, Any]:
    """Every word must occur. An exact ID, part number or name comes first, and then names that begin so."""
    words = folded(asked.q).split()
    phrase, found = " ".join(words), []
    with ship.db.transaction(write=False):
        for kind, item, name, part, unit in ship.db.revisions.fields(ITEMS, ("name", "partNumber", "unit")):
            text = "\n".join(map(folded, (name, part or "", item)))
            if all(word in text for word in words):
                rank = phrase not in text.split("\n"), not text.startswith(phrase), text
                found.append((rank, {"type": kind, "id": item, "name": name, "partNumber": part, "unit": unit}))
    found.sort(key=lambda each: each[0])
    return {"items": [item for _, item in found[: asked.limit]], "total": len(found)}


def answers(ship: Ship, documents: list[Document]) -> dict[str, list[Document]]:
    """By ID: the supply decisions on requisitions, and the work completions of repair orders."""
    found: dict[str, list[Document]] = {}
    for asking, (kind, field) in ANSWERS.items():
        if ids := [each.id for each in documents if each.type == asking]:
            for name, asker in ship.db.revisions.referring(kind, field, ids):
                found.setdefault(asker, []).append(ship.shown(kind, name))
    return found


def _mentioned(value: Any, field: str) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(value.get(field), str):
            yield value[field]
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _mentioned(inner, field)


def names(ship: Ship, bodies: Iterable[Any]) -> dict[str, dict[str, str]]:
    """What people call the things that the bodies name by ID."""
    bodies, found = list(bodies), {}
    for field, kinds, label in (
        ("itemId", ITEMS, "name"),
        ("equipmentId", ("equipment",), "name"),
        ("repairOrderId", ("repair_order",), "description"),
    ):
        rows = ship.db.revisions.fields(kinds, [label], ids=list(_mentioned(bodies, field)))
        found[field] = {name: text for _, name, text in rows}
    return found
