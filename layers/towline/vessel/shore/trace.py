"""The shore's steps in a timeline."""

from towline.access.caller import Caller
from towline.cases.links import Ref
from towline.cases.trace import Found, Step, failed_attempts
from towline.errors import Invalid
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Base
from towline.vessel.shore.blob_store import (
    StoredBlob,
    StoredReceipt,
    Upload,
    blob_key,
    blob_subject,
    receipt_key,
    upload_key,
)
from towline.vessel.shore.jobs import ShoreJob, job_key
from towline.vessel.shore.log_store import CATALOGUE, Contact, LogEntry, contact_key, entry_key
from towline.vessel.shore.register import DocumentRecord, document_record_key, document_subject, erp_revision_id
from towline.vessel.shore.service import Shore


def steps(shore: Shore, ref: Ref, caller: Caller) -> Found:
    """A document is named by `vessel:type:id`, or by its own ID, which is then looked for on every vessel."""
    if not caller.sees(None) or ref.kind not in ("any", "packet", "document"):
        return
    table, (vessel_id, _, rest) = shore.cases.table, ref.id.partition(":")
    if job := table.get(ShoreJob, job_key(ref.id)):
        yield from failed_attempts("shore", ref.id, job.failures)
    if ref.may_be("packet") and (stored := table.get(StoredBlob, blob_key(vessel_id, rest))):
        yield from _packet_steps(shore, stored, with_documents=ref.kind == "any")
    kind, _, name = rest.partition(":")
    if document := table.get(DocumentRecord, document_record_key(vessel_id, document_key(kind, name))):
        yield from _document_steps(shore, document)
    elif ref.kind == "any" and not (rest and shore.fleet.find(vessel_id)):
        vessels = [each.vessel_id for each in shore.fleet.listed()]
        names = [document_key(each, ref.id) for each in shore.types.names]
        found = table.get_many(DocumentRecord, (document_record_key(one, each) for one in vessels for each in names))
        yield from (Ref(kind="document", id=each.subject) for each in found.values())
        yield from _item_steps(shore, ref.id)


def _document_steps(shore: Shore, document: DocumentRecord) -> Found:
    vessel_id, table = document.vessel_id, shore.cases.table
    view = shore.queries.with_history(document)
    if not view.history_complete:
        yield f"Only the last {len(view.history):,} revisions of {document.subject} are shown."
    for each in view.history:
        verdict = each.receipt and " ".join(filter(None, (each.receipt.state, each.receipt.message)))
        cancels = f", cancelled: {each.cancel_reason}" if each.cancelled else ""
        waits = "withheld until the ship is upgraded" if each.withheld else "none yet"
        detail = f"Revision {each.revision}{cancels}; receipt: {verdict or waits}"
        what = "RECEIVED" if each.state == "RECEIVED" else "WRITTEN"
        if what == "WRITTEN":
            detail += f". It is now {each.state}; when the ship took it is not recorded"
        yield Step(at=each.at, place="register", subject=document.subject, what=what, detail=detail)
        yield Ref(kind="packet", id=each.packet_id)
    for file in view.attachments:
        yield Ref(kind="packet", id=blob_subject(vessel_id, file.checksum))
        if not table.items([blob_key(vessel_id, file.checksum)]):
            upload = table.get(Upload, upload_key(vessel_id, file.checksum))
            detail = f"{file.name}: {upload.arrived if upload else 0:,} of {file.size:,} bytes are ashore"
            yield Step(at=view.at, place="attachment", subject=document.subject, what="AWAITED", detail=detail)


def _packet_steps(shore: Shore, stored: StoredBlob, with_documents: bool) -> Found:
    blob = stored.blob
    detail = f"Number {blob.number} of {blob.database}" if blob.is_packet else "An attachment"
    detail += f", {blob.size:,} bytes"
    yield (step := Step(at=stored.stored_at, place="packet", subject=stored.subject, what="STORED", detail=detail))
    if given := shore.cases.table.get(StoredReceipt, receipt_key(stored.log, blob.checksum)):
        results = given.receipt.results
        counts = f"{results.count('A')} applied, {results.count('R')} rejected"
        if "-" in results:
            counts += f", {results.count('-')} left to the ERP"
        yield step.but(at=given.at, place="receipt", what="GIVEN", detail=given.receipt.refusal or counts)
    if with_documents and blob.is_packet:
        yield from _documents_in(shore, stored, given)


def _documents_in(shore: Shore, stored: StoredBlob, given: StoredReceipt | None) -> Found:
    try:
        revisions = shore.register.unpacked(stored.log, shore.blobs.read(stored)).manifest.revisions
    except Invalid as error:
        yield f"The packet's documents cannot be listed. {error}"
        return
    names = [Base(document_key(it.type, it.id), it.revision_id or erp_revision_id(it.number)) for it in revisions]
    records = shore.register.revisions(stored.log, names) if stored.origin == "ship" else {}
    for slot, (revision, name) in enumerate(zip(revisions, names, strict=True)):
        subject = revision.id if stored.log == CATALOGUE else document_subject(stored.log, revision.type, revision.id)
        number = f"Revision {revision.number}"
        yield (step := Step(at=stored.stored_at, place="packet", subject=subject, what="CARRIED", detail=number))
        record = records.get(name)
        if result := (record and record.result) or (given and given.receipt.result(slot)):
            judged_at = record and record.judged_at
            yield step.but(
                at=judged_at or (given and given.at),
                place="erp" if judged_at else "receipt",
                what=result.state,
                detail=": ".join(filter(None, (number, result.message))),
            )


def _item_steps(shore: Shore, item_id: str) -> Found:
    table = shore.cases.table
    if (item := shore.catalogue.layers.found([item_id]).get(item_id)) is None:
        return
    vessels = [each.vessel_id for each in shore.fleet.listed() if each.issued]
    contacts = table.get_many(Contact, map(contact_key, vessels)).values()
    aboard = sum(each.catalogue.has_applied(item.position) for each in contacts)
    entry = table.get(LogEntry, entry_key(CATALOGUE, item.position))
    cancels = f", cancelled: {item.cancelled}" if item.cancelled else ""
    detail = f"Revision {item.revision}{cancels}; {aboard:,} of {len(vessels):,} vessels have it"
    yield Step(at=entry and entry.at, place="catalogue", subject=item_id, what="WRITTEN", detail=detail)
    if entry and entry.entry.erp:
        yield Ref(kind="packet", id=blob_subject(CATALOGUE, entry.entry.erp.checksum))
    if item.revision > 1:
        yield f"The catalogue keeps only an item's latest revision, so the {item.revision - 1} before it are left out."
