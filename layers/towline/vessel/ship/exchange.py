"""Makes the ship's requests and takes in the shore's replies, whether they travel by HTTP or as files."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import timedelta

from towline.errors import Invalid, Refused
from towline.model import iso
from towline.vessel.protocol import frames
from towline.vessel.protocol.blobs import Chunk, Range, gaps, with_range
from towline.vessel.protocol.log import Receipt
from towline.vessel.protocol.messages import MAX_CHUNKS, Reply, Request, Want
from towline.vessel.ship.blobs import ATTACHMENT, UNFINISHED, Blobs, blob_of, held_ashore
from towline.vessel.ship.database import Database
from towline.vessel.ship.log_copy import LogCopy
from towline.vessel.ship.packing import pack
from towline.vessel.ship.register import OPEN, Register
from towline.vessel.ship.unpacking import Unpacker

KEEP_CLOSED_DAYS = 90
CHUNK_OVERHEAD_BYTES = 120
WANT_BYTES = 60
_UNSENT = "FROM parcels INDEXED BY unsent WHERE position IS NULL AND origin = 'ship'"
_WANTED = f"FROM parcels INDEXED BY unfinished WHERE {UNFINISHED} AND state = 'wanted' AND position IS NOT NULL"

Sent = dict[str, tuple[Range, ...]]
"""What earlier frames of the same file carry."""


class Exchange:
    def __init__(self, db: Database, blobs: Blobs, register: Register) -> None:
        self._db, self._blobs, self._register = db, blobs, register
        self._unpacker = Unpacker(db, blobs, register)
        self._log, self._catalogue = LogCopy(db, blobs, "log"), LogCopy(db, blobs, "catalogue")

    def pack(self, everything: bool = False) -> None:
        """Routine documents are left unpacked while a packet still waits. A packet never changes, and one large
        packet costs less than the many small ones that each try on a dead link would leave."""
        with self._db.transaction():
            blocked = not everything and any(self._gaps(row, {}) for row in self._unsent() if row["turn"] != ATTACHMENT)
        for urgent in (True,) if blocked else (True, False):
            while True:
                with self._db.transaction():
                    if not pack(self._db, self._blobs, urgent):
                        break

    def request(self, data_bytes: int, sent: Sent | None = None) -> Request:
        """Carries up to so many bytes of what is owed, most urgent first. The caller sets `room` and `linger`."""
        with self._db.transaction():
            wants = self._db.sql(
                f"SELECT * {_WANTED} ORDER BY turn, seq LIMIT ?", (min(MAX_CHUNKS, 1 + data_bytes // (4 * WANT_BYTES)),)
            )
            asked = tuple(
                Want(checksum=row["checksum"], offset=row["have"], catalogue=row["log"] != "log") for row in wants
            )
            return Request(
                database=self._db.id,
                log=self._log.progress(),
                catalogue=self._catalogue.progress(),
                chunks=tuple(self._chunks(data_bytes - WANT_BYTES * len(asked), {} if sent is None else sent)),
                wants=asked,
                rejections=self._rejections(),
                open=self._register.counts()["open"],
                types=self._db.setting("typesFingerprint") or "",
            )

    def _unsent(self) -> Iterator[sqlite3.Row]:
        return iter(self._db.sql(f"SELECT * {_UNSENT} AND state = 'whole' ORDER BY turn, seq").fetchall())

    def _gaps(self, row: sqlite3.Row, sent: Sent) -> list[Range]:
        return list(gaps(sent.get(row["checksum"], held_ashore(row)), row["size"]))

    def _chunks(self, room: int, sent: Sent) -> Iterator[Chunk]:
        whole_room, count = room, 0
        for row in self._unsent():
            missing = self._gaps(row, sent)
            if not missing and row["checksum"] in sent:
                continue
            if row["database"] and not row["held"].strip("[]") and not self._blobs.is_sound(row):
                self._damaged(row)
                continue
            for start, end in missing or [(0, 0)]:  # with nothing missing, it asks whether the blob is stored yet
                room -= CHUNK_OVERHEAD_BYTES
                waits_for_the_next = (
                    count and row["database"] and room < row["size"] <= whole_room - CHUNK_OVERHEAD_BYTES
                )
                if room <= 0 or count == MAX_CHUNKS or waits_for_the_next:
                    return
                end = min(end, start + room)
                yield Chunk.of(blob_of(row), start, self._blobs.read(row["seq"], start, end))
                sent[row["checksum"]] = with_range(sent.get(row["checksum"], held_ashore(row)), (start, end))
                room, count = room - (end - start), count + 1

    def _rejections(self) -> tuple[Receipt, ...]:
        query = (
            "SELECT rejection FROM parcels WHERE rejection IS NOT NULL AND position IS NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM log WHERE packet = checksum) LIMIT 3"
        )
        return tuple(Receipt.model_validate_json(row[0]) for row in self._db.sql(query))

    def owes_data(self, sent: Sent | None = None) -> bool:
        """Documents or bytes remain that the shore does not hold."""
        with self._db.transaction(write=False):
            unpacked = self._db.value(f"SELECT 1 FROM revisions WHERE {OPEN} AND parcel IS NULL")
            return bool(unpacked) or any(self._gaps(row, sent or {}) for row in self._unsent())

    def has_news_since(self, request: Request) -> bool:
        """The ship wants something, or has applied packets of the ERP that the shore has not heard about."""
        with self._db.transaction(write=False):
            query = "SELECT 1 FROM parcels WHERE log = ? AND position > ? AND origin = 'erp'"
            logs = (("log", request.log, self._log), ("catalogue", request.catalogue, self._catalogue))
            return bool(self._db.value(f"SELECT 1 {_WANTED}") or self._rejections()) or any(
                self._db.value(query, name, told.applied) or copy.progress().unapplied != told.unapplied
                for name, told, copy in logs
            )

    def awaits_the_shore(self) -> bool:
        with self._db.transaction(write=False):
            return bool(self._db.value(f"SELECT 1 FROM revisions WHERE {OPEN}") or next(self._unsent(), None))

    def bytes_to_send(self) -> int:
        return sum(end - start for row in self._unsent() for start, end in self._gaps(row, {}))

    def troubles(self) -> list[str]:
        rows = self._db.sql(f"SELECT * FROM parcels WHERE {UNFINISHED} AND trouble IS NOT NULL LIMIT 20")
        return [f"{'Packet' if row['database'] else 'Attachment'} {row['checksum']}: {row['trouble']}" for row in rows]

    def seal(self, request: Request) -> bytes:
        enrolment = self._db.enrolment
        return frames.seal(request, enrolment.vessel_id, enrolment.key)

    def open(self, data: bytes) -> Reply:
        """Anything that is not the shore's own reply to this database is refused."""
        enrolment, frame = self._db.enrolment, frames.Frame.of(data, Reply)
        if frame.vessel_id != enrolment.vessel_id:
            raise Invalid(f"This reply is for the vessel {frame.vessel_id}, and this is {enrolment.vessel_id}.")
        reply, _ = frame.open(Reply, filter(None, (enrolment.key, self._db.setting("previousKey"))))
        if reply.database != self._db.id:
            raise Invalid(f"This reply is for the database {reply.database}, and this is {self._db.id}.")
        return reply

    def take(self, reply: Reply) -> None:
        if reply.refusal:
            raise Refused(reply.refusal.message, code=reply.refusal.code)
        with self._db.transaction():
            self._db.set("lastContact", self._db.now())
            if reply.types is not None:
                self._register.learn(reply.types)
            for checksum, held in reply.held.items():
                self._db.sql(
                    "UPDATE parcels SET held = ? WHERE checksum = ? AND position IS NULL", (json.dumps(held), checksum)
                )
            for copy, page in ((self._log, reply.log), (self._catalogue, reply.catalogue)):
                if page:
                    copy.follow(page)
            for row in filter(None, map(self._blobs.named, reply.damaged)):
                if row["state"] == "whole" and not self._blobs.is_sound(row):
                    self._damaged(row)
            for chunk in reply.chunks:
                self._blobs.take(chunk)
        self._unpacker.unpack_arrived()

    def _damaged(self, row: sqlite3.Row) -> None:
        if row["database"]:
            self._repack(row)
        else:
            self._blobs.set_state(row["seq"], "damaged", "Its copy on this ship is damaged. Attach the file again.")

    def _repack(self, row: sqlite3.Row) -> None:
        """The packet's bytes are gone, but its revisions are not: they go into a new one."""
        self._db.sql("UPDATE revisions SET parcel = NULL, slot = NULL WHERE parcel = ?", (row["seq"],))
        self._blobs.drop_bytes(row["seq"], "wanted")

    def tidy(self) -> None:
        """Only after a reply that accepted the ship's cursor and had nothing more to say."""
        before = iso(self._db.clock.now() - timedelta(days=KEEP_CLOSED_DAYS))
        query = (
            "SELECT seq FROM parcels INDEXED BY prunable WHERE state = 'whole' AND database IS NOT NULL"
            " AND logged_at < ? AND position IS NOT NULL"
            f" AND NOT EXISTS (SELECT 1 FROM revisions INDEXED BY unclosed WHERE {OPEN} AND parcel = parcels.seq)"
        )
        with self._db.transaction():
            for row in self._db.sql(query, (before,)).fetchall():
                self._blobs.drop_bytes(row["seq"], "pruned")
            for row in self._db.sql(f"SELECT * {_UNSENT} AND state = 'pruned'").fetchall():
                self._repack(row)  # the shore was restored to before it
