"""What one table has unfinished: its waiting jobs, and its open cases."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from pydantic import Field

from towline.cases.model import Attempt
from towline.cases.views import Cause
from towline.errors import Damaged
from towline.model import Instant, Model, Record
from towline.store.records import INDEX_SORT, Key, from_item, model_of, shards
from towline.store.table import KeyRange, Table

MAX_COUNTED = 20_000
SAMPLED_JOBS = 3


class Waiting(Model):
    state: str
    count: int
    capped: bool = False
    """Counting stopped here; there are more."""
    oldest_subject: str | None = None
    oldest_since: Instant | None = None
    last_failure: Attempt | None = None
    """Among the jobs that are due soonest and latest."""


class VesselState(Model):
    vessel_id: str
    name: str
    imo: str | None
    database_id: str | None
    revoked: bool
    last_contact: Instant | None
    backlog: int
    """Entries of the shore's logs that the ship has not acknowledged."""
    open_aboard: int
    """Documents without a receipt, when the ship last asked."""
    version: str | None = None
    """The release of Towline on board, at the last contact."""
    withheld: int = 0
    """Writes of the ERP that this release cannot read. The ship gets them once it is upgraded."""
    rejected: int | None = 0
    """Documents whose latest revision the ERP rejected. Absent, like the next two, while an upgrade indexes them."""
    pending_attachments: int | None = 0
    pending_bytes: int | None = 0
    """Of the attachments that documents ashore name, and that are still on board."""


class OutboxState(Model):
    """A table in a team's own database, as its relay last reported it."""

    name: str
    tenant_id: str | None
    rows: int
    reported_at: Instant
    oldest_row: int | None
    oldest_since: Instant | None
    why: str | None
    """Why the oldest row waits."""
    silent: bool = False
    """The report is too old to vouch for the table."""


class Backlog(Model):
    waiting: list[Waiting]
    causes: list[Cause]
    dead_letter_cases: int
    vessels: list[VesselState] = Field(default_factory=list)
    outboxes: list[OutboxState] = Field(default_factory=list)


def count_waiting(table: Table, state: str) -> Waiting:
    rows = table.index_items(shards(state), KeyRange(fetch=1000), ProjectionExpression="#sort, pk")
    found = [(row[INDEX_SORT]["S"].split("#")[1], row["pk"]["S"]) for row in islice(rows, MAX_COUNTED)]
    if not found:
        return Waiting(state=state, count=0)
    since, pk = min(found)
    return Waiting(
        state=state,
        count=len(found),
        capped=len(found) == MAX_COUNTED,
        oldest_subject=Key(pk).subject,
        oldest_since=datetime.fromisoformat(since),
        last_failure=max(_failures(table, state), key=lambda failure: failure.at, default=None),
    )


def _failures(table: Table, state: str) -> Iterator[Attempt]:
    for backwards in (False, True):
        items = table.index_items(shards(state), KeyRange(backwards=backwards, fetch=SAMPLED_JOBS))
        for item in islice(items, SAMPLED_JOBS):
            with suppress(Damaged):  # its sweep gives it a case
                yield from getattr(from_item(model_of(item) or Record, item), "failures", ())
