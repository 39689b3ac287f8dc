"""The job that follows the transport: it joins a blob's chunks, applies a packet's documents, and writes the
receipt."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import batched

from towline import telemetry
from towline.errors import Damaged, Invalid, TowlineError
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.settings import Erp
from towline.store.records import from_item, key_of
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.documents.stock_facts import STOCK_TYPES
from towline.vessel.documents.types import Types
from towline.vessel.protocol import packet
from towline.vessel.protocol.log import Receipt, Result
from towline.vessel.protocol.names import checksum_of, document_key
from towline.vessel.protocol.packet import MAX_SHIP_REVISIONS, SHORE, Base, Packet
from towline.vessel.shore import log_store
from towline.vessel.shore.blob_store import (
    BlobStore,
    StoredBlob,
    StoredReceipt,
    Upload,
    blob_key,
    blob_subject,
    receipt_key,
    upload_key,
)
from towline.vessel.shore.jobs import ShoreJob, ShoreJobs, job_key
from towline.vessel.shore.listings import Listings, awaiting_key, listing_key
from towline.vessel.shore.log_store import Contact
from towline.vessel.shore.register import (
    DocumentRecord,
    GivenVerdict,
    Register,
    RevisionRecord,
    document_record_key,
    revision_key,
    verdict_key,
)
from towline.vessel.shore.stock_changes import change_key, note_change

DOCUMENTS_PER_TRANSACTION = 24  # most take four actions at most
MAX_PACKETS_BEHIND = 200
APPLIED = Result(state="APPLIED")
CANCELLED = Result(
    state="APPLIED", message="The shore has recorded the cancellation, and the ERP finds it in its feed."
)
BASE_LOST = (
    "This was sent as its difference from a revision that the shore has lost, so it cannot be read. "
    "Change the document and save it again."
)


class Applier:
    def __init__(
        self, blobs: BlobStore, register: Register, listings: Listings, types: Types, jobs: ShoreJobs, erp: Erp
    ) -> None:
        self._listings = listings
        self._jobs, self._erp, self._erp_judges = jobs, erp, bool(erp.url or erp.confirms)
        self._blobs, self._register, self._types, self._table = blobs, register, types, blobs.table

    def __call__(self, job: ShoreJob, deadline: datetime) -> Outcome:
        if job.after and not self.catch_up(job.vessel_id, job.after, deadline):
            return UNFINISHED
        return self._perform(job)

    def catch_up(self, vessel_id: str, last: str | None, deadline: datetime) -> bool:
        """The queue keeps no order, so this applies the packets up to that one which still wait for their first try.
        One that fails is left to its own job. Says whether there was time for all."""
        waiting: dict[str, ShoreJob] = {}
        while last and last not in waiting and len(waiting) < MAX_PACKETS_BEHIND:
            if (job := self._table.get(ShoreJob, job_key(blob_subject(vessel_id, last)))) is None:
                break
            waiting[last], last = job, job.after
        receipts = self._table.items(receipt_key(vessel_id, each) for each in waiting)
        for job in reversed(waiting.values()):
            if job.due and not job.failures and receipt_key(vessel_id, job.about) not in receipts:
                with suppress(Damaged):
                    if self._perform(job) == DONE and self._table.clock.now() >= deadline:
                        return False
        return True

    def _perform(self, job: ShoreJob) -> Outcome:
        keys = blob_key(job.vessel_id, job.about), receipt_key(job.vessel_id, job.about)
        found = self._table.items(keys)
        stored = from_item(StoredBlob, found[keys[0]]) if keys[0] in found else self._assemble(job)
        if stored and stored.blob.is_packet and keys[1] not in found:
            return self._apply(stored)
        return DONE

    def _assemble(self, job: ShoreJob) -> StoredBlob | None:
        upload = self._table.get(Upload, upload_key(job.vessel_id, job.about))
        if upload is None or not upload.is_complete:
            return None
        data, all_there = self._blobs.joined_chunks(upload)
        sound = checksum_of(data) == upload.blob.checksum
        if not sound:
            self._blobs.drop_chunks(upload)

        def commit(work: UnitOfWork) -> StoredBlob | None:
            work.load([key_of(upload)])
            stored = work.get(StoredBlob, blob_key(job.vessel_id, job.about))
            if stored or sound:
                work.delete(key_of(upload))
                work.afterwards(partial(self._blobs.drop_chunks, upload))
                return stored or self._blobs.store(work, job.vessel_id, upload.blob, "ship", data)
            work.put(upload.but(held=(), damaged=True))
            if all_there:  # chunks that are simply gone, as after a restore, are nobody's fault
                cause = "A packet or attachment came in parts that do not match its checksum. The ship sends it again."
                self._blobs.report(work, job.vessel_id, job.subject, "DAMAGED", Code.DAMAGED, cause)
            return None

        return self._table.change(commit)

    def _apply(self, stored: StoredBlob) -> Outcome:
        vessel_id, checksum = stored.log, stored.blob.checksum
        try:
            content = self._read(stored)
        except Invalid as error:
            if error.code == Code.UNKNOWN_VERSION:
                return Outcome("REFUSED", error.code, str(error))
            if error.code == Code.BASE_MISSING and self._base_may_come(stored):
                return Outcome("FAILED", error.code, str(error))
            cause = BASE_LOST if error.code == Code.BASE_MISSING else str(error)
            self._finish(stored, Receipt.refusing(checksum, cause), (), error.code)
            return DONE
        results: dict[int, Result | None] = {}
        sound = []
        for slot, (revision, body) in enumerate(content):
            try:
                self._types.accept(revision.type, revision.id, body, "ship", bool(revision.cancelled))
            except TowlineError as error:
                results[slot] = Result(state="REJECTED", message=str(error))
            else:
                sound.append(self._register.new_revision(vessel_id, "ship", revision, body, checksum, slot))
        arrivals: list[Base] = []
        for some in batched(sound, DOCUMENTS_PER_TRANSACTION):
            for new, record in zip(some, self._table.change_each(self._enter_all, some), strict=True):
                results[new.packets[0][1]] = record.result
                if record.packets[0] == new.packets[0]:
                    arrivals += (Base(record.name.document_key, each) for each in record.announces)
        self._finish(stored, Receipt.of(checksum, results), tuple(arrivals))
        return DONE

    def _base_may_come(self, waiting: StoredBlob) -> bool:
        """It will not once the ship has sent all that it has, and no packet is left that could be applied."""
        vessel_id, work = waiting.log, UnitOfWork(self._table)
        head, contact = log_store.head_of(work, vessel_id), work.get(Contact, log_store.contact_key(vessel_id))
        if contact is None or contact.all_sent_at < head.position:
            return True
        entries = [each.entry for each in log_store.entries_after(self._table, vessel_id, head.in_doubt_through)]
        stored = {each.stored.checksum for each in entries if each.stored and each.stored.is_packet}
        unapplied = stored - {each.receipt.packet for each in entries if each.receipt}
        others = self._table.get_many(StoredBlob, (blob_key(vessel_id, each) for each in unapplied)).values()
        if any(map(self._has_its_bases, (waiting, *others))):
            return True
        return log_store.head_of(UnitOfWork(self._table), vessel_id).position != head.position

    def _has_its_bases(self, stored: StoredBlob) -> bool:
        try:
            bases = set(packet.bases_of(self._blobs.read(stored, 0, packet.MAX_HEADER_BYTES)))
        except Invalid:
            return False
        return bases == self._register.revisions(stored.log, bases).keys()

    def _read(self, stored: StoredBlob) -> Packet:
        content = self._register.unpacked(stored.log, self._blobs.read(stored))
        manifest = content.manifest
        if (manifest.sender, manifest.number, manifest.recipient) != (
            stored.blob.database,
            stored.blob.number,
            SHORE,
        ):
            raise Invalid(
                "The packet's sender, number or recipient is not the one that it came under.", code=Code.DAMAGED
            )
        if len(manifest.revisions) > MAX_SHIP_REVISIONS or not all(each.revision_id for each in manifest.revisions):
            raise Invalid(
                f"A ship's packet has up to {MAX_SHIP_REVISIONS} revisions, each with an ID.", code=Code.DAMAGED
            )
        return content

    def _enter_all(self, work: UnitOfWork, records: Sequence[RevisionRecord]) -> list[RevisionRecord]:
        keys = [*map(key_of, records), *(document_record_key(it.vessel_id, it.name.document_key) for it in records)]
        keys += (change_key(it.vessel_id, it.name.document_key) for it in records if it.revision.type in STOCK_TYPES)
        keys += (key(it.vessel_id, it.name.document_key) for it in records for key in (listing_key, awaiting_key))
        if self._erp_judges:
            keys += (verdict_key(each.vessel_id, each.name) for each in records)
        work.load(keys)
        return [self._enter(work, record) for record in records]

    def _enter(self, work: UnitOfWork, new: RevisionRecord) -> RevisionRecord:
        known = work.get(RevisionRecord, key_of(new))
        if known and work.get(DocumentRecord, document_record_key(new.vessel_id, new.name.document_key)):
            return (
                known if new.packets[0] in known.packets else work.put(known.but(packets=known.packets + new.packets))
            )
        revision, revision_id = new.revision, new.name.revision_id
        before = work.get(DocumentRecord, document_record_key(new.vessel_id, document_key(revision.type, revision.id)))
        before = before or DocumentRecord(vessel_id=new.vessel_id, type=revision.type, id=revision.id)
        lineage = before.lineage.with_revision(revision_id, revision.replaces)
        document = work.put(before.but(lineage=lineage))
        announces = [revision_id]
        if lineage.in_conflict:
            cause = "Two histories changed this document. Both are kept; the crew chooses with `towline ship resolve`."
            self._blobs.report(
                work,
                new.vessel_id,
                document.subject,
                "DOCUMENT_CONFLICT",
                Code.CONFLICT,
                cause,
                self._both(work, document, new),
            )
        elif before.lineage.in_conflict:
            self._blobs.cases.close(work, self._blobs.case_id("DOCUMENT_CONFLICT", document.subject), "RESOLVED")
            announces += set(lineage.heads) - {revision_id}
        note_change(work, self._jobs, document, (*before.lineage.heads, revision_id))
        record = work.put(self._with_its_result(work, new, known).but(announces=tuple(announces)))
        self._listings.note(work, new.vessel_id, document.name)
        return record

    def _with_its_result(self, work: UnitOfWork, new: RevisionRecord, known: RevisionRecord | None) -> RevisionRecord:
        if known:
            return new.but(result=known.result, judged_at=known.judged_at)
        if not self._erp_judges:
            return new.but(result=APPLIED)
        if new.revision.cancelled and not self._erp.url:  # an ERP that polls gives no verdict on what is not current
            return new.but(result=CANCELLED)
        given = work.get(GivenVerdict, verdict_key(new.vessel_id, new.name))
        return new.but(result=given.result, judged_at=given.at) if given else new

    def _both(self, work: UnitOfWork, document: DocumentRecord, new: RevisionRecord) -> dict[str, bytes]:
        """Bodies that are too large for a case are in the register all the same."""
        heads = [Base(document.name, head) for head in (document.lineage.heads[0], document.lineage.heads[-1])]
        records = [
            new if head == new.name else work.get(RevisionRecord, revision_key(new.vessel_id, head)) for head in heads
        ]
        return {
            label: each.body.encode()
            for label, each in zip(("stored body", "body"), records, strict=True)
            if each and each.body
        }

    def _finish(self, stored: StoredBlob, receipt: Receipt, arrivals: tuple[Base, ...], code: str = "") -> None:
        def commit(work: UnitOfWork) -> None:
            heads = map(log_store.head_key, (stored.log, log_store.feed_log_of(stored.log)))
            work.load([*heads, receipt_key(stored.log, receipt.packet)])
            if work.get(StoredReceipt, receipt_key(stored.log, receipt.packet)):
                return
            work.put(StoredReceipt(vessel_id=stored.log, receipt=receipt, at=work.clock.now()))
            position = log_store.append(work, stored.log, receipt=receipt, arrivals=arrivals)
            if arrivals and self._erp.url:
                self._jobs.dispatch(work, stored.log, position)
            work.afterwards(partial(telemetry.duration, "PacketLatency", -work.clock.until(stored.stored_at)))
            if receipt.refusal:
                self._blobs.report(work, stored.log, stored.subject, "DAMAGED", code, receipt.refusal)

        self._table.change(commit)
