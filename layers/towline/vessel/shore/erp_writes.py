"""What the ERP writes for a vessel. Each write is a packet in that vessel's log from its commit on."""

from collections.abc import Sequence
from typing import Any

from towline import exact_json
from towline.errors import Invalid
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.types import CATALOGUE_ITEM, Types, body_text, same_content
from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.protocol.names import checksum_of, document_key
from towline.vessel.protocol.packet import Manifest, Packet, Revision
from towline.vessel.shore.blob_store import BlobStore, StoredBlob
from towline.vessel.shore.log_store import head_key, head_of
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord, document_record_key, revision_key

PLAIN_UP_TO_BYTES = 2048
SENDER_BYTES = 4


def send(work: UnitOfWork, blobs: BlobStore, log: str, documents: Sequence[tuple[Revision, str]]) -> StoredBlob:
    """The sender is random, so that a packet written again after a restore is a new packet."""
    sender, number = f"erp-{work.clock.random_id(SENDER_BYTES)}", head_of(work, log).position + 1
    manifest = Manifest(sender=sender, recipient=log, number=number, revisions=[revision for revision, _ in documents])
    data = packet.form(Packet(manifest, [body for _, body in documents]), plain_up_to_bytes=PLAIN_UP_TO_BYTES)
    blob = Blob(checksum=checksum_of(data), size=len(data), database=sender, number=number)
    return blobs.store(work, log, blob, "erp", data)


def changes_nothing(work: UnitOfWork, log: str, position: int, stored_body: str, body: Any) -> bool:
    """After a restore the ship may hold something newer, so even the same content must then be sent."""
    return position > head_of(work, log).in_doubt_through and same_content(exact_json.loads(stored_body), body)


class ErpWrites:
    def __init__(self, blobs: BlobStore, register: Register, types: Types) -> None:
        self._blobs, self._register, self._types = blobs, register, types

    def write(self, vessel_id: str, document_type: str, document_id: str, body: Any) -> None:
        text = body_text(body)
        self._types.accept(document_type, document_id, text, "erp")
        if document_type == CATALOGUE_ITEM:
            raise Invalid("The catalogue is written once for the whole fleet, with PUT /erp/v1/catalogue/{id}.")
        key = document_record_key(vessel_id, document_key(document_type, document_id))

        def commit(work: UnitOfWork) -> None:
            work.load([key, head_key(vessel_id)])
            document = work.get(DocumentRecord, key)
            last = work.get(RevisionRecord, revision_key(vessel_id, document.shown)) if document else None
            if last and changes_nothing(work, vessel_id, last.position, self._register.body(last), body):
                return
            revision = Revision(type=document_type, id=document_id, number=last.revision.number + 1 if last else 1)
            stored = send(work, self._blobs, vessel_id, [(revision, text)])
            revision = revision.but(revision_id=f"erp{revision.number:09}")
            record = self._register.new_revision(vessel_id, "erp", revision, text, stored.blob.checksum, 0)
            work.put(record.but(position=stored.position))
            lineage = Lineage(heads=(record.name.revision_id,))
            work.put(DocumentRecord(vessel_id=vessel_id, type=document_type, id=document_id, lineage=lineage))

        self._blobs.table.change(commit)
