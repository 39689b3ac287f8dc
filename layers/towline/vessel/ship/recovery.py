"""Finds the work that only an earlier file of the ship holds, keeps it in mind, and brings it over.

What that file calls confirmed, a restored shore may have lost. The database knows once it has caught up: it has read
the whole log, and fetched its own packets.
"""

import glob
import json
from pathlib import Path

from towline.errors import Invalid, TowlineError
from towline.vessel.documents.references import DocumentName
from towline.vessel.protocol.packet import Attachment, Revision
from towline.vessel.ship import old_file
from towline.vessel.ship.mending import mend
from towline.vessel.ship.old_file import OldFile, OldRevision, Standing
from towline.vessel.ship.store import Store
from towline.vessel.ship.views import Unsent

KEPT = ".before-restore-"
COMPANIONS = ("-wal", "-shm", "-journal")


def command(path: Path, kept: Path) -> str:
    return f'towline ship recover "{kept}" --db "{path}"'


def awaiting_recovery(db: Store) -> list[Path]:
    """The kept files that held work when they were last read, and are still there."""
    return [kept for kept in map(db.path.with_name, _names(db, "keptWithWork")) if kept.exists()]


def after_restore(db: Store) -> dict[Path, Unsent]:
    """What each kept file holds. The work that was recovered from one may have left with this restore."""
    with db.transaction():
        db.set("restoredThrough", db.revisions.last_seq())
        db.set("caughtUp", None)
    return _review(db, is_caught_up=False)


def caught_up(db: Store) -> None:
    """The kept files are read the first time, and again whenever news from the shore may have ended an alert."""
    with db.transaction():
        db.revisions.release_held_back()
        before, now = db.setting("caughtUp"), db.log.cursor().model_dump_json()
        if before and (before == now or not awaiting_recovery(db)):
            return
    _review(db, is_caught_up=True)
    with db.transaction():
        db.set("caughtUp", now)


def recover(db: Store, kept: Path) -> Unsent:
    if kept.exists() and kept.samefile(db.path):
        raise Invalid(f"{kept} is the database itself. Name the file that `towline ship restore` kept.")
    with db.transaction(write=False):
        is_caught_up = bool(db.setting("caughtUp"))
    brought = _compare(db, kept, is_caught_up, bring_over=True)
    mend(db)
    with db.transaction():
        names = (each.name for each in _kept_files(db) if each.samefile(kept))
        db.set("keptRecovered", json.dumps(sorted({*_names(db, "keptRecovered"), *names})))
    _review(db, is_caught_up)
    return brought


def _names(db: Store, setting: str) -> list[str]:
    return list(json.loads(db.setting(setting) or "[]"))


def _kept_files(db: Store) -> list[Path]:
    found = db.path.parent.glob(f"{glob.escape(db.path.name)}{KEPT}*")
    return sorted(file for file in found if not file.name.endswith(COMPANIONS))


def _review(db: Store, is_caught_up: bool) -> dict[Path, Unsent]:
    found, recovered = {}, _names(db, "keptRecovered")
    for kept in _kept_files(db):
        try:
            found[kept] = _compare(db, kept, is_caught_up, bring_over=False)
        except TowlineError, OSError:  # `recover` gives the cause
            found[kept] = Unsent(unsent=[], confirmed=[], unreadable=[], complete=False)
        if kept.name in recovered:  # its damage has been reported, and nothing more can be done about it
            found[kept] = found[kept].but(unreadable=[], complete=True)
    with db.transaction():
        db.set("keptWithWork", json.dumps([kept.name for kept, left in found.items() if left.needs_a_person]))
    return found


def _compare(db: Store, kept: Path, is_caught_up: bool, bring_over: bool) -> Unsent:
    """Names what the file holds and the database lacks."""
    unsent, confirmed, unreadable = list[DocumentName](), list[DocumentName](), list[DocumentName]()
    with db.noting_damage(), old_file.opened(kept, db) as old:
        ours, types = db.enrolment.vessel_id, db.types
        if (theirs := old.vessel_id()) not in (None, ours):
            raise Invalid(f"That is a file of the vessel {theirs}, and this is {ours}.")
        standing, complete = old.standing()
        for each in standing:
            if each.type in types.names and types.named(each.type).owner != "ship":
                continue
            if (found := old.revision(each)) is None:
                if not _holds_soundly(db, old, each):
                    unreadable.append(DocumentName(type=each.type, id=each.id))
                continue
            if found.revision.revision_id is None:  # the ERP's, of a type that the database has yet to learn
                continue
            document = DocumentName(type=found.revision.type, id=found.revision.id)
            is_new, files = _lacks(db, found.revision), _files_lacking(db, found.revision)
            readable = [file for file in files if old.chunks(file) is not None]
            only_there = [file for file in files if is_caught_up or not old.was_stored_ashore(file)]
            may_be_ashore = found.was_confirmed and not is_caught_up
            if any(file not in readable for file in only_there):
                unreadable.append(document)
            if (is_new and not may_be_ashore) or any(file in readable for file in only_there):
                unsent.append(document)
            elif is_new or readable:
                confirmed.append(document)
            if bring_over and (is_new or readable):
                _bring_over(db, old, found, readable, may_be_ashore)
    return Unsent(
        unsent=[*dict.fromkeys(unsent)],
        confirmed=[*dict.fromkeys(confirmed)],
        unreadable=[*dict.fromkeys(unreadable)],
        complete=complete,
    )


def _holds_soundly(db: Store, old: OldFile, lost: Standing) -> bool:
    """A revision whose row is lost is known by its ID if it was packed, or else by its place in the backup."""
    if revision_id := old.packed_ids.get(lost.seq):
        known = db.revisions.family(lost.type, lost.id).get(revision_id)
        row = db.revisions.at(known.seq) if known else db.revisions.packed(revision_id)
        return bool(row and row.is_sound)
    row = db.revisions.at(lost.seq) if lost.seq <= (db.setting("restoredThrough") or 0) else None
    return bool(row and row.is_sound and (row.type, row.id) == (lost.type, lost.id))


def _lacks(db: Store, revision: Revision) -> bool:
    """The database has neither a sound copy of the revision, nor one that replaces it."""
    family = db.revisions.family(revision.type, revision.id)
    if known := family.get(str(revision.revision_id)):
        return bool(known.is_head and (row := db.revisions.at(known.seq)) and not row.is_sound)
    return not any(revision.revision_id in each.replaces for each in family.values())


def _files_lacking(db: Store, revision: Revision) -> list[Attachment]:
    """Those that a standing revision needs, and that are neither aboard nor known to be ashore."""

    def is_lacking(file: Attachment) -> bool:
        row = db.blobs.named(file.checksum)
        return not (row and (row.is_here or row.position))

    files = list(filter(is_lacking, revision.attachments))
    if not files or _lacks(db, revision):
        return files
    needed = {file.checksum for row in db.revisions.heads(revision.type, revision.id) for file in row.attachments}
    return [file for file in files if file.checksum in needed]


def _bring_over(db: Store, old: OldFile, found: OldRevision, files: list[Attachment], may_be_ashore: bool) -> None:
    """The revision keeps its ID and its history. So it is applied once, and what was written since is a conflict."""
    revision = found.revision
    with db.transaction():
        for file in files:
            if (chunks := old.chunks(file)) is not None:
                db.blobs.keep(Path(file.name), chunks)
        if not _lacks(db, revision):
            return
        if damaged := db.revisions.family(revision.type, revision.id).get(str(revision.revision_id)):
            db.revisions.mend(damaged.seq, revision, found.body)
            return
        seq = db.revisions.add_recovered(None, None, revision, found.body)
        if found.urgent:
            db.revisions.make_urgent(seq)
        if may_be_ashore:
            db.revisions.hold_back(seq)
