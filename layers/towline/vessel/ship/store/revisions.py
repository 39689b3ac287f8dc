"""Every revision that the ship wrote, and the standing revision of each of the ERP's documents."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from towline import exact_json
from towline.model import iso
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.protocol.log import Receipt
from towline.vessel.protocol.names import REVISION_ID_BYTES, checksum_from, name_bytes, random_name
from towline.vessel.protocol.packet import Attachment, Revision
from towline.vessel.ship.store.database import CHECKSUM, Database, checksum_under
from towline.vessel.ship.store.revision_rows import REVISION_ID, DamagedRevision, Marks, Relative, RevisionRow

RECENT_REVISIONS = 500
OPEN = "rank IS NOT NULL AND verdict IS NULL"
_REJECTED = (  # a cancellation of what the ERP never took leaves the crew nothing to do
    "rank = 0 AND verdict = 'REJECTED' AND (cancelled IS NULL OR EXISTS (SELECT 1 FROM revisions AS earlier"
    " INDEXED BY by_document WHERE (type, id) = (revisions.type, revisions.id) AND verdict = 'APPLIED'))"
)
_SOUND = f"ifnull(checksum = {CHECKSUM}, 1)"
_NOT_MARKED = "seq NOT IN (SELECT seq FROM damaged)"
_NOT_HELD_BACK = "seq NOT IN (SELECT seq FROM held_back)"
_IN_CONFLICT = "SELECT DISTINCT type, id FROM revisions INDEXED BY in_conflict WHERE rank > 0"
_HAS_RIVAL = "EXISTS (SELECT 1 FROM revisions AS rival WHERE (type, id) = (revisions.type, revisions.id) AND rank > 0)"
_POSITION = "(SELECT position FROM parcels WHERE seq = parcel)"
_COLUMNS = (
    "seq, type, id, number, revision_id, replaces, attachments, urgent, written_at, parcel, verdict, message, body,"
    " cancelled, written_order, ahead, answers, came_back,"
    f" {_POSITION}, {_SOUND}"
)
_INSERT = (
    "INSERT INTO revisions (type, id, number, revision_id, replaces, attachments, body, cancelled, written_order,"
    " ahead, answers, written_at, rank, urgent, parcel, slot, verdict, checksum)"
    f" VALUES ({', '.join('?' * 18)})"
)
_WITH_ATTACHMENTS = "rank IS NOT NULL AND attachments != '[]'"
_SHA256 = re.compile(r'"sha256":"([0-9a-f]{64})"')


class _Content(NamedTuple):
    """All that is sent of a revision, as it is stored."""

    type: str
    id: str
    number: int
    revision_id: str | None
    replaces: str
    attachments: str
    body: str
    cancelled: str | None
    written_order: int | None
    ahead: int | None
    answers: str | None

    @classmethod
    def of(cls, new: Revision, body: str) -> _Content:
        replaces, attachments = json.dumps(new.replaces), exact_json.dumps(new.attachments)
        marks = new.cancelled, new.order or None, int(new.ahead) or None, new.answers
        return cls(new.type, new.id, new.number, new.revision_id, replaces, attachments, body, *marks)

    @property
    def checksum(self) -> int:
        name = f"{self.type} {self.id} {self.revision_id or ''}"
        marks = f"{self.cancelled or ''}{self.written_order or ''}{self.ahead or ''}{self.answers or ''}"
        return zlib.crc32(f"{name}{self.number}{self.replaces}{self.attachments}{self.body}{marks}".encode())


class Revisions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _rows(self, clauses: str, *values: object) -> Iterator[RevisionRow]:
        return map(RevisionRow._make, self._db.sql(f"SELECT {_COLUMNS}, {_HAS_RIVAL} FROM revisions {clauses}", values))

    def heads(self, kind: str, name: str) -> list[RevisionRow]:
        """The revision shown, and then any in conflict with it."""
        return list(self._rows("WHERE type = ? AND id = ? AND rank IS NOT NULL ORDER BY rank", kind, name))

    def at(self, seq: int) -> RevisionRow | None:
        """It reads no index, which may be damaged, and so does not tell a conflict."""
        row = self._db.sql(f"SELECT {_COLUMNS} FROM revisions WHERE seq = ?", (seq,)).fetchone()
        return RevisionRow(*row) if row else None

    def in_packet(self, blob: int) -> list[RevisionRow]:
        return list(self._rows("WHERE parcel = ? ORDER BY slot", blob))

    def standing(self, by_index: bool) -> list[tuple[int, str, str]]:
        """The seq, type and ID of each. In a damaged file, one of the two ways may still work."""
        source = "INDEXED BY by_document" if by_index else "NOT INDEXED"
        return self._db.sql(f"SELECT seq, type, id FROM revisions {source} WHERE rank IS NOT NULL").fetchall()

    def packed_ids(self) -> dict[int, str]:
        """By seq. It reads an index alone, and so names revisions whose rows are lost."""
        source = "revisions INDEXED BY by_revision WHERE parcel IS NOT NULL AND revision_id IS NOT NULL"
        return dict(self._db.sql(f"SELECT seq, revision_id FROM {source}"))

    def last_seq(self) -> int:
        return self._db.value("SELECT max(seq) FROM revisions") or 0

    def shown(self, kind: str | None) -> Iterator[RevisionRow]:
        if kind:
            return self._rows("WHERE rank = 0 AND type = ? ORDER BY type, id", kind)
        return self._rows("WHERE rank = 0 ORDER BY type, id")

    def listed(self, kind: str | None, newest: bool, after: Sequence[str], rejected: bool) -> Iterator[RevisionRow]:
        """Shown revisions. `after` is empty, or a seq if `newest`, or else a type and an ID."""
        where, values = _REJECTED if rejected else "rank = 0", [kind] if kind else []
        if kind:
            where += " AND type = ?"
        if after:
            where += " AND seq < CAST(? AS INTEGER)" if newest else " AND (type, id) > (?, ?)"
        query = f"SELECT seq FROM revisions WHERE {where} ORDER BY {'seq DESC' if newest else 'type, id'}"
        return (row for (seq,) in self._db.sql(query, (*values, *after)) for row in self._rows("WHERE seq = ?", seq))

    def fields(
        self,
        kinds: Sequence[str],
        fields: Sequence[str],
        ids: list[str] | None = None,
        live: bool = False,
        newest: bool = False,
    ) -> Iterator[Any]:
        """The type, the ID and those fields of the body, for each document of the types, or those with the IDs.
        With `live`, none that is cancelled."""
        columns = ", ".join(f"json_extract(body, '$.{field}')" for field in fields)
        marks, values = ", ".join("?" for _ in kinds), list(kinds)
        query = f"SELECT type, id, {columns} FROM revisions WHERE type IN ({marks}) AND rank = 0 AND json_valid(body)"
        if live:
            query += " AND cancelled IS NULL"
        if ids is not None:
            query += " AND id IN (SELECT value FROM json_each(?))"
            values.append(exact_json.dumps(ids))
        return self._db.sql(f"{query} ORDER BY seq DESC" if newest else query, values)

    def locations(self) -> list[Any]:
        lines = "json_each(CASE WHEN json_valid(body) THEN body END, '$.lines') AS line"
        query = (
            f"SELECT DISTINCT json_extract(line.value, '$.location') FROM revisions, {lines} WHERE line.type = 'object'"
            " AND revisions.type IN ('stock_count', 'delivery') AND rank = 0 AND cancelled IS NULL"
        )
        return [row[0] for row in self._db.sql(query)]

    def referring(self, kind: str, field: str, ids: list[str]) -> list[tuple[str, str]]:
        """The ID of each document whose field holds one of the IDs, and which one, oldest first."""
        query = (
            f"SELECT id, CASE WHEN json_valid(body) THEN json_extract(body, '$.{field}') END AS target FROM revisions"
            " WHERE type = ? AND rank = 0 AND target IN (SELECT value FROM json_each(?)) ORDER BY seq"
        )
        return self._db.sql(query, (kind, exact_json.dumps(ids))).fetchall()

    def to_pack(self, urgent: bool, limit: int) -> Iterator[RevisionRow]:
        waiting = f"{OPEN} AND parcel IS NULL AND {_NOT_MARKED} AND {_NOT_HELD_BACK}"
        return self._rows(f"WHERE {waiting} AND urgent = ? ORDER BY seq LIMIT ?", urgent, limit)

    def unsent_among(self, kind: str, names: list[str], urgent: bool) -> list[RevisionRow]:
        """The shown revisions of those documents that would not go before a new packet of that priority."""
        behind = (
            f"(parcel IS NULL OR (? AND {_POSITION} IS NULL AND (SELECT turn FROM parcels WHERE seq = parcel) > 0))"
        )
        named = "type = ? AND id IN (SELECT value FROM json_each(?)) AND rank = 0 AND verdict IS NULL"
        clauses = f"INDEXED BY by_document WHERE {named} AND {behind} AND {_NOT_MARKED} AND {_NOT_HELD_BACK}"
        return sorted(self._rows(clauses, kind, exact_json.dumps(names), urgent), key=lambda row: row.seq)

    def answered_by(self, decision: RevisionRow, name: str, number: int | None) -> RevisionRow | None:
        """The revision of that requisition which the decision names, or else the last that was ashore before it."""
        which: tuple[str, object] = f"{_POSITION} < ?", decision.log_position
        if decision.answers:
            which = "revision_id = ?", decision.answers
        elif number:
            which = "number = ?", number
        clauses = f"WHERE type = 'requisition' AND id = ? AND {which[0]} ORDER BY number DESC, seq DESC LIMIT 1"
        return next(self._rows(clauses, name, which[1]), None)

    def in_order_of_arrival(self, kind: str, name: str) -> list[RevisionRow]:
        """The document's revisions that are ashore."""
        return list(self._rows(f"WHERE type = ? AND id = ? AND {_POSITION} ORDER BY {_POSITION}, slot", kind, name))

    def rejected_by_type(self) -> dict[str, int]:
        query = f"SELECT type, count(*) FROM revisions INDEXED BY rejected WHERE {_REJECTED} GROUP BY type"
        return dict(self._db.sql(query))

    def is_cancelled(self, kind: str, name: str) -> bool:
        return bool(
            self._db.value("SELECT cancelled FROM revisions WHERE type = ? AND id = ? AND rank = 0", kind, name)
        )

    def first_seq(self, kind: str, name: str) -> int:
        return int(self._db.value("SELECT min(seq) FROM revisions WHERE type = ? AND id = ?", kind, name))

    def next_order(self) -> int:
        """It never goes back. It follows the clock, so that a new database goes on after the one that it replaces."""
        return max(int(self._db.setting("lastOrder") or 0) + 1, int(self._db.clock.now().timestamp()))

    def last_confirmed(self, kind: str, name: str, similar: int) -> list[RevisionRow]:
        """The document's own last confirmed revision, and otherwise the last confirmed ones of its type."""
        confirmed, latest = "WHERE verdict = 'APPLIED' AND type = ?", "ORDER BY seq DESC LIMIT ?"
        own = list(self._rows(f"INDEXED BY by_document {confirmed} AND id = ? {latest}", kind, name, 1))
        return own or list(self._rows(f"{confirmed} {latest}", kind, similar))

    def family(self, kind: str, name: str) -> dict[str, Relative]:
        """By revision ID, in order of rank."""
        columns = "revision_id, replaces, seq, rank IS NOT NULL, parcel IS NOT NULL, verdict"
        rows = self._db.sql(f"SELECT {columns} FROM revisions WHERE type = ? AND id = ? ORDER BY rank", (kind, name))
        return {revision_id: Relative(REVISION_ID.findall(replaces), *rest) for revision_id, replaces, *rest in rows}

    def packed(self, revision_id: str) -> RevisionRow | None:
        return next(self._rows("WHERE revision_id = ? AND parcel IS NOT NULL", revision_id), None)

    def is_confirmed(self, revision_id: str) -> bool:
        query = "SELECT 1 FROM revisions WHERE revision_id = ? AND parcel IS NOT NULL AND verdict = 'APPLIED'"
        return bool(self._db.value(query, revision_id))

    def last_written(self) -> str:
        query = "SELECT revision_id FROM revisions WHERE revision_id IS NOT NULL ORDER BY seq DESC LIMIT 1"
        return self._db.value(query) or ""

    def in_conflict(self) -> list[tuple[str, str]]:
        return self._db.sql(f"{_IN_CONFLICT} ORDER BY type, id").fetchall()

    def awaits_decision(self, since: str) -> bool:
        """A requisition was written since then, and no supply decision has come after it."""
        latest = f"SELECT type, written_at, seq FROM revisions ORDER BY seq DESC LIMIT {RECENT_REVISIONS}"
        last = f"FROM ({latest}) WHERE type IN ('requisition', 'supply_decision') ORDER BY seq DESC"
        return bool(self._db.value(f"SELECT type = 'requisition' AND written_at > ? {last}", since))

    def any_open(self, to_pack: bool = False, only_urgent: bool = False) -> bool:
        """A damaged revision that is in no packet waits for the crew, and is left out."""
        unpacked = f"parcel IS NULL AND {_NOT_MARKED}"
        which = unpacked if to_pack else f"(parcel IS NOT NULL OR {unpacked})"
        return bool(self._db.value(f"SELECT 1 FROM revisions WHERE {OPEN} AND {which} AND urgent >= ?", only_urgent))

    def counts(self) -> tuple[int, int, int]:
        """Documents that are open, rejected, and in conflict."""
        return (
            self._db.value(f"SELECT count(*) FROM revisions WHERE {OPEN}"),
            self._db.value(f"SELECT count(*) FROM revisions WHERE {_REJECTED}"),
            self._db.value(f"SELECT count(*) FROM ({_IN_CONFLICT})"),
        )

    def add(
        self,
        kind: str,
        name: str,
        body: str,
        attachments: list[Attachment],
        urgent: bool,
        replaced: list[RevisionRow],
        marks: Marks,
    ) -> None:
        """Writes a revision of the ship's own."""
        for row in replaced:
            self._db.sql("UPDATE revisions SET rank = NULL WHERE seq = ?", (row.seq,))
        if any(row.attachments_json != "[]" for row in replaced):
            self._db.set("attachmentsChanged", True)
        number = max([0, *(row.number for row in replaced)]) + 1
        revision_id = random_name(self._db.clock, REVISION_ID_BYTES)
        replaces = json.dumps([row.revision_id for row in replaced])
        files = exact_json.dumps(attachments) if attachments else "[]"
        stored = marks.cancelled, marks.order or None, int(marks.ahead) or None, None
        self._insert(_Content(kind, name, number, revision_id, replaces, files, body, *stored), urgent=urgent)

    def add_from_erp(self, blob: int, position: int | None, slot: int, revision: Revision, body: str) -> None:
        """It takes the place of the document, unless that came in a packet which the log names later."""
        name = (revision.type, revision.id)
        is_later = f"CASE WHEN {_POSITION} != ?3 THEN {_POSITION} > ?3 ELSE parcel > ?4 END"
        query = f"SELECT {is_later}, attachments != '[]' FROM revisions WHERE type = ?1 AND id = ?2"
        known = self._db.sql(query, (*name, position, blob)).fetchall()
        if any(later for later, _ in known):
            return
        if known:
            earlier = "FROM revisions WHERE type = ? AND id = ? AND verdict = 'RECEIVED'"
            self._db.sql(f"DELETE FROM damaged WHERE seq IN (SELECT seq {earlier})", name)
            self._db.sql(f"DELETE {earlier}", name)
        if revision.attachments or any(has_attachments for _, has_attachments in known):
            self._db.set("attachmentsChanged", True)
        self._insert(_Content.of(revision, body), blob, slot, verdict="RECEIVED")

    def add_recovered(self, blob: int | None, slot: int | None, revision: Revision, body: str) -> int:
        """One of the ship's own that this file had lost. It takes its place in the document's history."""
        name, family = (revision.type, revision.id), self.family(revision.type, revision.id)
        lineage = Lineage(
            heads=tuple(revision_id for revision_id, each in family.items() if each.is_head),
            replaced=tuple(earlier for each in family.values() for earlier in each.replaces),
        ).with_revision(str(revision.revision_id), revision.replaces)
        seq = self._insert(_Content.of(revision, body), blob, slot)
        self._db.set("attachmentsChanged", True)
        if revision.minute:
            written_at = iso(datetime.fromtimestamp(revision.minute * 60, UTC))
            self._db.sql("UPDATE revisions SET written_at = ? WHERE seq = ?", (written_at, seq))
        else:
            self._db.sql("UPDATE revisions SET came_back = 1 WHERE seq = ?", (seq,))
        self._db.sql("UPDATE revisions SET rank = NULL WHERE type = ? AND id = ? AND rank IS NOT NULL", name)
        for rank, head in enumerate(lineage.heads):
            change = "UPDATE revisions SET rank = ? WHERE type = ? AND id = ? AND revision_id = ?"
            self._db.sql(change, (rank, *name, head))
        return seq

    def _insert(
        self,
        content: _Content,
        blob: int | None = None,
        slot: int | None = None,
        verdict: str | None = None,
        urgent: bool = False,
    ) -> int:
        if content.written_order and not verdict:
            self._db.set("lastOrder", max(content.written_order, self._db.setting("lastOrder") or 0))
        values = (*content, self._db.now(), 0, urgent, blob, slot, verdict, content.checksum)
        return self._db.sql(_INSERT, values).lastrowid or 0

    def hold_back(self, seq: int) -> None:
        self._db.sql("REPLACE INTO held_back VALUES (?)", (seq,))

    def release_held_back(self) -> None:
        self._db.sql("DELETE FROM held_back WHERE true")  # with no condition, SQLite writes even to an empty table

    def make_urgent(self, seq: int) -> None:
        """It leaves a routine packet that is not ashore yet, and is packed again with what it names."""
        waits = f"NOT urgent AND verdict IS NULL AND {_POSITION} IS NULL"
        self._db.sql(f"UPDATE revisions SET parcel = NULL, slot = NULL WHERE seq = ? AND {waits}", (seq,))
        self._db.sql("UPDATE revisions SET urgent = 1 WHERE seq = ?", (seq,))

    def put_in_packet(self, seq: int, blob: int, slot: int) -> None:
        self._db.sql("UPDATE revisions SET parcel = ?, slot = ? WHERE seq = ?", (blob, slot, seq))

    def empty_packet(self, blob: int) -> None:
        self._db.sql("UPDATE revisions SET parcel = NULL, slot = NULL WHERE parcel = ?", (blob,))

    def unsound(self) -> list[int]:
        """Reads every revision, and returns those that fail their checksum and are not marked as damaged."""
        return [row[0] for row in self._db.sql(f"SELECT seq FROM revisions WHERE NOT {_SOUND} AND {_NOT_MARKED}")]

    def mark_damaged(self, seq: int) -> None:
        self._db.sql("REPLACE INTO damaged VALUES (?)", (seq,))

    def doubt(self, seq: int) -> None:
        """It counts as damaged until it has been read from its packet again."""
        self._db.sql("UPDATE revisions SET checksum = -1 WHERE seq = ?", (seq,))
        self.mark_damaged(seq)

    def damaged(self) -> list[DamagedRevision]:
        """Oldest first, as a base is older than what builds on it."""
        query = (
            "SELECT seq, type, id, rank IS NOT NULL, verdict IS 'RECEIVED',"
            " (SELECT checksum FROM parcels WHERE seq = parcel), slot"
            " FROM damaged CROSS JOIN revisions USING (seq) ORDER BY seq"
        )
        return list(map(DamagedRevision._make, self._db.sql(query)))

    def mend(self, seq: int, revision: Revision, body: str) -> None:
        content, row = _Content.of(revision, body), self.at(seq)
        if row and (row.type, row.id, row.revision_id) != (revision.type, revision.id, revision.revision_id):
            self._refile(seq, revision.type, revision.id)
        columns, marks = ", ".join(_Content._fields), ", ".join("?" for _ in content)
        change = f"UPDATE revisions SET ({columns}, checksum) = ({marks}, ?) WHERE seq = ?"
        self._db.set("attachmentsChanged", True)
        self._db.sql(change, (*content, content.checksum, seq))
        self._db.sql("DELETE FROM damaged WHERE seq = ?", (seq,))

    def reclaim(self, kind: str, name: str) -> None:
        """Mends the revisions whose only fault is that they have lost this type and ID."""
        query = f"SELECT seq FROM damaged CROSS JOIN revisions USING (seq) WHERE checksum = {checksum_under('?', '?')}"
        for (seq,) in self._db.sql(query, (kind, name)).fetchall():
            self._refile(seq, kind, name)
            self._db.sql("DELETE FROM damaged WHERE seq = ?", (seq,))

    def _refile(self, seq: int, kind: str, name: str) -> None:
        """Gives a row back to its document. What the ship wrote there meanwhile is in conflict with it; among the
        ERP's revisions, the later stands."""
        self._db.sql("REINDEX revisions")  # SQLite changes no row that its indexes know under another name
        document = "type = ?2 AND id = ?3"
        last = f"(SELECT ifnull(max(rank) + 1, 0) FROM revisions WHERE {document})"
        rank = f"CASE WHEN rank IS NULL OR verdict IS 'RECEIVED' THEN rank ELSE {last} END"
        move = f"UPDATE revisions SET type = ?2, id = ?3, rank = {rank} WHERE seq = ?1 AND NOT ({document})"
        self._db.sql(move, (seq, kind, name))
        received = "FROM revisions WHERE type = ?1 AND id = ?2 AND verdict = 'RECEIVED'"
        self._db.sql(f"DELETE {received} AND parcel < (SELECT max(parcel) {received})", (kind, name))

    def naming(self, checksum: str) -> list[RevisionRow]:
        """The standing revisions with that attachment."""
        start = name_bytes(checksum).hex()
        return list(self._rows(f"WHERE {_WITH_ATTACHMENTS} AND instr(attachments, ?)", start))

    def attached(self) -> dict[str, bool]:
        """The checksum of each attachment that a standing revision has, and whether a revision of the ship's does."""
        query = f"SELECT attachments, verdict IS NOT 'RECEIVED' AS own FROM revisions WHERE {_WITH_ATTACHMENTS}"
        rows = sorted(self._db.sql(query), key=lambda row: row[1])
        return {checksum_from(sha256): own for text, own in rows for sha256 in _SHA256.findall(str(text))}

    def attachments_are_known(self) -> bool:
        """A damaged revision may name others than it seems to."""
        return not self._db.value(f"SELECT 1 FROM revisions WHERE {_WITH_ATTACHMENTS} AND NOT {_SOUND}")

    def close_by(self, blob: int, receipt: Receipt, position: int) -> None:
        """A receipt closes the revisions of its packet, and no later ones. One that contradicts an earlier receipt
        comes from a restored shore, which has found the ERP's first verdict again."""
        own = "parcel = ? AND verdict IS NOT 'RECEIVED'"
        query = f"SELECT seq, slot, verdict FROM revisions INDEXED BY by_parcel WHERE {own}"
        for seq, slot, verdict in self._db.sql(query, (blob,)).fetchall():
            if (result := receipt.result(slot)) and result.state != verdict and not (verdict and receipt.refusal):
                change = "UPDATE revisions SET verdict = ?, message = ?, verdict_position = ? WHERE seq = ?"
                self._db.sql(change, (result.state, result.message, position, seq))

    def close_by_logged_receipts(self, blob: int, checksum: str) -> None:
        query = "SELECT position, receipt FROM log WHERE packet = ? ORDER BY position"
        for position, receipt in self._db.sql(query, (checksum,)).fetchall():
            self.close_by(blob, Receipt.model_validate_json(receipt), position)
