"""Waits until a table's index shows what was written before now, for an answer that must miss nothing.

DynamoDB feeds an index from each storage partition in order. So once it shows a new probe under each of many
partition keys, it has everything that was written before them.
"""

from towline.budgets import INDEX_WAIT_SECONDS
from towline.model import Record
from towline.store.records import IndexKey, Key, joined, stored_as
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

PROBE = "probe"
PROBES = 64
LOOK_EVERY_SECONDS = 0.05


class IndexProbe(Record):
    number: int
    serial: int


def _key(number: int) -> Key:
    return Key(joined(PROBE, number))


stored_as(IndexProbe, PROBE, lambda it: _key(it.number), lambda it: IndexKey(PROBE, joined(it.number)))


def index_caught_up(table: Table) -> bool:
    """False where the index is further behind than a request can wait."""

    def write(work: UnitOfWork) -> int:
        work.load(keys := list(map(_key, range(PROBES))))
        serial = 1 + max(probe.serial if (probe := work.get(IndexProbe, key)) else 0 for key in keys)
        for number in range(PROBES):
            work.put(IndexProbe(number=number, serial=serial))
        return serial

    serial, deadline = table.change(write), table.clock.after(INDEX_WAIT_SECONDS)
    while sum(probe.serial >= serial for probe in table.index(IndexProbe, [PROBE])) < PROBES:
        if table.clock.now() >= deadline:
            return False
        table.clock.sleep(LOOK_EVERY_SECONDS)
    return True
