"""Walks a reconciliation through its stages. Each round reads a page of every segment, side by side, and is saved."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from towline.audit.chain import JOURNALS
from towline.audit.verification import FanOut
from towline.budgets import REPAIR_REQUEST_SECONDS
from towline.cases.inspection import Difference, Inspection, Segment, combined
from towline.cases.model import Finding
from towline.errors import Damaged
from towline.jobs.handler import Handler
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.operations.fee_checks import FeeChecks
from towline.operations.owners import ClaimInspector, Inspector, Journals
from towline.operations.runs import (
    ACCEPTED,
    DAILY,
    LEFT,
    MAX_LISTED,
    MENDED,
    RUNNING,
    DailyRun,
    Run,
    listed,
    run_key,
    with_differences,
)
from towline.parts import OWNERS
from towline.store.records import Key
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

STAGES = (*(f"journal-{name}" for name in JOURNALS), "finance", "claims", "firstleg", "vessel")
"""A restore is recovered from first. Bills mark a lost fee before it comes back, so that it is never billable."""
MAX_SEGMENTS = 8
ITEMS_PER_SEGMENT = 5000
RECONCILE_EVERY_SECONDS = 86400
RECHECK_SECONDS = 3600
"""After a run that left differences, so that the alarm clears once they are mended."""


def stages_of(owners: Collection[str]) -> tuple[str, ...]:
    """For a stack with these owners of tables."""
    needs = {"journal-access": None, "journal-fleet": "vessel", "claims": "finance"}
    return tuple(stage for stage in STAGES if needs.get(stage, stage.removeprefix("journal-")) in (None, *owners))


class Read(NamedTuple):
    page: Inspection
    notes: list[str]
    rest: Segment | None


@dataclass(frozen=True)
class Reconciling(Handler[Run]):
    table: Table
    inspectors: Mapping[str, Inspector]
    claims: ClaimInspector | None
    journals: Mapping[str, Journals]
    fees: FeeChecks | None
    """These two are absent with the part "fees"."""
    fan_out: FanOut

    model, partitions = Run, (RUNNING,)

    def key(self, subject: str) -> Key:
        return run_key(subject)

    def run(self, jobs: Sequence[Run], deadline: datetime) -> list[Outcome]:
        [run] = jobs
        while run.ended_at is None:
            run = self._round(run) if run.stages else self._end(run)
            if run.ended_at is None and self.table.clock.now() >= deadline:
                return [UNFINISHED]
        return [DONE]

    def finding(self, work: UnitOfWork, job: Run, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        return usual.but(cause=f"A reconciliation stopped: {usual.cause}", dead_letter=False), {}

    def _round(self, run: Run) -> Run:
        """What the other segments found and mended is saved even where one fails."""
        errors: list[Exception] = []

        def read(segment: Segment) -> Read:
            try:
                return self._read(run, segment)
            except Exception as error:
                errors.append(error)
                return Read(Inspection(), [], segment)

        began = self.table.clock.now()
        reads: list[Read] = list(self.fan_out(read, run.segments or self._segments(run)))
        if run.stages[0] == "firstleg" and run.repair and not run.rechecking and not any(each.rest for each in reads):
            with suppress(Damaged):
                self.journals["finance"].repaired("finance", run.scans_began or began)
        saved = self.table.change(partial(self._save, run, reads, began))
        if errors:
            raise errors[0]
        return saved

    def _segments(self, run: Run) -> list[Segment]:
        size = run.sizes.get("finance" if run.stages[0] == "claims" else run.stages[0], 0)
        count = min(1 + size // ITEMS_PER_SEGMENT, MAX_SEGMENTS)
        return [Segment(number=number, of=count) for number in range(count)]

    def _read(self, run: Run, segment: Segment) -> Read:
        stage, notes = run.stages[0], list[str]()
        repair = run.by if run.repair and not run.rechecking else None
        if stage not in stages_of(self.inspectors):  # its part was taken away during the run
            page = Inspection()
        elif stage == "claims" and self.claims:
            page = self.claims.stray_claims(segment, list(run.claims))
        elif stage not in OWNERS:
            name = stage.removeprefix("journal-")
            page = self.journals[name].verify(name, segment.cursor, name not in OWNERS, repair).but(checked=0)
        elif self.fees is None:
            page = self.inspectors[stage].inspect(segment, repair)
        else:
            deadline = self.table.clock.after(REPAIR_REQUEST_SECONDS)
            page = self.inspectors[stage].inspect(segment, repair)
            differences, notes, whole = self.fees.of_page(stage, page, repair, deadline)
            if not whole:
                return Read(Inspection(differences=differences), [], segment)
            page = page.but(
                differences=differences, checked=page.checked + (len(page.fees) if stage == "firstleg" else 0)
            )
        return Read(page, notes, segment.but(cursor=page.next_cursor) if page.next_cursor else None)

    def _save(self, before: Run, reads: list[Read], began: datetime, work: UnitOfWork) -> Run:
        """Returns the run as it now stands: someone else may have moved it on."""
        run = work.get(Run, run_key(before.run_id))
        if run is None:  # a restore has taken it
            return before.but(ended_at=began)
        if (run.stages, run.segments, run.rechecking) != (before.stages, before.segments, before.rechecking):
            return run
        run = with_differences(work, run, (found for each in reads for found in each.page.differences)).but(
            segments=tuple(each.rest for each in reads if each.rest),
            scans_began=run.scans_began or (began if run.stages[0] in OWNERS else None),
            items_read=run.items_read + sum(each.page.items for each in reads),
            checked=run.checked + sum(each.page.checked for each in reads),
            claims=combined(run.claims, *(each.page.claims for each in reads)),
            notes=tuple(dict.fromkeys((*run.notes, *(note for each in reads for note in each.notes)))),
        )
        return work.put(run if run.segments else self._next_stage(work, run))

    def _next_stage(self, work: UnitOfWork, run: Run) -> Run:
        stages = run.stages[1:]
        if stages[:1] == ("claims",) and not run.claims:
            stages = stages[1:]
        if stages:
            return run.but(stages=stages)
        if run.count(LEFT) and run.count(MENDED) and not run.rechecking:
            return run.but(stages=stages_of(self.inspectors), rechecking=True, items_read=0, checked=0, claims={})
        return run.but(stages=())

    def _end(self, run: Run) -> Run:
        gone = self._gone(run)

        def end(work: UnitOfWork) -> Run:
            now = work.get(Run, run_key(run.run_id)) or run
            if now.ended_at:
                return now
            _note_result(work, now)
            return work.put(with_differences(work, now, gone).but(ended_at=work.clock.now(), due=None, lease_token=""))

        return self.table.change(end)

    def _gone(self, run: Run) -> list[Difference]:
        """What the repair left, and the recheck no longer found. A list that was cut cannot tell."""
        if not run.rechecking or run.count(LEFT) + run.count(ACCEPTED) > MAX_LISTED:
            return []
        found = (each for kind in (LEFT, ACCEPTED) for each in listed(self.table, run, run.list_name(kind)))
        names = {(each.kind, each.subject) for each in found}
        return [
            each.but(mended=True) for each in listed(self.table, run, LEFT) if (each.kind, each.subject) not in names
        ]


def _note_result(work: UnitOfWork, run: Run) -> None:
    """The alarm follows the run that started last, whoever asked for it."""
    daily = work.get(DailyRun, DAILY) or DailyRun(due=run.started_at)
    last = work.get(Run, run_key(daily.last_ended)) if daily.last_ended else None
    if last and last.started_at > run.started_at:
        return
    left = run.count(LEFT)
    due = work.clock.after(RECHECK_SECONDS if left else RECONCILE_EVERY_SECONDS)
    work.put(daily.but(due=due, found_last_time=left, last_ended=run.run_id))
