"""Forms packets from the revisions that stand. One that was replaced before it left the ship is never sent."""

from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.names import checksum_of, document_key
from towline.vessel.protocol.packet import MAX_BASE_BYTES, MAX_BASES, MAX_REPLACES, MAX_SHIP_REVISIONS, SHORE, Base
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import ROUTINE, URGENT, BlobState
from towline.vessel.ship.store.revisions import RevisionRow

FULL_PACKET_BYTES = 512 * 1024
SMALLEST_BASE_BYTES = 160  # naming a base costs 21 bytes
SIMILAR_BASES = 2


def pack(db: Store, urgent: bool) -> int:
    """Forms one packet, if there is anything to put in it, and returns its size."""
    rows, size = list[RevisionRow](), 0
    for row in db.revisions.to_pack(urgent, MAX_SHIP_REVISIONS):
        size += len(row.body.encode()) + len(row.attachments_json)
        if rows and size > FULL_PACKET_BYTES:
            break
        rows.append(row)
    if not rows:
        return 0
    rows.sort(key=lambda row: row.type)  # like next to like compresses better
    db.add("lastPacket", 1)
    revisions = [_revision(db, row) for row in rows]
    manifest = packet.Manifest(sender=db.id, recipient=SHORE, number=db.setting("lastPacket"), revisions=revisions)
    data = packet.form(packet.Packet(manifest, [row.body for row in rows]), _bases(db, rows))
    blob = Blob(checksum=checksum_of(data), size=len(data), database=db.id, number=manifest.number)
    seq = db.blobs.add(blob, "ship", URGENT if urgent else ROUTINE, BlobState.WHOLE, data)
    for slot, row in enumerate(rows):
        db.revisions.put_in_packet(row.seq, seq, slot)
        for attachment in row.attachments:
            db.blobs.mark_named(attachment)
    return len(data)


def _revision(db: Store, row: RevisionRow) -> packet.Revision:
    return packet.Revision(
        type=row.type,
        id=row.id,
        number=row.number,
        revision_id=row.revision_id,
        replaces=_replaced_by(db, row) if row.is_edit else (),
        attachments=tuple(row.attachments),
    )


def _replaced_by(db: Store, row: RevisionRow) -> tuple[str, ...]:
    """All that the revision replaces, back to the last that the shore applied. Where there are too many to name,
    those that were sent come first."""
    family = db.revisions.family(row.type, row.id)
    found = list(family[str(row.revision_id)].replaces)
    seen = set(found)
    for revision_id in found:
        if revision_id in family and family[revision_id].verdict != "APPLIED":
            earlier = [each for each in family[revision_id].replaces if each not in seen]
            seen.update(earlier)
            found += earlier
    found.sort(key=lambda each: each in family and not family[each].is_packed)
    return tuple(found[:MAX_REPLACES])


def _bases(db: Store, rows: list[RevisionRow]) -> dict[Base, str]:
    bases: dict[Base, str] = {}
    room = MAX_BASE_BYTES
    for row in sorted(rows, key=lambda row: -len(row.body)):
        if len(bases) == MAX_BASES or len(row.body) < SMALLEST_BASE_BYTES:
            break
        for base in db.revisions.last_confirmed(row.type, row.id, SIMILAR_BASES)[: MAX_BASES - len(bases)]:
            name, size = Base(document_key(base.type, base.id), str(base.revision_id)), len(base.body.encode())
            if name not in bases and SMALLEST_BASE_BYTES <= size <= min(room, 8 * len(row.body)):
                bases[name], room = base.body, room - size
    return dict(reversed(bases.items()))  # what is nearest to the content is cheapest to point at
