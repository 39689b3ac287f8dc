"""The packets that carry what the ERP writes."""

from collections.abc import Sequence

from towline import exact_json
from towline.clock import Clock
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.types import same_content
from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.names import checksum_of
from towline.vessel.protocol.packet import Manifest, Packet, Revision
from towline.vessel.shore.blob_store import BlobStore, StoredBlob
from towline.vessel.shore.log_store import head_of

PLAIN_UP_TO_BYTES = 2048
SENDER_BYTES = 4

Documents = Sequence[tuple[Revision, str]]


def formed(clock: Clock, log: str, number: int, documents: Documents, version: int) -> tuple[Blob, bytes]:
    """The sender is random, so that a packet written again after a restore is a new packet."""
    sender = f"erp-{clock.random_id(SENDER_BYTES)}"
    manifest = Manifest(sender=sender, recipient=log, number=number, revisions=[revision for revision, _ in documents])
    content = Packet(manifest, [body for _, body in documents])
    data = packet.form(content, plain_up_to_bytes=PLAIN_UP_TO_BYTES, version=version)
    return Blob(checksum=checksum_of(data), size=len(data), database=sender, number=number), data


def send(work: UnitOfWork, blobs: BlobStore, log: str, documents: Documents, version: int) -> StoredBlob:
    """A packet's number is its position in the log."""
    blob, data = formed(work.clock, log, head_of(work, log).position + 1, documents, version)
    return blobs.store(work, log, blob, "erp", data)


def is_in_doubt(work: UnitOfWork, log: str, position: int) -> bool:
    """After a restore the ship may hold something newer, so even the same content must then be sent."""
    return position <= head_of(work, log).in_doubt_through


def has_body(stored: str, text: str) -> bool:
    return stored == text or same_content(exact_json.loads(stored), exact_json.loads(text))
