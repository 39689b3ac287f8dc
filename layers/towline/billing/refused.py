"""The fees that Finance has refused, as their open cases tell of them."""

from collections.abc import Iterator
from datetime import date
from itertools import batched
from typing import Any, NamedTuple, get_args

from towline.access.caller import Caller
from towline.billing.run_worker import RUN_FAILED
from towline.cases.advice import next_step
from towline.cases.journals import TAMPERED
from towline.cases.model import Case, Evidence
from towline.cases.recovery import RESTORED
from towline.cases.store import UNREADABLE, CaseStore, evidence_key
from towline.contract.envelope import Event, read_event
from towline.errors import Damaged
from towline.finance.model import Dispute, FeeHead
from towline.finance.store import head_key
from towline.jobs.handler import JOB_FAILED
from towline.model import Day, Id, Instant, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import key_of
from towline.store.table import KeyRange, Table

SHOWN_FIELDS = ("feeId", "customerName", "supplierName", "feeItemName", "businessDate", "totalAmount", "currency")


class RefusedQuery(Paging):
    tenant_id: Id | None = None
    through: Day = date.max


class RefusedFee(Model):
    """One whose tenant is unknown or disputed may be anyone's. A tenant's token sees only that it is there."""

    opened_at: Instant
    case_id: str | None = None
    event_id: str | None = None
    tenant_id: str | None = None
    code: str | None = None
    cause: str | None = None
    next_step: str | None = None
    fee: dict[str, str]
    """What its snapshot says, where Finance got one. It is unchecked."""


class OpenCase(NamedTuple):
    case: Case
    group: str | None
    """Where the period check counts it, if it does."""
    snapshot: Evidence | None


def open_cases(cases: CaseStore, only: str | None, through: date, key_range: KeyRange) -> Iterator[OpenCase]:
    """What has no known date or tenant counts, since it may belong to the period."""
    for some in batched(cases.listed(key_range=key_range), key_range.fetch):
        own = {case.case_id for case in some if case.tenant_id is None or only in (None, case.tenant_id)}
        keys = (evidence_key(case_id, label) for case_id in sorted(own) for label in ("body", "snapshot"))
        evidence = cases.table.get_many(Evidence, keys)
        bodies = (evidence.get(evidence_key(case.case_id, "body")) for case in some if case.kind == "REJECTED")
        overtaken = _overtaken(cases.table, list(filter(None, bodies)))
        for case in some:
            body, snapshot = (evidence.get(evidence_key(case.case_id, label)) for label in ("body", "snapshot"))
            named = {each.tenant_id for each in (body, snapshot) if each and each.tenant_id}
            anothers = case.case_id not in own or (only and named and only not in named)
            later = _later(snapshot and snapshot.fields.get("businessDate"), through)
            yield OpenCase(case, None if anothers or later or case.case_id in overtaken else _group_of(case), snapshot)


def _overtaken(table: Table, bodies: list[Evidence]) -> set[str]:
    """The cases of fees of which Finance has since accepted a later version. Such a fee is no longer refused."""
    events = {body.case_id: event for body in bodies if isinstance(event := read_event(body.body), Event)}
    keys = {case_id: head_key(event.fee.source_type, event.fee.fee_id) for case_id, event in events.items()}
    heads = table.get_readable(FeeHead, set(keys.values()), lambda error: None)
    accepted = {(key_of(head), head.tenant_id): head.latest for head in heads if head.source}
    return {
        case_id
        for case_id, event in events.items()
        if accepted.get((keys[case_id], event.envelope.tenant_id), 0) > event.fee.fee_version
    }


def refused_fees(cases: CaseStore, query: RefusedQuery, caller: Caller) -> Page[RefusedFee]:
    only, key_range = caller.within(query.tenant_id).tenant_id, KeyRange(after=position_of(query), fetch=query.limit)
    found = open_cases(cases, only, query.through, key_range)
    rows = ((each.case.position, _view(each, caller) if each.group == "refused" else None) for each in found)
    return page_of(rows, query.limit)


def _view(found: OpenCase, caller: Caller) -> RefusedFee:
    case, _, snapshot = found
    if not caller.sees(case.tenant_id):
        return RefusedFee(opened_at=case.opened_at, fee={})
    fields: dict[str, Any] = snapshot.fields if snapshot and caller.sees(snapshot.tenant_id) else {}
    return RefusedFee(
        opened_at=case.opened_at,
        case_id=case.case_id,
        event_id=case.subject,
        tenant_id=case.tenant_id,
        code=case.code,
        cause=case.cause,
        next_step=next_step(case.kind, case.code),
        fee={name: str(fields[name])[:256] for name in SHOWN_FIELDS if fields.get(name) is not None},
    )


def _group_of(case: Case) -> str | None:
    if case.kind == UNREADABLE:
        return "damaged" if case.code == Damaged.code else None
    if case.kind in (RESTORED, TAMPERED, RUN_FAILED, *get_args(Dispute)):  # the other figures and notes tell of these
        return None
    return "bills_in_progress" if case.kind == JOB_FAILED else "refused"


def _later(day: object, through: date) -> bool:
    try:
        return date.fromisoformat(str(day)) > through
    except ValueError:
        return False
