"""Shows each record that an earlier release stored to the subject, once, so that it gets into the lists of this one."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from towline.batching import in_halves
from towline.model import Record
from towline.store.records import DamagedItem, Key, model_of, stored_as
from towline.store.table import Table, readable
from towline.store.unit_of_work import UnitOfWork

ITEMS_PER_STEP = 500
_KEY = Key("upgrade")

TakeIn = Callable[[Sequence[Record]], None]
"""It must be safe to repeat, and to run on records of this release."""


class UpgradeProgress(Record):
    cursor: str | None = None
    is_done: bool = False


stored_as(UpgradeProgress, "upgrade", lambda _: _KEY)


def is_upgraded(table: Table) -> bool:
    return _progress(table).is_done


def _progress(table: Table) -> UpgradeProgress:
    return next(iter(table.get_readable(UpgradeProgress, [_KEY], lambda error: None)), UpgradeProgress())


def upgrade(table: Table, steps: Sequence[TakeIn], deadline: datetime) -> bool:
    """Says whether it is done. A damaged item is passed over, and left to the reconciliation."""

    def take_in(records: Sequence[Record]) -> list[None]:
        return [step(records) for step in steps]

    progress = _progress(table)
    while not progress.is_done:
        items, cursor = table.scan(progress.cursor, ITEMS_PER_STEP)
        records = [each for item in items for each in readable(model_of(item) or Record, [item], lambda error: None)]
        in_halves(take_in, records, (DamagedItem,), lambda record, error: [])
        progress = table.change(partial(_save, UpgradeProgress(cursor=cursor, is_done=cursor is None)))
        if table.clock.now() >= deadline:
            break
    return progress.is_done


def _save(progress: UpgradeProgress, work: UnitOfWork) -> UpgradeProgress:
    known = None if work.is_damaged(UpgradeProgress, _KEY) else work.get(UpgradeProgress, _KEY)
    return known if known and known.is_done else work.put(progress)
