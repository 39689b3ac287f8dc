"""The SQLite file that holds everything that outlives the emulator. Resources go by their logical IDs."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from towline.errors import TowlineError

FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE items (resource TEXT, pk TEXT, sk TEXT, item TEXT NOT NULL, PRIMARY KEY (resource, pk, sk));
CREATE TABLE unread (position INTEGER PRIMARY KEY AUTOINCREMENT, reader TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX unread_by_reader ON unread (reader, position);
CREATE TABLE secrets (resource TEXT PRIMARY KEY, versions TEXT NOT NULL);
CREATE TABLE objects (resource TEXT, key TEXT, facts TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (resource, key));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# A folder of the first release lacks these.
_ADDITIONS = """
BEGIN;
CREATE TABLE IF NOT EXISTS paused (resource TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS backups (arn TEXT PRIMARY KEY, resource TEXT NOT NULL, facts TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS backup_items (arn TEXT, pk TEXT, sk TEXT, item TEXT NOT NULL, PRIMARY KEY (arn, pk, sk));
COMMIT;
"""


def open_state(path: Path) -> sqlite3.Connection:
    try:
        state = sqlite3.connect(path)
        state.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;")
        (found,) = state.execute("PRAGMA user_version").fetchone()
        if found == 0:
            state.executescript(_SCHEMA)
        if found in (0, FORMAT):
            state.executescript(_ADDITIONS)
    except sqlite3.Error as error:
        raise unreadable(path, error) from None
    if found not in (0, FORMAT):
        raise TowlineError(
            f"{path} has format {found}, and this Towline reads format {FORMAT}. "
            "Use the version that wrote it, or choose another folder with --data."
        )
    return state


def unreadable(path: Path, error: Exception) -> TowlineError:
    return TowlineError(f"{path} cannot be read: {error}. Put back a copy, or choose another folder with --data.")


@contextmanager
def saving(state: sqlite3.Connection, *, flush: bool = True) -> Iterator[None]:
    """One transaction. If it fails, memory is ahead of the disk and must not be served, so the emulator ends.

    Without `flush` it survives a kill, but perhaps not a power cut.
    """
    try:
        state.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
        with state:
            yield
    except Exception:
        logging.exception("The state could not be saved.")
        os._exit(os.EX_IOERR)
