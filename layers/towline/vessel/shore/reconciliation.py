"""The shore's side of a reconciliation: each packet has its receipt, and each receipt its documents."""

from collections.abc import Sequence

from towline.cases.inspection import Difference, Inspection
from towline.jobs.runner import Runner
from towline.model import Record
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.shore.blob_store import StoredBlob, StoredReceipt, blob_subject, receipt_key
from towline.vessel.shore.jobs import ShoreJob, job_key
from towline.vessel.shore.log_store import LogEntry
from towline.vessel.shore.register import document_record_key
from towline.vessel.shore.service import Shore


class StoredPackets:
    def __init__(self, shore: Shore, applying: Runner[ShoreJob]) -> None:
        self._shore, self._applying, self._table = shore, applying, shore.cases.table

    def check(self, records: Sequence[Record], repair: bool) -> Inspection:
        packets = [
            each for each in records if isinstance(each, StoredBlob) and each.origin == "ship" and each.blob.is_packet
        ]
        jobs = self._table.get_many(ShoreJob, (job_key(each.subject) for each in packets))  # first: it ends last
        receipts = self._table.items(receipt_key(each.log, each.blob.checksum) for each in packets)
        faults = {
            (each.log, each.blob.checksum): "The packet is stored, and has no receipt."
            for each in packets
            if receipt_key(each.log, each.blob.checksum) not in receipts
            and not ((job := jobs.get(job_key(each.subject))) and job.due and not job.failures)
        }
        for record in records:
            if isinstance(record, LogEntry) and (receipt := record.entry.receipt) and not self._all_there(record):
                faults[record.log, receipt.packet] = (
                    "The packet has a receipt, and the register lacks some of its documents."
                )
        differences = [
            Difference(subject=blob_subject(*name), kind="PACKET", detail=detail, mended=repair and self._mend(*name))
            for name, detail in faults.items()
        ]
        return Inspection(checked=len(packets), differences=differences)

    def _all_there(self, record: LogEntry) -> bool:
        revisions = self._shore.register.revisions(record.log, record.arrivals)
        keys = {document_record_key(record.log, name.document_key) for name in record.arrivals}
        return len(revisions) == len(set(record.arrivals)) and len(self._table.items(keys)) == len(keys)

    def _mend(self, vessel_id: str, checksum: str) -> bool:
        """Applies the packet again, which changes only what is missing."""
        subject, key = blob_subject(vessel_id, checksum), receipt_key(vessel_id, checksum)

        def reopen(work: UnitOfWork) -> None:
            if work.get(StoredReceipt, key):
                work.delete(key)
            self._shore.jobs.ask(work, vessel_id, subject, about=checksum)

        self._table.change(reopen)
        self._applying.run_now(self._applying.read([subject]), self._table.clock.now())
        return bool(self._table.items([key]))
