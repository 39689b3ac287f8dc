"""What one table knows of a thing's timeline: its steps, the things that it leads to, and what is left out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import AuditQuery
from towline.cases.model import MAX_ATTEMPTS_KEPT, Attempt
from towline.cases.service import CaseService
from towline.contract.envelope import SourceType
from towline.model import MAX_PAGE_ITEMS, Instant, Model, Record, digest
from towline.store.records import DamagedItem, Key, joined, stored_as
from towline.store.table import KeyRange
from towline.store.upgrade import is_upgraded

MAX_STEPS = 5000
MAX_FOLLOWED = 100
"""Of the fees of one inbound, container or bill, and of the events of one traceId."""
_UPGRADING = (
    "What an earlier release stored is still being indexed, so an inbound, a traceId or a past bill may lack it."
)

Kind = Literal["any", "parent", "request", "fee", "event", "source", "bill", "packet", "document"]


class Step(Model):
    at: Instant | None
    """Absent where it was not recorded."""
    place: str
    subject: str
    what: str
    detail: str = ""
    tenant_id: str | None = None
    """Of a source, a bill and an audit entry."""


class Ref(Model):
    """Names a thing. The ID that a person gives may be of any kind."""

    kind: Kind
    id: str
    tenant_id: str | None = None
    """Of a bill, whose ID is unique only there."""
    source_type: SourceType | None = None

    def may_be(self, kind: Kind) -> bool:
        return self.kind in ("any", kind)

    def may_be_of(self, source_type: str | None) -> bool:
        return None in (self.source_type, source_type) or self.source_type == source_type


class Link(Record):
    """Leads a trace from an ID that is in no key to the thing that it belongs to."""

    kind: Kind
    id: str
    to: Ref
    tenant_id: str | None


def _links_partition(identifier: str) -> str:
    return joined("link", identifier)


stored_as(Link, "link", lambda it: Key(_links_partition(it.id), joined(it.kind, digest(it.to.model_dump_json(), 20))))


class Trail(Model):
    steps: list[Step] = Field(default_factory=list)
    related: list[Ref] = Field(default_factory=list)
    omitted: list[str] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
    """What may be missing, though nothing shows that it is."""


Found = Iterator[Step | Ref | str]
"""A text says what is left out."""
Steps = Callable[[Ref, Caller], Found]


class TraceService:
    def __init__(self, cases: CaseService, steps: Steps) -> None:
        self._cases, self._table, self._steps = cases, cases.store.table, steps

    def trace(self, refs: list[Ref], caller: Caller) -> Trail:
        found = [each for ref in refs for each in self._undamaged(ref, caller.within(ref.tenant_id))]
        steps, omitted = [each for each in found if isinstance(each, Step)], [it for it in found if isinstance(it, str)]
        if len(steps) > MAX_STEPS:
            omitted.append(f"{len(steps) - MAX_STEPS:,} more steps are left out. Trace a single fee or document.")
        is_behind = any(ref.kind == "any" for ref in refs) and not is_upgraded(self._table)
        return Trail(
            steps=steps[:MAX_STEPS],
            related=[each for each in found if isinstance(each, Ref)],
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
        key_range = KeyRange.under("" if ref.kind == "any" else ref.kind, fetch=1000)
        links = self._table.partition(Link, _links_partition(ref.id), key_range)
        seen = [each for each in links if caller.sees(each.tenant_id) and ref.may_be_of(each.to.source_type)]
        yield from (each.to for each in seen if each.kind in ("fee", "source"))
        yield from followed([each.to for each in seen if each.kind in ("parent", "request")])

    def _of_its_case(self, ref: Ref, caller: Caller) -> Found:
        if ref.kind == "any" and (case := self._cases.store.get(ref.id)) and caller.sees(case.tenant_id):
            yield Ref(kind="any", id=case.subject)

    def _audited(self, ref: Ref, caller: Caller) -> Found:
        query, more = AuditQuery.model_construct(subject=ref.id, limit=MAX_PAGE_ITEMS), ref.kind != "fee"
        while more:
            page = self._cases.audit(query, caller)
            for line in page.items:
                what = f"{line.action} by {line.actor}"
                detail = " ".join(filter(None, (line.code, line.detail, line.reason and f"({line.reason})")))
                yield Step(
                    at=line.at, place="audit", subject=ref.id, what=what, detail=detail, tenant_id=line.tenant_id
                )
            query, more = query.but(cursor=page.next_cursor), page.next_cursor is not None


def followed(refs: Sequence[Ref]) -> Found:
    ordered = sorted(refs, key=lambda ref: ref.id)
    yield from ordered[:MAX_FOLLOWED]
    if rest := ordered[MAX_FOLLOWED:]:
        yield left_out(rest)


def left_out(refs: Sequence[Ref]) -> str:
    names = ", ".join(ref.id for ref in refs[:10]) + (", …" if len(refs) > 10 else "")
    return f"The own steps of {len(refs):,} more are left out. Trace them one by one: {names}"


def failed_attempts(place: str, subject: str, failures: Sequence[Attempt]) -> Found:
    for each in failures:
        yield Step(
            at=each.at, place=place, subject=subject, what="ATTEMPT_FAILED", detail=f"{each.code} {each.message}"
        )
    if len(failures) == MAX_ATTEMPTS_KEPT:
        yield f"Only the last {MAX_ATTEMPTS_KEPT} failed attempts of {subject} are kept."
