"""HTTP calls that carry a credential: no redirect is followed, and a reply is bounded in size and time."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from towline import exact_json
from towline.budgets import Timeouts
from towline.errors import Invalid, Unavailable
from towline.settings import LONGEST_DELAY_SECONDS

MAX_REPLY_BYTES = 1_000_000


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    """Cut short just past the limit, if it is longer."""
    retry_after: str = ""

    def retry_after_seconds(self, now: datetime) -> float:
        """How long the header Retry-After asks us to wait, whether it gives seconds or a date."""
        if self.retry_after.isascii() and self.retry_after.isdigit():
            return min(float(self.retry_after), LONGEST_DELAY_SECONDS)
        with suppress(ValueError, TypeError, OverflowError):
            return (parsedate_to_datetime(self.retry_after) - now).total_seconds()
        return 0

    def json_object(self) -> dict[str, Any] | None:
        try:
            value = exact_json.loads(self.body, max_depth=exact_json.MAX_DEPTH + 4)
        except Invalid:
            return None
        return value if isinstance(value, dict) else None


def segment(identifier: str) -> str:
    """An ID as one segment of a path. Dots alone would be read as a folder's name, so they are escaped too."""
    return quote(identifier, safe="", errors="surrogateescape") if identifier.strip(".") else "%2E" * len(identifier)


@cache
def direct_client() -> httpx.Client:
    """Ignores proxy variables, so that a token goes only where a setting says."""
    return httpx.Client(trust_env=False, headers={"Accept-Encoding": "identity"})


def call(
    client: httpx.Client,
    method: str,
    url: str,
    headers: dict[str, str],
    timeouts: Timeouts,
    body: bytes | None = None,
    most_bytes: int = MAX_REPLY_BYTES,
) -> Answer:
    """Raises `Unavailable` where no whole reply came, which leaves the outcome unknown."""
    deadline = time.monotonic() + timeouts.total_seconds
    timeout = httpx.Timeout(timeouts.read_seconds, connect=timeouts.connect_seconds)
    received = bytearray()
    try:
        with client.stream(method, url, headers=headers, content=body, timeout=timeout) as reply:
            for chunk in reply.iter_bytes():
                received += chunk
                if len(received) > most_bytes:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply is too slow")
            return Answer(reply.status_code, bytes(received), reply.headers.get("Retry-After", "").strip())
    except httpx.TimeoutException as error:
        raise Unavailable("no answer in time", code="TIMEOUT") from error
    except httpx.HTTPError as error:
        raise Unavailable(f"no connection ({type(error).__name__})", code="NO-CONNECTION") from error


def with_token[T](token: Callable[[bool], str], send: Callable[[str], T], refused: Callable[[T], bool]) -> T:
    """`token(fresh)` gives the credential. One that is refused may only be a cached copy, so a newer one gets
    its turn."""
    answer = send(cached := token(False))
    return send(fresh) if refused(answer) and (fresh := token(True)) != cached else answer
