"""Firstleg's steps in a timeline, and the links that lead there."""

from collections.abc import Sequence
from typing import get_args

from towline.access.caller import Caller
from towline.cases.links import Link, Ref
from towline.cases.trace import Found, Step, failed_attempts
from towline.contract.envelope import SourceType
from towline.firstleg.model import Fee, Version
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.store import fee_key, outbox_key, version_key
from towline.model import Record
from towline.store.table import KeyRange, Table


def link_to_fee(fee: Fee) -> Link:
    to = Ref(kind="fee", id=fee.address.fee_id, source_type=fee.address.source_type)
    return Link(kind="parent", id=fee.address.parent_id, to=to, tenant_id=fee.draft.tenant_id)


def link_to_event(trace_id: str, event_id: str, tenant_id: str) -> Link:
    return Link(kind="request", id=trace_id, to=Ref(kind="event", id=event_id), tenant_id=tenant_id)


def add_links(table: Table, records: Sequence[Record]) -> None:
    fees = (link_to_fee(each) for each in records if isinstance(each, Fee))
    events = (link_to_event(it.trace_id, it.event_id, it.tenant_id) for it in records if isinstance(it, OutboxItem))
    table.overwrite([*fees, *events])


def steps(table: Table, ref: Ref, caller: Caller) -> Found:
    if ref.may_be("fee"):
        keys = (fee_key(each, ref.id) for each in get_args(SourceType) if ref.may_be_of(each))
        for key, fee in table.get_many(Fee, keys).items():
            if caller.sees(fee.draft.tenant_id):
                yield _draft_step(fee)
                versions = table.partition(Version, key.pk, KeyRange.under("version"))
                acts = (act for each in versions for act in (each.published, each.voided) if act)
                yield from (Ref(kind="event", id=act.event_id) for act in acts)
    if ref.may_be("event") and (item := table.get(OutboxItem, outbox_key(ref.id))) and caller.sees(item.tenant_id):
        yield from _event_steps(table, item)


def _draft_step(fee: Fee) -> Step:
    address, draft = fee.address, fee.draft
    detail = f"{draft.total_amount} {draft.currency}, of {address.source_type.lower()} {address.parent_id}"
    return Step(
        at=fee.saved and fee.saved.at,
        place="draft",
        subject=address.fee_id,
        what=f"SAVED by {fee.saved.actor}" if fee.saved else "SAVED",
        detail=detail if fee.version else f"{detail}. It is not approved, so it has no event.",
    )


def _event_steps(table: Table, item: OutboxItem) -> Found:
    version = table.get(Version, version_key(item.fee))
    acts = (version.published, version.voided) if version else ()
    asked = [
        f"Asked for by {act.actor}{f' ({act.reason})' if act.reason else ''}"
        for act in acts
        if act and act.event_id == item.event_id
    ]
    detail = "; ".join([*asked, f"traceId {item.trace_id}"])
    yield (step := Step(at=item.created_at, place="outbox", subject=item.event_id, what="WRITTEN", detail=detail))
    yield from failed_attempts("outbox", item.event_id, item.failures)
    if item.delivered_at:
        yield step.but(at=item.delivered_at, what="DELIVERED", detail=f"Attempt {item.attempts}, code {item.code}")
    elif item.due:
        yield step.but(at=item.due, what=item.status, detail=f"Attempt {item.attempts + 1} is due")
