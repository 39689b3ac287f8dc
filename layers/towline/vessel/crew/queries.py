"""What the service looks up in the ship's database."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import Field

from towline import exact_json
from towline.errors import Invalid
from towline.model import Input, Page, Paging
from towline.vessel.ship import Document, Ship
from towline.vessel.ship.blobs import Blobs
from towline.vessel.ship.register import Register

PAGE_CHARACTERS = 4_000_000
ITEMS = "type IN ('catalogue_item', 'local_item') AND rank = 0"
ANSWERS = {"requisition": ("supply_decision", "requisitionId"), "repair_order": ("work_completion", "repairOrderId")}


class Listing(Paging):
    type: str | None = None
    order: Literal["id", "newest"] = "id"


class Search(Input):
    q: str = Field(default="", max_length=200)
    limit: int = Field(default=20, ge=1, le=100)


def register_of(ship: Ship) -> Register:
    return Register(ship.db, Blobs(ship.db))


def page(ship: Ship, asked: Listing) -> Page[Document]:
    register, where = register_of(ship), "rank = 0"
    if asked.type:
        register.types.named(asked.type)
        where += " AND type = :type"
    newest, values = asked.order == "newest", {"type": asked.type, "most": asked.limit + 1}
    if asked.cursor:
        first, slash, second = asked.cursor.partition("/")
        if not slash or newest != first.isdecimal():
            raise Invalid("cursor: pass the nextCursor of the page before, with the same order.")
        where += " AND seq < CAST(:first AS INTEGER)" if newest else " AND (type, id) > (:first, :second)"
        values |= {"first": first, "second": second}
    order = "seq DESC" if newest else "type, id"
    items: list[Document] = []
    size, cursor = 0, None
    with ship.db.transaction(write=False):
        query = f"SELECT seq, type, id FROM revisions WHERE {where} ORDER BY {order} LIMIT :most"
        for seq, kind, name in ship.db.sql(query, values).fetchall():
            if len(items) == asked.limit or size > PAGE_CHARACTERS:
                return Page(items=items, next_cursor=cursor)
            row = register.heads(kind, name)[0]
            items.append(register.view(row))
            size, cursor = size + len(row["body"]), f"{seq}/" if newest else f"{kind}/{name}"
    return Page(items=items)


def _folded(text: str) -> str:
    return text.casefold().replace("ё", "е")


def search(ship: Ship, asked: Search) -> dict[str, Any]:
    """Every word must occur. An exact ID, part number or name comes first, and then names that begin so."""
    words = _folded(asked.q).split()
    phrase, found = " ".join(words), []
    columns = ", ".join(f"json_extract(body, '$.{name}')" for name in ("name", "partNumber", "unit"))
    with ship.db.transaction(write=False):
        for kind, item, name, part, unit in ship.db.sql(f"SELECT type, id, {columns} FROM revisions WHERE {ITEMS}"):
            text = _folded(f"{name}\n{part or ''}\n{item}")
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
            query = (
                f"SELECT id, json_extract(body, '$.{field}') AS asker FROM revisions"
                " WHERE type = ? AND rank = 0 AND asker IN (SELECT value FROM json_each(?)) ORDER BY seq"
            )
            for name, asker in ship.db.sql(query, (kind, exact_json.dumps(ids))).fetchall():
                found.setdefault(asker, []).append(ship.get(kind, name))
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
    for field, where, label in (
        ("itemId", ITEMS, "name"),
        ("equipmentId", "type = 'equipment' AND rank = 0", "name"),
        ("repairOrderId", "type = 'repair_order' AND rank = 0", "description"),
    ):
        query = (
            f"SELECT id, json_extract(body, '$.{label}') FROM revisions"
            f" WHERE {where} AND id IN (SELECT value FROM json_each(?))"
        )
        found[field] = dict(ship.db.sql(query, (exact_json.dumps(list(_mentioned(bodies, field))),)).fetchall())
    return found
