"""Values by key in a temporary file, for a report whose input would not fit in memory."""

import pickle
from collections.abc import Iterable, Iterator

from towline.vessel.ship.store.database import temporary


class Groups[T]:
    def __init__(self, pairs: Iterable[tuple[str, T]]) -> None:
        self._file = temporary()
        self._file.execute("CREATE TABLE pairs (key TEXT, value BLOB)")
        self._file.executemany("INSERT INTO pairs VALUES (?, ?)", ((key, pickle.dumps(value)) for key, value in pairs))
        self._file.execute("CREATE INDEX by_key ON pairs (key)")

    def names(self) -> Iterator[str]:
        """The keys, in order."""
        return (key for (key,) in self._file.execute("SELECT DISTINCT key FROM pairs ORDER BY key"))

    def get(self, key: str) -> list[T]:
        rows = self._file.execute("SELECT value FROM pairs WHERE key = ? ORDER BY rowid", (key,))
        return [pickle.loads(value) for (value,) in rows]

    def close(self) -> None:
        self._file.close()
