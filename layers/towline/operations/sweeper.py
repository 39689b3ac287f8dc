"""What operations does at each sweep: the gauges, and the dead-letter queues."""

from datetime import datetime

from towline import telemetry
from towline.cases.journals import TAMPERED
from towline.cases.recovery import RESTORED
from towline.operations.dead_letters import tidy
from towline.operations.owners import OWNERS_BY_QUEUE
from towline.operations.service import Operations, Status

GAUGE_EVERY_SECONDS = 5
CONFLICTS = ("CONFLICT", "DOCUMENT_CONFLICT")
RESTORES = (RESTORED, TAMPERED, "SHIP_RESTORED", "SHORE_RESTORED", "OTHER_DATABASE", "PACKET_CONFLICT")


class Sweeper:
    def __init__(self, operations: Operations) -> None:
        self._operations, self._clock = operations, operations.clock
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
        } | self._of_relays(status)

    def _of_relays(self, status: Status) -> dict[str, float]:
        """A stack with no relay pays for no such metric."""
        reported = [each.reported_at for each in status.outboxes]
        return {"RelaySilenceSeconds": max(-self._clock.until(min(reported)), 0)} if reported else {}
