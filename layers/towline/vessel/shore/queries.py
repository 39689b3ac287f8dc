"""The register, as the ERP reads it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched, islice
from typing import Any

from towline import exact_json
from towline.access.caller import Caller
from towline.budgets import REQUEST_START_SECONDS
from towline.cases.backlog import VesselState
from towline.errors import NotFound
from towline.model import Instant, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import joined, key_of
from towline.store.table import KeyRange
from towline.vessel.documents.references import Answered
from towline.vessel.documents.types import State, Types
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.packet import CONTRACT_VERSION, Attachment, Base
from towline.vessel.shore import decisions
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
from towline.vessel.shore.fleet import Fleet, Vessel
from towline.vessel.shore.listings import Listings, Rejections, rejections_key
from towline.vessel.shore.log_store import CATALOGUE, Contact, LogHead, contact_key, contact_of, head_key
from towline.vessel.shore.register import (
    DocumentRecord,
    Register,
    RevisionRecord,
    documents_partition,
    only_one,
)

MAX_REPLY_BODY_BYTES = 3 * 1024 * 1024
MAX_HISTORY = 2000
REVISION_ID_CHARACTERS = 12
DOCUMENTS_PER_PAGE_READ = 50


class RevisionView(Model):
    revision: int
    revision_id: str
    state: State
    receipt: Result | None
    at: Instant
    packet_id: str
    latest: bool
    """It is the revision that the document shows, and is in no conflict."""
    current: bool
    """It is the latest, and is no cancellation."""
    cancelled: bool
    cancel_reason: str | None
    withheld: bool
    """The ship's release cannot read it. The ship gets it once it is upgraded."""


class DocumentView(RevisionView):
    vessel_id: str
    type: str
    id: str
    conflict: bool
    attachments: tuple[Attachment, ...]
    body: dict[str, Any] | None
    body_url: str | None
    """Where to download a body that is too large for a reply."""
    requisition: Answered | None
    """For a supply decision: what it answered, if that is known."""


class DocumentWithHistory(DocumentView):
    history: list[RevisionView]
    history_complete: bool
    """A write answers with the document's own revision alone, and a read with the last 2,000."""


class Download(Attachment):
    url: str


class Queries:
    def __init__(self, fleet: Fleet, register: Register, listings: Listings, types: Types) -> None:
        self._fleet, self._listings = fleet, listings
        self._register, self._table, self._types = register, register.table, types

    def fleet(self) -> list[VesselState]:
        return self.states(list(self._fleet.listed()))

    def vessels(self, paging: Paging, caller: Caller) -> Page[VesselState]:
        listed = self._fleet.listed(KeyRange(after=position_of(paging)))
        found = list(islice((each for each in listed if caller.sees_vessel(each.vessel_id)), paging.limit + 1))
        return page_of(zip((key_of(each).sk for each in found), self.states(found), strict=True), paging.limit)

    def states(self, vessels: list[Vessel]) -> list[VesselState]:
        heads = self._table.get_many(LogHead, map(head_key, (CATALOGUE, *(each.vessel_id for each in vessels))))
        contacts = self._table.get_many(Contact, (contact_key(each.vessel_id) for each in vessels))
        last = {head.log: head.position for head in heads.values()}
        later = {head.log: head.later_packets for head in heads.values()}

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
                backlog=behind if vessel.issued else 0,
                open_aboard=contact.open,
                version=contact.release if contact.at else None,
                withheld=later.get(vessel.vessel_id, 0) + later.get(CATALOGUE, 0)
                if contact.lacks(CONTRACT_VERSION)
                else 0,
            )

        return self._with_attention(list(map(state, vessels)))

    def _with_attention(self, states: list[VesselState]) -> list[VesselState]:
        if states and not self._listings.are_whole(self._table.clock.after(REQUEST_START_SECONDS)):
            return [each.but(rejected=None, pending_attachments=None, pending_bytes=None) for each in states]
        ids = [each.vessel_id for each in states]
        rejected = {
            it.vessel_id: it.count for it in self._table.get_many(Rejections, map(rejections_key, ids)).values()
        }
        files = defaultdict[str, list[Attachment]](list)
        for each in self._listings.awaited(ids):
            files[each.vessel_id] += each.attachments
        pending = {each: self._listings.bytes_to_come(each, files[each]) for each in ids}
        return [
            each.but(
                rejected=rejected.get(each.vessel_id, 0),
                pending_attachments=len(pending[each.vessel_id]),
                pending_bytes=sum(pending[each.vessel_id].values()),
            )
            for each in states
        ]

    def documents(self, vessel_id: str, document_type: str | None, paging: Paging) -> Page[DocumentView]:
        if document_type:
            self._types.named(document_type)
        key_range = KeyRange.under(
            joined(document_type, "") if document_type else "", after=position_of(paging), fetch=paging.limit
        )
        pairs = self._shown(vessel_id, key_range, min(paging.limit + 1, DOCUMENTS_PER_PAGE_READ))
        contact = contact_of(self._table, vessel_id)
        return page_of(((each.position, self.view(each, record, contact)) for each, record in pairs), paging.limit)

    def document(self, vessel_id: str, document_type: str, document_id: str, whole: bool = True) -> DocumentWithHistory:
        """Without `whole`, it reads no earlier revision."""
        return self._with_history(*self._find(vessel_id, document_type, document_id), whole)

    def with_history(self, document: DocumentRecord) -> DocumentWithHistory:
        """Also of a type that the fleet no longer has."""
        return self._with_history(*self._register.current(document.vessel_id, document.type, document.id), True)

    def _with_history(self, document: DocumentRecord, record: RevisionRecord, whole: bool) -> DocumentWithHistory:
        vessel_id = document.vessel_id
        contact = contact_of(self._table, vessel_id)
        records = self._register.history(vessel_id, document.name) if whole else [record]
        history = [self.revision_view(document, each, contact) for each in records[-MAX_HISTORY:]]
        is_complete = (
            len(records) <= MAX_HISTORY if whole else record.revision.number == 1 and not document.lineage.in_conflict
        )
        view = self.view(document, record, contact)
        return DocumentWithHistory(**dict(view), history=history, history_complete=is_complete)

    def revision(self, vessel_id: str, document_type: str, document_id: str, revision: str) -> DocumentView:
        found = self._find(vessel_id, document_type, document_id, revision)
        return self.view(*found, contact_of(self._table, vessel_id))

    def attachment(
        self, vessel_id: str, document_type: str, document_id: str, name: str, revision: str | None
    ) -> Download:
        document, record = self._find(vessel_id, document_type, document_id, revision)
        attachment = next((each for each in record.revision.attachments if each.name == name), None)
        if attachment is None:
            raise NotFound("The document has no attachment of this name.")
        if self._table.get(StoredBlob, blob_key(vessel_id, attachment.checksum)) is None:
            standing = self._register.revisions(vessel_id, (Base(document.name, it) for it in document.lineage.heads))
            if not any(attachment in each.revision.attachments for each in standing.values()):
                raise NotFound("The ship detached this attachment before it was all ashore.")
            upload = self._table.get(Upload, upload_key(vessel_id, attachment.checksum))
            arrived = upload.arrived if upload else 0
            raise NotFound(f"The attachment is on its way: {arrived:,} of {attachment.size:,} bytes are ashore.")
        return Download(
            **dict(attachment), url=self._register.bucket.download_url(object_key(vessel_id, attachment.checksum), name)
        )

    def view(self, document: DocumentRecord, record: RevisionRecord, contact: Contact | None = None) -> DocumentView:
        large = record.body_object if record.body_bytes > MAX_REPLY_BODY_BYTES else None
        body = None if large else exact_json.loads(self._register.body(record))
        is_decision = body and document.type == "supply_decision"
        return DocumentView(
            **dict(self.revision_view(document, record, contact)),
            vessel_id=document.vessel_id,
            type=document.type,
            id=document.id,
            conflict=document.lineage.in_conflict,
            attachments=record.revision.attachments,
            body=body,
            body_url=large and self._register.bucket.download_url(large, f"{document.id}.json"),
            requisition=decisions.answered(self._register, record, body) if is_decision else None,
        )

    def revision_view(self, document: DocumentRecord, record: RevisionRecord, contact: Contact | None) -> RevisionView:
        state: State = "RECEIVED"
        result, (checksum, slot) = record.result, record.packets[0]
        latest, withheld = (
            document.lineage.heads == (record.name.revision_id,),
            bool(contact and contact.lacks(record.version)),
        )
        if withheld:
            state = "PACKED"
        elif record.owner == "erp" and contact:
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
            latest=latest,
            current=latest and not record.revision.cancelled,
            cancelled=bool(record.revision.cancelled),
            cancel_reason=record.revision.cancelled,
            withheld=withheld,
        )

    def _find(
        self, vessel_id: str, document_type: str, document_id: str, revision: str | None = None
    ) -> tuple[DocumentRecord, RevisionRecord]:
        """A revision is named by its number or its ID. Without one, it is the revision that the document shows."""
        self._types.named(document_type)
        document, shown = self._register.current(vessel_id, document_type, document_id)
        if revision is None:
            return document, shown
        if revision.isdecimal() and len(revision) < REVISION_ID_CHARACTERS:
            found = self._register.numbered(document, shown, int(revision))
        else:
            found = list(self._register.revisions(vessel_id, [Base(document.name, revision)]).values())
        if not found:
            raise NotFound(
                "The shore has no such revision. One that was replaced before it left the ship is never sent."
            )
        return document, only_one(found, "ID in place of the number")

    def _shown(
        self, vessel_id: str, key_range: KeyRange, chunk: int
    ) -> Iterator[tuple[DocumentRecord, RevisionRecord]]:
        documents = self._table.index(DocumentRecord, [documents_partition(vessel_id)], key_range)
        for some in batched(documents, chunk):
            records = self._register.revisions(vessel_id, (each.shown for each in some))
            yield from ((each, records[each.shown]) for each in some)
