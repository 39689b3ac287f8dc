"""The desk is what the operations function may ask of a table's owner, since no role reads another's table."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Literal, Protocol, get_args

from pydantic import Field

from towline.access.caller import TOWLINE, Caller
from towline.audit.entries import Attribution, AuditLine, AuditQuery, audit_page
from towline.cases.inspection import ITEMS_PER_INSPECTION, Difference, FeeFact, Inspection, Step, Trail
from towline.cases.model import (
    Case,
    CaseFilter,
    CaseQuery,
    CaseStatus,
    CaseSummary,
    Evidence,
    case_key,
    evidence_key,
)
from towline.cases.store import CaseStore
from towline.cases.views import CaseDetail, Cause, causes_of, detail_of
from towline.contract.envelope import SourceType
from towline.errors import NotFound
from towline.jobs.backlog import MAX_COUNTED, Waiting, count_waiting
from towline.jobs.messages import DeadLetter, RetryMessage, read_message
from towline.model import Instant, Model, Page
from towline.paging import page_of, position_of
from towline.store.records import Item
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork

MAX_STEPS = 500
NO_CASE = "No case has this ID. `towline cases list` shows them."

Action = Literal["replay", "dismiss"]


class Owner(Protocol):
    """The service that does a table's unfinished work."""

    cases: CaseStore
    waiting_states: Sequence[str]

    def retry(self, nudges: Sequence[RetryMessage]) -> dict[RetryMessage, datetime]:
        """Does what is due. Returns when each nudge that is still needed should come back."""

    def sweep(self, restart: bool) -> None:
        """Does what is overdue; after a restart, everything that waits."""

    def replay(self, cases: Sequence[Case], by: Attribution) -> None:
        """Runs each case through the normal path again, and records the result in it."""

    def abandon(self, nudge: RetryMessage) -> None:
        """SQS has moved this nudge to the dead-letter queue. Its work must go on, or get a case."""


class VesselState(Model):
    vessel_id: str
    name: str
    imo: str | None
    database_id: str | None
    revoked: bool
    last_contact: Instant | None
    backlog: int
    """Entries of the shore's logs that the ship has not acknowledged."""
    open_aboard: int
    """Documents without a receipt, when the ship last asked."""


class Backlog(Model):
    waiting: list[Waiting]
    causes: list[Cause]
    dead_letter_cases: int
    vessels: list[VesselState] = Field(default_factory=list)


class Desk:
    """Each owner's subclass adds what only it knows: `_steps`, `_inspect`, and for fees `fee_facts` and `resend`."""

    def __init__(self, owner: Owner) -> None:
        self._owner, self._book, self._table = owner, owner.cases, owner.cases.table

    def backlog(self) -> Backlog:
        cases = list(self._open_cases())
        return Backlog(
            waiting=[count_waiting(self._table, state) for state in self._owner.waiting_states],
            causes=causes_of(cases),
            dead_letter_cases=sum(case.dead_letter for case in cases),
        )

    def _open_cases(self) -> Iterator[Case]:
        return islice(self._book.listed(key_range=KeyRange(fetch=1000)), MAX_COUNTED)

    def causes(self, wanted: CaseFilter, caller: Caller) -> list[Cause]:
        return causes_of(case for case in self._open_cases() if wanted.matches(case) and caller.sees(case.tenant_id))

    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]:
        def shown(case: Case) -> CaseSummary | None:
            return CaseSummary(**dict(case)) if query.matches(case) and caller.sees(case.tenant_id) else None

        statuses = [query.status] if query.status else get_args(CaseStatus)
        cases = self._book.listed(statuses, KeyRange(after=position_of(query), fetch=query.limit))
        return page_of(((case.position, shown(case)) for case in cases), query.limit)

    def case(self, case_id: str, caller: Caller) -> CaseDetail:
        case = self._book.get(case_id)
        if case is None or not caller.sees(case.tenant_id):
            raise NotFound(NO_CASE)
        return detail_of(case, self._table.partition(Evidence, evidence_key(case_id, "").pk))

    def act(self, action: Action, case_ids: list[str], by: Attribution, caller: Caller) -> list[CaseSummary]:
        """Acts on those that are open, and returns them as they are afterwards."""
        keys = [case_key(case_id) for case_id in dict.fromkeys(case_ids)]
        found = self._table.get_many(Case, keys)
        cases = [
            case for key in keys if (case := found.get(key)) and case.status == "OPEN" and caller.sees(case.tenant_id)
        ]

        def dismiss(work: UnitOfWork, some: Sequence[Case]) -> list[None]:
            for case in some:
                self._book.close(work, case.case_id, "DISMISSED", by)
            return []

        def note(work: UnitOfWork, some: Sequence[Case]) -> list[None]:
            for case in some:
                self._book.replayed(work, case.case_id, by, False, case.code, "There is nothing to run again.")
            return []

        if action == "dismiss":
            self._table.change_each(dismiss, cases, cases)
        else:
            self._owner.replay([case for case in cases if case.replayable], by)
            self._table.change_each(note, [case for case in cases if not case.replayable], cases)
        return [CaseSummary(**dict(case)) for case in self._table.get_many(Case, (case.key for case in cases)).values()]

    def audit(self, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
        return audit_page(self._table, query, caller)

    def trace(self, identifier: str, caller: Caller) -> Trail:
        related: list[str] = []
        steps = list(islice(self._steps(identifier, caller, related), MAX_STEPS))
        if (case := self._book.get(identifier)) and caller.sees(case.tenant_id):
            related.append(case.subject)
        for line in self.audit(AuditQuery(subject=identifier, limit=MAX_STEPS), caller).items:
            detail = " ".join(filter(None, (line.code, line.detail, line.reason and f"({line.reason})")))
            steps.append(
                Step(
                    at=line.at, place="audit", subject=identifier, what=f"{line.action} by {line.actor}", detail=detail
                )
            )
        return Trail(steps=steps, related=related)

    def _steps(self, identifier: str, caller: Caller, related: list[str]) -> Iterator[Step]:
        raise NotImplementedError

    def inspect(self, cursor: str | None, repair: bool) -> Inspection:
        items, next_cursor = self._table.scan(cursor, ITEMS_PER_INSPECTION)
        checked, differences, fees = self._inspect(items, repair)
        return Inspection(checked=checked, differences=differences, fees=fees, next_cursor=next_cursor)

    def _inspect(self, items: list[Item], repair: bool) -> tuple[int, list[Difference], list[FeeFact]]:
        raise NotImplementedError

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        """Of those that this side knows."""
        return []

    def keeps_fees(self) -> bool:
        return False

    def resend(self, events: list[str], by: Attribution) -> None:
        """Firstleg sends the events with these IDs again; Finance takes these envelopes in again."""

    def open_cases_behind(self, bodies: list[str]) -> list[str | None]:
        """For each dead letter, the open case that it points at. A message with no case yet gets one, with a
        letter of its own, and so is no longer needed."""
        messages = [read_message(body) for body in bodies]
        keys = [case_key(message.case_id) for message in messages if isinstance(message, DeadLetter)]
        standing = {case.case_id for case in self._table.get_many(Case, keys).values() if case.status == "OPEN"}
        for body, message in zip(bodies, messages, strict=True):
            if isinstance(message, RetryMessage):
                self._owner.abandon(message)
            elif message is None:
                self._book.unreadable_message(body, dead_letter=True)
        return [
            each.case_id if isinstance(each, DeadLetter) and each.case_id in standing else None for each in messages
        ]

    def redrive(self, case_ids: list[str]) -> None:
        """Replays the cases of dead letters that someone moved back; those that fail get their letter again."""
        by = Attribution(actor="sqs-redrive", reason="Moved back from the dead-letter queue")
        self._book.send_letters(
            case.case_id for case in self.act("replay", case_ids, by, TOWLINE) if case.status == "OPEN"
        )
