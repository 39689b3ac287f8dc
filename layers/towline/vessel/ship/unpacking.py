"""Reads the packets that have arrived: the ERP's, and the vessel's own that this database had lost."""

import json
import sqlite3

from towline import exact_json
from towline.errors import Invalid, TowlineError
from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.protocol.log import Receipt, Result
from towline.vessel.protocol.packet import Packet, Revision
from towline.vessel.ship.blobs import ATTACHMENT, UNFINISHED, Blobs
from towline.vessel.ship.database import Database
from towline.vessel.ship.register import Register


def close_by(db: Database, blob: int, receipt: Receipt, position: int) -> None:
    """A receipt closes the revisions of its packet, and no later ones."""
    query = "SELECT seq, slot FROM revisions INDEXED BY by_parcel WHERE parcel = ? AND verdict IS NULL"
    for row in db.sql(query, (blob,)).fetchall():
        if result := receipt.result(row["slot"]):
            change = "UPDATE revisions SET verdict = ?, message = ?, verdict_position = ? WHERE seq = ?"
            db.sql(change, (result.state, result.message, position, row["seq"]))


class Unpacker:
    def __init__(self, db: Database, blobs: Blobs, register: Register) -> None:
        self._db, self._blobs, self._register = db, blobs, register

    def unpack_arrived(self) -> None:
        """Each in a transaction of its own. A packet may be the base that an earlier one waits for."""
        query = f"SELECT seq FROM parcels INDEXED BY unfinished WHERE {UNFINISHED} AND state = 'arrived' ORDER BY seq"
        while True:
            with self._db.transaction(write=False):
                arrived = [row["seq"] for row in self._db.sql(query)]
            if not sum(map(self._unpack, arrived)):
                return

    def _unpack(self, seq: int) -> bool:
        with self._db.transaction():
            row = self._db.sql("SELECT * FROM parcels WHERE seq = ? AND state = 'arrived'", (seq,)).fetchone()
            if row is None:
                return False
            data, rejection = b"".join(self._blobs.chunks(seq)), None
            try:
                content = packet.read(data, self._bases(data))
            except Invalid as error:
                if packet.must_wait(error):
                    self._blobs.set_state(seq, "arrived", str(error))
                    return False
                rejection = Receipt.refusing(row["checksum"], str(error))
            else:
                if row["origin"] == "erp":
                    rejection = self._from_erp(row, content)
                else:
                    self._recovered(row, content)
            if rejection and row["origin"] == "erp":
                self._db.sql("UPDATE parcels SET rejection = ? WHERE seq = ?", (rejection.model_dump_json(), seq))
            self._blobs.set_state(seq, "whole")
            return True

    def _bases(self, data: bytes) -> dict[packet.Base, str]:
        query = "SELECT body FROM revisions WHERE revision_id = ? AND parcel IS NOT NULL"
        found = {base: self._db.value(query, base.revision_id) for base in packet.bases_of(data)}
        return {base: body for base, body in found.items() if body is not None}

    def _from_erp(self, row: sqlite3.Row, content: Packet) -> Receipt | None:
        """Returns a receipt where something was refused; the cursor speaks for the rest."""
        results: dict[int, Result | None] = {}
        types = self._register.types
        for slot, (revision, body) in enumerate(content):
            try:
                types.accept(revision.type, revision.id, body, "erp")
            except TowlineError as error:
                results[slot] = Result(state="REJECTED", message=str(error))
                continue
            name = (revision.type, revision.id)
            if not self._db.value(
                "SELECT 1 FROM revisions WHERE type = ? AND id = ? AND parcel > ?", *name, row["seq"]
            ):
                self._db.sql("DELETE FROM revisions WHERE type = ? AND id = ? AND verdict = 'RECEIVED'", name)
                self._insert(row, slot, revision, body, rank=0, verdict="RECEIVED")
        return Receipt.of(row["checksum"], results) if results else None

    def _recovered(self, row: sqlite3.Row, content: Packet) -> None:
        for slot, (revision, body) in enumerate(content):
            if revision.revision_id and _is_an_object(body):
                self._recover(row, slot, revision.revision_id, revision, body)
        query = "SELECT position, receipt FROM log WHERE packet = ? ORDER BY position"
        for position, receipt in self._db.sql(query, (row["checksum"],)).fetchall():
            close_by(self._db, row["seq"], Receipt.model_validate_json(receipt), position)

    def _recover(self, row: sqlite3.Row, slot: int, revision_id: str, revision: Revision, body: str) -> None:
        name = (revision.type, revision.id)
        query = "SELECT seq, revision_id, rank, replaces FROM revisions WHERE type = ? AND id = ? ORDER BY rank"
        family = self._db.sql(query, name).fetchall()
        if known := next((each for each in family if each["revision_id"] == revision_id), None):
            change = "UPDATE revisions SET parcel = ?, slot = ? WHERE seq = ? AND parcel IS NULL"
            self._db.sql(change, (row["seq"], slot, known["seq"]))
        else:
            lineage = Lineage(
                heads=tuple(each["revision_id"] for each in family if each["rank"] is not None),
                replaced=tuple(earlier for each in family for earlier in json.loads(each["replaces"])),
            ).with_revision(revision_id, revision.replaces)
            self._insert(row, slot, revision, body, rank=None, verdict=None)
            self._db.sql("UPDATE revisions SET rank = NULL WHERE type = ? AND id = ? AND rank IS NOT NULL", name)
            for rank, head in enumerate(lineage.heads):
                change = "UPDATE revisions SET rank = ? WHERE type = ? AND id = ? AND revision_id = ?"
                self._db.sql(change, (rank, *name, head))
        for attachment in revision.attachments:
            if (blob := self._blobs.named(attachment.checksum)) is None:
                self._blobs.add(Blob(checksum=attachment.checksum, size=attachment.size), "ship", ATTACHMENT, "wanted")
            elif blob["state"] == "kept":
                self._blobs.set_state(blob["seq"], "whole")

    def _insert(
        self, row: sqlite3.Row, slot: int, revision: Revision, body: str, rank: int | None, verdict: str | None
    ) -> None:
        self._db.sql(
            "INSERT INTO revisions"
            " (type, id, rank, number, revision_id, replaces, attachments, written_at, parcel, slot, verdict, body)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(revision.type, revision.id, rank, revision.number, revision.revision_id),
                *(json.dumps(revision.replaces), exact_json.dumps(revision.attachments), self._db.now()),
                *(row["seq"], slot, verdict, body),
            ),
        )


def _is_an_object(body: str) -> bool:
    try:
        return isinstance(exact_json.loads(body), dict)
    except Invalid:
        return False
