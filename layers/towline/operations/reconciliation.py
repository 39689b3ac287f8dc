"""Proves that the two sides agree. A run is a job: it goes on without its caller, and one who waits hurries it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice

from pydantic import Field

from towline.audit.model import AUTOMATIC, Attribution
from towline.budgets import REQUEST_START_SECONDS
from towline.cases.inspection import Difference
from towline.errors import Invalid, NotFound, Unavailable
from towline.jobs.runner import Runner
from towline.model import MAX_PAGE_ITEMS, Input, Model, Page, Paging, iso
from towline.operations import gauges
from towline.operations.fee_checks import FeeChecks, ForeignOutbox
from towline.operations.findings import DifferenceRow, Findings, ReconciliationView, findings_of, row_of
from towline.operations.owners import Inspector
from towline.operations.run_worker import RECONCILE_EVERY_SECONDS, stages_of
from towline.operations.runs import (
    ACCEPTED,
    DAILY,
    LEFT,
    MAX_LISTED,
    MENDED,
    DailyRun,
    Run,
    forget_runs,
    listed,
    run_key,
)
from towline.paging import BAD_CURSOR, cursor_at, page_of, position_of
from towline.parts import absence
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

KEPT_SECONDS = 7 * 86400
LISTS = (LEFT, MENDED, ACCEPTED)


class ReconcileRequest(Input):
    cursor: str | None = Field(default=None, max_length=4096)
    repair: bool = False


class LatestRuns(Model):
    unfinished: ReconciliationView | None
    """One that started later, and is running or has failed."""
    last: ReconciliationView | None


class Reconciliation:
    def __init__(
        self, table: Table, inspectors: Mapping[str, Inspector], fees: FeeChecks | None, runner: Runner[Run]
    ) -> None:
        self._table, self._clock, self._inspectors = table, table.clock, inspectors
        self._fees, self._runner = fees, runner

    def next(self, request: ReconcileRequest, by: Attribution) -> Findings:
        """Without a cursor, starts a run. Its differences come once it has ended."""
        position = position_of(Paging(cursor=request.cursor))
        run_id, _, within = (position or self._start(by, request.repair).run_id).partition(" ")
        if (run := self._table.get(Run, run_key(run_id))) is None:
            raise Invalid(BAD_CURSOR)
        if run.ended_at is None and (run := self._hurry(run)).ended_at is None:
            return findings_of([], 0, []).but(next_cursor=cursor_at(run_id), run=_view(run))
        page, view = self._rows(run, LISTS, Paging(cursor=within or None, limit=MAX_PAGE_ITEMS)), _view(run)
        found = findings_of(page.items, 0 if within else run.checked, view.notes)
        return found.but(next_cursor=page.next_cursor and cursor_at(f"{run_id} {page.next_cursor}"), run=view)

    def of_foreign_outbox(self, outbox: ForeignOutbox, by: Attribution) -> Findings:
        if self._fees is None:
            raise NotFound(absence("fees"))
        rows = [row_of(each, outbox.repair) for each in self._fees.of_foreign_outbox(outbox, by)]
        return findings_of(rows, len(outbox.events), [])

    def latest(self) -> LatestRuns:
        daily = self._daily()
        ids = (daily.last_started, daily.last_ended)
        started, last = (self._table.get(Run, run_key(each)) if each else None for each in ids)
        return LatestRuns(
            unfinished=_view(started) if started and not started.ended_at else None, last=_view(last) if last else None
        )

    def rows(self, run_id: str, accepted: bool, paging: Paging) -> Page[DifferenceRow]:
        if (run := self._table.get(Run, run_key(run_id))) is None or run.ended_at is None:
            raise NotFound("No reconciliation of this ID has ended in the last week.")
        return self._rows(run, (ACCEPTED,) if accepted else (LEFT, MENDED), paging)

    def daily(self, deadline: datetime) -> None:
        daily = self._daily()
        if daily.due <= self._clock.now():
            forget_runs(self._table, iso(self._clock.after(-KEPT_SECONDS)))
            run = self._start(AUTOMATIC, repair=False)
            self._runner.run_messages([self._runner.schedule.message_for(run)], deadline)
            daily = self._daily()
        gauges.publish(self._table, {"ReconcileDifferences": daily.found_last_time})

    def _daily(self) -> DailyRun:
        return self._table.get(DailyRun, DAILY) or DailyRun(due=self._clock.now())

    def _start(self, by: Attribution, repair: bool) -> Run:
        sizes = {name: each.estimated_items() for name, each in self._inspectors.items()}
        now = self._clock.now()
        run = Run(
            run_id=self._clock.random_id(), by=by, repair=repair, started_at=now, stages=stages_of(sizes), sizes=sizes
        )

        def start(work: UnitOfWork) -> Run:
            daily = work.get(DailyRun, DAILY) or DailyRun(due=now)
            work.put(daily.but(due=self._clock.after(RECONCILE_EVERY_SECONDS), last_started=run.run_id))
            return self._runner.schedule.add(work, run, now)

        return self._table.change(start)

    def _hurry(self, run: Run) -> Run:
        deadline = self._clock.after(REQUEST_START_SECONDS)
        if run.due and run.due <= self._clock.now():
            self._runner.run_messages([self._runner.schedule.message_for(run)], deadline)
        elif run.due and len(run.failures) < run.attempts:  # another function is at it
            self._clock.sleep(REQUEST_START_SECONDS)
        elif run.due:
            self._runner.run_now([run], deadline)
        after = self._table.get(Run, run_key(run.run_id)) or run
        if after.ended_at is None and after.failures and (after.due is None or after.failures != run.failures):
            outlook = "It is tried again in the background." if after.due else "It has a case."
            raise Unavailable(f"The reconciliation was interrupted. {outlook} The cause: {after.failures[-1].message}")
        return after

    def _rows(self, run: Run, lists: Sequence[str], paging: Paging) -> Page[DifferenceRow]:
        done = position_of(paging) or "0"
        if not (done.isascii() and done.isdecimal()):
            raise Invalid(BAD_CURSOR)
        found = islice(self._differences(run, lists, int(done)), paging.limit + 1)
        rows = ((str(number), row_of(each, run.repair)) for number, each in enumerate(found, int(done) + 1))
        return page_of(rows, paging.limit)

    def _differences(self, run: Run, lists: Sequence[str], skip: int) -> Iterator[Difference]:
        for kind in lists:
            yield from listed(self._table, run, run.list_name(kind), skip)
            skip = max(skip - min(run.count(kind), MAX_LISTED), 0)


def _view(run: Run) -> ReconciliationView:
    cut = [
        f"Of the {run.count(kind):,} differences that are {kind}, only the first {MAX_LISTED:,} are listed."
        for kind in LISTS
        if run.count(kind) > MAX_LISTED
    ]
    view = ReconciliationView(
        run_id=run.run_id,
        status="RUNNING" if run.due else "FAILED",
        repair=run.repair,
        actor=run.by.actor,
        started_at=run.started_at,
        ended_at=run.ended_at,
        at_the_audit=any(stage.startswith("journal") for stage in run.stages),
        items_read=run.items_read,
        items_expected=max(sum(run.sizes.values()), run.items_read),
        checked=run.checked,
        left=run.count(LEFT),
        mended=run.count(MENDED),
        accepted=run.count(ACCEPTED),
        notes=[*run.notes, *cut],
    )
    return view.but(status="DONE") if run.ended_at else view
