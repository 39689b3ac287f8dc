"""Waiting for a result, and insisting on it."""

import time
from collections.abc import Callable
from typing import Any

from towline.errors import TowlineError
from towline_cli.output import as_text

PATIENCE_SECONDS = 45
POLL_SECONDS = 0.1


def expect(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        raise TowlineError(f"Wrong result: {what} is {as_text(found)}, and should be {as_text(wanted)}.")


def until[T](
    what: str, read: Callable[[], T], done: Callable[[T], object] = bool, seconds: float = PATIENCE_SECONDS
) -> T:
    deadline = time.monotonic() + seconds
    while not done(value := read()):
        if time.monotonic() > deadline:
            raise TowlineError(f"Waited {seconds:g} s for {what}. The last answer was {as_text(value)[:600]}")
        time.sleep(POLL_SECONDS)
    return value
