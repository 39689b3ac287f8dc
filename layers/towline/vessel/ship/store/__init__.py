"""All of the ship's SQL. The schema of format 1 calls a blob a `parcel`, and its priority its `turn`."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from towline.clock import Clock
from towline.errors import TowlineError
from towline.vessel.ship.store.blobs import Blobs
from towline.vessel.ship.store.database import Database, FileDamaged, explaining
from towline.vessel.ship.store.log import LogCopy
from towline.vessel.ship.store.revisions import Revisions


class Tables(Database):
    """Any ship's file, such as a backup or a damaged one. The tables leave transactions to their callers."""

    def __init__(self, path: Path, clock: Clock) -> None:
        super().__init__(path, clock)
        self.blobs, self.revisions = Blobs(self), Revisions(self)


class Store(Tables):
    """The database in use."""

    def __init__(self, path: Path, clock: Clock) -> None:
        super().__init__(path, clock)
        try:
            with explaining(path):
                self.sql("PRAGMA journal_mode = WAL")  # a backup that was copied into place has none
                self.id = self.setting("databaseId")
        except BaseException:
            self.close()
            raise
        self.log, self.catalogue = (LogCopy(self, self.blobs, self.revisions, name) for name in ("log", "catalogue"))

    def _before_upgrade(self) -> None:
        """Keeps a copy that 0.1.0 can still open. The upgrade waits for it."""
        target = self.path.with_name(f"{self.path.name}.before-upgrade-{self.clock.now():%Y%m%d-%H%M%S}")
        try:
            with TemporaryDirectory(prefix=".towline-", dir=self.path.parent) as folder:
                self.copy_to(draft := Path(folder, target.name))
                with closing(Database(draft, self.clock, mode="ro")) as copy:
                    is_old = copy.value("PRAGMA user_version") == 1  # another program may have been first
                if is_old:
                    draft.replace(target)
        except FileDamaged:
            raise
        except (TowlineError, OSError) as error:
            message = f"{self.path} is left as it was, since no backup could be made before its upgrade"
            raise TowlineError(f"{message}. It needs {self.size:,} free bytes beside it. {error}") from error
