"""Reading what Finance holds: inbox records, sources, reversal tasks and tenants."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, get_args

from towline import exact_json
from towline.access.caller import Caller
from towline.contract.delivery import ConsumerStatus
from towline.contract.envelope import SourceType
from towline.contract.snapshot import Direction
from towline.errors import NotFound
from towline.finance.holds import Hold, Supplier, holds_on, why_held
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import FeeHead, PastSource, SourceStatus, Standing, Tenant
from towline.finance.reversals import Reversal, ReversalStatus, ReversalView
from towline.finance.store import (
    TENANTS,
    head_key,
    inbox_key,
    reversal_position,
    reversals_partition,
    source_position,
    sources_partition,
    supplier_key_of,
)
from towline.model import Day, Id, Instant, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import Item, from_item, key_of, model_of
from towline.store.table import KeyRange, Table

ROWS_PER_LOOKUP = 100


class EventView(Model):
    event_id: str
    consumer_status: ConsumerStatus
    code: str
    message: str
    attempts: int
    source_id: str | None
    out_of_order: bool
    """An event of the same fee with a higher `sequence` came first."""
    trace_id: str
    received_at: Instant
    decided_at: Instant
    next_attempt_at: Instant | None
    envelope: dict[str, Any]


class SourceView(Model):
    source_id: str
    source_type: SourceType
    fee_id: str
    fee_version: int
    tenant_id: str
    parent_id: str
    status: SourceStatus
    direction: Direction
    counterparty_id: str
    counterparty_name: str
    total_amount: str
    currency: str
    posting_date: Day
    billable: bool
    holds: list[Hold]
    hold_reasons: list[str]
    """For each hold, its cause and its remedy."""
    supplier_category: str | None
    """That the supplier of a payable must have."""
    version_gap: bool
    bill_id: str | None
    earlier_bill_id: str | None
    """The standing bill that has an earlier version of the fee."""
    event_id: str
    sequence: int
    accepted_at: Instant
    snapshot: dict[str, Any]


class SourceQuery(Paging):
    tenant_id: Id
    source_type: SourceType | None = None
    fee_id: Id | None = None


class ReversalQuery(Paging):
    tenant_id: Id
    status: ReversalStatus | None = None


class TenantView(Model):
    tenant_id: str


class Queries:
    def __init__(self, table: Table, hold_on_gap: bool) -> None:
        self.table, self.hold_on_gap = table, hold_on_gap

    def event(self, event_id: str, caller: Caller) -> EventView:
        record = self.table.get(InboxRecord, inbox_key(event_id))
        envelope = exact_json.loads(record.envelope.encode()) if record else {}
        if record is None or not caller.sees(envelope["tenantId"] if record.holds_id else None):
            raise NotFound("Finance has no event of this ID. A body that could not be trusted is in a case instead.")
        return EventView(
            event_id=record.event_id,
            code=record.code,
            message=record.message,
            attempts=record.attempts,
            source_id=record.source_id,
            out_of_order=record.came_after is not None,
            trace_id=record.trace_id,
            received_at=record.received_at,
            decided_at=record.decided_at,
            envelope=envelope,
            consumer_status=record.status,
            next_attempt_at=record.due,
        )

    def sources(self, query: SourceQuery, caller: Caller) -> Page[SourceView]:
        caller.must_see(query.tenant_id)
        after = position_of(query)
        if query.fee_id is None:
            partitions = [sources_partition(query.tenant_id, standing) for standing in get_args(Standing)]
            rows = self.views(
                map(stored_source, self.table.index_items(partitions, KeyRange(after=after, fetch=query.limit))),
                query.limit + 1,
            )
        else:
            keys = (head_key(source_type, query.fee_id) for source_type in get_args(SourceType))
            items = (stored_source(item) for key in keys for item in self.table.partition_items(key.pk))
            ordered = sorted((f"{view.source_type}#{view.fee_version:010}", view) for _, view in self.views(items))
            rows = ((at, view) for at, view in ordered if at > (after or "") and view.tenant_id == query.tenant_id)
        wanted = ((at, view if query.source_type in (None, view.source_type) else None) for at, view in rows)
        return page_of(wanted, query.limit)

    def reversals(self, query: ReversalQuery, caller: Caller) -> Page[ReversalView]:
        caller.must_see(query.tenant_id)
        statuses = [query.status] if query.status else get_args(ReversalStatus)
        partitions = [reversals_partition(query.tenant_id, status) for status in statuses]
        tasks = self.table.index(Reversal, partitions, KeyRange(after=position_of(query), fetch=query.limit))
        return page_of(((reversal_position(task), ReversalView.part_of(task)) for task in tasks), query.limit)

    def tenants(self, paging: Paging, caller: Caller) -> Page[TenantView]:
        if caller.tenant_id:
            return Page(items=[TenantView(tenant_id=caller.tenant_id)])
        found = self.table.partition(Tenant, TENANTS, KeyRange(after=position_of(paging), fetch=paging.limit))
        return page_of(((key_of(each).sk, TenantView(tenant_id=each.tenant_id)) for each in found), paging.limit)

    def views(
        self, found: Iterable[FeeHead | PastSource], chunk: int = ROWS_PER_LOOKUP
    ) -> Iterator[tuple[str, SourceView]]:
        """Each source with its position. What a view needs besides is read for many at once."""
        for records in batched(found, chunk):
            past = [head_key(each.source_type, each.fee_id) for each in records if isinstance(each, PastSource)]
            heads = self.table.get_many(FeeHead, past)
            suppliers = self.table.get_many(Supplier, filter(None, map(supplier_key_of, records)))
            for record in records:
                if record.source:
                    head = (
                        record
                        if isinstance(record, FeeHead)
                        else heads.get(head_key(record.source_type, record.fee_id))
                    )
                    if head is None:  # it is lost, and a reconciliation says so
                        continue
                    key = supplier_key_of(record)
                    yield (
                        source_position(record, record.source),
                        self.view(record, head, suppliers.get(key) if key else None),
                    )

    def view(self, record: FeeHead | PastSource, head: FeeHead, supplier: Supplier | None) -> SourceView:
        source = record.source
        assert source is not None
        holds = holds_on(record, supplier, self.hold_on_gap) if isinstance(record, FeeHead) else []
        return SourceView(
            direction=source.direction,
            counterparty_id=source.counterparty_id,
            counterparty_name=source.counterparty_name,
            total_amount=str(source.total_amount),
            currency=source.currency,
            posting_date=record.posting_date(source),
            version_gap=source.version_gap,
            event_id=source.event_id,
            sequence=source.sequence,
            accepted_at=source.accepted_at,
            snapshot=exact_json.loads(source.snapshot),
            source_id=record.source_id(source.version),
            source_type=record.source_type,
            fee_id=record.fee_id,
            fee_version=source.version,
            tenant_id=record.tenant_id,
            parent_id=head.parent_id,
            status=record.status,
            billable=record.status == "AVAILABLE" and not holds,
            holds=holds,
            hold_reasons=[f"It {why_held(hold, head)}." for hold in holds],
            supplier_category=source.supplier_category or None,
            bill_id=head.claim.bill_id if head.claim and head.claim.fee_version == source.version else None,
            earlier_bill_id=head.claim.bill_id if head.claim and head.claim.fee_version < source.version else None,
        )


def stored_source(item: Item) -> FeeHead | PastSource:
    return from_item(FeeHead, item) if model_of(item) is FeeHead else from_item(PastSource, item)
