"""The bytes of packets and attachments on the ship.

A blob's state is `wanted` until all of it is here, `arrived` until its documents are read, and then `whole`.
An attachment is `kept` until a packet names it. Bytes that are no longer needed are `pruned`, and the row stays, so
that the ship does not ask for them again. One that fails its checksum is `damaged`.
"""

import json
import sqlite3
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from towline.errors import TooLarge
from towline.vessel.codes import Code
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES, Owner
from towline.vessel.protocol.blobs import Blob, Chunk, Range
from towline.vessel.protocol.names import checksum_from
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship.database import Database

CHUNK_BYTES = 256 * 1024
URGENT, ROUTINE, ATTACHMENT = range(3)
UNFINISHED = "state IN ('wanted', 'arrived', 'damaged')"


def blob_of(row: sqlite3.Row) -> Blob:
    return Blob(checksum=row["checksum"], size=row["size"], database=row["database"], number=row["number"])


def held_ashore(row: sqlite3.Row) -> tuple[Range, ...]:
    return tuple((start, end) for start, end in json.loads(row["held"]))


class Blobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def named(self, checksum: str) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._db.sql("SELECT * FROM parcels WHERE checksum = ?", (checksum,)).fetchone()
        return row

    def add(self, blob: Blob, origin: Owner, turn: int, state: str, data: bytes = b"") -> int:
        inserted = self._db.sql(
            "INSERT INTO parcels (checksum, size, database, number, origin, turn, state, have)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
            (blob.checksum, blob.size, blob.database, blob.number, origin, turn, state),
        )
        seq = inserted.lastrowid or 0
        self._append(seq, 0, data)
        return seq

    def set_state(self, seq: int, state: str, trouble: str | None = None) -> None:
        self._db.sql("UPDATE parcels SET state = ?, trouble = ? WHERE seq = ?", (state, trouble, seq))

    def drop_bytes(self, seq: int, state: str, trouble: str | None = None) -> None:
        self._db.sql("DELETE FROM chunks WHERE parcel = ?", (seq,))
        self._db.sql("UPDATE parcels SET have = 0 WHERE seq = ?", (seq,))
        self.set_state(seq, state, trouble)

    def attach(self, file: Path) -> Attachment:
        """Copies a file in, a chunk at a time. The same bytes are kept and sent once."""
        seq, digest, size = self.add(Blob(checksum="-" * 24, size=0), "ship", ATTACHMENT, "kept"), sha256(), 0
        with file.open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                if max(size + len(chunk), file.stat().st_size) > MAX_ATTACHMENT_BYTES:
                    raise TooLarge(
                        f"{file} is larger than the limit of 100 MB for an attachment.", code=Code.OVER_LIMIT
                    )
                self._append(seq, size, chunk)
                digest.update(chunk)
                size += len(chunk)
        attachment = Attachment.read({"name": file.name, "size": size, "sha256": digest.hexdigest()}, Code.BAD_DOCUMENT)
        if known := self.named(attachment.checksum):
            self.drop_bytes(known["seq"], "kept" if known["state"] == "kept" else "whole")
            self._db.sql("UPDATE chunks SET parcel = ? WHERE parcel = ?", (known["seq"], seq))
            self._db.sql("DELETE FROM parcels WHERE seq = ?", (seq,))
            seq = known["seq"]
        self._db.sql(
            "UPDATE parcels SET checksum = ?, size = ?, have = ? WHERE seq = ?", (attachment.checksum, size, size, seq)
        )
        return attachment

    def take(self, chunk: Chunk) -> None:
        """Stores what continues a wanted blob. A late or repeated chunk adds nothing."""
        row = self.named(chunk.checksum)
        if row is None or row["state"] != "wanted" or not chunk.offset <= row["have"] <= chunk.offset + chunk.length:
            return
        self._append(row["seq"], row["have"], chunk.data[row["have"] - chunk.offset :])
        if chunk.offset + chunk.length < row["size"]:
            return
        if self.is_sound(row):
            self.set_state(row["seq"], "arrived" if row["database"] else "whole")
        else:
            self.drop_bytes(row["seq"], "wanted", "It came damaged from the shore, and is asked for again.")

    def chunks(self, seq: int) -> Iterator[bytes]:
        return (row[0] for row in self._db.sql("SELECT data FROM chunks WHERE parcel = ? ORDER BY offset", (seq,)))

    def is_sound(self, row: sqlite3.Row) -> bool:
        digest = sha256()
        for chunk in self.chunks(row["seq"]):
            digest.update(chunk)
        return bool(checksum_from(digest.hexdigest()) == row["checksum"])

    def read(self, seq: int, start: int, end: int) -> bytes:
        rows = self._db.sql(
            "SELECT offset, data FROM chunks WHERE parcel = ? AND offset > ? AND offset < ? ORDER BY offset",
            (seq, start - CHUNK_BYTES, end),
        )
        return b"".join(data[max(start - offset, 0) : end - offset] for offset, data in rows)

    def _append(self, seq: int, offset: int, data: bytes) -> None:
        for start in range(0, len(data), CHUNK_BYTES):
            self._db.sql(
                "INSERT INTO chunks VALUES (?, ?, ?)", (seq, offset + start, data[start : start + CHUNK_BYTES])
            )
        self._db.sql("UPDATE parcels SET have = ? WHERE seq = ?", (offset + len(data), seq))
