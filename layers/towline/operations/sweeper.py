"""What operations does at each sweep: the gauges, the dead-letter queues, and the daily reconciliation."""

from datetime import datetime

from towline import telemetry
from towline.audit.model import AUTOMATIC
from towline.cases.journals import TAMPERED
from towline.cases.recovery import RESTORED
from towline.model import Instant, Record
from towline.operations.dead_letters import tidy
from towline.operations.owners import OWNERS_BY_QUEUE
from towline.operations.reconciliation import ReconcileRequest
from towline.operations.service import Operations, Status
from towline.store.records import Key, stored_as
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

RECONCILE_EVERY_SECONDS = 86400
RECHECK_SECONDS = 3600
"""After a run that found differences, so that the alarm clears once they are mended."""
GAUGE_EVERY_SECONDS = 5
CONFLICTS = ("CONFLICT", "DOCUMENT_CONFLICT")
RESTORES = (RESTORED, TAMPERED, "SHIP_RESTORED", "SHORE_RESTORED", "OTHER_DATABASE", "PACKET_CONFLICT")


class DailyRun(Record):
    due: Instant
    cursor: str | None = None
    found: int = 0
    found_last_time: int = 0


DAILY = Key("reconciliation")
stored_as(DailyRun, "reconciliation", lambda _: DAILY)


class Sweeper:
    def __init__(self, operations: Operations, table: Table) -> None:
        self._operations, self._table, self._clock = operations, table, table.clock
        self._gauges_due: datetime | None = None

    def tidy_dead_letters(self, deadline: datetime) -> None:
        for name, queue in self._operations.dead_letters.items():
            tidy(
                queue, {owner: self._operations.owners[owner] for owner in OWNERS_BY_QUEUE[name]}, self._clock, deadline
            )

    def publish_gauges(self, deadline: datetime) -> None:
        if self._gauges_due is None or self._gauges_due <= self._clock.now():
            self._gauges_due = self._clock.after(GAUGE_EVERY_SECONDS)
            telemetry.gauges(self._levels(self._operations.status()))

    def _levels(self, status: Status) -> dict[str, float]:
        heard = [vessel.last_contact for vessel in status.vessels if vessel.last_contact and not vessel.revoked]
        return {
            "Pending": status.pending,
            "Retrying": status.retrying,
            "OpenCases": status.open_cases,
            "OpenConflicts": sum(cause.count for cause in status.causes if cause.kind in CONFLICTS),
            "OpenRestores": sum(cause.count for cause in status.causes if cause.kind in RESTORES),
            "DeadLetters": status.dead_letters.fees + status.dead_letters.vessel,
            "OldestWaitingSeconds": status.oldest.age_seconds if status.oldest else 0,
            "LongestSilenceSeconds": max(-self._clock.until(min(heard)), 0) if heard else 0,
        }

    def reconcile(self, deadline: datetime) -> None:
        run = self._table.get(DailyRun, DAILY) or DailyRun(due=self._clock.now())
        while run.due <= self._clock.now() < deadline:
            findings = self._operations.reconciliation.next(ReconcileRequest(cursor=run.cursor), AUTOMATIC)
            found = run.found + len(findings.differences)
            moved = run.but(cursor=findings.next_cursor, found=found)
            if findings.next_cursor is None:
                moved = DailyRun(
                    due=self._clock.after(RECHECK_SECONDS if found else RECONCILE_EVERY_SECONDS), found_last_time=found
                )
            run = self._save(moved)
        telemetry.gauges({"ReconcileDifferences": run.found_last_time})

    def _save(self, run: DailyRun) -> DailyRun:
        def save(work: UnitOfWork) -> DailyRun:
            work.load([DAILY])
            return work.put(run)

        return self._table.change(save)
