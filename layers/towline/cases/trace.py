"""What one table knows of a thing's timeline: its steps, the things that it leads to, and what is left out."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import AuditQuery
from towline.audit.verification import FanOut
from towline.cases.links import Ref, links_from
from towline.cases.model import MAX_ATTEMPTS_KEPT, Attempt, Case
from towline.cases.service import CaseService
from towline.cases.store import case_key
from towline.model import MAX_PAGE_ITEMS, Instant, Model
from towline.store.records import DamagedItem
from towline.store.upgrade import is_upgraded

MAX_STEPS = 5000
_UPGRADING = (
    "What an earlier release stored is still being indexed, so an inbound, a traceId or a past bill may lack it."
)


class Step(Model):
    at: Instant | None
    """Absent where it was not recorded."""
    place: str
    subject: str
    what: str
    detail: str = ""
    tenant_id: str | None = None
    """Of a source, a bill and an audit entry."""


class Members(Model):
    """The fees of an inbound, a container or a bill, or the events of a traceId. Only some are followed."""

    refs: list[Ref]


class Trail(Model):
    steps: list[Step] = Field(default_factory=list)
    related: list[Ref] = Field(default_factory=list)
    members: list[Ref] = Field(default_factory=list)
    omitted: list[str] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    """What may be missing, though nothing shows that it is."""


Found = Iterator[Step | Ref | Members | str]
"""A text says what is left out."""
Steps = Callable[[Ref, Caller], Found]


class TraceService:
    def __init__(self, cases: CaseService, steps: Steps, fan_out: FanOut = map) -> None:
        self._cases, self._table, self._steps, self._fan_out = cases, cases.store.table, steps, fan_out

    def trace(self, refs: list[Ref], caller: Caller) -> Trail:
        lists = self._fan_out(lambda ref: list(self._undamaged(ref, caller.within(ref.tenant_id))), refs)
        found = list(chain.from_iterable(lists))
        steps, omitted = [each for each in found if isinstance(each, Step)], [it for it in found if isinstance(it, str)]
        members = [ref for each in found if isinstance(each, Members) for ref in each.refs]
        if more := max(len(steps) - MAX_STEPS, 0) + max(len(members) - MAX_STEPS, 0):
            omitted.append(f"{more:,} more steps and fees did not fit. Trace a single fee or document.")
        is_behind = any(ref.kind == "any" for ref in refs) and not is_upgraded(self._table)
        return Trail(
            steps=steps[:MAX_STEPS],
            related=[each for each in found if isinstance(each, Ref)],
            members=members[:MAX_STEPS],
            omitted=omitted,
            caveats=[_UPGRADING] if is_behind else [],
        )

    def _undamaged(self, ref: Ref, caller: Caller) -> Found:
        for part in (self._steps, self._linked, self._of_its_case, self._audited):
            try:
                yield from part(ref, caller)
            except DamagedItem as error:
                self._cases.store.report_damage(error)
                if caller.sees(None):
                    yield Step(at=None, place="table", subject=ref.id, what="DAMAGED", detail=str(error))
                if caller.sees(None) or ref.kind != "any":
                    yield "A stored item is damaged, and the steps that it holds are missing."

    def _linked(self, ref: Ref, caller: Caller) -> Found:
        if ref.kind not in ("any", "fee", "source"):
            return
        links = links_from(self._table, ref.id, ref.kind)
        seen = [each for each in links if caller.sees(each.tenant_id) and ref.may_be_of(each.to.source_type)]
        yield from (each.to for each in seen if each.kind in ("fee", "source"))
        yield Members(refs=[each.to for each in seen if each.kind in ("parent", "request")])

    def _of_its_case(self, ref: Ref, caller: Caller) -> Found:
        if ref.kind == "any" and (case := self._cases.store.get(ref.id)) and caller.sees(case.tenant_id):
            yield Ref(kind="any", id=case.subject)

    def _audited(self, ref: Ref, caller: Caller) -> Found:
        query, more = AuditQuery.model_construct(subject=ref.id, limit=MAX_PAGE_ITEMS), ref.kind != "fee"
        has_a_code = False
        while more:
            page = self._cases.audit(query, caller)
            for line in page.items:
                what = f"{line.action} by {line.actor}"
                detail = " ".join(filter(None, (line.code, line.detail, line.reason and f"({line.reason})")))
                yield Step(
                    at=line.at, place="audit", subject=ref.id, what=what, detail=detail, tenant_id=line.tenant_id
                )
            query, more = query.but(cursor=page.next_cursor), page.next_cursor is not None
            has_a_code |= any(line.code for line in page.items)
        if has_a_code:  # as the entry has with which a case opens
            yield from self._cases_about(ref.id, caller)

    def _cases_about(self, subject: str, caller: Caller) -> Found:
        keys = (case_key(each.to.id) for each in links_from(self._table, subject, "case"))
        for case in self._table.get_many(Case, keys).values():
            if caller.sees(case.tenant_id):
                detail = f"{case.kind} {case.code}; now {case.status}"
                yield Step(at=case.opened_at, place="case", subject=case.case_id, what="CASE_OPENED", detail=detail)


def failed_attempts(place: str, subject: str, failures: Sequence[Attempt]) -> Found:
    for each in failures:
        yield Step(
            at=each.at, place=place, subject=subject, what="ATTEMPT_FAILED", detail=f"{each.code} {each.message}"
        )
    if len(failures) == MAX_ATTEMPTS_KEPT:
        yield f"Only the last {MAX_ATTEMPTS_KEPT} failed attempts of {subject} are kept."
