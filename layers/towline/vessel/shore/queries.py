"""The register, as the ERP reads it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from towline import exact_json
from towline.batching import batched
from towline.cases.backlog import VesselState
from towline.errors import NotFound
from towline.model import Instant, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import joined, key_of
from towline.store.table import KeyRange
from towline.vessel.documents import stock
from towline.vessel.documents.types import State, Types
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Attachment
from towline.vessel.shore.blob_store import (
    StoredBlob,
    StoredReceipt,
    Upload,
    blob_key,
    blob_subject,
    object_key,
    receipt_key,
    upload_key,
)
from towline.vessel.shore.catalogue import Catalogue
from towline.vessel.shore.fleet import Fleet, Vessel
from towline.vessel.shore.log_store import CATALOGUE, Contact, LogHead, contact_key, head_key
from towline.vessel.shore.register import (
    DocumentRecord,
    Register,
    RevisionRecord,
    document_record_key,
    documents_partition,
)

MAX_REPLY_BODY_BYTES = 3 * 1024 * 1024
MAX_HISTORY = 2000
DOCUMENTS_PER_READ = 50


class RevisionView(Model):
    revision: int
    revision_id: str
    state: State
    receipt: Result | None
    at: Instant
    packet_id: str
    current: bool
    """It is the revision that the document shows, and is in no conflict."""


class DocumentView(RevisionView):
    vessel_id: str
    type: str
    id: str
    conflict: bool
    attachments: tuple[Attachment, ...]
    body: dict[str, Any] | None
    body_url: str | None
    """Where to download a body that is too large for a reply."""


class DocumentWithHistory(DocumentView):
    history: list[RevisionView]


class Download(Attachment):
    url: str


class Queries:
    def __init__(self, fleet: Fleet, register: Register, catalogue: Catalogue, types: Types) -> None:
        self._fleet, self._catalogue = fleet, catalogue
        self._register, self._table, self._types = register, register.table, types

    def fleet(self) -> list[VesselState]:
        return self.states(list(self._fleet.listed()))

    def vessels(self, paging: Paging) -> Page[VesselState]:
        found = list(islice(self._fleet.listed(KeyRange(after=position_of(paging))), paging.limit + 1))
        return page_of(zip((key_of(each).sk for each in found), self.states(found), strict=True), paging.limit)

    def states(self, vessels: list[Vessel]) -> list[VesselState]:
        heads = self._table.get_many(LogHead, map(head_key, (CATALOGUE, *(each.vessel_id for each in vessels))))
        contacts = self._table.get_many(Contact, (contact_key(each.vessel_id) for each in vessels))
        last = {head.log: head.position for head in heads.values()}

        def state(vessel: Vessel) -> VesselState:
            contact = contacts.get(contact_key(vessel.vessel_id)) or Contact(vessel_id=vessel.vessel_id)
            behind = (
                last.get(vessel.vessel_id, 0)
                - contact.log.position
                + last.get(CATALOGUE, 0)
                - contact.catalogue.position
            )
            return VesselState(
                vessel_id=vessel.vessel_id,
                name=vessel.name,
                imo=vessel.imo,
                database_id=vessel.database_id,
                revoked=not vessel.issued,
                last_contact=contact.at,
                backlog=behind,
                open_aboard=contact.open,
            )

        return list(map(state, vessels))

    def documents(self, vessel_id: str, document_type: str | None, paging: Paging) -> Page[DocumentView]:
        if document_type:
            self._types.named(document_type)
        key_range = KeyRange.under(
            joined(document_type, "") if document_type else "", after=position_of(paging), fetch=paging.limit
        )
        pairs = self._shown(vessel_id, key_range, min(paging.limit + 1, DOCUMENTS_PER_READ))
        contact = self._contact(vessel_id)
        return page_of(((each.position, self.view(each, record, contact)) for each, record in pairs), paging.limit)

    def document(self, vessel_id: str, document_type: str, document_id: str) -> DocumentWithHistory:
        document, record = self._current(vessel_id, document_type, document_id)
        contact = self._contact(vessel_id)
        history = [
            self._revision(document, each, contact)
            for each in self._register.history(vessel_id, document.name)[-MAX_HISTORY:]
        ]
        return DocumentWithHistory(**dict(self.view(document, record, contact)), history=history)

    def attachment(self, vessel_id: str, document_type: str, document_id: str, name: str) -> Download:
        _, record = self._current(vessel_id, document_type, document_id)
        attachment = next((each for each in record.revision.attachments if each.name == name), None)
        if attachment is None:
            raise NotFound("The document has no attachment of this name.")
        if self._table.get(StoredBlob, blob_key(vessel_id, attachment.checksum)) is None:
            upload = self._table.get(Upload, upload_key(vessel_id, attachment.checksum))
            arrived = sum(end - start for start, end in upload.held) if upload else 0
            raise NotFound(f"The attachment is on its way: {arrived:,} of {attachment.size:,} bytes are ashore.")
        return Download(
            **dict(attachment), url=self._register.bucket.download_url(object_key(vessel_id, attachment.checksum), name)
        )

    def stock(self, vessel_id: str, paging: Paging) -> Page[stock.StockDifference]:
        def bodies(document_type: str) -> Iterator[Any]:
            pairs = self._shown(vessel_id, KeyRange.under(joined(document_type, ""), fetch=1000), DOCUMENTS_PER_READ)
            standing = filter(None, (self._unless_rejected(record) for _, record in pairs))
            return (exact_json.loads(self._register.body(record)) for record in standing)

        after, rows = position_of(paging) or "", stock.differences(bodies("stock_count"), bodies("book_stock"))
        page = page_of(((row.item_id, row) for row in rows if row.item_id > after), paging.limit)
        units = self._units(vessel_id, [row.item_id for row in page.items if row.difference is not None])
        return page.but(items=[stock.in_unit_of(row, units.get(row.item_id)) for row in page.items])

    def _unless_rejected(self, record: RevisionRecord) -> RevisionRecord | None:
        """A correction that was rejected leaves the last revision that was applied."""
        if not (record.result and record.result.state == "REJECTED"):
            return record
        history = self._register.history(record.vessel_id, record.name.document_key)
        applied = [each.name for each in history if each.result and each.result.state == "APPLIED"]
        return self._register.revisions(record.vessel_id, applied[-1:]).get(applied[-1]) if applied else None

    def _units(self, vessel_id: str, item_ids: list[str]) -> dict[str, str | None]:
        keys = (document_record_key(vessel_id, document_key("local_item", item_id)) for item_id in item_ids)
        own = self._register.revisions(
            vessel_id, (each.shown for each in self._table.get_many(DocumentRecord, keys).values())
        )
        bodies = {each.revision.id: exact_json.loads(self._register.body(each)) for each in own.values()}
        bodies |= {item.id: item.body for item in self._catalogue.found(item_ids)}
        return {item_id: body.get("unit") for item_id, body in bodies.items()}

    def view(self, document: DocumentRecord, record: RevisionRecord, contact: Contact | None = None) -> DocumentView:
        large = record.body_object if record.body_bytes > MAX_REPLY_BODY_BYTES else None
        return DocumentView(
            **dict(self._revision(document, record, contact)),
            vessel_id=document.vessel_id,
            type=document.type,
            id=document.id,
            conflict=document.lineage.in_conflict,
            attachments=record.revision.attachments,
            body=None if large else exact_json.loads(self._register.body(record)),
            body_url=large and self._register.bucket.download_url(large, f"{document.id}.json"),
        )

    def _revision(self, document: DocumentRecord, record: RevisionRecord, contact: Contact | None) -> RevisionView:
        state: State = "RECEIVED"
        result, (checksum, slot) = record.result, record.packets[0]
        if record.owner == "erp" and contact:
            state = "TRANSFERRED" if record.position <= contact.log.position else "PACKED"
            if contact.log.has_applied(record.position):
                refusal = (
                    self._table.get(StoredReceipt, receipt_key(record.vessel_id, checksum))
                    if contact.has_refused
                    else None
                )
                result = (refusal and refusal.receipt.result(slot)) or Result(state="APPLIED")
                state = result.state
        return RevisionView(
            revision=record.revision.number,
            revision_id=record.name.revision_id,
            state=state,
            receipt=result,
            at=record.at,
            packet_id=blob_subject(record.vessel_id, checksum),
            current=document.lineage.heads == (record.name.revision_id,),
        )

    def _contact(self, vessel_id: str) -> Contact:
        return self._table.get(Contact, contact_key(vessel_id)) or Contact(vessel_id=vessel_id)

    def _current(self, vessel_id: str, document_type: str, document_id: str) -> tuple[DocumentRecord, RevisionRecord]:
        self._types.named(document_type)
        document = self._table.get(
            DocumentRecord, document_record_key(vessel_id, document_key(document_type, document_id))
        )
        if document is None:
            raise NotFound("The register has no such document of this vessel.")
        return document, self._register.revisions(vessel_id, [document.shown])[document.shown]

    def _shown(
        self, vessel_id: str, key_range: KeyRange, chunk: int
    ) -> Iterator[tuple[DocumentRecord, RevisionRecord]]:
        documents = self._table.index(DocumentRecord, [documents_partition(vessel_id)], key_range)
        for some in batched(documents, chunk):
            records = self._register.revisions(vessel_id, (each.shown for each in some))
            yield from ((each, records[each.shown]) for each in some)
