"""Forms packets from the revisions that stand. One that was replaced before it left the ship is never sent."""

import json
import sqlite3

from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.names import checksum_of, document_key
from towline.vessel.protocol.packet import (
    MAX_BASE_BYTES,
    MAX_BASES,
    MAX_REPLACES,
    MAX_SHIP_REVISIONS,
    SHORE,
    Base,
    Revision,
)
from towline.vessel.ship.blobs import ROUTINE, URGENT, Blobs
from towline.vessel.ship.database import Database
from towline.vessel.ship.register import OPEN, attachments_of

FULL_PACKET_BYTES = 512 * 1024
SMALLEST_BASE_BYTES = 160  # naming a base costs 21 bytes
SIMILAR_BASES = 2


def pack(db: Database, blobs: Blobs, urgent: bool) -> int:
    """Forms one packet, if there is anything to put in it, and returns its size."""
    rows, size = list[sqlite3.Row](), 0
    query = f"SELECT * FROM revisions WHERE {OPEN} AND parcel IS NULL AND urgent = ? ORDER BY seq LIMIT ?"
    for row in db.sql(query, (urgent, MAX_SHIP_REVISIONS)):
        size += len(row["body"].encode()) + len(row["attachments"])
        if rows and size > FULL_PACKET_BYTES:
            break
        rows.append(row)
    if not rows:
        return 0
    rows.sort(key=lambda row: row["type"])  # like next to like compresses better
    db.add("lastPacket", 1)
    revisions = [_revision(db, row) for row in rows]
    manifest = packet.Manifest(sender=db.id, recipient=SHORE, number=db.setting("lastPacket"), revisions=revisions)
    data = packet.form(packet.Packet(manifest, [row["body"] for row in rows]), _bases(db, rows))
    blob = Blob(checksum=checksum_of(data), size=len(data), database=db.id, number=manifest.number)
    seq = blobs.add(blob, "ship", URGENT if urgent else ROUTINE, "whole", data)
    for slot, (row, revision) in enumerate(zip(rows, revisions, strict=True)):
        db.sql("UPDATE revisions SET parcel = ?, slot = ? WHERE seq = ?", (seq, slot, row["seq"]))
        for attachment in revision.attachments:
            db.sql("UPDATE parcels SET state = 'whole' WHERE checksum = ? AND state = 'kept'", (attachment.checksum,))
    return len(data)


def _revision(db: Database, row: sqlite3.Row) -> Revision:
    return Revision(
        type=row["type"],
        id=row["id"],
        number=row["number"],
        revision_id=row["revision_id"],
        replaces=_replaced_by(db, row),
        attachments=tuple(attachments_of(row)),
    )


def _replaced_by(db: Database, row: sqlite3.Row) -> tuple[str, ...]:
    """All that the revision replaces, back to the last that the shore applied. Where there are too many to name,
    those that were sent come first."""
    found: list[str] = json.loads(row["replaces"])
    if not found:
        return ()
    query = "SELECT revision_id, replaces, verdict, parcel FROM revisions WHERE type = ? AND id = ?"
    family = {each["revision_id"]: each for each in db.sql(query, (row["type"], row["id"]))}
    seen = set(found)
    for revision_id in found:
        if revision_id in family and family[revision_id]["verdict"] != "APPLIED":
            earlier = [each for each in json.loads(family[revision_id]["replaces"]) if each not in seen]
            seen.update(earlier)
            found += earlier
    found.sort(key=lambda each: each in family and family[each]["parcel"] is None)
    return tuple(found[:MAX_REPLACES])


def _bases(db: Database, rows: list[sqlite3.Row]) -> dict[Base, str]:
    bases: dict[Base, str] = {}
    room = MAX_BASE_BYTES
    for row in sorted(rows, key=lambda row: -len(row["body"])):
        if len(bases) == MAX_BASES or len(row["body"]) < SMALLEST_BASE_BYTES:
            break
        for base in _likely_bases(db, row)[: MAX_BASES - len(bases)]:
            name, size = Base(document_key(base["type"], base["id"]), base["revision_id"]), len(base["body"].encode())
            if name not in bases and SMALLEST_BASE_BYTES <= size <= min(room, 8 * len(row["body"])):
                bases[name], room = base["body"], room - size
    return dict(reversed(bases.items()))  # what is nearest to the content is cheapest to point at


def _likely_bases(db: Database, row: sqlite3.Row) -> list[sqlite3.Row]:
    """The document's own last confirmed revision, and otherwise the last confirmed ones of its type."""
    confirmed, latest = "WHERE verdict = 'APPLIED' AND type = ?", "ORDER BY seq DESC LIMIT ?"
    own = f"SELECT * FROM revisions INDEXED BY by_document {confirmed} AND id = ? {latest}"
    return (
        db.sql(own, (row["type"], row["id"], 1)).fetchall()
        or db.sql(f"SELECT * FROM revisions {confirmed} {latest}", (row["type"], SIMILAR_BASES)).fetchall()
    )
