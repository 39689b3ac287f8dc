"""Work that waits. Each chunk stands on a sharded shelf in order of its due time, where a sweeper finds it."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import TypeVar

from towline.model import Instant, Model, iso
from towline.store.records import DamagedItem, Record, shards, subject_of
from towline.store.table import LAST, KeyRange, Table

MAX_COUNTED = 20_000
SWEEP_SECONDS = 15
QUEUE_GRACE_SECONDS = 5
"""How long after its due time a chunk of work is left to its queue message."""

R = TypeVar("R", bound=Record)


class Waiting(Model):
    state: str
    count: int
    capped: bool = False
    """Counting stopped here; there are more."""
    oldest_subject: str | None = None
    oldest_since: Instant | None = None


def count_waiting(table: Table, state: str) -> Waiting:
    rows = table.index_items(shards(state), KeyRange(fetch=1000), ProjectionExpression="#sort, pk")
    found = [(row["place"]["S"].split("#")[1], row["pk"]["S"]) for row in islice(rows, MAX_COUNTED)]
    if not found:
        return Waiting(state=state, count=0)
    since, pk = min(found)
    return Waiting(
        state=state,
        count=len(found),
        capped=len(found) == MAX_COUNTED,
        oldest_subject=subject_of(pk),
        oldest_since=datetime.fromisoformat(since),
    )


def overdue(
    table: Table,
    kind: type[R],
    states: Sequence[str],
    due_by: datetime | None,
    batch: int,
    unreadable: Callable[[DamagedItem], None],
) -> Iterator[list[R]]:
    """Batches of what was due by then, or of everything, for as long as one sweep may take."""
    stop = table.clock.after(SWEEP_SECONDS)
    key_range = KeyRange(high=iso(due_by) + LAST if due_by else LAST)
    records = table.shelf(kind, [name for state in states for name in shards(state)], key_range, unreadable)
    seen = set()
    while table.clock.now() < stop and (some := list(islice(records, batch))):
        yield [record for record in some if record.key not in seen]  # one that failed again moves along its shelf
        seen |= {record.key for record in some}
