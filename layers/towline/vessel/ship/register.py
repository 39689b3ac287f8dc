"""The ship's documents. A write is local, and its revision is the registration that only a receipt closes."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from towline import exact_json
from towline.errors import Invalid, NotFound
from towline.settings import FleetType
from towline.vessel.codes import Code
from towline.vessel.documents.fleet_types import fingerprint, types_with
from towline.vessel.documents.types import MAX_ATTACHMENTS, State, Types, body_text, is_urgent, same_content
from towline.vessel.protocol.enrolment import Enrolment
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.names import REVISION_ID_BYTES, random_name
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship.blobs import Blobs, held_ashore
from towline.vessel.ship.database import Database
from towline.vessel.ship.views import AttachmentState, Document

OPEN = "rank IS NOT NULL AND verdict IS NULL"
_WITH_STATE = """
    SELECT revisions.*, position,
        EXISTS (SELECT 1 FROM revisions AS rival WHERE (type, id) = (revisions.type, revisions.id) AND rank > 0)
            AS conflict
    FROM revisions LEFT JOIN parcels ON parcels.seq = parcel
"""


def attachments_of(row: sqlite3.Row) -> list[Attachment]:
    return [] if row["attachments"] == "[]" else [Attachment(**each) for each in json.loads(row["attachments"])]


@lru_cache(maxsize=4)
def _types_in(enrolment: str) -> Types:
    return types_with(Enrolment.model_validate_json(enrolment).types)


class Register:
    def __init__(self, db: Database, blobs: Blobs) -> None:
        self._db, self._blobs = db, blobs

    @property
    def types(self) -> Types:
        """Read each time, since a sync in another program may have brought new ones."""
        return _types_in(self._db.setting("enrolment"))

    def learn(self, fleet_types: Mapping[str, FleetType]) -> None:
        """A type that the fleet has dropped stays known, since its documents do."""
        enrolment = self._db.enrolment
        self._db.set("enrolment", enrolment.but(types=enrolment.types | dict(fleet_types)).model_dump_json())
        self._db.set("typesFingerprint", fingerprint(fleet_types))

    def write(
        self,
        document_type: str,
        document_id: str,
        body: Any,
        attach: Sequence[Path] = (),
        detach: Sequence[str] = (),
        urgent: bool = False,
    ) -> bool:
        """Says whether it made a revision. Attachments stay with a document until they are replaced or detached."""
        text = body_text(body)
        body = self.types.accept(document_type, document_id, text, "ship")
        shown = self._db.sql(
            "SELECT * FROM revisions WHERE type = ? AND id = ? AND rank = 0", (document_type, document_id)
        ).fetchone()
        before = attachments_of(shown) if shown else []
        attachments = self._changed(before, attach, detach) if attach or detach else before
        urgent = urgent or is_urgent(document_type, body)
        if (
            shown
            and attachments == before
            and (text == shown["body"] or same_content(body, exact_json.loads(shown["body"])))
        ):
            if urgent:
                self._db.sql("UPDATE revisions SET urgent = 1 WHERE seq = ?", (shown["seq"],))
                self._db.sql("UPDATE parcels SET turn = 0 WHERE seq = ?", (shown["parcel"],))
            return False
        self.add_revision(document_type, document_id, text, attachments, urgent, [shown] if shown else [])
        return True

    def add_revision(
        self,
        document_type: str,
        document_id: str,
        text: str,
        attachments: list[Attachment],
        urgent: bool,
        replaced: Sequence[sqlite3.Row],
    ) -> None:
        for row in replaced:
            self._db.sql("UPDATE revisions SET rank = NULL WHERE seq = ?", (row["seq"],))
        self._db.sql(
            "INSERT INTO revisions"
            " (type, id, rank, number, revision_id, replaces, attachments, urgent, written_at, body)"
            " VALUES (?, ?, 0, ?, ?, ?, ?, ?, ?, ?)",
            (
                document_type,
                document_id,
                max((row["number"] for row in replaced), default=0) + 1,
                random_name(self._db.clock, REVISION_ID_BYTES),
                json.dumps([row["revision_id"] for row in replaced]),
                exact_json.dumps(attachments) if attachments else "[]",
                urgent,
                self._db.now(),
                text,
            ),
        )

    def _changed(self, before: list[Attachment], attach: Sequence[Path], detach: Sequence[str]) -> list[Attachment]:
        names = [file.name for file in attach]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise Invalid(f"Two attachments are named {twice}. Rename one.", code=Code.BAD_DOCUMENT)
        kept = {each.name: each for each in before if each.name not in detach}
        if len(kept.keys() | names) > MAX_ATTACHMENTS:
            raise Invalid(f"A document has at most {MAX_ATTACHMENTS} attachments.", code=Code.OVER_LIMIT)
        return list((kept | {file.name: self._blobs.attach(file) for file in attach}).values())

    def heads(self, document_type: str, document_id: str) -> list[sqlite3.Row]:
        """The revision shown, and then any in conflict with it."""
        query = f"{_WITH_STATE} WHERE type = ? AND id = ? AND rank IS NOT NULL ORDER BY rank"
        rows = self._db.sql(query, (document_type, document_id)).fetchall()
        if not rows:
            self.types.named(document_type)
            raise NotFound(f"This ship has no {document_type} with the ID {document_id!r}.")
        return rows

    def listed(self, document_type: str | None) -> Iterator[Document]:
        if document_type:
            self.types.named(document_type)
        query = f"{_WITH_STATE} WHERE rank = 0 {'AND type = :type' if document_type else ''} ORDER BY type, id"
        return map(self.view, self._db.sql(query, {"type": document_type}))

    def view(self, row: sqlite3.Row) -> Document:
        state: State = row["verdict"] or (
            "TRANSFERRED" if row["position"] else "PACKED" if row["parcel"] else "RECORDED"
        )
        return Document(
            type=row["type"],
            id=row["id"],
            revision=row["number"],
            revision_id=row["revision_id"],
            state=state,
            body=exact_json.loads(row["body"]),
            receipt=Result(state=state, message=row["message"]) if state in ("APPLIED", "REJECTED") else None,
            attachments=[self._attachment_state(each) for each in attachments_of(row)],
            conflict=row["conflict"],
            written_at=row["written_at"],
        )

    def _attachment_state(self, attachment: Attachment) -> AttachmentState:
        row = self._blobs.named(attachment.checksum)
        stored = bool(row and row["position"])
        ashore = attachment.size if stored else sum(end - start for start, end in held_ashore(row)) if row else 0
        return AttachmentState(**dict(attachment), bytes_ashore=ashore, stored_ashore=stored)

    def counts(self) -> dict[str, int]:
        return {
            "open": self._db.value(f"SELECT count(*) FROM revisions WHERE {OPEN}"),
            "rejected": self._db.value("SELECT count(*) FROM revisions WHERE rank = 0 AND verdict = 'REJECTED'"),
            "conflicts": self._db.value(
                "SELECT count(*) FROM (SELECT DISTINCT type, id FROM revisions INDEXED BY in_conflict WHERE rank > 0)"
            ),
        }
