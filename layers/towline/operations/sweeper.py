"""What operations does at each sweep: the gauges, and the dead-letter queues."""

from datetime import datetime

from towline.cases.journals import TAMPERED
from towline.cases.recovery import RESTORED
from towline.operations import gauges
from towline.operations.dead_letters import tidy
from towline.operations.service import Operations, Status
from towline.parts import OWNERS_BY_QUEUE
from towline.store.table import Table

GAUGE_EVERY_SECONDS = 5
CONFLICTS = ("CONFLICT", "DOCUMENT_CONFLICT")
RESTORES = (RESTORED, TAMPERED, "SHIP_RESTORED", "SHORE_RESTORED", "OTHER_DATABASE", "PACKET_CONFLICT")


class Sweeper:
    def __init__(self, operations: Operations, table: Table) -> None:
        self._operations, self._table, self._clock = operations, table, operations.clock
        self._gauges_due: datetime | None = None

    def tidy_dead_letters(self, deadline: datetime) -> None:
        for name, queue in self._operations.dead_letters.items():
            tidy(
                queue, {owner: self._operations.owners[owner] for owner in OWNERS_BY_QUEUE[name]}, self._clock, deadline
            )

    def publish_gauges(self, deadline: datetime) -> None:
        if self._gauges_due is None or self._gauges_due <= self._clock.now():
            self._gauges_due = self._clock.after(GAUGE_EVERY_SECONDS)
            gauges.publish(self._table, self._levels(self._operations.status()))

    def _levels(self, status: Status) -> dict[str, float]:
        heard = [vessel.last_contact for vessel in status.vessels if vessel.last_contact and not vessel.revoked]
        reported = [each.reported_at for each in status.outboxes]
        return {
            "Pending": status.pending,
            "Retrying": status.retrying,
            "OpenCases": status.open_cases,
            "OpenConflicts": sum(cause.count for cause in status.causes if cause.kind in CONFLICTS),
            "OpenRestores": sum(cause.count for cause in status.causes if cause.kind in RESTORES),
            "DeadLetters": status.dead_letters.fees + status.dead_letters.vessel,
            "OldestWaitingSeconds": status.oldest.age_seconds if status.oldest else 0,
            "LongestSilenceSeconds": max(-self._clock.until(min(heard)), 0) if heard else 0,
            "RelaySilenceSeconds": max(-self._clock.until(min(reported)), 0) if reported else 0,
        }
