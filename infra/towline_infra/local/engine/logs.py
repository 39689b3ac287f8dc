"""The functions' output: metrics are taken out of it, and the rest goes to a file."""

import logging
from collections.abc import Callable, Iterable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from towline_infra.local.engine.metrics import record_embedded

LOG_FILE_BYTES = 8 * 1024 * 1024  # then it becomes the one older file


def bounded_file(path: Path) -> logging.Handler:
    handler = RotatingFileHandler(path, maxBytes=LOG_FILE_BYTES, backupCount=1, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    return handler


class FunctionLog:
    def __init__(self, path: Path, tokens: Callable[[], Iterable[str]]) -> None:
        self.path = path
        self._file = bounded_file(path)
        self._tokens = tokens

    def write(self, function: str, line: str) -> None:
        if record_embedded(line):
            return
        for token in self._tokens():
            line = line.replace(token, "[token]")
        self._file.handle(logging.makeLogRecord({"name": function, "msg": line}))
