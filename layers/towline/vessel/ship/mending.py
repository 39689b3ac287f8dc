"""Puts right what a bad disk or a restored shore has left undone.

A revision is aboard twice, as a row and in its packet, and once more ashore. Any sound copy mends the others.
"""

from towline.errors import Invalid
from towline.vessel.protocol import packet
from towline.vessel.ship.packing import pack_anew, sound_among
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import FETCHED_AGAIN, BlobRow, BlobState
from towline.vessel.ship.store.revision_rows import DamagedRevision
from towline.vessel.ship.unpacking import read_packet, unpack_arrived


def mend(db: Store) -> None:
    """Reads what has arrived, mends what can be mended aboard, and asks the shore for the rest."""
    while unpack_arrived(db) or _mend_revisions(db) or _settle_packets(db):  # each may give the others work
        pass
    with db.transaction():
        for row in db.blobs.troubled():
            if not row.database:
                _ask_for_attachment(db, row)


def _mend_revisions(db: Store) -> bool:
    """Says whether it mended one, or found a damaged base on the way."""
    with db.transaction():
        damaged = db.revisions.damaged()
        by_packet: dict[str, list[DamagedRevision]] = {}
        for each in damaged:
            if each.packet:
                by_packet.setdefault(each.packet, []).append(each)
        for checksum, some in by_packet.items():
            _mend_from(db, checksum, some)
        return db.revisions.damaged() != damaged


def _mend_from(db: Store, checksum: str, damaged: list[DamagedRevision]) -> None:
    if damaged and (row := db.blobs.named(checksum)) and (content := _content(db, row)):
        for each in damaged:
            db.revisions.mend(each.seq, content.manifest.revisions[each.slot], content.bodies[each.slot])


def _content(db: Store, row: BlobRow) -> packet.Packet | None:
    """The packet if it can be read now. If its bytes are not here, the shore is asked for them."""
    if row.state is BlobState.WHOLE and db.blobs.is_sound(row):
        try:
            return read_packet(db, row)
        except Invalid:
            return None
    if row.state in (BlobState.WHOLE, BlobState.PRUNED):
        db.blobs.drop_bytes(row.seq, BlobState.WANTED, FETCHED_AGAIN)
    return None


def _settle_packets(db: Store) -> bool:
    """Says whether it found damage on the way."""
    with db.transaction():
        damaged = db.revisions.damaged()
        for row in db.blobs.unsettled_packets():
            _settle(db, row)
        return db.revisions.damaged() != damaged


def _settle(db: Store, row: BlobRow) -> None:
    """A packet that the shore cannot read, or could not if it were sent, is packed anew."""
    bases, refused = _bases(db, row), db.blobs.is_refused(row.checksum)
    if refused and bases == []:  # nothing that the ship can do would make it readable
        db.revisions.close_by_logged_receipts(row.seq, row.checksum)
    elif bases is None or not all(map(db.revisions.is_confirmed, bases)):
        _pack_anew(db, row)
    elif refused:  # a base was damaged before it was given a checksum
        _pack_anew(db, row)
        for base in filter(None, map(db.revisions.packed, bases)):
            db.revisions.doubt(base.seq)


def _pack_anew(db: Store, row: BlobRow) -> None:
    """The old packet may be the last sound copy of a revision."""
    sound_among(db, db.revisions.in_packet(row.seq))
    _mend_from(db, row.checksum, [each for each in db.revisions.damaged() if each.packet == row.checksum])
    pack_anew(db, row)


def _bases(db: Store, row: BlobRow) -> list[str] | None:
    """The IDs of the revisions that the packet builds on, or None if its bytes are gone."""
    if row.state is not BlobState.WHOLE:
        return None
    try:
        return [base.revision_id for base in packet.bases_of(db.blobs.read(row.seq, 0, packet.MAX_HEADER_BYTES))]
    except Invalid:  # it is damaged, or from a later release
        return [] if db.blobs.is_sound(row) else None


def _ask_for_attachment(db: Store, row: BlobRow) -> None:
    if row.position:
        if row.state is BlobState.DAMAGED:
            db.blobs.drop_bytes(row.seq, BlobState.WANTED, FETCHED_AGAIN)
        return
    names = [f"{each.type} {each.id}" for each in db.revisions.naming(row.checksum) if each.verdict != "RECEIVED"]
    if names:
        trouble = f"It is whole neither on this ship nor ashore. Attach the file again to {names[0]}."
        db.blobs.drop_bytes(row.seq, BlobState.DAMAGED, trouble)
    else:
        db.blobs.drop_bytes(row.seq, BlobState.PRUNED)
        db.set("attachmentsChanged", True)
