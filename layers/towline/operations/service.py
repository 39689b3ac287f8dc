"""Merges the answers of the owners' desks."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from towline.access.caller import Caller
from towline.access.guard import Guard
from towline.aws.alarms import Alarm, Alarms
from towline.aws.queue import Queue
from towline.casework.cases import CaseQuery, CaseSummary
from towline.casework.desk import Desk, VesselState
from towline.casework.waiting import Waiting
from towline.clock import Clock
from towline.model import Instant, Model, Page
from towline.operations.dead_letters import tidy
from towline.paging import merged

OWNERS_BY_QUEUE = {"fees": ("firstleg", "finance"), "vessel": ("vessel",)}

T = TypeVar("T")


class Oldest(Model):
    subject: str | None
    state: str
    since: Instant
    age_seconds: int


class DeadLetters(Model):
    fees: int = 0
    vessel: int = 0


class Status(Model):
    pending: int
    retrying: int
    open_cases: int
    dead_letters: DeadLetters
    oldest: Oldest | None
    waiting: list[Waiting]
    vessels: list[VesselState]
    alarms: list[Alarm]


@dataclass(frozen=True)
class Operations:
    desks: Mapping[str, Desk]
    dead_letters: Mapping[str, Queue]
    alarms: Alarms
    guard: Guard
    clock: Clock

    def ask_all(self, question: Callable[[Desk], T]) -> list[T]:
        with ThreadPoolExecutor(len(self.desks)) as pool:
            return list(pool.map(question, self.desks.values()))

    def status(self) -> Status:
        backlogs = self.ask_all(lambda desk: desk.backlog())
        waiting = [each for backlog in backlogs for each in backlog.waiting]
        retrying = sum(each.count for each in waiting if each.state == "RETRYING")
        return Status(
            pending=sum(each.count for each in waiting) - retrying,
            retrying=retrying,
            open_cases=sum(backlog.open_cases for backlog in backlogs),
            dead_letters=DeadLetters(**{name: queue.depth() for name, queue in self.dead_letters.items()}),
            oldest=self._oldest(waiting),
            waiting=waiting,
            vessels=[vessel for backlog in backlogs for vessel in backlog.vessels],
            alarms=self.alarms.read(),
        )

    def _oldest(self, waiting: list[Waiting]) -> Oldest | None:
        """What a setting holds back is not late."""
        found = [
            Oldest(
                subject=each.oldest_subject, state=each.state, since=since, age_seconds=-int(self.clock.until(since))
            )
            for each in waiting
            if (since := each.oldest_since) and each.state != "HELD"
        ]
        return min(found, key=lambda oldest: oldest.since, default=None)

    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]:
        if query.tenant_id:
            caller.must_see(query.tenant_id)
        return merged(self.ask_all(lambda desk: desk.cases(query, caller)), lambda case: case.position, query.limit)

    def sweep(self) -> None:
        for name, queue in self.dead_letters.items():
            tidy(queue, {owner: self.desks[owner] for owner in OWNERS_BY_QUEUE[name]}, self.clock)
