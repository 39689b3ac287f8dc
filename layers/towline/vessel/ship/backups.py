"""Going back to a backup of the ship's database."""

from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from towline.clock import Clock
from towline.errors import Invalid, TowlineError, Unavailable
from towline.vessel.ship.store.database import Database
from towline.vessel.ship.views import Restored

_COMPANIONS = ("", "-wal", "-shm", "-journal")
_KEPT_SETTINGS = ("enrolment", "previousKey")


def restore(path: Path, source: Path, clock: Clock) -> Restored:
    """The present file is kept under another name, and its key stays in use."""
    if path.exists() and source.exists() and path.samefile(source):
        raise Invalid(f"{source} is the database itself. Name a backup.")
    with TemporaryDirectory(prefix=".towline-", dir=path.parent) as folder:
        staged = Path(folder, "staged.db")
        with closing(Database(source, clock, mode="ro")) as original:
            original.must_be_sound()
            original.backup(staged)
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
    theirs, ours = copy.enrolment.vessel_id, live.enrolment.vessel_id
    if theirs != ours:
        raise Invalid(f"That is a backup of the vessel {theirs}, and this is {ours}.")
    with copy.transaction():
        for name in _KEPT_SETTINGS:
            copy.set(name, live.setting(name))
    try:
        live.must_be_sound()
    except TowlineError:
        return False
    live.backup(kept)
    live.overwrite_with(copy)
    return True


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
