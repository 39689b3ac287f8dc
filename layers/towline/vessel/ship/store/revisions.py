"""Every revision that the ship wrote, and the standing revision of each of the ERP's documents."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, cast

from towline import exact_json
from towline.vessel.protocol.log import Receipt, Verdict
from towline.vessel.protocol.names import REVISION_ID_BYTES, random_name
from towline.vessel.protocol.packet import Attachment, Revision
from towline.vessel.ship.store.database import Database

OPEN = "rank IS NOT NULL AND verdict IS NULL"
_IN_CONFLICT = "SELECT DISTINCT type, id FROM revisions INDEXED BY in_conflict WHERE rank > 0"
_SELECT = """
    SELECT seq, type, id, number, revision_id, replaces != '[]', attachments, urgent, written_at, parcel, verdict,
        message, body, (SELECT position FROM parcels WHERE seq = parcel),
        EXISTS (SELECT 1 FROM revisions AS rival WHERE (type, id) = (revisions.type, revisions.id) AND rank > 0)
    FROM revisions
"""
_INSERT = (
    "INSERT INTO revisions (type, id, number, revision_id, replaces, attachments, body, written_at,"
    " rank, urgent, parcel, slot, verdict) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)


class RevisionRow(NamedTuple):
    seq: int
    type: str
    id: str
    number: int
    revision_id: str | None
    is_edit: bool
    attachments_json: str
    urgent: bool
    written_at: str
    blob: int | None
    verdict: Literal[Verdict, "RECEIVED"] | None
    message: str | None
    body: str
    log_position: int | None
    in_conflict: bool

    @property
    def attachments(self) -> list[Attachment]:
        text = self.attachments_json
        return [] if text == "[]" else [Attachment.model_validate(each) for each in json.loads(text)]


class Relative(NamedTuple):
    """A revision's place in its document's history, without the body, which may have megabytes."""

    replaces: list[str]
    seq: int
    is_head: bool
    is_packed: bool
    verdict: str | None


class Revisions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _rows(self, clauses: str, *values: object) -> Iterator[RevisionRow]:
        return map(RevisionRow._make, self._db.sql(_SELECT + clauses, values))

    def heads(self, kind: str, name: str) -> list[RevisionRow]:
        """The revision shown, and then any in conflict with it."""
        return list(self._rows("WHERE type = ? AND id = ? AND rank IS NOT NULL ORDER BY rank", kind, name))

    def shown(self, kind: str | None) -> Iterator[RevisionRow]:
        if kind:
            return self._rows("WHERE rank = 0 AND type = ? ORDER BY type, id", kind)
        return self._rows("WHERE rank = 0 ORDER BY type, id")

    def page(self, kind: str | None, newest: bool, after: Sequence[str], limit: int) -> list[tuple[int, str, str]]:
        """The seq, type and ID of shown revisions. `after` is empty, or a seq if `newest`, or else a type and an ID."""
        where, values = ("rank = 0 AND type = ?", [kind]) if kind else ("rank = 0", [])
        if after:
            where += " AND seq < CAST(? AS INTEGER)" if newest else " AND (type, id) > (?, ?)"
        query = f"SELECT seq, type, id FROM revisions WHERE {where} ORDER BY {'seq DESC' if newest else 'type, id'}"
        return self._db.sql(f"{query} LIMIT ?", (*values, *after, limit)).fetchall()

    def fields(self, kinds: Sequence[str], fields: Sequence[str], ids: list[str] | None = None) -> Iterator[Any]:
        """The type, the ID and those fields of the body, for each document of the types, or those with the IDs."""
        columns = ", ".join(f"json_extract(body, '$.{field}')" for field in fields)
        marks = ", ".join("?" for _ in kinds)
        query = f"SELECT type, id, {columns} FROM revisions WHERE type IN ({marks}) AND rank = 0"
        if ids is None:
            return self._db.sql(query, kinds)
        return self._db.sql(f"{query} AND id IN (SELECT value FROM json_each(?))", (*kinds, exact_json.dumps(ids)))

    def referring(self, kind: str, field: str, ids: list[str]) -> list[tuple[str, str]]:
        """The ID of each document whose field holds one of the IDs, and which one, oldest first."""
        query = (
            f"SELECT id, json_extract(body, '$.{field}') AS target FROM revisions"
            " WHERE type = ? AND rank = 0 AND target IN (SELECT value FROM json_each(?)) ORDER BY seq"
        )
        return self._db.sql(query, (kind, exact_json.dumps(ids))).fetchall()

    def to_pack(self, urgent: bool, limit: int) -> Iterator[RevisionRow]:
        return self._rows(f"WHERE {OPEN} AND parcel IS NULL AND urgent = ? ORDER BY seq LIMIT ?", urgent, limit)

    def last_confirmed(self, kind: str, name: str, similar: int) -> list[RevisionRow]:
        """The document's own last confirmed revision, and otherwise the last confirmed ones of its type."""
        confirmed, latest = "WHERE verdict = 'APPLIED' AND type = ?", "ORDER BY seq DESC LIMIT ?"
        own = list(self._rows(f"INDEXED BY by_document {confirmed} AND id = ? {latest}", kind, name, 1))
        return own or list(self._rows(f"{confirmed} {latest}", kind, similar))

    def family(self, kind: str, name: str) -> dict[str, Relative]:
        """By revision ID, in order of rank."""
        columns = "revision_id, replaces, seq, rank IS NOT NULL, parcel IS NOT NULL, verdict"
        rows = self._db.sql(f"SELECT {columns} FROM revisions WHERE type = ? AND id = ? ORDER BY rank", (kind, name))
        return {revision_id: Relative(json.loads(replaces), *rest) for revision_id, replaces, *rest in rows}

    def packed_body(self, revision_id: str) -> str | None:
        query = "SELECT body FROM revisions WHERE revision_id = ? AND parcel IS NOT NULL"
        return cast(str | None, self._db.value(query, revision_id))

    def last_written(self) -> str:
        query = "SELECT revision_id FROM revisions WHERE revision_id IS NOT NULL ORDER BY seq DESC LIMIT 1"
        return self._db.value(query) or ""

    def in_conflict(self) -> list[tuple[str, str]]:
        return self._db.sql(f"{_IN_CONFLICT} ORDER BY type, id").fetchall()

    def any_open(self, to_pack: bool = False) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM revisions WHERE {OPEN} {'AND parcel IS NULL' if to_pack else ''}"))

    def counts(self) -> tuple[int, int, int]:
        """Documents that are open, rejected, and in conflict."""
        return (
            self._db.value(f"SELECT count(*) FROM revisions WHERE {OPEN}"),
            self._db.value("SELECT count(*) FROM revisions WHERE rank = 0 AND verdict = 'REJECTED'"),
            self._db.value(f"SELECT count(*) FROM ({_IN_CONFLICT})"),
        )

    def add(
        self, kind: str, name: str, body: str, attachments: list[Attachment], urgent: bool, replaced: list[RevisionRow]
    ) -> None:
        """Writes a revision of the ship's own."""
        for row in replaced:
            self._db.sql("UPDATE revisions SET rank = NULL WHERE seq = ?", (row.seq,))
        number = max((row.number for row in replaced), default=0) + 1
        names = kind, name, number, random_name(self._db.clock, REVISION_ID_BYTES)
        replaces = json.dumps([row.revision_id for row in replaced])
        files = exact_json.dumps(attachments) if attachments else "[]"
        self._db.sql(_INSERT, (*names, replaces, files, body, self._db.now(), 0, urgent, None, None, None))

    def add_from_erp(self, blob: int, slot: int, revision: Revision, body: str) -> None:
        """It takes the place of the document, unless that came in a packet which the log named later."""
        name = (revision.type, revision.id)
        if not self._db.value("SELECT 1 FROM revisions WHERE type = ? AND id = ? AND parcel > ?", *name, blob):
            self._db.sql("DELETE FROM revisions WHERE type = ? AND id = ? AND verdict = 'RECEIVED'", name)
            self._insert(blob, slot, revision, body, rank=0, verdict="RECEIVED")

    def add_recovered(self, blob: int, slot: int, revision: Revision, body: str, heads: Sequence[str]) -> None:
        name = (revision.type, revision.id)
        self._insert(blob, slot, revision, body, rank=None, verdict=None)
        self._db.sql("UPDATE revisions SET rank = NULL WHERE type = ? AND id = ? AND rank IS NOT NULL", name)
        for rank, head in enumerate(heads):
            change = "UPDATE revisions SET rank = ? WHERE type = ? AND id = ? AND revision_id = ?"
            self._db.sql(change, (rank, *name, head))

    def _insert(self, blob: int, slot: int, new: Revision, body: str, rank: int | None, verdict: str | None) -> None:
        names = new.type, new.id, new.number, new.revision_id
        lists = json.dumps(new.replaces), exact_json.dumps(new.attachments)
        self._db.sql(_INSERT, (*names, *lists, body, self._db.now(), rank, False, blob, slot, verdict))

    def make_urgent(self, row: RevisionRow) -> None:
        """Its packet too, if it has one."""
        self._db.sql("UPDATE revisions SET urgent = 1 WHERE seq = ?", (row.seq,))
        self._db.sql("UPDATE parcels SET turn = 0 WHERE seq = ?", (row.blob,))

    def put_in_packet(self, seq: int, blob: int, slot: int) -> None:
        self._db.sql("UPDATE revisions SET parcel = ?, slot = ? WHERE seq = ? AND parcel IS NULL", (blob, slot, seq))

    def empty_packet(self, blob: int) -> None:
        self._db.sql("UPDATE revisions SET parcel = NULL, slot = NULL WHERE parcel = ?", (blob,))

    def close_by(self, blob: int, receipt: Receipt, position: int) -> None:
        """A receipt closes the revisions of its packet, and no later ones."""
        query = "SELECT seq, slot FROM revisions INDEXED BY by_parcel WHERE parcel = ? AND verdict IS NULL"
        for seq, slot in self._db.sql(query, (blob,)).fetchall():
            if result := receipt.result(slot):
                change = "UPDATE revisions SET verdict = ?, message = ?, verdict_position = ? WHERE seq = ?"
                self._db.sql(change, (result.state, result.message, position, seq))

    def close_by_logged_receipts(self, blob: int, checksum: str) -> None:
        query = "SELECT position, receipt FROM log WHERE packet = ? ORDER BY position"
        for position, receipt in self._db.sql(query, (checksum,)).fetchall():
            self.close_by(blob, Receipt.model_validate_json(receipt), position)
