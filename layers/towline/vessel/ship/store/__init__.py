"""All of the ship's SQL. The schema of format 1 calls a blob a `parcel`, and its priority its `turn`."""

from pathlib import Path

from towline.clock import Clock
from towline.vessel.ship.store.blobs import Blobs
from towline.vessel.ship.store.database import Database, explaining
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
