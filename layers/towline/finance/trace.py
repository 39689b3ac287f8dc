"""Finance's steps in a timeline."""

from typing import get_args

from towline.access.caller import Caller
from towline.cases.links import Ref
from towline.cases.trace import Found, Step, failed_attempts
from towline.contract.envelope import SourceType, stored_event
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import FeeHead, PastSource, parse_source_id
from towline.finance.queries import Queries
from towline.finance.reversals import Reversal
from towline.finance.store import head_key, inbox_key, reversal_key, source_key
from towline.store.table import KeyRange, Table


def steps(queries: Queries, ref: Ref, caller: Caller) -> Found:
    if ref.may_be("fee"):
        yield from _sources_of(queries.table, ref, caller)
    if ref.may_be("source"):
        yield from _source_steps(queries, ref.id, caller)
    if ref.may_be("event"):
        yield from _event_steps(queries, ref.id, caller)


def _sources_of(table: Table, ref: Ref, caller: Caller) -> Found:
    keys = (head_key(kind, ref.id) for kind in get_args(SourceType) if ref.may_be_of(kind))
    for key, head in table.get_many(FeeHead, keys).items():
        if caller.sees(head.tenant_id):
            past = table.partition(PastSource, key.pk, KeyRange.under("version")) if head.latest > 1 else ()
            versions = (*(each.source.version for each in past), head.latest)
            yield from (Ref(kind="source", id=head.source_id(each)) for each in versions)


def _event_steps(queries: Queries, identifier: str, caller: Caller) -> Found:
    record = queries.table.get(InboxRecord, inbox_key(identifier))
    if record and caller.sees(stored_event(record.envelope).envelope.tenant_id if record.holds_id else None):
        detail = f"traceId {record.trace_id}"
        yield (step := Step(at=record.received_at, place="inbox", subject=identifier, what="RECEIVED", detail=detail))
        if record.came_after is not None:
            sequence = stored_event(record.envelope).envelope.sequence
            yield step.but(what="OUT_OF_ORDER", detail=f"Its sequence is {sequence}; {record.came_after} came first.")
        detail = f"{record.code} {record.message} (run {record.attempts})"
        yield step.but(at=record.decided_at, what=record.status, detail=detail)
        yield from failed_attempts("inbox", identifier, record.failures)
        if record.source_id:
            yield Ref(kind="source", id=record.source_id)


def _source_steps(queries: Queries, source_id: str, caller: Caller) -> Found:
    if (parsed := parse_source_id(source_id)) is None:
        return
    table = queries.table
    head = table.get(FeeHead, head_key(parsed.source_type, parsed.fee_id))
    record = head if head and head.latest == parsed.version else table.get(PastSource, source_key(*parsed))
    if not (head and record and record.source and caller.sees(head.tenant_id)):
        return
    _, view = next(queries.views([record]))
    now = ", ".join(filter(None, (view.status, *view.holds, view.bill_id and f"on the bill {view.bill_id}")))
    detail = f"{view.total_amount} {view.currency}; now {now}"
    yield (
        step := Step(
            at=view.accepted_at,
            place="source",
            subject=source_id,
            what="STORED",
            detail=detail,
            tenant_id=head.tenant_id,
        )
    )
    task = table.get(Reversal, reversal_key(source_id))
    yield Ref(kind="event", id=view.event_id)
    for bill_id in filter(None, (view.bill_id, task.bill_id if task else None)):
        yield Ref(kind="bill", id=bill_id, tenant_id=head.tenant_id)
    if task:
        yield step.but(
            at=task.opened_at, place="bill", what="REVERSAL_OPENED", detail=f"{task.cause} on {task.bill_id}"
        )
    if task and task.done_at:
        yield step.but(at=task.done_at, place="bill", what="REVERSAL_DONE", detail=f"No longer on {task.bill_id}")
