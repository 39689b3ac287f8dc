"""Finds what was never sent in the file that a restore kept, and brings it over. That file may be damaged."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from towline.errors import Invalid, TowlineError, Unavailable
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship.mending import mend
from towline.vessel.ship.packing import as_sent, replaced_by
from towline.vessel.ship.store import Store, Tables
from towline.vessel.ship.store.database import FileDamaged, explaining
from towline.vessel.ship.store.revisions import RevisionRow
from towline.vessel.ship.views import DocumentName, Unsent


def left_behind(db: Store, kept: Path) -> Unsent:
    try:
        with closing(Tables(kept, db.clock)) as old:
            return _each_unsent(db, old, lambda row: None)
    except Unavailable:
        raise
    except TowlineError:
        return Unsent(unsent=[], unreadable=[], complete=False)


def recover(db: Store, kept: Path) -> Unsent:
    if kept.exists() and kept.samefile(db.path):
        raise Invalid(f"{kept} is the database itself. Name the file that `towline ship restore` kept.")
    with closing(Tables(kept, db.clock)) as old:
        ours = db.enrolment.vessel_id
        with suppress(FileDamaged), explaining(kept):
            if (theirs := old.enrolment.vessel_id) != ours:
                raise Invalid(f"That is a file of the vessel {theirs}, and this is {ours}.")
        brought = _each_unsent(db, old, lambda row: _bring_over(db, old, row))
    mend(db)
    return brought


def _each_unsent(db: Store, old: Tables, take: Callable[[RevisionRow], None]) -> Unsent:
    standing, types = _standing(old), db.types
    unsent, unreadable = list[DocumentName](), list[DocumentName]()
    for seq, kind, name in sorted(standing or []):
        if kind in types.names and types.named(kind).owner != "ship":
            continue
        document = DocumentName(type=kind, id=name)
        try:
            with explaining(old.path):
                row = old.revisions.at(seq)
                if row is None or not _is_only_there(db, old, row):
                    continue
                if not (row.is_sound and all(_is_readable(old, each) for each in _files_only_there(db, old, row))):
                    unreadable.append(document)
                if row.is_sound:
                    take(row)
                    unsent.append(document)
        except FileDamaged:
            unreadable.append(document)
    return Unsent(
        unsent=[*dict.fromkeys(unsent)], unreadable=[*dict.fromkeys(unreadable)], complete=standing is not None
    )


def _standing(old: Tables) -> list[tuple[int, str, str]] | None:
    for by_index in (True, False):
        with suppress(FileDamaged), explaining(old.path):
            return old.revisions.standing(by_index)
    return None


def _is_only_there(db: Store, old: Tables, row: RevisionRow) -> bool:
    if row.verdict == "RECEIVED":
        return False
    return (not (row.verdict or row.log_position) and not _is_known(db, row)) or bool(_files_only_there(db, old, row))


def _is_known(db: Store, row: RevisionRow) -> bool:
    """The database has the revision, or one that replaces it."""
    family = db.revisions.family(row.type, row.id)
    return row.revision_id in family or any(row.revision_id in each.replaces for each in family.values())


def _files_only_there(db: Store, old: Tables, row: RevisionRow) -> list[Attachment]:
    def is_only_there(checksum: str) -> bool:
        theirs, ours = old.blobs.named(checksum), db.blobs.named(checksum)
        return bool(theirs and not theirs.position) and not (ours and (ours.is_here or ours.position))

    return [each for each in row.attachments if is_only_there(each.checksum)]


def _is_readable(old: Tables, file: Attachment) -> bool:
    with suppress(FileDamaged), explaining(old.path):
        row = old.blobs.named(file.checksum)
        return bool(row and row.is_here and old.blobs.is_sound(row))
    return False


def _bring_over(db: Store, old: Tables, row: RevisionRow) -> None:
    """The revision keeps its ID and its history. So it is applied once, and what was written since is a conflict."""
    replaces, ancestors = row.replaces, list[str]()
    with suppress(FileDamaged), explaining(old.path):
        replaces, ancestors = replaced_by(old, row), replaced_by(old, row, past_applied=True)
    files = _files_only_there(db, old, row)
    sound = [each for each in files if _is_readable(old, each)]
    with db.transaction():
        for file in files:
            if file in sound and (theirs := old.blobs.named(file.checksum)):
                db.blobs.keep(Path(file.name), old.blobs.chunks(theirs.seq))
            else:
                db.blobs.mark_lost(file)
        if not _is_known(db, row):
            family = db.revisions.family(row.type, row.id)
            replaces = list(dict.fromkeys([*(each for each in ancestors if each in family), *replaces]))
            seq = db.revisions.add_recovered(None, None, as_sent(row, replaces), row.body)
            if row.urgent:
                db.revisions.make_urgent(seq)
