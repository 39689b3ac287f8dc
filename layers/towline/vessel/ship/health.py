"""Looks for damage in the ship's file, and says what is known of it."""

from pathlib import Path
from typing import NamedTuple, get_args

from towline.vessel.documents.references import DocumentName
from towline.vessel.ship import recovery
from towline.vessel.ship.mending import mend
from towline.vessel.ship.store import Store, Tables
from towline.vessel.ship.store.blobs import FETCHED_AGAIN, BlobRow
from towline.vessel.ship.store.revision_rows import DamagedRevision
from towline.vessel.ship.views import Alert

_WORST_FIRST = (*get_args(Alert), None)


class Trouble(NamedTuple):
    alert: Alert | None
    text: str
    document: DocumentName | None = None
    file: str | None = None


def unnoticed_damage(db: Tables) -> tuple[list[int], list[BlobRow]]:
    """Reads the whole file. Returns the revisions and blobs that fail their checksums, or raises `FileDamaged`."""
    with db.transaction(write=False):
        db.must_be_sound()
        return db.revisions.unsound(), [row for row in db.blobs.held() if not db.blobs.is_sound(row)]


def check(db: Store) -> None:
    """Notes what it finds, and mends what it can. A sound file is not written to."""
    note(db, *unnoticed_damage(db))
    if db.setting("fileDamage"):
        with db.transaction():
            db.set("fileDamage", None)


def check_and_record(db: Store) -> None:
    check(db)
    with db.transaction():
        db.set("lastCheck", db.now())


def check_document(db: Store, kind: str, name: str) -> None:
    with db.transaction(write=False):
        unsound = [row.seq for row in db.revisions.heads(kind, name) if not row.is_sound]
    note(db, unsound, [])


def note(db: Store, revisions: list[int], blobs: list[BlobRow]) -> None:
    """Each is looked at again, since another program may have mended it meanwhile."""
    if not (revisions or blobs):
        return
    with db.transaction():
        for revision in filter(None, map(db.revisions.at, revisions)):
            if not revision.is_sound:
                db.revisions.mark_damaged(revision.seq)
        for row in blobs:
            if db.blobs.named(row.checksum) == row and not db.blobs.is_sound(row):
                db.blobs.discard(row)
    mend(db)


def check_unsent(db: Store) -> None:
    """Before a file is written, which has no second request in which to send what was packed anew."""
    with db.transaction():
        for row in db.blobs.unsent():
            if row.database and not db.blobs.is_sound(row):
                db.blobs.discard(row)


def troubles(db: Store) -> list[Trouble]:
    """All that has been noted, the worst first. It reads little, however large the file is."""
    found = [Trouble("FILE_DAMAGED", text) for text in filter(None, [db.setting("fileDamage")])]
    found += (revision_trouble(db, each) for each in db.revisions.damaged() if each.stands)
    found += filter(None, (_blob_trouble(db, row) for row in db.blobs.troubled()))
    found += (Trouble("SHORE_REFUSES", text) for text in filter(None, [db.setting("refusal")]))
    found += (_kept_trouble(db, kept) for kept in recovery.awaiting_recovery(db))
    found += (Trouble("BACKUP_FAILED", text) for text in filter(None, [db.setting("backupFailure")]))
    return sorted(found, key=lambda each: _WORST_FIRST.index(each.alert))


def _kept_trouble(db: Store, kept: Path) -> Trouble:
    advice = f"Run `{recovery.command(db.path, kept)}`, or delete that file to give the work up."
    return Trouble("NOT_RECOVERED", f"{kept.name} holds work that has not been recovered. {advice}", file=kept.name)


def revision_trouble(db: Store, revision: DamagedRevision) -> Trouble:
    name, row = f"{revision.type} {revision.id}", db.blobs.named(revision.packet or "")
    document = DocumentName(type=str(revision.type), id=str(revision.id))
    if row and row.position:
        return Trouble("COPY_DAMAGED", f"{name}: {FETCHED_AGAIN}", document)
    damaged = f"{name}: Its copy on this ship is damaged"
    if revision.from_erp:
        return Trouble("COPY_DAMAGED", f"{damaged}. Ask the office to write it again.", document)
    advice = "Write it again, under its true type and ID if these are garbled."
    return Trouble("COPY_LOST", f"{damaged}, and the shore has none. {advice}", document)


def _blob_trouble(db: Store, row: BlobRow) -> Trouble | None:
    if row.database:  # where a packet is fetched for a damaged revision, that revision is the trouble
        return None if row.trouble == FETCHED_AGAIN else Trouble(None, f"Packet {row.checksum}: {row.trouble}")
    alert: Alert = "COPY_DAMAGED" if row.position else "COPY_LOST"
    cause = row.trouble or "Its copy on this ship is damaged."
    for each in db.revisions.naming(row.checksum):
        for file in each.attachments:
            if file.checksum == row.checksum:
                text = f"Attachment {file.name} of {each.type} {each.id}: {cause}"
                return Trouble(alert, text, DocumentName(type=each.type, id=each.id), file.name)
    return Trouble(alert, f"Attachment {row.checksum}, which no document has any more: {cause}")
