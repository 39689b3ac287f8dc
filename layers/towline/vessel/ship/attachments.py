"""Which attachments the ship holds: those of standing revisions, and a large one of the ERP's only on request."""

from towline.errors import NotFound
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import BlobState

UNASKED_UP_TO_BYTES = 1024 * 1024


def free_detached(db: Store) -> bool:
    """Says whether it could tell which those are."""
    if not db.setting("attachmentsChanged"):
        return True
    attached = db.revisions.attached()
    spare = [row for row in db.blobs.attachments() if row.checksum not in attached]
    spare = [row for row in spare if row.bytes_here or row.state is not BlobState.PRUNED]
    if spare and not db.revisions.attachments_are_known():
        return False
    for row in spare:
        db.blobs.drop_bytes(row.seq, BlobState.PRUNED)
    return True


def settle(db: Store) -> None:
    """For when the ship has caught up, and so knows which revisions stand."""
    if not db.setting("attachmentsChanged"):
        return
    attached = db.revisions.attached()
    for row in db.blobs.attachments():
        is_own = attached.get(row.checksum)
        if row.state is BlobState.PRUNED and is_own is not None and (is_own or row.size <= UNASKED_UP_TO_BYTES):
            db.blobs.set_state(row.seq, BlobState.WANTED)
    db.set("attachmentsChanged", not free_detached(db))


def ask_for(db: Store, file: Attachment) -> None:
    row = db.blobs.named(file.checksum)
    if row is None or not (row.is_here or row.position):
        raise NotFound(f"The shore does not have {file.name} for now. Sync, and ask again.").because("notAshore")
    if row.state is BlobState.PRUNED:
        db.blobs.set_state(row.seq, BlobState.WANTED)


def call_off(db: Store, file: Attachment) -> None:
    """For one that comes only on request. What has come of it is kept, in case it is asked for again."""
    row = db.blobs.named(file.checksum)
    if row and row.state is BlobState.WANTED and row.origin == "erp" and row.size > UNASKED_UP_TO_BYTES:
        db.blobs.set_state(row.seq, BlobState.PRUNED)
