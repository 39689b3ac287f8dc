"""The bytes of packets and attachments on the ship."""

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from towline.errors import TooLarge
from towline.vessel.codes import Code
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES, Owner
from towline.vessel.protocol.blobs import Blob, Chunk, Range
from towline.vessel.protocol.log import Receipt
from towline.vessel.protocol.names import checksum_from
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship.store.database import Database
from towline.vessel.ship.store.revisions import OPEN

CHUNK_BYTES = 256 * 1024
URGENT, ROUTINE, ATTACHMENT = range(3)  # the priorities, in the order of sending
FETCHED_AGAIN = "Its copy on this ship is damaged. The next sync fetches it from the shore."
# SQLite uses a partial index only where the query spells out the index's condition.
UNFINISHED = "INDEXED BY unfinished WHERE state IN ('wanted', 'arrived', 'damaged')"
_UNSENT = "INDEXED BY unsent WHERE position IS NULL AND origin = 'ship'"
_REFUSES = "(json_extract(receipt, '$.refusal') IS NOT NULL)"


class BlobState(StrEnum):
    """A blob begins KEPT if it is attached here, and WHOLE if it is packed here. Otherwise a packet begins WANTED,
    and an attachment PRUNED. An attachment's origin is the ship once a revision of the ship's has it.

    KEPT     -> WHOLE    a packet names the attachment, so it may be sent
    WANTED   -> ARRIVED  all of a packet has come; an attachment is WHOLE at once
    ARRIVED  -> WHOLE    its documents are read
    WHOLE    -> PRUNED   a packet is long closed, fails its checksum, or was packed anew; its row stays, so that the
                         ship does not ask for it again
    any      -> PRUNED   no standing revision has the attachment
    PRUNED   -> WANTED   a revision from the packet is damaged; or a standing revision has the attachment
    WHOLE    -> DAMAGED  an attachment fails its checksum; attaching the file again makes it WHOLE
    WANTED   -> DAMAGED  the shore's whole log does not name the attachment
    DAMAGED  -> WANTED   the shore has the attachment
    """

    KEPT = "kept"
    WANTED = "wanted"
    ARRIVED = "arrived"
    WHOLE = "whole"
    PRUNED = "pruned"
    DAMAGED = "damaged"


class BlobRow(NamedTuple):
    state: BlobState
    held_ashore: tuple[Range, ...]
    seq: int
    checksum: str
    size: int
    database: str | None
    number: int
    origin: Owner
    priority: int
    bytes_here: int
    log: str
    position: int | None
    trouble: str | None

    @property
    def is_here(self) -> bool:
        return self.state in (BlobState.KEPT, BlobState.WHOLE)


def _too_large(file: Path) -> TooLarge:
    return TooLarge(f"{file} is larger than the limit of 100 MB for an attachment.", code=Code.OVER_LIMIT)


class Blobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _rows(self, clauses: str, *values: object) -> list[BlobRow]:
        columns = "state, held, seq, checksum, size, database, number, origin, turn, have, log, position, trouble"
        rows = self._db.sql(f"SELECT {columns} FROM parcels {clauses}", values)
        return [BlobRow(BlobState(state), tuple(map(tuple, json.loads(held))), *rest) for state, held, *rest in rows]

    def named(self, checksum: str) -> BlobRow | None:
        rows = self._rows("WHERE checksum = ?", checksum)
        return rows[0] if rows else None

    def unsent(self, lowest_priority: int = ATTACHMENT) -> list[BlobRow]:
        """The ship's own that the log does not show as stored, most urgent first."""
        return self._rows(f"{_UNSENT} AND state = 'whole' AND turn <= ? ORDER BY turn, seq", lowest_priority)

    def wanted(self, most: int, lowest_priority: int = ATTACHMENT) -> list[BlobRow]:
        clauses = f"{UNFINISHED} AND state = 'wanted' AND position IS NOT NULL AND turn <= ? ORDER BY turn, seq LIMIT ?"
        return self._rows(clauses, lowest_priority, most)

    def bytes_wanted(self) -> int:
        return int(
            self._db.value(f"SELECT total(size - have) FROM parcels {UNFINISHED} AND state = 'wanted' AND position")
        )

    def wants_own_packets(self) -> bool:
        own = "state = 'wanted' AND position IS NOT NULL AND origin = 'ship' AND database IS NOT NULL"
        return bool(self._db.value(f"SELECT 1 FROM parcels {UNFINISHED} AND {own}"))

    def arrived(self) -> list[BlobRow]:
        return self._rows(f"{UNFINISHED} AND state = 'arrived' ORDER BY seq")

    def troubled(self) -> list[BlobRow]:
        return self._rows(f"{UNFINISHED} AND (trouble IS NOT NULL OR state = 'damaged')")

    def held(self) -> list[BlobRow]:
        """All whose bytes are here."""
        return self._rows("WHERE state IN ('kept', 'arrived', 'whole')")

    def attachments(self) -> list[BlobRow]:
        return self._rows("WHERE database IS NULL")

    def unsettled_packets(self) -> list[BlobRow]:
        """The ship's own that are still to be stored, or that hold open revisions which no receipt has taken up."""
        has_content = "(state = 'whole' OR EXISTS (SELECT 1 FROM revisions WHERE parcel = parcels.seq))"
        unsent = self._rows(f"{_UNSENT} AND database IS NOT NULL AND {has_content} ORDER BY turn, seq")
        return unsent + self._rows(
            f"WHERE seq IN (SELECT parcel FROM revisions INDEXED BY unclosed WHERE {OPEN} AND parcel IS NOT NULL)"
            " AND position IS NOT NULL AND state IN ('whole', 'pruned') AND NOT EXISTS"
            f" (SELECT 1 FROM log WHERE packet = parcels.checksum AND NOT {_REFUSES})"
        )

    def is_refused(self, checksum: str) -> bool:
        """The shore has said that it cannot read the packet."""
        return bool(self._db.value(f"SELECT 1 FROM log WHERE packet = ? AND {_REFUSES}", checksum))

    def has_packets_of(self, database: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM parcels WHERE database = ?", database))

    def prunable(self, before: str) -> list[BlobRow]:
        """Packets that were logged before that time, and hold nothing open."""
        return self._rows(
            "INDEXED BY prunable WHERE state = 'whole' AND database IS NOT NULL"
            " AND logged_at < ? AND position IS NOT NULL"
            f" AND NOT EXISTS (SELECT 1 FROM revisions INDEXED BY unclosed WHERE {OPEN} AND parcel = parcels.seq)",
            before,
        )

    def unlogged_rejections(self) -> tuple[Receipt, ...]:
        query = (
            "SELECT rejection FROM parcels WHERE rejection IS NOT NULL AND position IS NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM log WHERE packet = checksum) LIMIT 3"
        )
        return tuple(Receipt.model_validate_json(row[0]) for row in self._db.sql(query))

    def add(self, blob: Blob, origin: Owner, priority: int, state: BlobState, data: bytes = b"") -> int:
        columns = "checksum, size, database, number, origin, turn, state, have"
        values = blob.checksum, blob.size, blob.database, blob.number, origin, priority, state
        seq = self._db.sql(f"INSERT INTO parcels ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, 0)", values).lastrowid or 0
        self._append(seq, 0, data)
        return seq

    def set_state(self, seq: int, state: BlobState, trouble: str | None = None) -> None:
        self._db.sql("UPDATE parcels SET state = ?, trouble = ? WHERE seq = ?", (state, trouble, seq))

    def set_rejection(self, seq: int, rejection: Receipt) -> None:
        self._db.sql("UPDATE parcels SET rejection = ? WHERE seq = ?", (rejection.model_dump_json(), seq))

    def set_held_ashore(self, checksum: str, held: tuple[Range, ...]) -> None:
        change = "UPDATE parcels SET held = ? WHERE checksum = ? AND position IS NULL"
        self._db.sql(change, (json.dumps(held), checksum))

    def drop_bytes(self, seq: int, state: BlobState, trouble: str | None = None) -> None:
        self._db.sql("DELETE FROM chunks WHERE parcel = ?", (seq,))
        self._db.sql("UPDATE parcels SET have = 0, state = ?, trouble = ? WHERE seq = ?", (state, trouble, seq))

    def discard(self, row: BlobRow) -> None:
        """For a blob that fails its checksum. What a packet that has been read held is in its revisions too."""
        if row.state is BlobState.ARRIVED:
            self.drop_bytes(row.seq, BlobState.WANTED, FETCHED_AGAIN)
        else:
            self.drop_bytes(row.seq, BlobState.PRUNED if row.database else BlobState.DAMAGED)

    def mark_named(self, attachment: Attachment) -> None:
        """A packet of the ship's names the attachment, so it may be sent if it is here."""
        if (row := self.named(attachment.checksum)) is None:
            self.add(Blob(checksum=attachment.checksum, size=attachment.size), "ship", ATTACHMENT, BlobState.PRUNED)
            self._db.set("attachmentsChanged", True)
            return
        self._db.sql("UPDATE parcels SET origin = 'ship' WHERE seq = ?", (row.seq,))
        if row.state is BlobState.KEPT:
            self.set_state(row.seq, BlobState.WHOLE)

    def mark_lost(self) -> bool:
        """The ship's attachments that are wanted, and that the log does not name. Says whether there were any."""
        lost = f"{UNFINISHED} AND state = 'wanted' AND position IS NULL AND database IS NULL AND origin = 'ship'"
        return bool(
            self._db.sql(f"UPDATE parcels SET state = 'damaged' WHERE seq IN (SELECT seq FROM parcels {lost})").rowcount
        )

    def attach(self, file: Path) -> Attachment:
        with file.open("rb") as stream:
            if file.stat().st_size > MAX_ATTACHMENT_BYTES:
                raise _too_large(file)
            return self.keep(file, iter(partial(stream.read, CHUNK_BYTES), b""))

    def keep(self, file: Path, chunks: Iterable[bytes]) -> Attachment:
        """Copies a file in, a chunk at a time. The same bytes are kept and sent once."""
        seq = self.add(Blob(checksum="-" * 24, size=0), "ship", ATTACHMENT, BlobState.KEPT)
        digest, size = sha256(), 0
        for chunk in chunks:
            if size + len(chunk) > MAX_ATTACHMENT_BYTES:
                raise _too_large(file)
            self._append(seq, size, chunk)
            digest.update(chunk)
            size += len(chunk)
        attachment = Attachment.read({"name": file.name, "size": size, "sha256": digest.hexdigest()}, Code.BAD_DOCUMENT)
        if known := self.named(attachment.checksum):
            self.drop_bytes(known.seq, BlobState.KEPT if known.state is BlobState.KEPT else BlobState.WHOLE)
            self._db.sql("UPDATE chunks SET parcel = ? WHERE parcel = ?", (known.seq, seq))
            self._db.sql("DELETE FROM parcels WHERE seq = ?", (seq,))
            seq = known.seq
        change = "UPDATE parcels SET checksum = ?, size = ?, have = ? WHERE seq = ?"
        self._db.sql(change, (attachment.checksum, size, size, seq))
        return attachment

    def take(self, chunk: Chunk) -> None:
        """Stores what continues a wanted blob. A late or repeated chunk adds nothing."""
        row, end = self.named(chunk.checksum), chunk.offset + chunk.length
        if row is None or row.state is not BlobState.WANTED or not chunk.offset <= row.bytes_here <= end:
            return
        self._append(row.seq, row.bytes_here, chunk.data[row.bytes_here - chunk.offset :])
        if end < row.size:
            return
        if self.is_sound(row):
            self.set_state(row.seq, BlobState.ARRIVED if row.database else BlobState.WHOLE)
        else:
            self.drop_bytes(row.seq, BlobState.WANTED, "It came damaged from the shore, and is asked for again.")

    def chunks(self, seq: int) -> Iterator[bytes]:
        query = "SELECT CAST(data AS BLOB) FROM chunks WHERE parcel = ? ORDER BY offset"
        return (row[0] or b"" for row in self._db.sql(query, (seq,)))

    def is_sound(self, row: BlobRow) -> bool:
        digest = sha256()
        for chunk in self.chunks(row.seq):
            digest.update(chunk)
        return checksum_from(digest.hexdigest()) == row.checksum

    def read(self, seq: int, start: int, end: int) -> bytes:
        query = "SELECT offset, data FROM chunks WHERE parcel = ? AND offset > ? AND offset < ? ORDER BY offset"
        rows = self._db.sql(query, (seq, start - CHUNK_BYTES, end))
        return b"".join(data[max(start - offset, 0) : end - offset] for offset, data in rows)

    def _append(self, seq: int, offset: int, data: bytes) -> None:
        for start in range(0, len(data), CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            self._db.sql("INSERT INTO chunks VALUES (?, ?, ?)", (seq, offset + start, chunk))
        self._db.sql("UPDATE parcels SET have = ? WHERE seq = ?", (offset + len(data), seq))
