"""Reads the packets that have arrived: the ERP's, and the vessel's own that this database had lost."""

from towline import exact_json
from towline.errors import Invalid, TowlineError
from towline.vessel.protocol import packet
from towline.vessel.protocol.log import Receipt, Result
from towline.vessel.ship import attachments
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import BlobRow, BlobState


def unpack_arrived(db: Store) -> bool:
    """Each in a transaction of its own. Says whether any was read."""
    with db.transaction(write=False):
        arrived = db.blobs.arrived()
    unpacked = [row for row in arrived if _unpack(db, row.checksum)]
    return bool(unpacked)


def read_packet(db: Store, row: BlobRow) -> packet.Packet:
    """A damaged base counts as missing until it is mended."""
    data, bodies = b"".join(db.blobs.chunks(row.seq)), {}
    for name in packet.bases_of(data):
        base = db.revisions.packed(name.revision_id)
        if base and base.is_sound:
            bodies[name] = base.body
        elif base:
            db.revisions.mark_damaged(base.seq)
    return packet.read(data, bodies)


def _unpack(db: Store, checksum: str) -> bool:
    with db.transaction():
        row, rejection = db.blobs.named(checksum), None
        if row is None or row.state is not BlobState.ARRIVED:  # another program was first
            return False
        if not db.blobs.is_sound(row):
            db.blobs.discard(row)
            return False
        if row.origin == "ship" and db.blobs.is_refused(checksum):  # the shore took nothing from it
            db.blobs.set_state(row.seq, BlobState.WHOLE)
            return True
        try:
            content = read_packet(db, row)
        except Invalid as error:
            if packet.must_wait(error):
                db.blobs.set_state(row.seq, BlobState.ARRIVED, str(error))
                return False
            rejection = Receipt.refusing(checksum, str(error))
        else:
            if row.origin == "erp":
                rejection = _from_erp(db, row, content)
            else:
                _recover(db, row, content)
        if rejection and row.origin == "erp":
            db.blobs.set_rejection(row.seq, rejection)
        db.blobs.set_state(row.seq, BlobState.WHOLE)
        return True


def _from_erp(db: Store, row: BlobRow, content: packet.Packet) -> Receipt | None:
    """Returns a receipt where something was refused; the cursor speaks for the rest."""
    results: dict[int, Result | None] = {}
    types = db.types
    for slot, (revision, body) in enumerate(content):
        try:
            types.accept(revision.type, revision.id, body, "erp", bool(revision.cancelled))
        except TowlineError as error:
            results[slot] = Result(state="REJECTED", message=str(error))
        else:
            db.revisions.add_from_erp(row.seq, row.position, slot, revision, body)
            for file in revision.attachments if revision.cancelled else ():
                attachments.call_off(db, file)
    return Receipt.of(row.checksum, results) if results else None


def _recover(db: Store, row: BlobRow, content: packet.Packet) -> None:
    for slot, (revision, body) in enumerate(content):
        if not revision.revision_id or not _is_an_object(body):
            continue
        if known := db.revisions.family(revision.type, revision.id).get(revision.revision_id):
            if not known.is_packed:
                db.revisions.put_in_packet(known.seq, row.seq, slot)
        else:
            db.revisions.add_recovered(row.seq, slot, revision, body)
        for attachment in revision.attachments:
            db.blobs.mark_named(attachment)
    db.revisions.close_by_logged_receipts(row.seq, row.checksum)


def _is_an_object(body: str) -> bool:
    try:
        return isinstance(exact_json.loads(body), dict)
    except Invalid:
        return False
