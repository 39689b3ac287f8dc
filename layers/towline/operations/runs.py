"""Where a reconciliation keeps its progress and its differences."""

from collections.abc import Iterable, Iterator
from itertools import batched

from pydantic import Field

from towline.audit.model import Attribution
from towline.cases.inspection import Checksums, Difference, Segment
from towline.jobs.model import Job
from towline.model import Instant, Record, iso
from towline.store.records import IndexKey, Key, joined, stored_as
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

RUNNING, ENDED = "reconciling", "reconciled"
MAX_LISTED = 20_000
"""Of each list. More are counted."""
DIFFERENCES_PER_PAGE = 1000

LEFT, MENDED, ACCEPTED = "left", "mended", "accepted"


class Run(Job):
    run_id: str
    by: Attribution
    repair: bool
    started_at: Instant
    ended_at: Instant | None = None
    stages: tuple[str, ...]
    """Those that are left, the current one first."""
    segments: tuple[Segment, ...] = ()
    """Those of the current stage that are not at their end."""
    rechecking: bool = False
    """After a repair that left differences, since mending one may have mended another."""
    scans_began: Instant | None = None
    sizes: dict[str, int]
    """Of the tables."""
    items_read: int = 0
    checked: int = 0
    claims: Checksums = Field(default_factory=dict)
    counts: dict[str, int] = Field(default_factory=dict)
    """By list."""
    notes: tuple[str, ...] = ()

    def list_name(self, kind: str) -> str:
        """A recheck finds anew what is left and accepted."""
        return f"{kind}-again" if self.rechecking and kind != MENDED else kind

    def count(self, kind: str) -> int:
        return self.counts.get(self.list_name(kind), 0)


class DifferencePage(Record):
    run_id: str
    list_name: str
    end: int
    """How many the list has, up to this page's last."""
    differences: list[Difference]


class DailyRun(Record):
    """When the next run is due, and which were the latest."""

    due: Instant
    found_last_time: int = 0
    last_started: str | None = None
    last_ended: str | None = None


DAILY = Key("reconciliation")


def run_key(run_id: str) -> Key:
    return Key(joined("reconciliation", run_id))


def _index_key(run: Run) -> IndexKey:
    if run.due:
        return IndexKey(RUNNING, joined(iso(run.due), run.run_id))
    return IndexKey(ENDED, joined(iso(run.started_at), run.run_id))


stored_as(DailyRun, "reconciliation", lambda _: DAILY)
stored_as(Run, "reconciliation-run", lambda run: run_key(run.run_id), _index_key)
stored_as(DifferencePage, "differences", lambda it: Key(run_key(it.run_id).pk, joined(it.list_name, it.end)))


def with_differences(work: UnitOfWork, run: Run, differences: Iterable[Difference]) -> Run:
    lists: dict[str, list[Difference]] = {}
    for each in differences:
        lists.setdefault(run.list_name(_list_of(each)), []).append(each)
    counts = dict(run.counts)
    for name, found in lists.items():
        end = counts.get(name, 0)
        counts[name] = end + len(found)
        for some in batched(found[: max(MAX_LISTED - end, 0)], DIFFERENCES_PER_PAGE):
            end += len(some)
            work.overwrite(DifferencePage(run_id=run.run_id, list_name=name, end=end, differences=some))
    return run.but(counts=counts)


def _list_of(difference: Difference) -> str:
    if difference.mended:
        return MENDED
    return ACCEPTED if difference.accepted_by else LEFT


def listed(table: Table, run: Run, name: str, skip: int = 0) -> Iterator[Difference]:
    if skip >= min(run.counts.get(name, 0), MAX_LISTED):
        return
    pages = KeyRange(joined(name, skip + 1), joined(name, MAX_LISTED), fetch=10)
    for page in table.partition(DifferencePage, run_key(run.run_id).pk, pages):
        yield from page.differences[skip - page.end :]
        skip = page.end


def forget_runs(table: Table, started_before: str) -> None:
    """The run itself goes last, so that what is cut short is taken up again."""

    def delete(work: UnitOfWork, keys: Iterable[Key]) -> list[None]:
        work.load(keys := list(keys))
        for key in keys:
            work.delete(key)
        return []

    for item in table.index_items([ENDED], KeyRange(high=started_before)):
        keys = map(Key.of, table.partition_items(Key.of(item).pk, KeyRange(backwards=True)))
        table.change_each(delete, list(keys))
