"""Notes, in the transaction that changes a document, that its vessel's stock index is behind."""

from collections.abc import Iterable

from towline.model import Record
from towline.store.records import Key, joined, stored_as
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.stock_facts import STOCK_TYPES
from towline.vessel.protocol.log import Result
from towline.vessel.shore.jobs import ShoreJobs
from towline.vessel.shore.register import DocumentRecord, RevisionRecord, document_record_key

MAX_NAMED_REVISIONS = 100


class StockChange(Record):
    vessel_id: str
    document_key: str
    revisions: tuple[str, ...] | None
    """Those that the index may hold. None stands for any of the document's."""


def change_key(vessel_id: str, document_key: str = "-") -> Key:
    return Key(joined("stock change", vessel_id), document_key)


stored_as(StockChange, "stock-change", lambda it: change_key(it.vessel_id, it.document_key))


def note_change(work: UnitOfWork, jobs: ShoreJobs, document: DocumentRecord, revisions: Iterable[str] | None) -> None:
    if document.type not in STOCK_TYPES:
        return
    known = work.get(StockChange, change_key(document.vessel_id, document.name))
    earlier = known.revisions if known else ()
    named = None if earlier is None or revisions is None else tuple(dict.fromkeys((*earlier, *revisions)))
    if named and len(named) > MAX_NAMED_REVISIONS:
        named = None
    work.put(StockChange(vessel_id=document.vessel_id, document_key=document.name, revisions=named))
    jobs.index_stock(work, document.vessel_id)


def note_verdict(work: UnitOfWork, jobs: ShoreJobs, record: RevisionRecord, result: Result) -> None:
    """A revision counts until it is rejected, so the usual verdict changes nothing."""
    if record.revision.type not in STOCK_TYPES:
        return
    document = work.get(DocumentRecord, document_record_key(record.vessel_id, record.name.document_key))
    if document and (record.result or result.state == "REJECTED" or document.shown != record.name):
        note_change(work, jobs, document, None)
