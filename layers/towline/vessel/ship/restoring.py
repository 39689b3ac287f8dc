"""Going back to a backup of the ship's database."""

from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from towline.clock import Clock
from towline.errors import Invalid, TowlineError, Unavailable
from towline.vessel.ship import addresses, airtime, health, recovery
from towline.vessel.ship.store import Store, Tables
from towline.vessel.ship.store.database import Database, FileDamaged
from towline.vessel.ship.views import DAMAGE, Restored, Unsent

_COMPANIONS = ("", *recovery.COMPANIONS)
_KEYS = ("enrolment", "previousKey", "refusal")


def restore(path: Path, source: Path, clock: Clock) -> Restored:
    """The present file is kept under another name, and its key stays in use."""
    if path.exists() and source.exists() and path.samefile(source):
        raise Invalid(f"{source} is the database itself. Name a backup.")
    kept = _replace(path, source, clock)
    with closing(Store(path, clock)) as db:
        with suppress(FileDamaged):  # it is noted, and so is among the troubles
            health.check(db)
        found = recovery.after_restore(db)
        with db.transaction(write=False):
            troubles = [each.text for each in health.troubles(db) if each.alert in DAMAGE]
    nothing = Unsent(unsent=[], confirmed=[], unreadable=[], complete=kept is None)
    left = found.pop(kept, nothing) if kept else nothing
    return Restored(
        kept=str(kept) if kept else None,
        unsent=left.unsent,
        confirmed=left.confirmed,
        unreadable=left.unreadable,
        complete=left.complete,
        earlier={str(file): each for file, each in found.items() if each.needs_a_person},
        troubles=troubles,
    )


def _replace(path: Path, source: Path, clock: Clock) -> Path | None:
    with TemporaryDirectory(prefix=".towline-", dir=path.parent) as folder:
        staged = Path(folder, "staged.db")
        _stage(source, staged, clock)
        kept, live = _free_name(path, clock), _opened_if_possible(path, clock)
        if live:
            with closing(live), closing(Tables(staged, clock)) as copy:
                if _restore_into(live, copy, kept):
                    return kept
        moved = [suffix for suffix in _COMPANIONS if Path(f"{path}{suffix}").exists()]
        for suffix in moved:  # a stale log must never meet the restored file
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
        staged.rename(path)
    return kept if moved else None


def _stage(source: Path, staged: Path, clock: Clock) -> None:
    try:
        with closing(Database(source, clock, mode="ro")) as original:
            original.must_be_sound(indexes_too=False)
            original.copy_to(staged)
    except FileDamaged:
        raise Invalid(f"{source} is damaged, or is no ship's database. Choose another backup.") from None


def _restore_into(live: Database, copy: Tables, kept: Path) -> bool:
    """Through SQLite, so that a program that has the file open sees the old state or the new. Says whether that
    could be done; the key goes into the copy either way."""
    try:
        with live.transaction(write=False), copy.transaction():
            theirs, ours = copy.enrolment.vessel_id, live.enrolment.vessel_id
            if theirs != ours:
                raise Invalid(f"That is a backup of the vessel {theirs}, and this is {ours}.")
            for name in (*_settings_to_keep(live, copy), "keptRecovered", *airtime.SETTINGS, *addresses.SETTINGS):
                copy.set(name, live.setting(name))
        live.must_be_sound()
    except FileDamaged:
        return False
    live.copy_to(kept)
    live.overwrite_with(copy)
    return True


def _settings_to_keep(live: Database, copy: Tables) -> tuple[str, ...]:
    """A backup from before `vessel replace` must go on as the database that the shore has bound since."""
    if live.id == copy.id:
        return _KEYS
    if copy.blobs.has_packets_of(live.id):  # it is the present file that was replaced
        return ()
    has_sent_with_a_new_key = live.setting("bytesSent") and live.enrolment.key != copy.enrolment.key
    is_bound = (live.setting("lastContact") or has_sent_with_a_new_key) and not live.setting("refused")
    return (*_KEYS, "databaseId", "lastPacket") if is_bound else _KEYS


def _opened_if_possible(path: Path, clock: Clock) -> Database | None:
    try:
        return Database(path, clock)
    except Unavailable:
        raise
    except TowlineError:
        return None


def _free_name(path: Path, clock: Clock) -> Path:
    stem = f"{path}{recovery.KEPT}{clock.now():%Y%m%d-%H%M%S}"
    names = (f"{stem}-{number}" if number else stem for number in count())
    return next(Path(name) for name in names if not any(Path(name + suffix).exists() for suffix in _COMPANIONS))
