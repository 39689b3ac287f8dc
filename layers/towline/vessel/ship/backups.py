"""Verified backups: one on request, and the daily ones, which are kept in a folder beside the database."""

import re
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from towline.errors import Invalid, Refused, TowlineError
from towline.vessel.codes import Code
from towline.vessel.ship import health
from towline.vessel.ship.store import Store, Tables
from towline.vessel.ship.store.database import FileDamaged, must_be_new

DAY_SECONDS = 86400
DAILY_BACKUPS_KEPT = 3
WITH_DAMAGE = "with-damage"
_DAILY = re.compile(r"([0-9]+)-([0-9]{8})\.db")
_DRAFTS = ".towline-"


def backup(db: Store, target: Path) -> None:
    must_be_new(target)
    if not target.parent.is_dir():
        raise Invalid(f"There is no folder {target.parent} to write {target.name} into.")
    try:
        damage = _checked(db)
    except FileDamaged as error:
        raise FileDamaged(f"No backup was made. {error}") from None
    if damage:
        raise Refused(f"No backup was made, since something is damaged. {damage}", code=Code.COPY_DAMAGED)
    _copy(db, target)


def _checked(db: Store) -> str | None:
    """Returns the first damage that is left after mending."""
    health.check_and_record(db)
    with db.transaction(write=False):
        return next((each.text for each in health.troubles(db) if each.alert in ("COPY_LOST", "COPY_DAMAGED")), None)


def _copy(db: Store, target: Path) -> None:
    """The copy gets its name only once it has been read back."""
    with TemporaryDirectory(prefix=_DRAFTS, dir=target.parent) as folder:
        db.copy_to(draft := Path(folder, target.name))
        try:
            with closing(Tables(draft, db.clock)) as copy:
                is_sound = not any(health.unnoticed_damage(copy))
        except FileDamaged:
            is_sound = False
        if not is_sound:
            raise TowlineError(f"No backup was made: the copy in {target.parent} came out damaged. Check that disk.")
        draft.replace(target)


def daily_folder(path: Path) -> Path:
    return path.with_name(f"{path.name}.backups")


def _daily_backups(path: Path) -> list[Path]:
    """Oldest first. They are ordered by number; the date in a name is only a label."""
    found = [file for file in daily_folder(path).glob("*.db") if _DAILY.fullmatch(file.name)]
    return sorted(found, key=_number)


def _number(file: Path) -> int:
    return int(file.name.partition("-")[0])


def back_up_if_due(db: Store, seconds_served: int) -> None:
    """One is due on a date that has none, and after a day of service, whatever the clock says. `seconds_served` are
    those since the last call. A failure shows in the status until a backup works."""
    with db.transaction():
        db.add("secondsSinceBackup", seconds_served)
        overdue = db.setting("secondsSinceBackup") >= DAY_SECONDS or db.setting("backupFailure")
    today = f"{db.clock.now():%Y%m%d}"
    if not overdue and any(daily_folder(db.path).glob(f"*-{today}.db")):
        return
    try:
        _back_up_daily(db, today)
    except (TowlineError, OSError) as error:
        with db.transaction():
            db.set("backupFailure", f"The daily backup failed, and the earlier ones are kept. {error}")
        raise
    with db.transaction():
        db.set("secondsSinceBackup", 0)
        db.set("backupFailure", None)


def _back_up_daily(db: Store, today: str) -> None:
    """While a document is damaged, all the others still get a backup, which takes the place of no sound one."""
    folder, earlier = daily_folder(db.path), _daily_backups(db.path)
    folder.mkdir(0o700, exist_ok=True)
    for abandoned in folder.glob(f"{_DRAFTS}*"):
        shutil.rmtree(abandoned)
    outdated = list(folder.glob(f"{WITH_DAMAGE}-*.db"))
    if _checked(db):
        target = folder / f"{WITH_DAMAGE}-{today}.db"
    else:
        target = folder / f"{max(map(_number, earlier), default=0) + 1:05}-{today}.db"
        outdated += earlier[: 1 - DAILY_BACKUPS_KEPT]
    _copy(db, target)
    for old in set(outdated) - {target}:
        old.unlink()
