"""Merges the answers of the tables' owners."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from towline.access.caller import Caller
from towline.audit.chain import JOURNALS, Head
from towline.audit.model import Attribution, AuditLine, AuditQuery
from towline.audit.store import merged_audit
from towline.aws.alarms import Alarm, Alarms
from towline.aws.metrics import Charts
from towline.aws.queue import Queue
from towline.cases.backlog import OutboxState, VesselState, Waiting
from towline.cases.inspection import Difference
from towline.cases.journals import JournalPage
from towline.cases.model import Action, CaseFilter, CaseQuery, CaseSummary, Replay
from towline.cases.service import NO_CASE
from towline.cases.views import CaseDetail, Cause
from towline.clock import Clock
from towline.errors import NotFound, Refused
from towline.model import Instant, Model, Page
from towline.operations.bulk import BulkActions
from towline.operations.owners import Cases, Journals, Tracer, owner_of
from towline.operations.reconciliation import Reconciliation
from towline.operations.stages import onward, stage_of
from towline.operations.timeline import Timeline, timeline
from towline.paging import merged
from towline.settings import PARTS, Part


class Oldest(Model):
    subject: str | None
    state: str
    since: Instant
    age_seconds: int


class DeadLetters(Model):
    fees: int = 0
    vessel: int = 0


class Deployment(Model):
    version: str
    """The release, and after + a fingerprint of the deployed code."""
    parts: tuple[Part, ...]
    other_teams: list[Literal["firstleg", "finance", "erp"]]
    """The services that a setting gives to another team."""


class Status(Model):
    deployment: Deployment
    pending: int
    retrying: int
    open_cases: int
    capped: bool
    """A count stopped at its limit, so these three may be higher."""
    dead_letters: DeadLetters
    oldest: Oldest | None
    waiting: list[Waiting]
    causes: list[Cause]
    vessels: list[VesselState]
    outboxes: list[OutboxState]
    alarms: list[Alarm]


class Verification(Model):
    entries: int
    differences: list[Difference]
    head: Head | None
    """On a journal's last page: where it ends."""
    next_cursor: str | None


@dataclass(frozen=True)
class Operations:
    deployment: Deployment
    owners: Mapping[str, Cases]
    tracers: Mapping[str, Tracer]
    bulk: BulkActions
    reconciliation: Reconciliation
    journals: Mapping[str, Journals]
    dead_letters: Mapping[str, Queue]
    alarms: Alarms
    charts: Charts
    clock: Clock
    fan_out: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

    def _ask_all[T](self, question: Callable[[Cases], T]) -> list[T]:
        return list(self.fan_out(question, self.owners.values()))

    def _owner_of(self, case_id: str) -> Cases:
        if (owner := self.owners.get(owner_of(case_id))) is None:
            raise NotFound(NO_CASE)
        return owner

    def case(self, case_id: str, caller: Caller) -> CaseDetail:
        return self._owner_of(case_id).case(case_id, caller)

    def act(self, action: Action, case_id: str, by: Attribution, caller: Caller) -> CaseDetail:
        self._owner_of(case_id).act(action, [case_id], Replay(actor=by.actor, reason=by.reason), caller)
        case = self.case(case_id, caller)
        if action == "replay" and case.status == "DISMISSED":
            name = case.closed_by or "someone"
            message = f"Nothing was sent: {name} has dismissed this case. `towline cases reopen` opens it again."
            raise Refused(message).because("dismissedBy", name=name)
        return case

    def reopen(self, case_id: str, by: Attribution, caller: Caller) -> CaseDetail:
        if self.case(case_id, caller).status == "RESOLVED":
            raise Refused("Only a dismissed case can be reopened, and this one was resolved.").because("notDismissed")
        self._owner_of(case_id).reopen(case_id, by)
        return self.case(case_id, caller)

    def status(self) -> Status:
        """Without the alarms, which the sweep has no use for."""
        backlogs = self._ask_all(lambda owner: owner.backlog())
        outboxes = [each for backlog in backlogs for each in backlog.outboxes]
        waiting = [each for backlog in backlogs for each in backlog.waiting]
        waiting += (
            Waiting(
                state="IN_A_DATABASE",
                count=each.rows,
                oldest_subject=f"row {each.oldest_row} of {each.name}",
                oldest_since=each.oldest_since,
            )
            for each in outboxes
            if each.rows
        )
        causes = _largest_first(backlog.causes for backlog in backlogs)
        retrying = sum(each.count for each in waiting if each.state == "RETRYING")
        return Status(
            deployment=self.deployment,
            pending=sum(each.count for each in waiting) - retrying,
            retrying=retrying,
            open_cases=sum(cause.count for cause in causes),
            capped=any(each.capped for each in waiting) or any(each.capped for each in causes),
            dead_letters=DeadLetters(**{name: queue.depth() for name, queue in self.dead_letters.items()}),
            oldest=self._oldest(waiting),
            waiting=waiting,
            causes=causes,
            vessels=[vessel for backlog in backlogs for vessel in backlog.vessels],
            outboxes=outboxes,
            alarms=[],
        )

    def _oldest(self, waiting: list[Waiting]) -> Oldest | None:
        """What a setting holds back is not late."""
        found = [
            Oldest(
                subject=each.oldest_subject,
                state=each.state,
                since=since,
                age_seconds=-int(self.clock.until(since)),
            )
            for each in waiting
            if (since := each.oldest_since) and each.state != "HELD"
        ]
        return min(found, key=lambda oldest: oldest.since, default=None)

    def causes(self, wanted: CaseFilter, caller: Caller) -> list[Cause]:
        wanted.must_be_a_range()
        if wanted.tenant_id:
            caller.must_see(wanted.tenant_id)
        return _largest_first(self._ask_all(lambda owner: owner.causes(wanted, caller)))

    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]:
        query.must_be_a_range()
        if query.tenant_id:
            caller.must_see(query.tenant_id)
        return merged(self._ask_all(lambda owner: owner.cases(query, caller)), lambda case: case.position, query.limit)

    def audit(self, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
        return merged_audit(self._ask_all(lambda owner: owner.audit(query, caller)), query)

    def verify_audit(self, cursor: str | None) -> Verification:
        names = [each for each in JOURNALS if each in self.journals]
        name, within = stage_of(cursor, names)
        found = self.journals[name].verify(name, within, True, None)
        return Verification(
            entries=found.checked,
            differences=found.differences,
            head=None if found.next_cursor else found.head,
            next_cursor=onward(name, found.next_cursor, names),
        )

    def journal_page(self, name: str, after: int) -> JournalPage:
        """A part that the stack lacks has an empty journal."""
        if name not in self.journals:
            return JournalPage(segments="", through=0, head=Head(journal=name))
        return self.journals[name].export(name, after)

    def trace(self, identifier: str, caller: Caller) -> Timeline:
        try:
            return timeline(identifier, caller, self.tracers, self.fan_out, self.clock)
        except NotFound as error:
            if absent := [part for part in PARTS if part not in self.deployment.parts]:
                raise NotFound(
                    f'{error} The part "{absent[0]}" was not searched, since this stack runs without it.'
                ) from None
            raise


def _largest_first(groups: Iterable[list[Cause]]) -> list[Cause]:
    return sorted((cause for group in groups for cause in group), key=lambda cause: -cause.count)
