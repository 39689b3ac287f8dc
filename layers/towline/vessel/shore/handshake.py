"""The first step of an exchange: it notes the contact, and notices where either end was restored."""

from towline.cases.model import Case
from towline.cases.store import case_key
from towline.model import iso
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.protocol.log import Cursor, Progress, Receipt
from towline.vessel.protocol.messages import Reply, Request
from towline.vessel.protocol.releases import FIRST_RELEASE
from towline.vessel.shore import log_store
from towline.vessel.shore.blob_store import (
    BlobStore,
    StoredBlob,
    StoredReceipt,
    blob_key,
    blob_subject,
    receipt_key,
)
from towline.vessel.shore.log_store import CATALOGUE, Contact, contact_key, head_of


class Handshake:
    def __init__(self, blobs: BlobStore) -> None:
        self._blobs, self._clock = blobs, blobs.table.clock

    def __call__(self, work: UnitOfWork, vessel_id: str, request: Request) -> Reply | None:
        """Notes the contact. Where a cursor is unknown, nothing is stored, and this returns the whole reply."""
        cursors = {vessel_id: request.log.cursor, CATALOGUE: request.catalogue.cursor}
        marks = [log_store.entry_key(log, cursor.position) for log, cursor in cursors.items() if cursor.position]
        work.load([contact_key(vessel_id), *marks])
        contact = work.get(Contact, contact_key(vessel_id)) or Contact(vessel_id=vessel_id)
        if unknown := {log: cursor for log, cursor in cursors.items() if not log_store.knows(work, log, cursor)}:
            self._shore_was_restored(work, contact, unknown)
            answers = {log: log_store.landmarks(work, log, cursor) for log, cursor in unknown.items()}
            return Reply(database=request.database, log=answers.get(vessel_id), catalogue=answers.get(CATALOGUE))
        if contact.database_id != request.database:
            contact = Contact(vessel_id=vessel_id, database_id=request.database, has_refused=contact.has_refused)
        is_late = request.release == FIRST_RELEASE and request.log.position < contact.log.position
        if request.release != contact.release and not is_late:  # 0.1.0 takes what was withheld for applied
            contact = contact.but(release=request.release, log=Progress(), catalogue=Progress())
        progress = {
            "log": contact.log.or_further(request.log.but(gaps=())),
            "catalogue": contact.catalogue.or_further(request.catalogue.but(gaps=())),
        }
        contact = contact.but(at=self._clock.now(), open=request.open, **progress)
        contact = contact.but(has_refused=contact.has_refused or bool(request.rejections))
        if not (request.chunks or request.wants):
            contact = contact.but(all_sent_at=max(contact.all_sent_at, request.log.position))
        work.put(self._unless_ship_was_restored(work, contact, request))
        for receipt in request.rejections:
            self._note_rejection(work, vessel_id, receipt)
        return None

    def _shore_was_restored(self, work: UnitOfWork, contact: Contact, unknown: dict[str, Cursor]) -> None:
        since = f"since {iso(contact.at)}" if contact.at else "for this vessel"
        cause = (
            "The ship knows entries that the shore has lost, so the shore's table was restored. The ship sends its own "
            f"documents again. The ERP must write again all that it wrote {since}, the catalogue included."
        )
        subject = ":".join((contact.vessel_id, *(cursor.tag for cursor in unknown.values())))
        if work.get(Case, case_key(self._blobs.case_id("SHORE_RESTORED", subject))) is None:
            self._blobs.report(work, contact.vessel_id, subject, "SHORE_RESTORED", Code.SHORE_RESTORED, cause)
            for head in (head_of(work, log) for log in unknown):
                work.put(head.but(in_doubt_through=head.position))

    def _unless_ship_was_restored(self, work: UnitOfWork, contact: Contact, request: Request) -> Contact:
        keys = [
            blob_key(contact.vessel_id, want.checksum) for want in request.wants if not (want.catalogue or want.again)
        ]
        work.load(keys)
        wanted = filter(None, (work.get(StoredBlob, key) for key in keys))
        own = [
            each
            for each in wanted
            if each.blob.database == request.database and each.position > contact.restore_noticed_at
        ]
        if not own:
            return contact
        case = work.get(Case, case_key(contact.restore_case)) if contact.restore_case else None
        if case is None or case.status != "OPEN":
            cause = "The ship asks for its own packets: it was restored from a backup, or two copies of it are in use."
            case_id = self._blobs.report(
                work, contact.vessel_id, own[0].subject, "SHIP_RESTORED", Code.SHIP_RESTORED, cause
            )
            contact = contact.but(restore_case=case_id)
        return contact.but(restore_noticed_at=head_of(work, contact.vessel_id).position)

    def _note_rejection(self, work: UnitOfWork, vessel_id: str, receipt: Receipt) -> None:
        if work.get(StoredReceipt, receipt_key(vessel_id, receipt.packet)) is None:
            work.put(StoredReceipt(vessel_id=vessel_id, receipt=receipt, at=self._clock.now()))
            log_store.append(work, vessel_id, receipt=receipt)
            cause = f"The ship refused what the ERP sent: {receipt.refusal or next(iter(receipt.reasons.values()), '')}"
            self._blobs.report(
                work, vessel_id, blob_subject(vessel_id, receipt.packet), "SHIP_REFUSED", Code.BAD_DOCUMENT, cause
            )
