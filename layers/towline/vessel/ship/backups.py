"""Copies of the ship's database."""

from contextlib import closing
from pathlib import Path

from towline.vessel.ship.database import Database, connect, new_file


def backup(db: Database, target: Path) -> None:
    """A consistent copy while the database is in use, as one file that needs no other beside it."""
    with new_file(target), closing(connect(target)) as copy:
        db.connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
