"""Reading what Finance holds: inbox records and sources."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

from towline import exact_json
from towline.access.caller import Caller
from towline.batching import batched
from towline.contract.delivery import ConsumerStatus
from towline.contract.envelope import SourceType
from towline.contract.snapshot import Direction
from towline.errors import NotFound
from towline.finance.holds import Hold, Supplier, holds_on, supplier_key_of
from towline.finance.inbox_record import InboxRecord, inbox_key
from towline.finance.model import FeeHead, PastSource, Rack, SourceStatus, head_key, source_shelf
from towline.model import Day, Id, Instant, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.settings import Billing
from towline.store.records import Item
from towline.store.table import KeyRange, Table

ROWS_PER_LOOKUP = 100


class EventView(Model):
    event_id: str
    consumer_status: ConsumerStatus
    code: str
    message: str
    attempts: int
    source_id: str | None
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
    version_gap: bool
    bill_id: str | None
    event_id: str
    sequence: int
    accepted_at: Instant
    snapshot: dict[str, Any]


class SourceQuery(Paging):
    tenant_id: Id
    source_type: SourceType | None = None
    fee_id: Id | None = None


class Queries:
    def __init__(self, table: Table, billing: Billing) -> None:
        self.table, self.billing = table, billing

    def event(self, event_id: str, caller: Caller) -> EventView:
        record = self.table.get(InboxRecord, inbox_key(event_id))
        envelope = exact_json.loads(record.envelope.encode()) if record else {}
        if record is None or not caller.sees(envelope["tenantId"] if record.holds_id else None):
            raise NotFound("Finance has no event of this ID. A body that could not be trusted is in a case instead.")
        return EventView(
            **dict(record) | {"envelope": envelope}, consumer_status=record.status, next_attempt_at=record.due
        )

    def sources(self, query: SourceQuery, caller: Caller) -> Page[SourceView]:
        caller.must_see(query.tenant_id)
        after = position_of(query)
        if query.fee_id is None:
            shelves = [source_shelf(query.tenant_id, rack) for rack in get_args(Rack)]
            rows = self.views(
                map(stored_source, self.table.index_items(shelves, KeyRange(after=after, fetch=query.limit))),
                query.limit + 1,
            )
        else:
            partitions = (head_key(source_type, query.fee_id).pk for source_type in get_args(SourceType))
            items = (stored_source(item) for pk in partitions for item in self.table.partition_items(pk))
            ordered = sorted((f"{view.source_type}#{view.fee_version:010}", view) for _, view in self.views(items))
            rows = ((at, view) for at, view in ordered if at > (after or "") and view.tenant_id == query.tenant_id)
        wanted = ((at, view if query.source_type in (None, view.source_type) else None) for at, view in rows)
        return page_of(wanted, query.limit)

    def views(
        self, found: Iterable[FeeHead | PastSource], chunk: int = ROWS_PER_LOOKUP
    ) -> Iterator[tuple[str, SourceView]]:
        """Each source with its place. What a view needs besides is read for many at once."""
        for records in batched(found, chunk):
            past = [head_key(each.source_type, each.fee_id) for each in records if isinstance(each, PastSource)]
            heads = self.table.get_many(FeeHead, past)
            suppliers = self.table.get_many(Supplier, filter(None, map(supplier_key_of, records)))
            for record in records:
                if record.source:
                    head = record if isinstance(record, FeeHead) else heads[head_key(record.source_type, record.fee_id)]
                    key = supplier_key_of(record)
                    yield record.place_of(record.source), self.view(record, head, suppliers.get(key) if key else None)

    def view(self, record: FeeHead | PastSource, head: FeeHead, supplier: Supplier | None) -> SourceView:
        source = record.source
        assert source is not None
        holds = holds_on(record, supplier, self.billing.hold_on_gap) if isinstance(record, FeeHead) else []
        return SourceView(
            **dict(source) | {"total_amount": str(source.total_amount), "snapshot": exact_json.loads(source.snapshot)},
            source_id=record.source_id(source.version),
            source_type=record.source_type,
            fee_id=record.fee_id,
            fee_version=source.version,
            tenant_id=record.tenant_id,
            parent_id=head.parent_id,
            status=record.status,
            billable=record.status == "AVAILABLE" and not holds,
            holds=holds,
            bill_id=head.claim.bill_id if head.claim and head.claim.fee_version == source.version else None,
        )


def stored_source(item: Item) -> FeeHead | PastSource:
    return (FeeHead if item["t"]["S"] == FeeHead.KIND else PastSource).from_item(item)
