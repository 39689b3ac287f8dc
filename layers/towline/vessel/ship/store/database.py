"""The SQLite file: making it, opening it, and committing to it. A commit is on disk before it returns."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, lru_cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from towline.clock import Clock
from towline.errors import Invalid, Refused, TowlineError, Unavailable
from towline.model import iso
from towline.vessel.codes import Code
from towline.vessel.documents.fleet_types import types_with
from towline.vessel.documents.types import Types
from towline.vessel.protocol.enrolment import Enrolment

FORMAT = 2
APPLICATION_ID = 0x544F574C  # "TOWL"
BUSY_SECONDS = 30
DATABASE_ID_BYTES = 6
SHRINK_FROM_BYTES = 1024 * 1024
Connection = sqlite3.Connection


def checksum_under(kind: str, name: str) -> str:
    """SQL for the checksum of a row of `revisions`, given SQL for its type and ID."""
    sent = f"{kind} || ' ' || {name} || ' ' || ifnull(revision_id, '') || number || replaces || attachments || body"
    marks = "ifnull(cancelled, '') || ifnull(written_order, '') || ifnull(ahead, '') || ifnull(answers, '')"
    return f"crc32(CAST({sent} || {marks} AS BLOB))"


CHECKSUM = checksum_under("type", "id")


class FileDamaged(TowlineError):
    """SQLite cannot read a part of the file."""

    code = Code.FILE_DAMAGED

    @classmethod
    def of(cls, path: Path, fault: object) -> FileDamaged:
        advice = (
            "Restore a backup with `towline ship restore FILE`, which keeps this file and names what was never sent."
        )
        return cls(f"FILE_DAMAGED: {path} is damaged, or is no ship's database ({fault}). {advice}")


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise Unavailable(f"Another program is holding {path}. Nothing was written; try again.") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise FileDamaged.of(path, error) from error
        raise TowlineError(f"{path} cannot be used ({error}). Check its permissions and the free space.") from error


def connect(path: Path, mode: str = "rw") -> Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    connection = sqlite3.connect(uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    connection.text_factory = partial(bytes.decode, errors="replace")  # so that damaged text fails no whole query
    connection.create_function("crc32", 1, lambda data: zlib.crc32(data or b""), deterministic=True)
    return connection


def temporary() -> Connection:
    """A database that only this connection sees, on disk, and gone once it is closed."""
    return sqlite3.connect("")


def _schema(version: str) -> str:
    return files(__package__).joinpath(f"schema-{version}.sql").read_text(encoding="utf-8")


def must_be_new(path: Path) -> None:
    if path.exists():
        raise _name_taken(path)


def _name_taken(path: Path) -> Refused:
    return Refused(f"{path} exists, and is never overwritten. Choose another name.")


@contextmanager
def _new_file(path: Path) -> Iterator[None]:
    """Reserves a name, for its owner's eyes only, and gives it back if the file is not finished."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        raise _name_taken(path) from None
    try:
        with explaining(path):
            yield
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise


def create(path: Path, enrolment: Enrolment, clock: Clock) -> None:
    create_with(path, {"databaseId": clock.random_id(DATABASE_ID_BYTES), "enrolment": enrolment.model_dump_json()})


def create_with(path: Path, settings: dict[str, str]) -> None:
    schema = "".join(map(_schema, ("1", "2", "2-rows")))
    with _new_file(path), closing(connect(path)) as connection:
        versions = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
        connection.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {versions} {schema}")
        connection.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
        connection.execute("COMMIT")


@lru_cache(maxsize=4)
def _types_in(enrolment: str) -> Types:
    return types_with(Enrolment.model_validate_json(enrolment).types)


class Database:
    def __init__(self, path: Path, clock: Clock, mode: str = "rw") -> None:
        if not path.is_file():
            raise Invalid(f"There is no ship's database at {path}. Name it with --db, or run `towline ship init`.")
        self.path, self.clock = path, clock
        with explaining(path):
            self._connection = connect(path, mode)
            self.sql = self._connection.execute
            try:
                self._check_format()
                self.sql("PRAGMA synchronous = FULL")
                if mode == "rw" and self.value("PRAGMA user_version") == 1:
                    self._upgrade()
            except BaseException:
                self._connection.close()
                raise

    def _check_format(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise Invalid(f"{self.path} is no ship's database.")
        if (found := self.value("PRAGMA user_version")) not in (1, FORMAT):
            raise Invalid(f"{self.path} has format {found}, and this release knows {FORMAT}. Upgrade Towline.")

    def _before_upgrade(self) -> None:
        """For a subclass."""

    def _upgrade(self) -> None:
        self._before_upgrade()
        try:
            self._to_format_2(with_rows=True)
        except FileDamaged:  # what is left in it must stay readable
            self._to_format_2(with_rows=False)

    def _to_format_2(self, with_rows: bool) -> None:
        with self.transaction():
            if self.value("PRAGMA user_version") != 1:  # another program was first
                return
            for statement in (_schema("2") + (_schema("2-rows") if with_rows else "")).split(";"):
                self.sql(statement)
            self.sql("PRAGMA user_version = 2")
            if with_rows:
                self.sql(f"UPDATE revisions SET checksum = CASE WHEN json_valid(body) THEN {CHECKSUM} ELSE -1 END")

    @cached_property
    def id(self) -> str:
        with explaining(self.path):
            return str(self.setting("databaseId"))

    @property
    def size(self) -> int:
        with explaining(self.path):
            return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def must_be_sound(self, indexes_too: bool = True) -> None:
        """Reads every page. SQLite knows its own structure, and nothing of what a row should hold."""
        with explaining(self.path):
            found = self.value("PRAGMA integrity_check(1)" if indexes_too else "PRAGMA quick_check(1)")
        if found != "ok":
            raise FileDamaged.of(self.path, found.splitlines()[-1])

    def copy_to(self, target: Path) -> None:
        """A consistent copy while the database is in use, as one file that needs no other beside it."""
        with _new_file(target), closing(connect(target)) as copy:
            self._connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def shrink(self) -> None:
        """Gives free pages back to the disk, once they are a good part of the file. It can always wait."""
        with suppress(sqlite3.Error):
            free = self.value("PRAGMA freelist_count") * self.value("PRAGMA page_size")
            if free > max(SHRINK_FROM_BYTES, self.size // 4):
                self._connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def overwrite_with(self, other: Database) -> None:
        with explaining(self.path):
            other._connection.backup(self._connection)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """Damage that any work meets is noted for `status`, if the file still takes the note."""
        try:
            with explaining(self.path):
                yield
        except FileDamaged as error:
            with suppress(sqlite3.Error):
                if not self.setting("fileDamage"):
                    self.set("fileDamage", str(error))
            raise

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        with self.noting_damage():
            self.sql("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._connection:
                yield

    def value(self, query: str, *parameters: Any) -> Any:
        row = self.sql(query, parameters).fetchone()
        return row[0] if row else None

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def set(self, name: str, value: Any) -> None:
        self.sql("REPLACE INTO settings VALUES (?, ?)", (name, value))

    def add(self, name: str, amount: int) -> None:
        self.set(name, (self.setting(name) or 0) + amount)

    def now(self) -> str:
        return iso(self.clock.now())

    @property
    def enrolment(self) -> Enrolment:
        return Enrolment.model_validate_json(self.setting("enrolment"))

    @property
    def types(self) -> Types:
        """Read each time, since a sync in another program may have brought new ones."""
        return _types_in(self.setting("enrolment"))
