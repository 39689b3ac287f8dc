"""What the fleet's office reads. Nothing here changes a document."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, cast, get_args

from towline import exact_json
from towline.access.caller import Caller
from towline.budgets import UPGRADE_REQUEST_SECONDS
from towline.errors import Invalid, Unavailable
from towline.model import MAX_PAGE_ITEMS, Model, Page, clipped
from towline.paging import merged, page_of, position_of
from towline.sameness import folded
from towline.store.table import FIRST, LAST, KeyRange
from towline.vessel.documents.references import mentioned
from towline.vessel.documents.types import CATALOGUE_ITEM, Types
from towline.vessel.shore.fleet import Fleet, Vessel, vessel_key
from towline.vessel.shore.listings import Listing, Listings, listing_key, listings_partition, ship_state
from towline.vessel.shore.log_store import Contact, contact_of
from towline.vessel.shore.office_views import (
    AttachmentState,
    DocumentFilter,
    DocumentQuery,
    DocumentRow,
    DocumentState,
    ErpState,
    LineSupply,
    RequisitionQuery,
    RequisitionRow,
    StockQuery,
    StockRow,
)
from towline.vessel.shore.queries import DocumentWithHistory, Queries, RevisionView
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord, document_record_key, revision_key
from towline.vessel.shore.requisitions import OPEN, Supply, supply_of
from towline.vessel.shore.stock import Stock

ROWS_PER_READ = 100
MAX_SUMMARY_CHARACTERS = 120
_SUMMARY_FIELDS = ("kind", "name", "description", "text", "itemId", "requisitionId")


class OfficeDocument(Model):
    vessel_name: str
    state: DocumentState
    document: DocumentWithHistory
    attachments: list[AttachmentState]
    supply: list[LineSupply]
    """Of a requisition that stands."""
    item_names: dict[str, str]


def _summary(body: Any) -> str:
    lines = body.get("lines") if isinstance(body.get("lines"), list) else []
    named = (each.get("description") or each.get("itemId") for each in lines[:20] if isinstance(each, dict))
    parts = [*(body.get(name) for name in _SUMMARY_FIELDS), *named]
    return clipped("; ".join(" ".join(each.split()) for each in parts if isinstance(each, str)), MAX_SUMMARY_CHARACTERS)


def _may_be(listing: Listing, wanted: DocumentFilter) -> bool:
    """Spares reading the document."""
    states = (listing.state,) if listing.state else get_args(ErpState)
    return wanted.type in (None, listing.type) and wanted.state in (None, *states)


class Office:
    def __init__(
        self, fleet: Fleet, register: Register, listings: Listings, queries: Queries, stock: Stock, types: Types
    ) -> None:
        self._fleet, self._register, self._table, self._listings = fleet, register, register.table, listings
        self.queries, self._stock, self.types = queries, stock, types

    def vessel(self, vessel_id: str, caller: Caller) -> Vessel:
        caller.must_see_vessel(vessel_id)
        return self._fleet.get(vessel_id)

    def _must_be_whole(self) -> None:
        if not self._listings.are_whole(self._table.clock.after(UPGRADE_REQUEST_SECONDS)):
            message = "The documents that an earlier release stored are still being indexed. Try again in a minute."
            raise Unavailable(message).because("stillIndexing")

    def documents(self, query: DocumentQuery, caller: Caller) -> Page[DocumentRow]:
        """The latest date first."""
        found = self._matching(query, caller, position_of(query), query.limit)
        return page_of(((position, each and each[0]) for position, each in found), query.limit)

    def _matching(
        self, wanted: DocumentFilter, caller: Caller, after: str | None, fetch: int
    ) -> Iterator[tuple[str, tuple[DocumentRow, RevisionRecord] | None]]:
        """Each position, with the document and its revision unless the filter hides it."""
        vessel_id = self.vessel(wanted.vessel_id, caller).vessel_id
        contact = contact_of(self._table, vessel_id)
        for some in batched(self._listed(wanted, after, fetch), min(fetch + 1, ROWS_PER_READ)):
            names = (each.document_key for each in some if _may_be(each, wanted))
            shown = {document.name: (document, record) for document, record in self._register.shown(vessel_id, names)}
            files = (file for _, record in shown.values() for file in record.revision.attachments)
            pending = self._listings.bytes_to_come(vessel_id, files)
            for listing in some:
                pair = shown.get(listing.document_key)
                found = pair and self._row(listing, *pair, contact, pending)
                yield listing.position, found if found and wanted.state in (None, found[0].state) else None

    def reports(self, wanted: DocumentFilter, caller: Caller) -> Iterator[dict[str, Any]]:
        """Rows of the list, each with its `body`."""
        for _, found in self._matching(wanted.but(type="report"), caller, None, MAX_PAGE_ITEMS):
            if found:
                yield found[0].model_dump() | {"body": exact_json.loads(self._register.body(found[1]))}

    def _listed(self, wanted: DocumentFilter, after: str | None, fetch: int) -> Iterable[Listing]:
        if wanted.type == CATALOGUE_ITEM:
            raise Invalid("The catalogue belongs to no vessel. A vessel's stock names its items.")
        if wanted.type:
            self.types.named(wanted.type)
        if wanted.first and wanted.last and wanted.first > wanted.last:
            raise Invalid("from: is after to.")
        self._must_be_whole()
        low, high = str(wanted.first or FIRST), f"{wanted.last or ''}{LAST}"
        if wanted.pending:
            keys = (listing_key(it.vessel_id, it.document_key) for it in self._listings.awaited([wanted.vessel_id]))
            listings = self._table.get_many(Listing, keys).values()
            found = (each for each in listings if low <= each.position <= high and each.position < (after or LAST))
            return sorted(found, key=lambda each: each.position, reverse=True)
        kinds = (True,) if wanted.state == "REJECTED" else (True, False)
        partitions = [listings_partition(wanted.vessel_id, rejected) for rejected in kinds]
        narrow = wanted.type or wanted.state
        key_range = KeyRange(low, high, after, backwards=True, fetch=max(fetch, 1000) if narrow else fetch)
        return self._table.index(Listing, partitions, key_range)

    def _state(self, document: DocumentRecord, record: RevisionRecord, view: RevisionView) -> DocumentState:
        if record.owner == "ship":
            return ship_state(document, record)
        if view.state == "REJECTED":
            return "REFUSED"
        return "CANCELLED" if view.cancelled else cast(ErpState, view.state)

    def _row(
        self,
        listing: Listing,
        document: DocumentRecord,
        record: RevisionRecord,
        contact: Contact,
        pending: dict[str, int],
    ) -> tuple[DocumentRow, RevisionRecord]:
        view, files = self.queries.revision_view(document, record, contact), record.revision.attachments
        row = DocumentRow(
            vessel_id=document.vessel_id,
            type=document.type,
            id=document.id,
            owner=record.owner,
            date=listing.date.date(),
            revision=view.revision,
            at=view.at,
            state=self._state(document, record, view),
            message=view.cancel_reason or (view.receipt.message if view.receipt else None),
            summary=_summary(exact_json.loads(record.body)) if record.body else "",
            attachments=len(files),
            pending_bytes=0 if view.cancelled else sum(pending.get(each.checksum, 0) for each in files),
        )
        return row, record

    def document(self, vessel_id: str, kind: str, document_id: str, caller: Caller) -> OfficeDocument:
        vessel = self.vessel(vessel_id, caller)
        document, record = self._register.current(vessel_id, kind, document_id)
        view = self.queries.with_history(document)
        pending = self._listings.bytes_to_come(vessel_id, view.attachments)
        files = [
            AttachmentState(**dict(it), ashore=it.checksum not in pending, pending_bytes=pending.get(it.checksum, 0))
            for it in view.attachments
        ]
        state = self._state(document, record, view)
        supply = supply_of(self._register, document) if kind == "requisition" else []
        item_ids = {*mentioned([view.body, [each.decisions for each in supply]], "itemId")}
        names = {each: str(item.get("name")) for each, item in self._stock.items(vessel_id, sorted(item_ids)).items()}
        return OfficeDocument(
            vessel_name=vessel.name, state=state, document=view, attachments=files, supply=supply, item_names=names
        )

    def stock(self, query: StockQuery, caller: Caller) -> Page[StockRow]:
        vessel_id = self.vessel(query.vessel_id, caller).vessel_id
        page = self._stock.page(vessel_id, query.but(limit=MAX_PAGE_ITEMS) if query.search else query)
        items, wanted = self._stock.items(vessel_id, [row.item_id for row in page.items]), folded(query.search or "")

        def is_wanted(item_id: str) -> bool:
            item = items.get(item_id, {})
            return any(
                wanted in folded(str(each or "")) for each in (item_id, item.get("name"), item.get("partNumber"))
            )

        rows = (StockRow(**dict(row), name=items.get(row.item_id, {}).get("name")) for row in page.items)
        found = Page[StockRow](items=[row for row in rows if is_wanted(row.item_id)], next_cursor=page.next_cursor)
        return merged([found], lambda row: row.item_id, query.limit) if query.search else found

    def requisitions(self, query: RequisitionQuery, caller: Caller) -> Page[RequisitionRow]:
        """The urgent ones first, and then the oldest."""
        if query.vessel_id:
            self.vessel(query.vessel_id, caller)
        self._must_be_whole()
        listed = self._table.index(Supply, [OPEN], KeyRange(after=position_of(query), fetch=query.limit))

        def rows() -> Iterator[tuple[str, RequisitionRow | None]]:
            for some in batched(listed, min(query.limit + 1, ROWS_PER_READ)):
                seen = [
                    it for it in some if caller.sees_vessel(it.vessel_id) and query.vessel_id in (None, it.vessel_id)
                ]
                found = self._requisition_rows(seen)
                yield from ((each.position, found.get(each.position)) for each in some)

        return page_of(rows(), query.limit)

    def _requisition_rows(self, supplies: list[Supply]) -> dict[str, RequisitionRow]:
        vessels = self._fleet.table.get_many(Vessel, (vessel_key(each.vessel_id) for each in supplies))
        keys = {each.position: document_record_key(each.vessel_id, each.document_key) for each in supplies}
        documents = self._table.get_many(DocumentRecord, keys.values())
        shown = {key: revision_key(each.vessel_id, each.shown) for key, each in documents.items()}
        records, rows = self._table.get_many(RevisionRecord, shown.values()), {}
        for supply in (each for each in supplies if keys[each.position] in documents):
            record = self._register.counting(records[shown[keys[supply.position]]])
            vessel = vessels.get(vessel_key(supply.vessel_id))
            if record is None or record.revision.cancelled:  # the index lags
                continue
            body = exact_json.loads(self._register.body(record))
            rows[supply.position] = RequisitionRow(
                vessel_id=supply.vessel_id,
                vessel_name=vessel.name if vessel else supply.vessel_id,
                id=record.revision.id,
                urgent=supply.urgent,
                priority=body.get("priority"),
                needed_by=body.get("neededBy"),
                since=supply.since,
                lines=len(body["lines"]),
                open_lines=supply.open_lines,
                summary=_summary(body),
            )
        return rows
