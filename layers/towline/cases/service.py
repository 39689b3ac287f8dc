"""Lists, replays and dismisses the cases of one table, for the operations function."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import batched, islice
from typing import Protocol, get_args

from towline import telemetry
from towline.access.caller import TOWLINE, Caller
from towline.audit.model import Attribution, AuditLine, AuditQuery
from towline.audit.store import audit_page, merged_audit
from towline.batching import in_halves
from towline.budgets import REQUEST_START_SECONDS
from towline.cases.backlog import MAX_COUNTED, Backlog, OutboxState, VesselState, count_waiting
from towline.cases.counts import DEAD_LETTERS, counts_in, markers_in
from towline.cases.messages import DeadLetter, read_message
from towline.cases.model import Acted, Action, Case, CaseFilter, CaseQuery, CaseStatus, CaseSummary, Replay
from towline.cases.store import CaseStore, case_key
from towline.cases.views import CaseDetail, Cause, cause_of, causes_of, detail_of
from towline.errors import NotFound
from towline.model import Page
from towline.paging import page_of, position_of
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork
from towline.store.upgrade import is_upgraded

FEW_CASES = 10
NO_CASE = "No case has this ID. `towline cases list` shows them."
STILL_DAMAGED = "The item is still damaged. This case can be neither replayed nor dismissed until it is mended."


class Replayer(Protocol):
    @property
    def batch_size(self) -> int: ...

    def replays(self, case: Case) -> bool: ...

    def replay(self, cases: Sequence[Case], replay: Replay, deadline: datetime) -> list[Case]:
        """Runs the cases through the normal path again, and records each result. Returns those that it tried."""


class CaseService:
    def __init__(
        self,
        store: CaseStore,
        replayers: Sequence[Replayer],
        waiting_states: Sequence[str] = (),
        vessels: Callable[[], list[VesselState]] = list,
        other_audited: Sequence[Table] = (),
        outboxes: Callable[[], list[OutboxState]] = list,
    ) -> None:
        self._outboxes = outboxes
        self.store, self._table, self._clock = store, store.table, store.table.clock
        self._replayers, self._waiting_states, self._vessels = replayers, waiting_states, vessels
        self._audited = (store.table, *other_audited)

    def backlog(self) -> Backlog:
        causes, dead_letters = self._counted() or self._matching(CaseFilter(), TOWLINE)
        return Backlog(
            waiting=[count_waiting(self._table, state) for state in self._waiting_states],
            causes=causes,
            dead_letter_cases=dead_letters,
            vessels=self._vessels(),
            outboxes=self._outboxes(),
        )

    def causes(self, wanted: CaseFilter, caller: Caller) -> list[Cause]:
        takes_all = CaseFilter.part_of(wanted) == CaseFilter() and caller.sees(None)
        return ((takes_all and self._counted()) or self._matching(wanted, caller))[0]

    def _counted(self) -> tuple[list[Cause], int] | None:
        """The causes and the cases with a dead letter, from the counts. A few cases are cheaper to read."""
        counts = counts_in(self._table)
        dead_letters = counts.pop(DEAD_LETTERS, 0)
        if counts.total() <= FEW_CASES or not is_upgraded(self._table):
            return None
        causes = []
        for name, count in counts.items():
            cases = (case for marker in markers_in(self._table, name) for case in self._read([marker.case_id]))
            if oldest := next((case for case in cases if case.status == "OPEN"), None):
                causes.append(cause_of(oldest, count))
        return causes, dead_letters

    def _matching(self, wanted: CaseFilter, caller: Caller) -> tuple[list[Cause], int]:
        """The same, from the first open cases that match."""
        listed = self.store.listed(key_range=KeyRange(fetch=1000))
        matching = (case for case in listed if wanted.matches(case) and caller.sees(case.tenant_id))
        cases = list(islice(matching, MAX_COUNTED))
        return causes_of(cases, next(matching, None) is not None), sum(case.dead_letter for case in cases)

    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]:
        def shown(case: Case) -> CaseSummary | None:
            return CaseSummary.part_of(case) if query.matches(case) and caller.sees(case.tenant_id) else None

        statuses = [query.status] if query.status else get_args(CaseStatus)
        cases = self.store.listed(statuses, KeyRange(after=position_of(query), fetch=query.limit))
        return page_of(((case.position, shown(case)) for case in cases), query.limit)

    def case(self, case_id: str, caller: Caller) -> CaseDetail:
        case = self.store.get(case_id)
        if case is None or not caller.sees(case.tenant_id):
            raise NotFound(NO_CASE)
        return detail_of(case, (each for each in self.store.evidence(case_id) if caller.sees(each.tenant_id)))

    def audit(self, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
        return merged_audit((audit_page(table, query, caller) for table in self._audited), query)

    def act(self, action: Action, case_ids: list[str], by: Replay, caller: Caller) -> Acted:
        """Acts on those that are open, as far as time allows, and on the first at least. A bulk action tries no
        case twice, however often it asks."""
        cases = [
            case
            for case in self._read(case_ids)
            if case.status == "OPEN"
            and caller.sees(case.tenant_id)
            and not (by.bulk_id and by.bulk_id == case.tried_in)
        ]

        def dismiss(work: UnitOfWork, some: Sequence[Case]) -> list[Case]:
            for case in some:
                self.store.close(work, case.case_id, "DISMISSED", by)
            return list(some)

        tried = [self._look_again(case, by) for case in cases if case.item]
        others = [case for case in cases if not case.item]
        tried += self._table.change_each(dismiss, others, others) if action == "dismiss" else self._replay(others, by)
        return Acted(
            untried=[case.case_id for case in cases if case not in tried],
            closed=sum(case.status != "OPEN" for case in self._read(case_ids)),
        )

    def reopen(self, case_id: str, by: Attribution) -> None:
        self._table.change(lambda work: self.store.reopen(work, case_id, by))

    def _look_again(self, case: Case, by: Replay) -> Case:
        """A damaged item may hide money, so its case closes only once the item is mended or gone."""
        mended = not self.store.still_damaged(case)
        code, message = ("200", "The item is no longer damaged.") if mended else (case.code, STILL_DAMAGED)
        self._table.change(lambda work: self.store.replayed(work, case.case_id, by, mended, code, message))
        return case

    def _read(self, case_ids: Sequence[str]) -> list[Case]:
        return self._table.get_readable(Case, map(case_key, dict.fromkeys(case_ids)), self.store.report_damage)

    def _replay(self, cases: list[Case], replay: Replay) -> list[Case]:
        def note(work: UnitOfWork, some: Sequence[Case], code: str | None, message: str) -> list[Case]:
            for case in some:
                self.store.replayed(work, case.case_id, replay, False, code or case.code, message)
            return list(some)

        def failed(case: Case, error: Exception) -> list[Case]:
            failure = telemetry.explained(error, caseId=case.case_id)
            return self._table.change(lambda work: note(work, [case], failure.code, str(failure)))

        idle = [case for case in cases if not any(each.replays(case) for each in self._replayers)]
        tried = self._table.change_each(partial(note, code=None, message="There is nothing to run again."), idle, idle)
        batches = [
            (replayer, some)
            for replayer in self._replayers
            for some in batched(filter(replayer.replays, cases), replayer.batch_size)
        ]
        deadline = self._clock.after(REQUEST_START_SECONDS)
        for replayer, some in batches:
            tried += in_halves(partial(replayer.replay, replay=replay, deadline=deadline), some, (Exception,), failed)
            if self._clock.now() >= deadline:
                break
        return tried

    def open_cases_behind(self, bodies: list[str]) -> list[str | None]:
        """For each message of the dead-letter queue, the open case that it points at. No other message is needed
        there: a job goes on without its message, and a message that cannot be read gets a case and a new one."""
        messages = [read_message(body) for body in bodies]
        for body, message in zip(bodies, messages, strict=True):
            if message is None:
                self.store.report_bad_message(body, dead_letter=True)
        case_ids = [each.case_id if isinstance(each, DeadLetter) else None for each in messages]
        standing = {case.case_id for case in self._read(list(filter(None, case_ids))) if case.status == "OPEN"}
        return [case_id if case_id in standing else None for case_id in case_ids]

    def redrive(self, case_id: str) -> None:
        """Replays the case of a dead letter that someone moved back. If that fails, it gets its dead letter again."""
        by = Replay(actor="sqs-redrive", reason="Moved back from the dead-letter queue")
        self.act("replay", [case_id], by, TOWLINE)
        self.store.send_dead_letters(case.case_id for case in self._read([case_id]) if case.status == "OPEN")
