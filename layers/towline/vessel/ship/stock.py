"""The stock report on board."""

from collections import defaultdict

from towline import exact_json
from towline.vessel.documents.stock import StockDifference, in_unit_of, row_of
from towline.vessel.documents.stock_facts import STOCK_TYPES, Fact, facts_of
from towline.vessel.documents.types import CATALOGUE_ITEM
from towline.vessel.ship import health
from towline.vessel.ship.register import Register, was_dated_ahead
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.revisions import RevisionRow


def report(db: Store) -> list[StockDifference]:
    """Raises for a damaged document that cannot be mended aboard, since a sum without it would be wrong."""
    with db.transaction(write=False):
        unsound = [row.seq for kind in STOCK_TYPES for row in db.revisions.shown(kind) if not row.is_sound]
    health.note(db, unsound, [])
    by_item, register, now = defaultdict[str, list[Fact]](list), Register(db), db.clock.now()
    with db.transaction(write=False):
        for shown in (row for kind in STOCK_TYPES for row in db.revisions.shown(kind)):
            if row := register.counting(shown):
                for item_id, fact in _facts(db, row).items():
                    by_item[item_id].append(fact)
        found = (row_of(item_id, by_item[item_id], by_item.__getitem__, now) for item_id in sorted(by_item))
        rows = list(filter(None, found))
        items = db.revisions.fields((CATALOGUE_ITEM, "local_item"), ["unit"], [each.item_id for each in rows])
        units = {item_id: unit for _, item_id, unit in sorted(items, key=lambda item: item[0] == CATALOGUE_ITEM)}
    return [in_unit_of(each, units.get(each.item_id)) for each in rows]


def _facts(db: Store, row: RevisionRow) -> dict[str, Fact]:
    written = (row.order,) if row.order else (0, db.revisions.first_seq(row.type, row.id))
    return facts_of(row.type, row.id, exact_json.loads(row.body), written, lambda date: was_dated_ahead(row, date))
