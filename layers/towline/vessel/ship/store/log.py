"""The ship's copy of one of the shore's logs. It alone says what is stored ashore and what is closed."""

from functools import partial

from towline.vessel.protocol.log import (
    MAX_GAPS,
    MAX_UNAPPLIED,
    Cursor,
    Entry,
    LogPage,
    Progress,
    Snapshot,
    continuation,
    cut_position,
)
from towline.vessel.ship.store.blobs import ATTACHMENT, ROUTINE, UNFINISHED, Blobs, BlobState
from towline.vessel.ship.store.database import Database
from towline.vessel.ship.store.revisions import Revisions

_ERP_PACKET = "origin = 'erp' AND database IS NOT NULL"


class LogCopy:
    def __init__(self, db: Database, blobs: Blobs, revisions: Revisions, name: str) -> None:
        self._db, self._blobs, self._revisions, self._name = db, blobs, revisions, name

    def cursor(self) -> Cursor:
        query = "SELECT position, tag FROM log WHERE log = ? ORDER BY position DESC LIMIT 1"
        position, tag = self._db.sql(query, (self._name,)).fetchone() or (0, "")
        return Cursor(position=position, tag=tag)

    def progress(self) -> Progress:
        unapplied = f"{UNFINISHED} AND {_ERP_PACKET} AND log = ? AND position IS NOT NULL"
        query = f"SELECT DISTINCT position FROM parcels {unapplied} ORDER BY position LIMIT ?"
        gaps, cursor = self._gaps(), self.cursor()
        unread = (row[0] for row in self._db.sql(query, (self._name, MAX_UNAPPLIED + 1)))
        waiting = sorted({*gaps, *unread})[: MAX_UNAPPLIED + 1]
        applied = waiting.pop() - 1 if len(waiting) > MAX_UNAPPLIED else cursor.position
        return Progress(position=cursor.position, tag=cursor.tag, applied=applied, unapplied=tuple(waiting), gaps=gaps)

    def _gaps(self) -> tuple[int, ...]:
        query = "SELECT position FROM gaps WHERE log = ? ORDER BY position LIMIT ?"
        return tuple(row[0] for row in self._db.sql(query, (self._name, MAX_GAPS)))

    def has_news_since(self, told: Progress) -> bool:
        query, now = f"SELECT 1 FROM parcels WHERE log = ? AND position > ? AND {_ERP_PACKET}", self.progress()
        return bool(self._db.value(query, self._name, told.applied) or now.gaps or now.unapplied != told.unapplied)

    def follow(self, page: LogPage) -> None:
        if page.snapshot and not self.cursor().position:
            self._start_from(page.snapshot)
        cursor = self.cursor()
        tag_at = partial(self._db.value, "SELECT tag FROM log WHERE log = ? AND position = ?", self._name)
        if (position := cut_position(cursor, page, tag_at)) is not None:
            self._cut(position)
        for position, entry in page.filled.items():
            fill = "DELETE FROM gaps WHERE log = ? AND position = ?"
            if tag_at(position) == entry.tag and self._db.sql(fill, (self._name, position)).rowcount:
                self._name_its_blob(position, entry)
        for position, entry in enumerate(continuation(cursor, page), cursor.position + 1):
            self._append(position, entry)

    def _start_from(self, snapshot: Snapshot) -> None:
        self._db.sql("INSERT INTO log VALUES (?, ?, ?, NULL, NULL)", (self._name, snapshot.position, snapshot.tag))
        for blob in snapshot.packets:
            self._name_its_blob(snapshot.position, Entry(tag=snapshot.tag, erp=blob))

    def _append(self, position: int, entry: Entry) -> None:
        receipt = entry.receipt
        self._db.sql(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?)",
            (self._name, position, entry.tag, receipt and receipt.packet, receipt and receipt.model_dump_json()),
        )
        # A packet that the shore could not read may be packed anew, so its refusal closes nothing yet.
        if receipt and not receipt.refusal and (row := self._blobs.named(receipt.packet)):
            self._revisions.close_by(row.seq, receipt, position)
        if entry.is_gap:  # the answer to a file that was written before the upgrade
            self._db.sql("INSERT INTO gaps VALUES (?, ?)", (self._name, position))
        self._name_its_blob(position, entry)

    def _name_its_blob(self, position: int, entry: Entry) -> None:
        if (blob := entry.stored or entry.erp) is None:
            return
        if self._blobs.named(blob.checksum) is None:
            if blob.is_packet:
                self._blobs.add(blob, "erp" if entry.erp else "ship", ROUTINE, BlobState.WANTED)
            else:
                self._blobs.add(blob, "erp", ATTACHMENT, BlobState.PRUNED)
                self._db.set("attachmentsChanged", True)
        change = "UPDATE parcels SET log = ?, position = ?, logged_at = ?, held = '[]' WHERE checksum = ?"
        self._db.sql(change, (self._name, position, self._db.now(), blob.checksum))
        if blob.database == self._db.id:
            self._db.set("lastPacket", max(blob.number, self._db.setting("lastPacket") or 0))

    def _cut(self, position: int) -> None:
        """Forgets what a restored shore has lost, so that it is sent again."""
        self._db.sql("DELETE FROM log WHERE log = ? AND position > ?", (self._name, position))
        self._db.sql("DELETE FROM gaps WHERE log = ? AND position > ?", (self._name, position))
        self._db.sql("UPDATE parcels SET position = NULL WHERE log = ? AND position > ?", (self._name, position))
        if self._name == "log":
            self._db.sql("UPDATE parcels SET held = '[]' WHERE position IS NULL AND origin = 'ship'")
            reopen = "UPDATE revisions SET verdict = NULL, message = NULL, verdict_position = NULL"
            self._db.sql(f"{reopen} WHERE verdict_position > ?", (position,))
