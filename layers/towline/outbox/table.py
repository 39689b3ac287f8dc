"""The outbox table, on PostgreSQL, MySQL, MariaDB or SQLite."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy.dialects import mysql
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.schema import CreateTable

from towline.errors import Invalid, Refused, Unavailable
from towline.firstleg.changes import MAX_MESSAGE_CHARACTERS
from towline.outbox.writing import TABLE

CONNECT_SECONDS, ANSWER_SECONDS = 10, 60
_WRONG_LOGIN = re.compile("password authentication failed|Access denied for user")
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "sqlite": "sqlite",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "postgresql": {"connect_timeout": CONNECT_SECONDS, "tcp_user_timeout": 1000 * ANSWER_SECONDS},
    "mysql": {"connect_timeout": CONNECT_SECONDS, "read_timeout": ANSWER_SECONDS, "charset": "utf8mb4"},
    "sqlite": {"timeout": CONNECT_SECONDS},
}

# An ID is never used twice, since a relay deletes by it. MySQL's other engines know no rollback.
OUTBOX = sql.Table(
    TABLE,
    sql.MetaData(),
    sql.Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
    sql.Column("message", sql.Text().with_variant(mysql.LONGTEXT, "mysql"), nullable=False),
    sqlite_autoincrement=True,
    mysql_engine="InnoDB",
    mysql_charset="utf8mb4",
)


class Row(NamedTuple):
    id: int
    message: str


def _url(given: str) -> sql.URL:
    try:
        url = sql.make_url(given)
        return url.set(drivername=_DRIVERS[url.get_backend_name()])
    except ArgumentError, KeyError, ValueError:
        raise Invalid(
            "The database's URL must look like postgresql://USER:PASSWORD@HOST/NAME, mysql://…, mariadb://… or "
            "sqlite:///FILE. In a password, write @ as %40."
        ) from None


def ddl(database: str) -> str:
    return f"{str(CreateTable(OUTBOX).compile(dialect=_url(database).get_dialect()())).strip()};"


class OutboxTable:
    def __init__(self, database: str) -> None:
        url = _url(database)
        backend = url.get_backend_name()
        self._file = Path(url.database or "").resolve() if backend == "sqlite" else None
        host = (url.host or "localhost").rpartition("@")[2]
        self.name = str(self._file or f"{host}{f':{url.port}' if url.port else ''}/{url.database}")[-256:]
        """Without the credentials."""
        self._engine = sql.create_engine(
            url,
            connect_args=_OPTIONS[backend],
            isolation_level="SERIALIZABLE" if self._file else "READ COMMITTED",  # whatever the server's default is
            pool_pre_ping=True,
        )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as connection:
                if self._file:
                    connection.connection.driver_connection.text_factory = _as_text  # type: ignore[union-attr]
                yield connection
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            kind = Refused if _WRONG_LOGIN.search(cause) else Unavailable
            raise kind(f"The database {self.name} did not do as it was asked: {cause}") from None

    def create(self) -> bool:
        """Says whether it is new."""
        with self._transaction() as connection:
            is_new = not sql.inspect(connection).has_table(TABLE)
            OUTBOX.create(connection, checkfirst=True)
        return is_new

    def must_exist(self) -> None:
        if self._file is None or self._file.exists():
            with self._transaction() as connection:
                if sql.inspect(connection).has_table(TABLE):
                    return
        raise Invalid(f"The database {self.name} has no table {TABLE}. Make it with `towline outbox init`.")

    def rows(self, after: int | None, limit: int) -> list[Row]:
        """A message that is too long comes cut, and still too long."""
        start = sql.func.substr(sql.cast(OUTBOX.c.message, sql.Text), 1, MAX_MESSAGE_CHARACTERS + 1)
        query = sql.select(OUTBOX.c.id, start).order_by(OUTBOX.c.id).limit(limit)
        with self._transaction() as connection:
            found = connection.execute(query if after is None else query.where(OUTBOX.c.id > after))
            return [Row(number, message or "") for number, message in found]

    def delete(self, ids: Sequence[int]) -> None:
        """One by one and in order, so that it waits for no open transaction, and two relays cannot deadlock."""
        if ids:
            with self._transaction() as connection:
                one = OUTBOX.delete().where(OUTBOX.c.id == sql.bindparam("number"))
                connection.execute(one, [{"number": each} for each in sorted(ids)])

    def count(self) -> tuple[int, int | None]:
        """And the lowest ID."""
        with self._transaction() as connection:
            count, lowest = connection.execute(sql.select(sql.func.count(), sql.func.min(OUTBOX.c.id))).one()
        return count, lowest


def _as_text(stored: bytes) -> str:
    """SQLite keeps any bytes. Those that are no UTF-8 become an escape that JSON lacks, so the row is refused."""
    return stored.decode(errors="backslashreplace")
