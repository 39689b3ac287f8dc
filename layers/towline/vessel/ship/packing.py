"""Forms packets from the revisions that stand. One that was replaced before it left the ship is never sent."""

from collections.abc import Iterable, Iterator, Sequence

from towline import exact_json
from towline.vessel.documents.references import NAMING_DEPTH, named_by
from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.names import checksum_of, document_key
from towline.vessel.protocol.packet import MAX_BASE_BYTES, MAX_BASES, MAX_REPLACES, MAX_SHIP_REVISIONS, SHORE, Base
from towline.vessel.ship.store import Store, Tables
from towline.vessel.ship.store.blobs import ROUTINE, URGENT, BlobRow, BlobState
from towline.vessel.ship.store.revision_rows import RevisionRow

FULL_PACKET_BYTES = 512 * 1024
SMALLEST_BASE_BYTES = 160  # naming a base costs 21 bytes
SIMILAR_BASES = 2


def pack(db: Store, urgent: bool) -> bool:
    """Forms one packet, and says whether anything waited for one."""
    rows, size = list[RevisionRow](), 0
    for row in _named_first(db, db.revisions.to_pack(urgent, MAX_SHIP_REVISIONS), urgent, set(), NAMING_DEPTH):
        size += len(row.body.encode()) + len(row.attachments_json)
        if rows and (size > FULL_PACKET_BYTES or len(rows) == MAX_SHIP_REVISIONS):
            break
        rows.append(row)
    if sound := sound_among(db, rows):
        _form(db, sound, _bases(db, sound), URGENT if urgent else ROUTINE)
    return bool(rows)


def _named_first(
    db: Store, rows: Iterable[RevisionRow], urgent: bool, seen: set[int], depth: int
) -> Iterator[RevisionRow]:
    """Each comes after the unsent documents that it names. One that waits in a routine packet travels twice, rather
    than hold up an urgent one; the shore applies it once."""
    for row in rows:
        if row.seq in seen:
            continue
        seen.add(row.seq)
        if depth and row.is_sound and 'Id"' in row.body:
            for kind, names in named_by(exact_json.loads(row.body)).items():
                yield from _named_first(db, db.revisions.unsent_among(kind, names, urgent), urgent, seen, depth - 1)
        yield row


def pack_anew(db: Store, old: BlobRow) -> None:
    """Puts all that a packet held into one that builds on nothing, and so can be read whatever the shore has lost."""
    rows = sound_among(db, db.revisions.in_packet(old.seq))
    db.revisions.empty_packet(old.seq)
    db.blobs.drop_bytes(old.seq, BlobState.PRUNED)
    if rows:
        _form(db, rows, {}, old.priority)


def sound_among(db: Store, rows: list[RevisionRow]) -> list[RevisionRow]:
    """The others are marked as damaged."""
    for row in rows:
        if not row.is_sound:
            db.revisions.mark_damaged(row.seq)
    return [row for row in rows if row.is_sound]


def _form(db: Store, rows: list[RevisionRow], bases: dict[Base, str], priority: int) -> None:
    db.add("lastPacket", 1)
    revisions = [as_sent(row, replaced_by(db, row)) for row in rows]
    manifest = packet.Manifest(sender=db.id, recipient=SHORE, number=db.setting("lastPacket"), revisions=revisions)
    version = packet.CONTRACT_VERSION if any(row.cancelled for row in rows) else packet.FIRST_VERSION
    content = packet.Packet(manifest, [row.body for row in rows])
    data = packet.form(content, bases, version=version)
    if (db.setting("shoreReads") or db.enrolment.reads) >= packet.CONTRACT_VERSION:
        data = min(data, packet.form_with_ppmd(content, bases) or data, key=len)  # zstd does better on differences
    blob = Blob(checksum=checksum_of(data), size=len(data), database=db.id, number=manifest.number)
    seq = db.blobs.add(blob, "ship", priority, BlobState.WHOLE, data)
    for slot, row in enumerate(rows):
        db.revisions.put_in_packet(row.seq, seq, slot)
        for attachment in row.attachments:
            db.blobs.mark_named(attachment)


def as_sent(row: RevisionRow, replaces: Sequence[str]) -> packet.Revision:
    return packet.Revision(
        type=row.type,
        id=row.id,
        number=row.number,
        revision_id=row.revision_id,
        replaces=tuple(replaces[:MAX_REPLACES]),
        attachments=tuple(row.attachments),
        cancelled=row.cancelled,
        order=row.marks.order,
        ahead=row.marks.ahead,
        minute=row.minute,
    )


def replaced_by(db: Tables, row: RevisionRow, past_applied: bool = False) -> list[str]:
    """All that the revision replaces, back to the last that the shore applied. Those that were sent come first,
    since there may be too many to name."""
    if not row.replaces:
        return []
    family = db.revisions.family(row.type, row.id)
    found = row.replaces
    seen = set(found)
    for revision_id in found:
        if revision_id in family and (past_applied or family[revision_id].verdict != "APPLIED"):
            earlier = [each for each in family[revision_id].replaces if each not in seen]
            seen.update(earlier)
            found += earlier
    return sorted(found, key=lambda each: each in family and not family[each].is_packed)


def _bases(db: Store, rows: list[RevisionRow]) -> dict[Base, str]:
    bases: dict[Base, str] = {}
    room = MAX_BASE_BYTES
    for row in sorted(rows, key=lambda row: -len(row.body)):
        if len(bases) == MAX_BASES or len(row.body) < SMALLEST_BASE_BYTES:
            break
        for base in sound_among(db, db.revisions.last_confirmed(row.type, row.id, SIMILAR_BASES))[
            : MAX_BASES - len(bases)
        ]:
            name, size = Base(document_key(base.type, base.id), str(base.revision_id)), len(base.body.encode())
            if name not in bases and SMALLEST_BASE_BYTES <= size <= min(room, 8 * len(row.body)):
                bases[name], room = base.body, room - size
    return dict(reversed(bases.items()))  # what is nearest to the content is cheapest to point at
