"""What the shore tells the people on call."""

from collections.abc import Iterator

from towline.access.caller import Caller
from towline.audit.entries import AuditLine, AuditQuery, audit_page
from towline.cases.inspection import Difference, FeeFact, Step
from towline.cases.service import Backlog, Desk
from towline.model import Page
from towline.paging import merged
from towline.store.records import Item
from towline.store.table import of_kind
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.protocol.names import document_key
from towline.vessel.shore.blob_store import StoredBlob, StoredReceipt, blob_key, blob_subject, receipt_key
from towline.vessel.shore.jobs import Job, job_key
from towline.vessel.shore.log_store import LogEntry
from towline.vessel.shore.register import DocumentRecord, document_record_key
from towline.vessel.shore.service import Shore


class ShoreDesk(Desk):
    def __init__(self, shore: Shore) -> None:
        super().__init__(shore.jobs)
        self._shore = shore

    def backlog(self) -> Backlog:
        return super().backlog().but(vessels=self._shore.reading.fleet(self._shore.fleet.listed()))

    def audit(self, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
        pages = [super().audit(query, caller), audit_page(self._shore.fleet.table, query, caller)]
        return merged(pages, lambda line: line.position, query.limit, backwards=query.subject is None)

    def _steps(self, identifier: str, caller: Caller, related: list[str]) -> Iterator[Step]:
        """A document is named by `vessel:type:id`, or by its own ID, which is then looked for on every vessel."""
        if not caller.sees(None):
            return
        vessel_id, _, rest = identifier.partition(":")
        yield from self._packet_steps(vessel_id, rest)
        if job := self._table.get(Job, job_key(identifier)):
            for failure in job.failures:
                yield Step(
                    at=failure.at,
                    place="shore",
                    subject=identifier,
                    what="ATTEMPT_FAILED",
                    detail=f"{failure.code} {failure.message}",
                )
        kind, _, name = rest.partition(":")
        if document := self._table.get(DocumentRecord, document_record_key(vessel_id, document_key(kind, name))):
            yield from self._document_steps(document, related)
        elif not self._shore.fleet.find(vessel_id):
            names = [document_key(each, identifier) for each in self._shore.types.names]
            keys = (
                document_record_key(vessel.vessel_id, each) for vessel in self._shore.fleet.listed() for each in names
            )
            related += (each.subject for each in self._table.get_many(DocumentRecord, keys).values())

    def _packet_steps(self, vessel_id: str, checksum: str) -> Iterator[Step]:
        if stored := self._table.get(StoredBlob, blob_key(vessel_id, checksum)):
            blob = stored.blob
            detail = (
                f"Number {blob.number} of {blob.database}, {blob.size:,} bytes" if blob.is_packet else "An attachment"
            )
            yield (
                step := Step(at=stored.stored_at, place="packet", subject=stored.subject, what="STORED", detail=detail)
            )
            if given := self._table.get(StoredReceipt, receipt_key(vessel_id, checksum)):
                receipt = given.receipt
                counts = f"{receipt.results.count('A')} applied, {receipt.results.count('R')} rejected"
                counts += f", {receipt.results.count('-')} left to the ERP" * ("-" in receipt.results)
                yield step.but(at=given.at, place="receipt", what="GIVEN", detail=receipt.refusal or counts)

    def _document_steps(self, document: DocumentRecord, related: list[str]) -> Iterator[Step]:
        for each in self._shore.reading.document(document.vessel_id, document.type, document.id).history[-20:]:
            verdict = each.receipt and " ".join(filter(None, (each.receipt.state, each.receipt.message)))
            detail = f"Revision {each.revision}; receipt: {verdict or 'none yet'}"
            yield Step(at=each.at, place="register", subject=document.subject, what=each.state, detail=detail)
            related.append(each.packet_id)

    def _inspect(self, items: list[Item], repair: bool) -> tuple[int, list[Difference], list[FeeFact]]:
        blobs = of_kind(StoredBlob, items, self._book.unreadable_item)
        packets = [each for each in blobs if each.origin == "ship" and each.blob.is_packet]
        jobs = self._table.get_many(
            Job, (job_key(each.subject) for each in packets)
        )  # first: a job ends after its receipt
        receipts = self._table.items(receipt_key(each.log, each.blob.checksum) for each in packets)
        faults = {
            (each.log, each.blob.checksum): "The packet is stored, and has no receipt."
            for each in packets
            if receipt_key(each.log, each.blob.checksum) not in receipts
            and not ((job := jobs.get(job_key(each.subject))) and job.due and not job.failures)
        }
        for record in of_kind(LogEntry, items, self._book.unreadable_item):
            if (receipt := record.entry.receipt) and not self._all_there(record):
                faults[record.log, receipt.packet] = (
                    "The packet has a receipt, and the register lacks some of its documents."
                )
        differences = [
            Difference(subject=blob_subject(*name), kind="PACKET", detail=detail, mended=repair and self._mend(*name))
            for name, detail in faults.items()
        ]
        return len(packets), differences, []

    def _all_there(self, record: LogEntry) -> bool:
        revisions = self._shore.register.revisions(record.log, record.arrivals)
        keys = {document_record_key(record.log, name.document_key) for name in record.arrivals}
        return len(revisions) == len(set(record.arrivals)) and len(self._table.items(keys)) == len(keys)

    def _mend(self, vessel_id: str, checksum: str) -> bool:
        """Applies the packet again, which changes only what is missing."""

        def reopen(work: UnitOfWork) -> None:
            if work.get(StoredReceipt, receipt_key(vessel_id, checksum)):
                work.delete(receipt_key(vessel_id, checksum))
            self._shore.jobs.ask(work, "parcel", vessel_id, checksum, blob_subject(vessel_id, checksum))

        self._table.change(reopen)
        self._shore.jobs.run_now(blob_subject(vessel_id, checksum))
        return bool(self._table.items([receipt_key(vessel_id, checksum)]))
