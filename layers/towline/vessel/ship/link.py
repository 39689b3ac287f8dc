"""The ship's HTTP client. It keeps its connection and its TLS session, and sends no header that is not needed."""

import math
import ssl
import time
import urllib.request
from functools import cached_property
from typing import Self

import httpcore
import httpx

from towline.budgets import Timeouts
from towline.errors import Unavailable
from towline.outbound import Answer
from towline.vessel.protocol.frames import MAGIC, MAX_FRAME_BYTES
from towline.vessel.protocol.messages import HEADERS, PATH
from towline.vessel.ship.metering import MeteredBackend

KEEP_CONNECTION_SECONDS = 290  # API Gateway closes one that is idle for 310
USUAL_HANDSHAKE_BYTES = 5500
MAX_OTHER_BYTES = 2000
"""Of a reply that is no frame: enough for the shore's refusal, and no whole login page."""
TLS_GROUPS = "X25519:P-256:P-384"
"""A post-quantum group would add 2 KB to each handshake, and frames are sealed with the vessel's key anyway."""
NOT_CONNECTED = "NOT-CONNECTED"


class Link:
    def __init__(self) -> None:
        self._backend, self._url = MeteredBackend(), ""
        self._pool, self.meter = httpcore.ConnectionPool(), self._backend.meter

    def use(self, url: str) -> None:
        """Names the shore's base URL. Naming the same again keeps the connection."""
        if url != self._url:
            self.close()
            is_tls, self._url = url.startswith("https:"), url
            self._pool = httpcore.ConnectionPool(
                ssl_context=self._tls_context if is_tls else None,
                proxy=_proxy(url) if is_tls else None,  # with https, it cannot read what it carries
                keepalive_expiry=KEEP_CONNECTION_SECONDS,
                network_backend=self._backend,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the connection. The next post opens another."""
        self._pool.close()

    @cached_property
    def _tls_context(self) -> ssl.SSLContext:
        context = httpx.create_ssl_context()
        context.set_groups(TLS_GROUPS)
        return context

    @property
    def was_resumed(self) -> bool:
        """Whether the last TLS handshake resumed a session."""
        return self._backend.was_resumed

    @property
    def handshake_bytes(self) -> int:
        """What a new connection is likely to cost."""
        return (self._backend.handshake_bytes or USUAL_HANDSHAKE_BYTES) if self._url.startswith("https:") else 0

    @property
    def is_open(self) -> bool:
        return any(each.is_idle() and not each.has_expired() for each in self._pool.connections)

    def post(self, frame: bytes, timeouts: Timeouts, most_bytes: float = math.inf) -> Answer:
        """Raises `LimitReached` past so many bytes, and `Unavailable` where no whole reply came."""
        self.meter.limit = self.meter.total + most_bytes
        self.meter.deadline = time.monotonic() + timeouts.total_seconds
        waits = {"connect": timeouts.connect_seconds, "read": timeouts.read_seconds, "write": timeouts.read_seconds}
        target, body = str(httpx.URL(self._url + PATH)), bytearray()
        try:
            with self._pool.stream(
                "POST", target, headers=[*HEADERS.items()], content=frame, extensions={"timeout": waits}
            ) as reply:
                if _is_a_page(reply):
                    return Answer(reply.status, b"<html>")
                for part in reply.iter_stream():
                    body += part
                    if len(body) > (MAX_FRAME_BYTES if body.startswith(MAGIC) else MAX_OTHER_BYTES):
                        break
                return Answer(reply.status, bytes(body))
        except (httpcore.ConnectError, httpcore.ConnectTimeout, httpcore.ProxyError) as error:
            raise _not_connected(error) from error
        except httpcore.TimeoutException as error:
            raise Unavailable("no answer in time") from error
        except (httpcore.NetworkError, httpcore.ProtocolError) as error:
            raise Unavailable(f"the connection was cut ({type(error).__name__})") from error


def _is_a_page(reply: httpcore.Response) -> bool:
    return any(name.lower() == b"content-type" and b"html" in value.lower() for name, value in reply.headers)


def _not_connected(error: Exception) -> Unavailable:
    match error.args:
        case [ssl.SSLCertVerificationError() as cause]:
            said = f"the certificate is not trusted ({cause.verify_message.rstrip('.')})"
            advice = "Check this computer's date, and whether the ship's network shows a login page in a browser"
            return Unavailable(f"{said}. {advice}", code=NOT_CONNECTED)
        case _:
            return Unavailable(f"no connection ({type(error).__name__})", code=NOT_CONNECTED)


def _proxy(url: str) -> httpcore.Proxy | None:
    proxies = urllib.request.getproxies()
    if not (given := proxies.get("https") or proxies.get("all")) or urllib.request.proxy_bypass(httpx.URL(url).host):
        return None
    proxy = httpx.Proxy(given if "://" in given else f"http://{given}")
    return httpcore.Proxy(str(proxy.url), proxy.raw_auth)
