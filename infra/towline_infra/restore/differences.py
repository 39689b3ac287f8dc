"""Compares the live table with its earlier state, and writes what differs. Only a few pages are in memory at once."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import batched
from threading import Event, Lock
from typing import Any, Literal, NamedTuple

from towline.audit.store import BOOKMARK
from towline.store.records import Item, Key
from towline.store.table import Table
from towline_infra.restore.progress import LANES, PARTITION, WRITES_PER_TRANSACTION

PAGE_ITEMS = 10 * WRITES_PER_TRANSACTION
MOST_EXAMPLES = 2  # for each kind of item and effect

Effect = Literal["added", "changed", "deleted"]
EFFECTS: tuple[Effect, ...] = ("added", "changed", "deleted")
Write = Callable[[int, Sequence[Item]], None]


class Difference(NamedTuple):
    effect: Effect
    """What a restore does to the live table."""
    item: Item

    def action(self, table: str) -> Item:
        if self.effect == "deleted":
            return {"Delete": {"TableName": table, "Key": Key.of(self.item).attributes()}}
        return {"Put": {"TableName": table, "Item": self.item}}


def _kind(item: Item) -> str:
    return str(item.get("t", {}).get("S", "unknown"))


@dataclass
class Tally:
    earlier_kinds: Counter[str] = field(default_factory=Counter)
    counts: Counter[tuple[str, Effect]] = field(default_factory=Counter)
    examples: dict[tuple[str, Effect], list[Key]] = field(default_factory=dict)

    def add(self, difference: Difference) -> None:
        group = _kind(difference.item), difference.effect
        self.counts[group] += 1
        self.examples[group] = sorted([*self.examples.get(group, []), Key.of(difference.item)])[:MOST_EXAMPLES]

    def totals(self) -> dict[str, int]:
        return {effect: sum(count for (_, each), count in self.counts.items() if each == effect) for effect in EFFECTS}

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "kind": kind,
                "effect": effect,
                "count": count,
                "examples": [key._asdict() for key in self.examples[kind, effect]],
            }
            for (kind, effect), count in sorted(self.counts.items())
        ]


def compare(live: Table, earlier: Table, report: Callable[[int], None], write: Write | None = None) -> Tally:
    """With `write`, it also makes the live table equal to the earlier one. `report` gets the count of items read."""
    tally, lock, stop, read = Tally(), Lock(), Event(), 0
    batches = ((table, batch) for table in (earlier, live) for batch in _batches(table))

    def work(lane: int) -> None:
        nonlocal read
        try:
            while not stop.is_set():
                with lock:
                    table, batch = next(batches, (live, []))
                if not batch:
                    return
                found = _to_put(batch, live) if table is earlier else _to_delete(batch, earlier)
                if write and found:
                    write(lane, [difference.action(live.name) for difference in found])
                with lock:
                    if table is earlier:
                        tally.earlier_kinds.update(map(_kind, batch))
                    for difference in found:
                        tally.add(difference)
                    report(read := read + len(batch))
        finally:
            stop.set()

    with ThreadPoolExecutor(LANES) as pool:
        try:
            list(pool.map(work, range(LANES)))
        finally:
            stop.set()
    return tally


def _batches(table: Table) -> Iterator[list[Item]]:
    """Each comes from one page of about 1 MB at most, and so fits a transaction."""
    cursor = None
    while True:
        items, cursor = table.scan(cursor, PAGE_ITEMS)
        yield from batched((item for item in items if _is_restored(Key.of(item))), WRITES_PER_TRANSACTION)
        if not cursor:
            return


def _is_restored(key: Key) -> bool:
    """The journal's bookmark and the record of this very restore must not go back in time."""
    return key != BOOKMARK and key.pk != PARTITION


def _to_put(earlier: list[Item], live: Table) -> list[Difference]:
    """Whole items are compared, since one that was changed by hand keeps its etag."""
    present = live.items(map(Key.of, earlier))
    return [
        Difference("changed" if Key.of(item) in present else "added", item)
        for item in earlier
        if present.get(Key.of(item)) != item
    ]


def _to_delete(present: list[Item], earlier: Table) -> list[Difference]:
    kept = earlier.items(map(Key.of, present))
    return [Difference("deleted", item) for item in present if Key.of(item) not in kept]
