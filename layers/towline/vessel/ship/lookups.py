"""The ship's items, equipment and repair orders, as people look for them and call them."""

from collections.abc import Iterable
from typing import Any

from towline.sameness import folded
from towline.vessel.documents.references import LINK_FIELDS, mentioned
from towline.vessel.documents.types import CATALOGUE_ITEM
from towline.vessel.ship.store import Store

ITEMS = ("local_item", CATALOGUE_ITEM)
ITEM_FIELDS = ("name", "partNumber", "unit")


def unknown_items(db: Store, lines: list[dict[str, Any]]) -> list[str]:
    """The IDs that no item has, or only a cancelled one."""
    ids = list(dict.fromkeys(mentioned(lines, "itemId")))
    with db.transaction(write=False):
        known = {name for _, name, _ in db.revisions.fields(ITEMS, ["name"], ids, live=True)}
    return [each for each in ids if each not in known]


def search(db: Store, text: str, limit: int) -> dict[str, Any]:
    """Every word must occur. An exact ID, part number or name comes first, and then names that begin so. An item of
    the ship's that is linked finds the catalogue's in its place."""
    words = folded(text).split()
    phrase, ranks = " ".join(words), dict[tuple[str, str], tuple[bool, bool, str]]()
    with db.transaction(write=False):
        items = {(kind, item): rest for kind, item, *rest in db.revisions.fields(ITEMS, ITEM_FIELDS, live=True)}
        links = _links(db, "item_link")
    for (kind, item), (name, part, _) in items.items():
        text = "\n".join(map(folded, (name, part or "", item)))
        if all(word in text for word in words):
            rank = phrase not in text.split("\n"), not text.startswith(phrase), text
            listed = CATALOGUE_ITEM, links.get(item, "")
            offered = listed if kind == "local_item" and listed in items else (kind, item)
            ranks[offered] = min(rank, ranks.get(offered, rank))
    best, fields = sorted(ranks, key=ranks.__getitem__)[:limit], ("type", "id", *ITEM_FIELDS)
    return {"items": [dict(zip(fields, (*key, *items[key]), strict=True)) for key in best], "total": len(ranks)}


def _links(db: Store, kind: str) -> dict[str, str]:
    """The ERP's ID for each of the ship's."""
    return {own: theirs for _, _, own, theirs in db.revisions.fields([kind], LINK_FIELDS[kind], live=True)}


def equipment_names(db: Store, ids: list[str] | None = None) -> dict[str, str]:
    """By the ship's IDs, and by the ERP's where they are linked."""
    links = _links(db, "equipment_link")
    own = {name: text for _, name, text in db.revisions.fields(["equipment"], ["name"], ids and [*ids, *links])}
    return {theirs: own[name] for name, theirs in links.items() if name in own} | own


def names(db: Store, bodies: Iterable[Any]) -> dict[str, dict[str, str]]:
    """What people call the things that the bodies name by ID. `partNumber` is by the item's ID."""
    bodies = list(bodies)
    found = db.revisions.fields(ITEMS, ["name", "partNumber"], list(mentioned(bodies, "itemId")))
    items = sorted(found, key=lambda item: item[0] == CATALOGUE_ITEM)
    wanted = list(mentioned(bodies, "repairOrderId"))
    orders = list(db.revisions.fields(["repair_order"], ["description", "equipmentId"], wanted))
    return {
        "itemId": {item: name for _, item, name, _ in items},
        "partNumber": {item: part for _, item, _, part in items if part},
        "equipmentId": equipment_names(db, [*mentioned(bodies, "equipmentId"), *(each[3] for each in orders)]),
        "repairOrderId": {order: description for _, order, description, _ in orders},
        "repairedEquipment": {order: equipment for _, order, _, equipment in orders},
    }


def labels(db: Store) -> dict[str, str]:
    """For a search: the words that stand for each ID."""
    rows = db.revisions.fields((*ITEMS, "repair_order"), ["name", "partNumber", "description"])
    found = equipment_names(db)
    for _, name, *words in rows:
        found[name] = " ".join(filter(None, (found.get(name), *words)))
    return found


def choices(db: Store, kind: str) -> list[dict[str, Any]]:
    """Every live document of the type that a form can refer to, the newest first."""
    fields = ("name", "partNumber", "description", "equipmentId", "lines[0].description", "lines[0].itemId")
    with db.transaction(write=False):
        rows, equipment = list(db.revisions.fields([kind], fields, live=True, newest=True)), equipment_names(db)
        items = names(db, [{"itemId": row[-1]} for row in rows])["itemId"]
    return [
        {
            "id": name,
            "words": [
                each for each in (equipment.get(of, of), title, part, task, first, items.get(item, item)) if each
            ],
        }
        for _, name, title, part, task, of, first, item in rows
    ]


def places(db: Store) -> list[str]:
    """One spelling of each place that a count or a delivery names."""
    with db.transaction(write=False):
        found = {folded(each): each.strip() for each in db.revisions.locations() if isinstance(each, str)}
    return [place for name, place in sorted(found.items()) if name]
