"""What the ERP writes for a vessel. Each write is a packet in that vessel's log from its commit on."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple

from towline import exact_json
from towline.errors import Invalid, NotFound, Refused
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.documents.references import LINK_FIELDS
from towline.vessel.documents.types import CATALOGUE_ITEM, MAX_ATTACHMENTS, Types, body_text
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Attachment, Revision
from towline.vessel.protocol.releases import version_for
from towline.vessel.shore import decisions
from towline.vessel.shore.blob_store import BlobStore, StoredBlob, blob_key
from towline.vessel.shore.erp_packets import has_body, is_in_doubt, send
from towline.vessel.shore.jobs import ShoreJobs
from towline.vessel.shore.links import relink
from towline.vessel.shore.listings import Listings
from towline.vessel.shore.log_store import head_key
from towline.vessel.shore.register import (
    NO_SUCH_DOCUMENT,
    DocumentRecord,
    Register,
    RevisionRecord,
    document_record_key,
    erp_revision_id,
    revision_key,
)
from towline.vessel.shore.stock_changes import note_change


class Target(NamedTuple):
    vessel_id: str
    type: str
    id: str


class _Content(NamedTuple):
    text: str
    attachments: tuple[Attachment, ...] = ()
    cancelled: str | None = None

    @property
    def live_body(self) -> Any | None:
        return None if self.cancelled else exact_json.loads(self.text)


def _existing(content: _Content | None) -> _Content:
    if content is None:
        raise NotFound(NO_SUCH_DOCUMENT)
    return content


def _live(content: _Content | None) -> _Content:
    if (content := _existing(content)).cancelled:
        raise Refused("This document is cancelled, so its attachments stay as they are.")
    return content


class ErpWrites:
    def __init__(self, blobs: BlobStore, register: Register, listings: Listings, types: Types, jobs: ShoreJobs) -> None:
        self._listings = listings
        self._blobs, self._register, self._types, self._jobs = blobs, register, types, jobs

    def write(self, target: Target, body: Any) -> None:
        """Its attachments stay. A document that was cancelled is live again."""
        self._types.accept(target.type, target.id, text := body_text(body), "erp")
        self._revise(target, lambda work, last: _Content(text, last.attachments if last else ()))

    def cancel(self, target: Target, reason: str) -> None:
        def cancelled(work: UnitOfWork, last: _Content | None) -> _Content:
            content = _existing(last)
            return content._replace(cancelled=content.cancelled or reason)

        self._revise(target, cancelled)

    def attach(self, target: Target, name: str, data: bytes) -> None:
        file = Attachment(name=name, size=len(data), sha256=sha256(data).hexdigest())

        def attached(work: UnitOfWork, last: _Content | None) -> _Content:
            content = _live(last)
            files = {each.name: each for each in (*content.attachments, file)}
            if len(files) > MAX_ATTACHMENTS:
                raise Invalid(f"A document has at most {MAX_ATTACHMENTS} attachments.", code=Code.OVER_LIMIT)
            if work.get(StoredBlob, blob_key(target.vessel_id, file.checksum)) is None:
                self._blobs.store(work, target.vessel_id, Blob(checksum=file.checksum, size=file.size), "erp", data)
            return content._replace(attachments=tuple(files.values()))

        self._revise(target, attached)

    def detach(self, target: Target, name: str) -> None:
        def detached(work: UnitOfWork, last: _Content | None) -> _Content:
            content = _live(last)
            return content._replace(attachments=tuple(each for each in content.attachments if each.name != name))

        self._revise(target, detached)

    def _revise(self, target: Target, change: Callable[[UnitOfWork, _Content | None], _Content]) -> None:
        """A change that leaves the content as it is makes no revision."""
        self._types.must_own(target.type, "erp")
        if target.type == CATALOGUE_ITEM:
            raise Invalid("The catalogue is written once for the whole fleet, at /erp/v1/catalogue/{id}.")
        vessel_id = target.vessel_id
        key = document_record_key(vessel_id, document_key(target.type, target.id))

        def commit(work: UnitOfWork) -> None:
            work.load([key, head_key(vessel_id)])
            document = work.get(DocumentRecord, key)
            last = work.get(RevisionRecord, revision_key(vessel_id, document.shown)) if document else None
            before = self._content(last) if last else None
            after = change(work, before)
            same_body = before is not None and has_body(before.text, after.text)
            is_same = same_body and before and before == after._replace(text=before.text)
            if last and is_same and not is_in_doubt(work, vessel_id, last.position):
                return
            document = document or DocumentRecord(vessel_id=vessel_id, type=target.type, id=target.id)
            if target.type in LINK_FIELDS and self._types.is_built_in(target.type):
                relink(work, document, before and before.live_body, after.live_body)
            self._enter(work, document, last, after, same_body)

        self._blobs.table.change(commit)

    def _content(self, record: RevisionRecord) -> _Content:
        return _Content(self._register.body(record), record.revision.attachments, record.revision.cancelled)

    def _enter(
        self, work: UnitOfWork, document: DocumentRecord, last: RevisionRecord | None, new: _Content, same_body: bool
    ) -> None:
        vessel_id, body, answers = document.vessel_id, exact_json.loads(new.text), last and last.revision.answers
        if document.type == "supply_decision" and not (same_body and answers):
            answers = decisions.to_answer(self._register, vessel_id, body, last, checked=not same_body)
        revision = Revision(
            type=document.type,
            id=document.id,
            number=last.revision.number + 1 if last else 1,
            attachments=new.attachments,
            cancelled=new.cancelled,
            answers=answers,
        )
        version = version_for(revision, body, self._types)
        stored = send(work, self._blobs, vessel_id, [(revision, new.text)], version)
        revision = revision.but(revision_id=(revision_id := erp_revision_id(revision.number)))
        record = self._register.new_revision(vessel_id, "erp", revision, new.text, stored.blob.checksum, 0)
        work.put(record.but(position=stored.position, version=version))
        work.put(document.but(lineage=Lineage(heads=(revision_id,))))
        note_change(work, self._jobs, document, (*document.lineage.heads, revision_id))
        self._listings.note(work, vessel_id, document.name)
