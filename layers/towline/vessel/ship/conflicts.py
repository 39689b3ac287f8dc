"""Where two histories changed one document, both are kept until a person chooses."""

from towline.errors import Invalid, Refused
from towline.vessel.ship.database import Database
from towline.vessel.ship.register import Register, attachments_of
from towline.vessel.ship.views import Conflict, ConflictSide

MINE, OTHER = "mine", "other"


def conflicts(db: Database, register: Register) -> list[Conflict]:
    names = db.sql(
        "SELECT DISTINCT type, id FROM revisions INDEXED BY in_conflict WHERE rank > 0 ORDER BY type, id"
    ).fetchall()
    return [Conflict(type=kind, id=name, versions=_versions(register, kind, name)) for kind, name in names]


def _versions(register: Register, document_type: str, document_id: str) -> list[ConflictSide]:
    rows = register.heads(document_type, document_id)
    words = [MINE, OTHER] if len(rows) == 2 else [MINE, *(row["revision_id"] for row in rows[1:])]
    return [ConflictSide(**dict(register.view(row)), keep=word) for row, word in zip(rows, words, strict=True)]


def resolve(register: Register, document_type: str, document_id: str, keep: str) -> None:
    """Writes a revision that replaces all of them, with the content of the one to keep."""
    rows = register.heads(document_type, document_id)
    if len(rows) == 1:
        raise Refused("This document is in no conflict.")
    versions = _versions(register, document_type, document_id)
    chosen = next(
        (row for row, each in zip(rows, versions, strict=True) if keep in (each.keep, each.revision_id)), None
    )
    if chosen is None:
        raise Invalid(f"Keep one of: {', '.join(each.keep for each in versions)}. `towline ship conflicts` shows them.")
    register.add_revision(document_type, document_id, chosen["body"], attachments_of(chosen), chosen["urgent"], rows)
