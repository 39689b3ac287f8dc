"""Who may use the service: this computer's own programs and pages, or whoever knows the password."""

import hmac
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from threading import Lock
from urllib.parse import urlsplit

from flask import Request

from towline.errors import Forbidden, TooManyAttempts, Unauthenticated
from towline.model import digest

WRONG_PASSWORDS, LOCKED_SECONDS = 10, 300


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host_name(host: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or ""
    return ""


class Attempts:
    """Each address may try so many wrong passwords in a while, and only one once all together have tried ten
    times that. A page that keeps asking with one outdated password has tried once."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now, self._lock, self._wrong = now, Lock(), dict[tuple[str, str], float]()

    def check(self, address: str, tried: str, password: str) -> bool:
        with self._lock:
            now = self._now()
            self._wrong = {key: at for key, at in self._wrong.items() if now - at < LOCKED_SECONDS}
            own = sum(each == address for each, _ in self._wrong)
            if own >= WRONG_PASSWORDS or (own and len(self._wrong) >= 10 * WRONG_PASSWORDS):
                raise TooManyAttempts(f"Too many wrong passwords. Wait {LOCKED_SECONDS // 60} minutes.")
            if not (is_right := hmac.compare_digest(digest(tried), digest(password))):
                self._wrong.setdefault((address, digest(tried)), now)
            return is_right


def admit(request: Request, password: str | None, attempts: Attempts) -> None:
    host = request.headers.get("Host", "")
    if password:
        tried = request.authorization and request.authorization.password
        if not (tried and attempts.check(request.remote_addr or "", tried, password)):
            raise Unauthenticated("Give the ship's password, with any user name.")
    elif not is_loopback(_host_name(host)):  # another site can point its own name at 127.0.0.1
        raise Forbidden("Without a password, this service answers only at localhost or a loopback address.")
    if request.method not in ("GET", "HEAD"):
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site", "same-origin")
        if site != "same-origin" or origin not in (None, f"http://{host}", f"https://{host}"):
            raise Forbidden("A page of another site may not write here.")
