"""All of the ship's SQL. The schema of format 1 calls a blob a `parcel`, and its priority its `turn`."""

from pathlib import Path

from towline.clock import Clock
from towline.vessel.ship.store.blobs import Blobs
from towline.vessel.ship.store.database import Database, explaining
from towline.vessel.ship.store.log import LogCopy
from towline.vessel.ship.store.revisions import Revisions


class Store(Database):
    """The database in use, with its tables. They leave transactions to their callers."""

    def __init__(self, path: Path, clock: Clock) -> None:
        super().__init__(path, clock)
        with explaining(path):
            self.sql("PRAGMA journal_mode = WAL")  # a backup that was copied into place has none
        self.blobs, self.revisions = Blobs(self), Revisions(self)
        self.log, self.catalogue = (LogCopy(self, self.blobs, self.revisions, name) for name in ("log", "catalogue"))
