"""The office's lists, kept in the transaction that changes a document: each vessel's documents by date, those that
the ERP rejected, those whose attachments are awaited, and the fleet's open requisitions."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import batched
from typing import Any

from towline import exact_json
from towline.batching import batched_until
from towline.cases.store import CaseStore
from towline.model import Instant, Record, iso
from towline.store.records import IndexKey, Key, from_item, joined, key_of, stored_as
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork
from towline.store.upgrade import upgrade
from towline.vessel.documents.bodies import moment
from towline.vessel.protocol.packet import Attachment
from towline.vessel.shore.blob_store import StoredBlob, Upload, blob_key, upload_key
from towline.vessel.shore.office_views import ShipState
from towline.vessel.shore.register import (
    DocumentRecord,
    Register,
    RevisionRecord,
    document_record_key,
    revision_key,
)
from towline.vessel.shore.requisitions import note_supply

AWAITING = "awaiting attachments"
DOCUMENTS_PER_STEP = 20
DATE_FIELDS = {
    "report": "reportedAt",
    "stock_count": "countedAt",
    "delivery": "receivedAt",
    "work_completion": "completedAt",
}


class OfDocument(Record):
    vessel_id: str
    document_key: str


class Listing(OfDocument):
    type: str
    date: Instant
    """The document's own, as a clock at its offset shows it, or else when it first came ashore or was written."""
    state: ShipState | None
    """Absent for the ERP's documents, whose state follows from what the ship has confirmed."""

    @property
    def position(self) -> str:
        return joined(iso(self.date), self.document_key)


class Awaiting(OfDocument):
    """It is removed some time after the last of them has come, so a reader checks which still are awaited."""

    attachments: tuple[Attachment, ...]


class Rejections(Record):
    vessel_id: str
    count: int


def listing_key(vessel_id: str, document_key: str) -> Key:
    return Key(document_record_key(vessel_id, document_key).pk, "listing")


def awaiting_key(vessel_id: str, document_key: str) -> Key:
    return Key(AWAITING, joined(vessel_id, document_key))


def rejections_key(vessel_id: str) -> Key:
    return Key(joined("rejections", vessel_id))


def listings_partition(vessel_id: str, rejected: bool) -> str:
    return joined("rejected" if rejected else "dated", vessel_id)


stored_as(
    Listing,
    "listing",
    lambda it: listing_key(it.vessel_id, it.document_key),
    lambda it: IndexKey(listings_partition(it.vessel_id, it.state == "REJECTED"), it.position),
)
stored_as(Awaiting, "awaiting", lambda it: awaiting_key(it.vessel_id, it.document_key))
stored_as(Rejections, "rejections", lambda it: rejections_key(it.vessel_id))


def ship_state(document: DocumentRecord, shown: RevisionRecord) -> ShipState:
    if document.lineage.in_conflict:
        return "CONFLICT"
    if shown.revision.cancelled and not shown.is_judged("REJECTED"):
        return "CANCELLED"
    return shown.result.state if shown.result else "RECEIVED"


def _own_date(kind: str, body: Any) -> datetime | None:
    with suppress(KeyError, TypeError, AttributeError, ValueError, OverflowError):  # a cancelled body is unchecked
        return moment(body[DATE_FIELDS[kind]]).replace(tzinfo=UTC)
    return None


class Listings:
    def __init__(self, register: Register, cases: CaseStore) -> None:
        self._register, self._cases, self._table = register, cases, register.table

    def note(self, work: UnitOfWork, vessel_id: str, document_key: str) -> None:
        """Brings the lists in line with the document as this work has it."""
        key, own = document_record_key(vessel_id, document_key), listing_key(vessel_id, document_key)
        work.load([key, own, awaiting_key(vessel_id, document_key)])
        document = work.get(DocumentRecord, key)
        if not (document and (shown := work.get(RevisionRecord, revision_key(vessel_id, document.shown)))):
            return
        before = work.get(Listing, own)
        body = exact_json.loads(self._register.body(shown)) if document.type in DATE_FIELDS else None
        listing = Listing(
            vessel_id=vessel_id,
            document_key=document_key,
            type=document.type,
            date=_own_date(document.type, body) or (before.date if before else shown.at),
            state=ship_state(document, shown) if shown.owner == "ship" else None,
        )
        if before is None or listing != before.but(etag=None):
            work.put(listing)
        if change := (listing.state == "REJECTED") - (before is not None and before.state == "REJECTED"):
            known = work.get(Rejections, rejections_key(vessel_id))
            work.put(Rejections(vessel_id=vessel_id, count=(known.count if known else 0) + change))
        self._note_attachments(work, listing, shown)
        note_supply(work, self._register, document, shown)

    def _note_attachments(self, work: UnitOfWork, listing: Listing, shown: RevisionRecord) -> None:
        vessel_id, files = listing.vessel_id, () if shown.revision.cancelled else shown.revision.attachments
        work.load(blob_key(vessel_id, each.checksum) for each in files)
        awaited = tuple(each for each in files if work.get(StoredBlob, blob_key(vessel_id, each.checksum)) is None)
        known = work.get(Awaiting, awaiting_key(vessel_id, listing.document_key))
        if awaited and awaited != (known and known.attachments):
            work.put(Awaiting(vessel_id=vessel_id, document_key=listing.document_key, attachments=awaited))
        elif known and not awaited:
            work.delete(key_of(known))

    def awaited(self, vessel_ids: Sequence[str]) -> list[Awaiting]:
        """Each with the attachments that are not ashore now."""
        if not vessel_ids:
            return []
        key_range = KeyRange(min(vessel_ids), KeyRange.under(joined(max(vessel_ids), "")).high, fetch=1000)
        wanted = set(vessel_ids)
        found = self._still_awaited(self._table.partition(Awaiting, AWAITING, key_range))
        return [now for _, now in found if now.attachments and now.vessel_id in wanted]

    def bytes_to_come(self, vessel_id: str, files: Iterable[Attachment]) -> dict[str, int]:
        """By checksum, for those that are not ashore."""
        sizes = {each.checksum: each.size for each in files}
        found = self._table.items(key(vessel_id, each) for each in sizes for key in (blob_key, upload_key))
        missing = {
            each: found.get(upload_key(vessel_id, each)) for each in sizes if blob_key(vessel_id, each) not in found
        }
        return {each: sizes[each] - (from_item(Upload, item).arrived if item else 0) for each, item in missing.items()}

    def _still_awaited(self, records: Iterable[Awaiting]) -> Iterator[tuple[Awaiting, Awaiting]]:
        for some in batched(records, 100):
            ashore = self._table.items(blob_key(it.vessel_id, file.checksum) for it in some for file in it.attachments)
            for each in some:
                left = (file for file in each.attachments if blob_key(each.vessel_id, file.checksum) not in ashore)
                yield each, each.but(attachments=tuple(left))

    def are_whole(self, deadline: datetime) -> bool:
        """After an upgrade, it first takes in what is stored, as far as time allows."""
        return upgrade(self._table, [self._cases.take_in, self._take_in], deadline)

    def sweep(self, deadline: datetime) -> None:
        self.are_whole(deadline)
        awaiting = self._still_awaited(self._table.partition(Awaiting, AWAITING, KeyRange(fetch=1000)))
        done = ((then.vessel_id, then.document_key) for then, now in awaiting if not now.attachments)
        for some in batched_until(done, DOCUMENTS_PER_STEP, self._table.clock, deadline):
            self._table.change_each(self._note_all, some)

    def _take_in(self, records: Sequence[Record]) -> None:
        names = ((each.vessel_id, each.name) for each in records if isinstance(each, DocumentRecord))
        for some in batched(names, DOCUMENTS_PER_STEP):
            self._table.change_each(self._note_all, some)

    def _note_all(self, work: UnitOfWork, names: Sequence[tuple[str, str]]) -> list[None]:
        """A change to one of them meanwhile has noted it itself, so this must not overwrite that."""
        work.load(key(*name) for name in names for key in (document_record_key, listing_key, awaiting_key))
        documents = list(filter(None, (work.get(DocumentRecord, document_record_key(*name)) for name in names)))
        work.load(revision_key(each.vessel_id, each.shown) for each in documents)
        for document in documents:
            size = work.size
            self.note(work, document.vessel_id, document.name)
            if work.size > size:
                work.guard(key_of(document))
        return []
