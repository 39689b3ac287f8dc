"""Merges the answers of the owners' desks."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from towline.access.caller import Caller
from towline.access.shared_tokens import SharedToken
from towline.audit.entries import AuditLine, AuditQuery, audit_page
from towline.aws.alarms import Alarm
from towline.aws.metrics import Series
from towline.aws.queue import Queue
from towline.cases.inspection import Step
from towline.cases.model import CaseFilter, CaseQuery, CaseSummary
from towline.cases.service import NO_CASE, Desk, VesselState
from towline.cases.views import Cause
from towline.errors import NotFound
from towline.jobs.backlog import Waiting
from towline.model import Instant, Model, Page
from towline.operations.bulk import BulkActions
from towline.operations.reconciliation import Reconciliation
from towline.paging import merged
from towline.settings import Settings
from towline.store.table import Table

OWNERS_BY_QUEUE = {"fees": ("firstleg", "finance"), "vessel": ("vessel",)}
MAX_TRACED_IDS = 40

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
    causes: list[Cause]
    vessels: list[VesselState]
    alarms: list[Alarm]


def side_by_side(question: Callable[[Any], T], subjects: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(question, subjects))


@dataclass(frozen=True)
class Operations:
    table: Table
    """The table of tokens, which also holds their audit and the state of long runs."""
    desks: Mapping[str, Desk]
    dead_letters: Mapping[str, Queue]
    alarms: Callable[[], list[Alarm]]
    charts: Callable[[int], list[Series]]
    settings: Settings
    erp_token: Callable[[], SharedToken]
    fan_out: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = side_by_side

    @cached_property
    def bulk(self) -> BulkActions:
        return BulkActions(self.table, self.desks)

    @cached_property
    def reconciliation(self) -> Reconciliation:
        return Reconciliation(self.desks, self.settings)

    def ask_all(self, question: Callable[[Desk], T]) -> list[T]:
        return list(self.fan_out(question, self.desks.values()))

    def desk_of(self, case_id: str) -> Desk:
        if (desk := self.desks.get(case_id.partition("-")[0])) is None:
            raise NotFound(NO_CASE)
        return desk

    def status(self) -> Status:
        """Without the alarms, which the sweep has no use for."""
        backlogs = self.ask_all(lambda desk: desk.backlog())
        waiting = [each for backlog in backlogs for each in backlog.waiting]
        causes = _largest_first(backlog.causes for backlog in backlogs)
        retrying = sum(each.count for each in waiting if each.state == "RETRYING")
        return Status(
            pending=sum(each.count for each in waiting) - retrying,
            retrying=retrying,
            open_cases=sum(cause.count for cause in causes),
            dead_letters=DeadLetters(**{name: queue.depth() for name, queue in self.dead_letters.items()}),
            oldest=self._oldest(waiting),
            waiting=waiting,
            causes=causes,
            vessels=[vessel for backlog in backlogs for vessel in backlog.vessels],
            alarms=[],
        )

    def _oldest(self, waiting: list[Waiting]) -> Oldest | None:
        """What a setting holds back is not late."""
        found = [
            Oldest(
                subject=each.oldest_subject,
                state=each.state,
                since=since,
                age_seconds=-int(self.table.clock.until(since)),
            )
            for each in waiting
            if (since := each.oldest_since) and each.state != "HELD"
        ]
        return min(found, key=lambda oldest: oldest.since, default=None)

    def causes(self, wanted: CaseFilter, caller: Caller) -> list[Cause]:
        if wanted.tenant_id:
            caller.must_see(wanted.tenant_id)
        return _largest_first(self.ask_all(lambda desk: desk.causes(wanted, caller)))

    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]:
        if query.tenant_id:
            caller.must_see(query.tenant_id)
        return merged(self.ask_all(lambda desk: desk.cases(query, caller)), lambda case: case.position, query.limit)

    def audit(self, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
        pages = [audit_page(self.table, query, caller), *self.ask_all(lambda desk: desk.audit(query, caller))]
        return merged(pages, lambda line: line.position, query.limit, backwards=query.subject is None)

    def trace(self, identifier: str, caller: Caller) -> list[Step]:
        """Follows the IDs that the desks relate to it, such as from an event to its source and on to its bill."""
        asked, wave, steps = {identifier}, [identifier], list[Step]()
        while wave:
            questions = [(desk, each) for each in wave for desk in self.desks.values()]
            trails = list(self.fan_out(lambda question: question[0].trace(question[1], caller), questions))
            steps += (step for trail in trails for step in trail.steps)
            related = dict.fromkeys(each for trail in trails for each in trail.related if each not in asked)
            asked.update(wave := list(related)[: max(MAX_TRACED_IDS - len(asked), 0)])
        if not steps:
            raise NotFound("No event, fee, source, bill, case, packet or document has this ID.")
        return sorted(steps, key=lambda step: step.at)


def _largest_first(groups: Iterable[list[Cause]]) -> list[Cause]:
    return sorted((cause for group in groups for cause in group), key=lambda cause: -cause.count)
