"""The shore's steps in a timeline."""

from collections.abc import Iterator

from towline.access.caller import Caller
from towline.cases.trace import Step, failed_attempts
from towline.store.table import Table
from towline.vessel.protocol.names import document_key
from towline.vessel.shore.blob_store import StoredBlob, StoredReceipt, blob_key, receipt_key
from towline.vessel.shore.jobs import ShoreJob, job_key
from towline.vessel.shore.register import DocumentRecord, document_record_key
from towline.vessel.shore.service import Shore

LATEST_REVISIONS = 20


def steps(shore: Shore, identifier: str, caller: Caller, related: list[str]) -> Iterator[Step]:
    """A document is named by `vessel:type:id`, or by its own ID, which is then looked for on every vessel."""
    if not caller.sees(None):
        return
    table, (vessel_id, _, rest) = shore.cases.table, identifier.partition(":")
    yield from _packet_steps(table, vessel_id, rest)
    if job := table.get(ShoreJob, job_key(identifier)):
        yield from failed_attempts("shore", identifier, job.failures)
    kind, _, name = rest.partition(":")
    if document := table.get(DocumentRecord, document_record_key(vessel_id, document_key(kind, name))):
        for each in shore.queries.document(vessel_id, kind, name).history[-LATEST_REVISIONS:]:
            verdict = each.receipt and " ".join(filter(None, (each.receipt.state, each.receipt.message)))
            cancels = f", cancelled: {each.cancel_reason}" if each.cancelled else ""
            waits = "withheld until the ship is upgraded" if each.withheld else "none yet"
            detail = f"Revision {each.revision}{cancels}; receipt: {verdict or waits}"
            yield Step(at=each.at, place="register", subject=document.subject, what=each.state, detail=detail)
            related.append(each.packet_id)
    elif not shore.fleet.find(vessel_id):
        names = [document_key(each, identifier) for each in shore.types.names]
        keys = (document_record_key(vessel.vessel_id, each) for vessel in shore.fleet.listed() for each in names)
        related += (each.subject for each in table.get_many(DocumentRecord, keys).values())


def _packet_steps(table: Table, vessel_id: str, checksum: str) -> Iterator[Step]:
    if (stored := table.get(StoredBlob, blob_key(vessel_id, checksum))) is None:
        return
    blob = stored.blob
    detail = f"Number {blob.number} of {blob.database}, {blob.size:,} bytes" if blob.is_packet else "An attachment"
    yield (step := Step(at=stored.stored_at, place="packet", subject=stored.subject, what="STORED", detail=detail))
    if given := table.get(StoredReceipt, receipt_key(vessel_id, checksum)):
        results = given.receipt.results
        counts = f"{results.count('A')} applied, {results.count('R')} rejected"
        if "-" in results:
            counts += f", {results.count('-')} left to the ERP"
        yield step.but(at=given.at, place="receipt", what="GIVEN", detail=given.receipt.refusal or counts)
