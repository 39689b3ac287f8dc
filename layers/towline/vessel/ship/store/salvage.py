"""Copies rows out of a file whose first page, or a page that leads to others, is lost.

SQLite does all the reading. A scratch copy gets a new first page with one wide table, which is pointed at each page in
turn. A row's shape tells its table. Freed pages may give outdated rows, so a checksum must vouch for what is used.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from towline.vessel.ship.store.database import Connection, FileDamaged, connect, create_with, explaining

PAGE_BYTES = 4096
_PAGE_COUNT_AT = 28  # in the header; where it is 0, SQLite goes by the file's size
_FIRST_ROW_PAGE = 3  # after the schema and the settings
_WIDTH = 22
_BODY = 16  # in a row of revisions, after its rowid
_SCHEMA = f"""
    PRAGMA page_size = {PAGE_BYTES};
    CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE page ({", ".join(f"c{number}" for number in range(_WIDTH))});
"""


def salvage(damaged: Path, folder: Path) -> Path:
    """Returns a new ship's file in that folder, with the enrolment, revisions and blobs that could be read."""
    scratch, saved = _scratch_copy(damaged, folder), folder / "saved.db"
    with explaining(scratch), closing(connect(scratch)) as source:
        source.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        create_with(saved, dict(_readable(source, "SELECT name, value FROM settings WHERE name = 'enrolment'")))
        with closing(connect(saved)) as target, target:
            target.execute("BEGIN")
            for page in range(_FIRST_ROW_PAGE, scratch.stat().st_size // PAGE_BYTES + 1):
                for row in _rows_under(source, page):
                    _keep(target, row)
    return saved


def _scratch_copy(damaged: Path, folder: Path) -> Path:
    blank, scratch, log = folder / "blank.db", folder / "scratch.db", Path(f"{damaged}-wal")
    with explaining(blank), closing(connect(blank, "rwc")) as connection:
        connection.executescript(_SCHEMA)
    first_page = bytearray(blank.read_bytes()[:PAGE_BYTES])
    first_page[_PAGE_COUNT_AT : _PAGE_COUNT_AT + 4] = bytes(4)

    def put_first_page() -> None:
        with scratch.open("r+b") as file:
            file.write(first_page)

    shutil.copyfile(damaged, scratch)
    if log.exists():  # it holds the latest writes, and may hold a first page too
        put_first_page()
        copied_log = shutil.copyfile(log, Path(f"{scratch}-wal"))
        with suppress(FileDamaged), explaining(scratch), closing(connect(scratch)) as connection:
            connection.executescript("PRAGMA writable_schema = ON; PRAGMA wal_checkpoint")
        copied_log.unlink(missing_ok=True)
    put_first_page()
    return scratch


def _readable(source: Connection, query: str, *values: object) -> list[Any]:
    with suppress(FileDamaged), explaining(Path()):
        return source.execute(query, values).fetchall()
    return []


def _rows_under(source: Connection, page: int) -> Iterator[tuple[Any, ...]]:
    """Each begins with its rowid. They are read one by one, so that a damaged row costs no other."""
    source.execute("PRAGMA writable_schema = ON")
    source.execute("UPDATE sqlite_master SET rootpage = ? WHERE name = 'page'", (page,))
    source.execute("PRAGMA writable_schema = RESET")
    for (rowid,) in _readable(source, "SELECT rowid FROM page"):
        yield from _readable(source, "SELECT rowid, * FROM page WHERE rowid = ?", rowid)


def _keep(target: Connection, row: tuple[Any, ...]) -> None:
    """Where a table's first column is its rowid, SQLite stores NULL for it."""
    match row:
        case (seq, None, str(), str(), *rest) if isinstance(row[_BODY], str) and "RECEIVED" not in rest:
            table, values = "revisions", (seq, *row[2:])
        case (seq, None, str(), int(), *_):
            table, values = "parcels", (seq, *row[2:16])
        case (_, int(), int(), bytes(), *_):
            table, values = "chunks", row[1:4]
        case _:
            return
    target.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' for _ in values)})", values)
