"""Copies of the ship's database, and going back to one."""

from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from towline.clock import Clock
from towline.errors import Invalid, TowlineError, Unavailable
from towline.vessel.ship.database import Database, connect, explaining, new_file
from towline.vessel.ship.views import Restored

_COMPANIONS = ("", "-wal", "-shm", "-journal")
_KEPT_SETTINGS = ("enrolment", "previousKey")


def backup(db: Database, target: Path) -> None:
    """A consistent copy while the database is in use, as one file that needs no other beside it."""
    with new_file(target), closing(connect(target)) as copy:
        db.connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def restore(path: Path, source: Path, clock: Clock) -> Restored:
    """The present file is kept under another name, and its key stays in use."""
    if path.exists() and source.exists() and path.samefile(source):
        raise Invalid(f"{source} is the database itself. Name a backup.")
    with TemporaryDirectory(prefix=".towline-", dir=path.parent) as folder:
        staged = Path(folder, "staged.db")
        with closing(Database(source, clock, mode="ro")) as original:
            _must_be_sound(original)
            backup(original, staged)
        kept, live = _free_name(path, clock), _opened_if_possible(path, clock)
        if live:
            with closing(live), closing(Database(staged, clock)) as copy:
                if _restore_into(live, copy, kept):
                    return Restored(kept=str(kept))
        moved = [suffix for suffix in _COMPANIONS if Path(f"{path}{suffix}").exists()]
        for suffix in moved:  # a stale log must never meet the restored file
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
        staged.rename(path)
    return Restored(kept=str(kept) if moved else None)


def _restore_into(live: Database, copy: Database, kept: Path) -> bool:
    """Through SQLite, so that a program that has the file open sees the old state or the new. Says whether that
    could be done; the key goes into the copy either way."""
    if copy.enrolment.vessel_id != live.enrolment.vessel_id:
        raise Invalid(
            f"That is a backup of the vessel {copy.enrolment.vessel_id}, and this is {live.enrolment.vessel_id}."
        )
    with copy.transaction():
        for name in _KEPT_SETTINGS:
            copy.set(name, live.setting(name))
    try:
        _must_be_sound(live)
    except TowlineError:
        return False
    backup(live, kept)
    with explaining(live.path):
        copy.connection.backup(live.connection)
    return True


def _must_be_sound(db: Database) -> None:
    with explaining(db.path):
        if (found := db.value("PRAGMA quick_check(1)")) != "ok":
            raise Invalid(f"{db.path} is damaged ({found}). Choose another backup.")


def _opened_if_possible(path: Path, clock: Clock) -> Database | None:
    try:
        return Database(path, clock)
    except Unavailable:
        raise
    except TowlineError:
        return None


def _free_name(path: Path, clock: Clock) -> Path:
    stem = f"{path}.before-restore-{clock.now():%Y%m%d-%H%M%S}"
    names = (f"{stem}-{number}" if number else stem for number in count())
    return next(Path(name) for name in names if not any(Path(name + suffix).exists() for suffix in _COMPANIONS))
