"""What the ERP writes for a vessel. Each write is a packet in that vessel's log from its commit on."""

from collections.abc import Sequence
from typing import Any

from towline import exact_json
from towline.aws.work import Work
from towline.errors import Invalid
from towline.vessel import packet
from towline.vessel.documents import CATALOGUE_ITEM, Types, body_text, same_content
from towline.vessel.lineage import Lineage
from towline.vessel.names import checksum_of, document_key
from towline.vessel.packet import Manifest, Packet, Revision
from towline.vessel.pieces import Parcel
from towline.vessel.shore.depot import Depot, StoredParcel
from towline.vessel.shore.logbook import head_key, head_of
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord, document_record_key, revision_key

PLAIN_UP_TO_BYTES = 2048
SENDER_BYTES = 4


def send(work: Work, depot: Depot, log: str, documents: Sequence[tuple[Revision, str]]) -> StoredParcel:
    """The sender is random, so that a packet written again after a restore is a new packet."""
    sender, number = f"erp-{work.clock.random_id(SENDER_BYTES)}", head_of(work, log).position + 1
    manifest = Manifest(sender=sender, recipient=log, number=number, revisions=[revision for revision, _ in documents])
    data = packet.form(Packet(manifest, [body for _, body in documents]), plain_up_to_bytes=PLAIN_UP_TO_BYTES)
    parcel = Parcel(checksum=checksum_of(data), size=len(data), database=sender, number=number)
    return depot.store(work, log, parcel, "erp", data)


def changes_nothing(work: Work, log: str, position: int, stored_body: str, body: Any) -> bool:
    """After a restore the ship may hold something newer, so even the same content must then be sent."""
    return position > head_of(work, log).in_doubt_through and same_content(exact_json.loads(stored_body), body)


class ErpWrites:
    def __init__(self, depot: Depot, register: Register, types: Types) -> None:
        self._depot, self._register, self._types = depot, register, types

    def write(self, vessel_id: str, document_type: str, document_id: str, body: Any) -> None:
        text = body_text(body)
        self._types.accept(document_type, document_id, text, "erp")
        if document_type == CATALOGUE_ITEM:
            raise Invalid("The catalogue is written once for the whole fleet, with PUT /erp/v1/catalogue/{id}.")
        key = document_record_key(vessel_id, document_key(document_type, document_id))

        def commit(work: Work) -> None:
            work.load([key, head_key(vessel_id)])
            document = work.get(DocumentRecord, key)
            last = work.get(RevisionRecord, revision_key(vessel_id, document.shown)) if document else None
            if last and changes_nothing(work, vessel_id, last.position, self._register.body(last), body):
                return
            revision = Revision(type=document_type, id=document_id, number=last.revision.number + 1 if last else 1)
            stored = send(work, self._depot, vessel_id, [(revision, text)])
            revision = revision.but(revision_id=f"erp{revision.number:09}")
            record = self._register.new_revision(vessel_id, "erp", revision, text, stored.parcel.checksum, 0)
            work.put(record.but(position=stored.position))
            lineage = Lineage(heads=(record.name.revision_id,))
            work.put(DocumentRecord(vessel_id=vessel_id, type=document_type, id=document_id, lineage=lineage))

        self._depot.table.change(commit)
