"""What operations may ask of the function that owns a table, since no role reads another subject's table."""

from typing import Protocol

from towline.access.caller import Caller
from towline.audit.model import Attribution, AuditLine, AuditQuery
from towline.cases.backlog import Backlog
from towline.cases.inspection import FeeCopy, FeeFact, Inspection, Segment
from towline.cases.journals import JournalPage
from towline.cases.links import Ref
from towline.cases.model import Acted, Action, CaseFilter, CaseQuery, CaseSummary, Replay
from towline.cases.trace import Trail
from towline.cases.views import CaseDetail, Cause
from towline.contract.envelope import SourceType
from towline.model import Instant, Page, only_reads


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

    def reopen(self, case_id: str, by: Attribution) -> None: ...

    def open_cases_behind(self, bodies: list[str]) -> list[str | None]: ...


class Tracer(Protocol):
    @only_reads
    def trace(self, refs: list[Ref], caller: Caller) -> Trail: ...


class Inspector(Protocol):
    @only_reads
    def estimated_items(self) -> int: ...

    def inspect(self, segment: Segment, repair: Attribution | None) -> Inspection: ...


class ClaimInspector(Protocol):
    @only_reads
    def stray_claims(self, segment: Segment, groups: list[int]) -> Inspection:
        """The fees of a page that are marked as on a bill of these groups, which does not show them."""


class Journals(Protocol):
    def verify(self, name: str, cursor: str | None, scan: bool, repair: Attribution | None) -> Inspection: ...

    def export(self, name: str, after: int) -> JournalPage: ...

    def repaired(self, name: str, began: Instant) -> None:
        """Notes that what the table lost in a restore before that time has been sent again."""


class FeeKeeper(Protocol):
    @only_reads
    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        """Of those that this side knows."""

    @only_reads
    def refusals(self, event_ids: list[str]) -> list[CaseSummary]:
        """The cases of those events that were refused."""

    def resend(self, events: list[str], by: Attribution) -> None:
        """Firstleg sends the events with these IDs again, after the earlier ones of their fees. Finance takes these
        envelopes in again."""


class FirstlegFees(FeeKeeper, Protocol):
    @only_reads
    def published(self, names: list[tuple[SourceType, str]]) -> list[tuple[SourceType, str]]: ...

    def put_back(self, copies: list[FeeCopy], by: Attribution) -> None:
        """Takes back the versions that only Finance has."""

    def put_back_from_the_journal(self, names: list[tuple[SourceType, str]]) -> None: ...


class FinanceFees(FeeKeeper, Protocol):
    @only_reads
    def keeps_fees(self) -> bool: ...

    @only_reads
    def copies_of(self, names: list[tuple[SourceType, str]]) -> list[FeeCopy]: ...

    def expect(self, facts: list[FeeFact]) -> None:
        """Where Finance has these events on record and has lost their effect, it will take them as new."""

    def dispute(self, names: list[tuple[SourceType, str]]) -> None:
        """Finance asks Firstleg itself about its version of each, and holds the fee or lifts that hold."""


def owner_of(case_id: str) -> str:
    return case_id.partition("-")[0]
