"""Counts the open cases of each cause as they open and close, so that the status need not read them.

Each open case has a small marker, in order of cause and age. The counts are of the markers, and are spread over
several items, so that transactions seldom meet there.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from pydantic import Field

from towline.cases.model import Case
from towline.model import Record
from towline.store.records import Key, joined, key_of, stored_as
from towline.store.table import KeyRange, Table, readable
from towline.store.unit_of_work import UnitOfWork, WriteConflict

COUNT_SHARDS = 8
_COUNTS, _MARKERS = "case counts", "open cases"
DEAD_LETTERS = "dead letters"
"""Counted beside the causes."""


class OpenMarker(Record):
    cause: str
    position: str
    case_id: str
    dead_letter: bool

    @property
    def counts_for(self) -> list[str]:
        return [self.cause, DEAD_LETTERS] if self.dead_letter else [self.cause]


class CaseCounts(Record):
    shard: int
    counts: dict[str, int] = Field(default_factory=dict)
    """Only the sum over all shards has a meaning."""


def _counts_key(shard: int) -> Key:
    return Key(_COUNTS, joined(shard))


stored_as(OpenMarker, "open-case", lambda it: Key(_MARKERS, f"{it.cause}#{it.position}"))
stored_as(CaseCounts, "case-counts", lambda it: _counts_key(it.shard))


def marker_of(case: Case | None) -> OpenMarker | None:
    if case is None or case.status != "OPEN":
        return None
    cause = joined(case.kind, case.code)
    return OpenMarker(cause=cause, position=case.position, case_id=case.case_id, dead_letter=case.dead_letter)


def _sound[R: Record](work: UnitOfWork, kind: type[R], key: Key) -> R | None:
    """A damaged count must not keep a case from opening."""
    return None if work.is_damaged(kind, key) else work.get(kind, key)


def move_marker(work: UnitOfWork, old: OpenMarker | None, new: OpenMarker | None) -> None:
    """A case of an earlier release may have none yet."""
    shard = crc32(work.etag.encode()) % COUNT_SHARDS
    markers, change = list(filter(None, (old, new))), Counter[str]()
    work.load([*map(key_of, markers), _counts_key(shard)] if markers else [])
    if old and (stored := _sound(work, OpenMarker, key_of(old))):
        work.delete(key_of(old))
        change.subtract(stored.counts_for)
    if new and _sound(work, OpenMarker, key_of(new)) is None:
        work.put(new)
        change.update(new.counts_for)
    _add(work, shard, change)


def _add(work: UnitOfWork, shard: int, change: Counter[str]) -> None:
    if any(change.values()):
        known = _sound(work, CaseCounts, _counts_key(shard))
        change.update(known.counts if known else {})
        work.put(CaseCounts(shard=shard, counts={name: count for name, count in change.items() if count}))


def _sum(shards: Iterator[CaseCounts | None]) -> Counter[str]:
    total = Counter[str]()
    for each in filter(None, shards):
        total.update(each.counts)
    return total


def counts_in(table: Table) -> Counter[str]:
    return +_sum(readable(CaseCounts, table.partition_items(_COUNTS), lambda error: None))


def markers_in(table: Table, cause: str | None = None) -> Iterator[OpenMarker]:
    """Those of one cause come oldest first, and few at a time."""
    key_range = KeyRange.under(f"{cause}#", fetch=0) if cause else KeyRange(fetch=5000)
    return readable(OpenMarker, table.partition_items(_MARKERS, key_range), lambda error: None)


def recount(table: Table) -> None:
    """Mends what a restore or a damaged item has left wrong. While cases keep changing, it waits for its next turn."""

    def correct(work: UnitOfWork) -> None:
        work.load(keys := list(map(_counts_key, range(COUNT_SHARDS))))
        change = Counter(name for marker in markers_in(table) for name in marker.counts_for)
        change.subtract(_sum(_sound(work, CaseCounts, key) for key in keys))
        for key in keys:
            work.guard(key)
        _add(work, 0, change)

    with suppress(WriteConflict):
        table.change(correct)
