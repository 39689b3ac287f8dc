"""What operations may ask of the function that owns a table, since no role reads another subject's table."""

from typing import Protocol

from towline.access.caller import Caller
from towline.audit.model import Attribution, AuditLine, AuditQuery
from towline.cases.backlog import Backlog
from towline.cases.inspection import FeeFact, Inspection
from towline.cases.model import Acted, Action, CaseFilter, CaseQuery, CaseSummary, Replay
from towline.cases.trace import Trail
from towline.cases.views import CaseDetail, Cause
from towline.contract.envelope import SourceType
from towline.model import Page, only_reads

OWNERS_BY_QUEUE = {"fees": ("firstleg", "finance"), "vessel": ("vessel",)}
"""Who shares each dead-letter queue."""
OWNERS = tuple(owner for owners in OWNERS_BY_QUEUE.values() for owner in owners)


class Cases(Protocol):
    @only_reads
    def backlog(self) -> Backlog: ...

    @only_reads
    def causes(self, wanted: CaseFilter, caller: Caller) -> list[Cause]: ...

    @only_reads
    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]: ...

    @only_reads
    def case(self, case_id: str, caller: Caller) -> CaseDetail: ...

    @only_reads
    def audit(self, query: AuditQuery, caller: Caller) -> Page[AuditLine]: ...

    def act(self, action: Action, case_ids: list[str], by: Replay, caller: Caller) -> Acted: ...

    def open_cases_behind(self, bodies: list[str]) -> list[str | None]: ...


class Tracer(Protocol):
    @only_reads
    def trace(self, identifier: str, caller: Caller) -> Trail: ...


class Inspector(Protocol):
    def inspect(self, cursor: str | None, repair: bool) -> Inspection: ...


class FeeKeeper(Protocol):
    @only_reads
    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        """Of those that this side knows."""

    @only_reads
    def keeps_fees(self) -> bool: ...

    def resend(self, events: list[str], by: Attribution) -> None:
        """Firstleg sends the events with these IDs again; Finance takes these envelopes in again."""


def owner_of(case_id: str) -> str:
    return case_id.partition("-")[0]
