"""A lock between programs, on any system. It is SQLite's own, so it ends with the program that holds it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from towline.errors import TowlineError


@contextmanager
def file_lock(path: Path, wait_seconds: float, if_held: TowlineError) -> Iterator[None]:
    try:
        lock = sqlite3.connect(path, timeout=wait_seconds, isolation_level=None)
    except sqlite3.Error as error:
        raise TowlineError(f"{path} cannot be made ({error}). Check the folder's permissions.") from None
    with closing(lock):
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise if_held from None
        yield
