"""The links by which a trace finds an event that no source names, or that another team's Firstleg sent."""

from collections.abc import Iterator, Sequence

from towline.cases.links import Link, Ref, named_id
from towline.cases.model import Evidence
from towline.cases.store import CaseStore
from towline.contract.envelope import Event, EventType, stored_event
from towline.finance.inbox_record import InboxRecord
from towline.model import Record


def links_to_event(event: Event, trace_id: str, accepted: bool, foreign: bool) -> Iterator[Link]:
    """Our own Firstleg has its own, so an event of ours that is accepted at once costs none here."""
    fee, tenant_id, to = event.fee, event.envelope.tenant_id, Ref(kind="event", id=event.id)
    if not accepted or (foreign and event.type is EventType.VOIDED):
        yield Link(kind="fee", id=fee.fee_id, to=to, tenant_id=tenant_id)
    if foreign or not accepted:
        yield Link(kind="request", id=trace_id, to=to, tenant_id=tenant_id)
        to_fee = Ref(kind="fee", id=fee.fee_id, source_type=fee.source_type)
        yield Link(kind="parent", id=fee.parent_id, to=to_fee, tenant_id=tenant_id)


def links_to_case(body: Evidence, subject: str, tenant_id: str | None) -> Iterator[Link]:
    """A body that is no valid envelope may still name its fee."""
    payload = body.fields.get("payload")
    if isinstance(payload, dict) and (fee_id := named_id(payload.get("feeId"))):
        yield Link(kind="fee", id=fee_id, to=Ref(kind="event", id=subject), tenant_id=tenant_id)


def add_links(cases: CaseStore, foreign: bool, records: Sequence[Record]) -> None:
    links: list[Link] = []
    for record in records:
        if isinstance(record, InboxRecord):
            links += links_to_event(
                stored_event(record.envelope), record.trace_id, record.status == "ACCEPTED", foreign
            )
        elif isinstance(record, Evidence) and record.label == "body" and (case := cases.get(record.case_id)):
            links += links_to_case(record, case.subject, case.tenant_id)
    cases.table.overwrite(links)
