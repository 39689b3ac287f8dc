"""The stock report on board."""

from collections.abc import Iterator
from contextlib import closing
from itertools import batched

from towline import exact_json
from towline.vessel.documents.stock import StockDifference, in_unit_of, row_of
from towline.vessel.documents.stock_facts import STOCK_TYPES, Fact, facts_of
from towline.vessel.documents.types import CATALOGUE_ITEM
from towline.vessel.ship import health
from towline.vessel.ship.register import Register, was_dated_ahead
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.groups import Groups
from towline.vessel.ship.store.revision_rows import RevisionRow

ROWS_PER_LOOKUP = 200


def report(db: Store) -> Iterator[StockDifference]:
    """Raises for a damaged document that cannot be mended aboard, since a sum without it would be wrong."""
    with db.transaction(write=False):
        unsound = [row.seq for kind in STOCK_TYPES for row in db.revisions.shown(kind) if not row.is_sound]
    health.note(db, unsound, [])
    now = db.clock.now()
    with db.transaction(write=False), closing(Groups(_all_facts(db))) as by_item:
        found = (row_of(item_id, by_item.get(item_id), by_item.get, now) for item_id in by_item.names())
        for rows in batched(filter(None, found), ROWS_PER_LOOKUP):
            items = db.revisions.fields((CATALOGUE_ITEM, "local_item"), ["unit"], [each.item_id for each in rows])
            units = {item_id: unit for _, item_id, unit in sorted(items, key=lambda item: item[0] == CATALOGUE_ITEM)}
            yield from (in_unit_of(each, units.get(each.item_id)) for each in rows)


def _all_facts(db: Store) -> Iterator[tuple[str, Fact]]:
    register = Register(db)
    for shown in (row for kind in STOCK_TYPES for row in db.revisions.shown(kind)):
        if row := register.counting(shown):
            yield from _facts(db, row).items()


def _facts(db: Store, row: RevisionRow) -> dict[str, Fact]:
    written = (row.order,) if row.order else (0, db.revisions.first_seq(row.type, row.id))
    return facts_of(row.type, row.id, exact_json.loads(row.body), written, lambda date: was_dated_ahead(row, date))
