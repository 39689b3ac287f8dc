"""HTTP calls that carry a credential: no redirect is followed, and a reply is bounded in size and time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from towline import exact_json
from towline.errors import Invalid, Unavailable

MAX_REPLY_BYTES = 1_000_000

T = TypeVar("T")


@dataclass(frozen=True)
class Timeouts:
    connect_seconds: float
    read_seconds: float
    total_seconds: float


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    """Cut short just past the limit, if it is longer."""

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
            return Answer(reply.status_code, bytes(received))
    except httpx.TimeoutException as error:
        raise Unavailable("no answer in time", code="TIMEOUT") from error
    except httpx.HTTPError as error:
        raise Unavailable(f"no connection ({type(error).__name__})", code="NO-CONNECTION") from error


def with_token(token: Callable[[bool], str], send: Callable[[str], T], refused: Callable[[T], bool]) -> T:
    """`token(fresh)` gives the credential. One that is refused may only be a cached copy, so a newer one gets
    its turn."""
    answer = send(cached := token(False))
    return send(fresh) if refused(answer) and (fresh := token(True)) != cached else answer
