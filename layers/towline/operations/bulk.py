"""Replays or dismisses every open case that matches a filter. The run is a job, so it goes on without its caller."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Attribution, Reasoned
from towline.audit.store import audit
from towline.budgets import LEASE_SECONDS, REQUEST_START_SECONDS
from towline.cases.model import Action, CaseFilter, CaseQuery, Finding, Replay
from towline.errors import NotFound, Refused
from towline.jobs.handler import Handler
from towline.jobs.model import DONE, UNFINISHED, Job, Outcome
from towline.jobs.runner import Runner
from towline.model import Id, Instant, Model, digest, iso
from towline.operations.owners import Cases, owner_of
from towline.store.records import IndexKey, Key, joined, stored_as
from towline.store.table import WHOLE, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

RUNNING = "bulk"
CASES_PER_STEP = 25
CASES_PER_SECOND = 100


class BulkRequest(CaseFilter, Reasoned):
    action: Action = "replay"
    dry_run: bool = False
    request_id: Id | None = Field(default=None, description="A repeat with the same one gets the first one's run")
    at_most: int | None = Field(default=None, strict=True, description="The dry run's total. Send its `until` too.")


class BulkView(Model):
    bulk_id: str | None
    action: Action
    status: Literal["DRY_RUN", "RUNNING", "DONE", "CANCELLED", "FAILED"]
    total: int
    done: int = 0
    closed: int = 0
    capped: bool = False
    """Counting stopped at `total`. More match, and are acted on too."""
    until: Instant | None = None
    """Of a dry run: no case that opened later was counted."""


class RunningBulk(BulkView):
    actor: str
    reason: str | None


class BulkRun(BulkView, Job):
    bulk_id: str
    due: Instant | None = Field(default=None, alias="busyUntil")
    wanted: CaseFilter
    by: Attribution = Field(alias="order")
    caller: Caller
    owners: tuple[str, ...]
    """Those whose cases are not all listed yet, the current one first."""
    cursor: str | None = None
    listed: tuple[str, ...] = ()
    """The cases that come next. They are saved before they are tried, so that a lost reply spoils no count."""


def _key(bulk_id: str) -> Key:
    return Key(joined("bulk", bulk_id))


stored_as(
    BulkRun,
    "bulk",
    lambda run: _key(run.bulk_id),
    lambda run: IndexKey(RUNNING, joined(iso(run.due), run.bulk_id)) if run.due and run.status == "RUNNING" else None,
)


class BulkHandler(Handler[BulkRun]):
    model, partitions = BulkRun, (RUNNING,)

    def __init__(self, table: Table, owners: Mapping[str, Cases]) -> None:
        self._table, self._owners, self._clock = table, owners, table.clock

    def key(self, subject: str) -> Key:
        return _key(subject)

    def key_range(self, due_by: datetime | None) -> KeyRange:
        return WHOLE  # runs are few, and one that 0.1.0 started is listed by its ID alone

    def run(self, jobs: Sequence[BulkRun], deadline: datetime) -> list[Outcome]:
        [run] = jobs
        while run.status == "RUNNING":
            run = self._act(run) if run.listed else self._list(run)
            if run.status == "RUNNING" and self._clock.now() >= deadline:
                return [UNFINISHED]
        return [DONE]

    def failed(self, job: BulkRun, outcome: Outcome) -> BulkRun:
        return job if job.due else job.but(status="FAILED")

    def finding(self, work: UnitOfWork, job: BulkRun, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        return usual.but(kind="BULK_FAILED", tenant_id=job.caller.tenant_id, dead_letter=False), {}

    def _list(self, run: BulkRun) -> BulkRun:
        query = CaseQuery(**dict(run.wanted), status="OPEN", cursor=run.cursor, limit=CASES_PER_STEP)
        page = self._owners[run.owners[0]].cases(query, run.caller)
        owners = run.owners if page.next_cursor else run.owners[1:]
        return self._save(
            run, owners=owners, cursor=page.next_cursor, listed=tuple(case.case_id for case in page.items)
        )

    def _act(self, run: BulkRun) -> BulkRun:
        started, by = self._clock.now(), Replay(actor=run.by.actor, reason=run.by.reason, bulk_id=run.bulk_id)
        acted = self._owners[owner_of(run.listed[0])].act(run.action, list(run.listed), by, run.caller)
        tried = len(run.listed) - len(acted.untried)
        run = self._save(run, listed=tuple(acted.untried), done=run.done + tried, closed=run.closed + acted.closed)
        if run.status == "RUNNING":
            self._clock.sleep(max(tried / CASES_PER_SECOND + self._clock.until(started), 0))
        return run

    def _save(self, before: BulkRun, **progress: object) -> BulkRun:
        """Returns the run as it now stands: it may have been cancelled, or moved on by someone else."""

        def save(work: UnitOfWork) -> BulkRun:
            run = work.get(BulkRun, _key(before.bulk_id))
            assert run is not None, "a run is never deleted"
            if (run.owners, run.cursor, run.listed) != (before.owners, before.cursor, before.listed):
                return run
            run = run.but(**progress)
            return work.put(run if run.owners or run.listed else _ended(run, "DONE"))

        return self._table.change(save)


def _ended(run: BulkRun, status: str) -> BulkRun:
    return run.but(status=status, due=None, lease_token="") if run.status == "RUNNING" else run


class BulkActions:
    def __init__(self, table: Table, owners: Mapping[str, Cases], runner: Runner[BulkRun]) -> None:
        self._table, self._owners, self._runner, self._clock = table, owners, runner, table.clock

    def start(self, request: BulkRequest, caller: Caller) -> BulkView:
        """Cases that open later are left alone, so a run ends."""
        if request.tenant_id:
            caller.must_see(request.tenant_id)
        request.must_be_a_range()
        own_id = request.request_id and digest(joined(caller.name, caller.tenant_id or "", request.request_id), 32)
        if own_id and not request.dry_run and self._table.get(BulkRun, _key(own_id)):
            return self.get(own_id, caller)
        now = self._clock.now()
        wanted = CaseFilter.part_of(request).but(until=min(request.until or now, now))
        causes = {name: owner.causes(wanted, caller) for name, owner in self._owners.items()}
        total = sum(cause.count for some in causes.values() for cause in some)
        capped = any(cause.capped for some in causes.values() for cause in some)
        if request.dry_run:
            return BulkView(
                bulk_id=None, action=request.action, status="DRY_RUN", total=total, capped=capped, until=wanted.until
            )
        if request.at_most is not None and total > request.at_most:
            message = f"Nothing was done: {total} cases match, more than the {request.at_most} that were shown."
            raise Refused(message).because("moreThanShown", total=total)
        run = BulkRun(
            bulk_id=own_id or self._clock.random_id(),
            action=request.action,
            status="RUNNING" if total else "DONE",
            total=total,
            capped=capped,
            wanted=wanted,
            by=request.by(caller.name),
            caller=caller,
            owners=tuple(name for name, some in causes.items() if some),
        )

        def add(work: UnitOfWork) -> list[BulkRun]:
            if work.get(BulkRun, _key(run.bulk_id), likely_absent=True):
                return []
            return [self._runner.schedule.add(work, run, self._clock.after(LEASE_SECONDS))]

        self._runner.run_now(self._table.change(add), self._clock.after(REQUEST_START_SECONDS))
        return self.get(run.bulk_id, caller)

    def get(self, bulk_id: str, caller: Caller) -> BulkView:
        return BulkView.part_of(_visible(self._table.get(BulkRun, _key(bulk_id)), caller))

    def running(self, caller: Caller) -> list[RunningBulk]:
        runs = (run for run in self._table.index(BulkRun, [RUNNING]) if caller.sees(run.caller.tenant_id))
        return [RunningBulk(**dict(BulkView.part_of(run)), actor=run.by.actor, reason=run.by.reason) for run in runs]

    def cancel(self, bulk_id: str, by: Attribution, caller: Caller) -> BulkView:
        """A step that is under way ends, and is counted. A run that has ended stays as it is."""

        def cancel(work: UnitOfWork) -> BulkRun:
            run = _visible(work.get(BulkRun, _key(bulk_id)), caller)
            if run.status != "RUNNING":
                return run
            audit(work, bulk_id, "BULK_CANCELLED", by, tenant_id=run.caller.tenant_id)
            return work.put(_ended(run, "CANCELLED"))

        return BulkView.part_of(self._table.change(cancel))


def _visible(run: BulkRun | None, caller: Caller) -> BulkRun:
    if run is None or not caller.sees(run.caller.tenant_id):
        raise NotFound("No bulk action has this ID.")
    return run
