"""Inserts a checked message in the caller's own transaction."""

import sqlite3
from collections.abc import Mapping
from inspect import isawaitable
from typing import Any

lazy from sqlalchemy import text

from towline.firstleg import rules
from towline.firstleg.changes import OutboxMessage, read_change

TABLE = "towline_outbox"
_INSERT = f"INSERT INTO {TABLE} (message) VALUES ({{}})"


def add(connection: Any, message: Mapping[str, Any] | str) -> None:
    """`connection` is a DB-API connection, such as Django's, or SQLAlchemy's `Connection` or `Session`. The caller
    commits. A wrong message raises `towline.errors.Invalid`, and nothing is inserted."""
    change = read_change(OutboxMessage, dict(message) if isinstance(message, Mapping) else message)
    if change.fee and change.version == 1:
        rules.save_draft(None, change.address, change.fee)
    row = change.model_dump_json(exclude_none=True)
    if hasattr(connection, "cursor"):
        cursor = _done(connection.cursor())
        _done(cursor.execute(_INSERT.format("?" if isinstance(connection, sqlite3.Connection) else "%s"), (row,)))
        cursor.close()
    elif hasattr(connection, "fetchone"):
        raise TypeError("This is a cursor. Give its connection.")
    else:
        _done(connection.execute(text(_INSERT.format(":row")), {"row": row}))


def _done(result: Any) -> Any:
    """An insert that nobody awaits would be lost in silence."""
    if isawaitable(result):
        getattr(result, "close", object)()
        raise TypeError("This connection is asynchronous. With SQLAlchemy, use `await session.run_sync(add, message)`.")
    return result
