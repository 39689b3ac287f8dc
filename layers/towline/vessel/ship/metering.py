"""Sockets for httpcore that count every byte, TLS included, and keep to a limit of bytes and of time.

Python's own TLS sockets hide what they send and read, so TLS runs in memory here, over the counted socket.
"""

import math
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpcore

READ_BYTES = 16 * 1024
MAX_BUFFER_BYTES = 4 * 1024 * 1024


class LimitReached(Exception):
    """The meter allows no more bytes."""


@dataclass
class Meter:
    sent: int = 0
    received: int = 0
    limit: float = math.inf
    """For the two counts together."""
    deadline: float = math.inf
    """By `time.monotonic`."""

    @property
    def total(self) -> int:
        return self.sent + self.received

    @property
    def bytes_left(self) -> float:
        return self.limit - self.total

    def seconds(self, usual: float | None) -> float:
        """How long the next step may wait."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return min(left, usual or left)


@contextmanager
def _failing_as(timeout: type[Exception], failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise timeout from error
    except OSError as error:
        raise failure(error) from error


class MeteredBackend(httpcore.NetworkBackend):
    def __init__(self) -> None:
        self.meter = Meter()
        self.sessions: dict[str | None, ssl.SSLSession] = {}
        self.was_resumed = False
        self.handshake_bytes = 0
        """Of the last TLS handshake that was finished."""

    def connect_tcp(self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any) -> _Socket:
        with _failing_as(httpcore.ConnectTimeout, httpcore.ConnectError):
            *others, last = _addresses(host, port, self.meter.seconds(timeout))
            for address in others:
                with suppress(OSError):
                    return self._connect(address, timeout)
            return self._connect(last, timeout)

    def _connect(self, address: Any, timeout: float | None) -> _Socket:
        connection = socket.socket(*address[:3])
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.meter.bytes_left < MAX_BUFFER_BYTES:  # what fills this buffer is paid for, read or not
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, int(self.meter.bytes_left) // 4)
            connection.settimeout(self.meter.seconds(timeout))
            connection.connect(address[4])
        except BaseException:
            connection.close()
            raise
        return _Socket(connection, self)


def _addresses(host: str, port: int, seconds: float) -> list[Any]:
    """The system's look-up takes no timeout, so it runs in a thread."""
    found = Future[list[Any]]()

    def look_up() -> None:
        try:
            found.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except (OSError, UnicodeError) as error:
            found.set_exception(OSError(error))

    threading.Thread(target=look_up, daemon=True).start()
    return found.result(seconds)


class _Stream(httpcore.NetworkStream):
    backend: MeteredBackend

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> _Tls:
        tls, before = _Tls(self, ssl_context, server_hostname), self.backend.meter.total
        try:
            with _failing_as(httpcore.ConnectTimeout, httpcore.ConnectError):
                tls.shake_hands(timeout)
        except BaseException:
            self.close()
            raise
        self.backend.handshake_bytes = self.backend.meter.total - before
        return tls


class _Socket(_Stream):
    def __init__(self, connection: socket.socket, backend: MeteredBackend) -> None:
        self._connection, self.backend, self._meter = connection, backend, backend.meter

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._meter.bytes_left <= 0:
            raise LimitReached
        with _failing_as(httpcore.ReadTimeout, httpcore.ReadError):
            self._connection.settimeout(self._meter.seconds(timeout))
            data = self._connection.recv(int(min(max_bytes, READ_BYTES, self._meter.bytes_left)))
        self._meter.received += len(data)
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if len(buffer) > self._meter.bytes_left:
            raise LimitReached
        left = memoryview(buffer)
        with _failing_as(httpcore.WriteTimeout, httpcore.WriteError):
            while left:
                self._connection.settimeout(self._meter.seconds(timeout))
                count = self._connection.send(left[:READ_BYTES])
                self._meter.sent += count
                left = left[count:]

    def close(self) -> None:
        with self._connection, suppress(OSError):
            self._connection.setblocking(False)
            self._meter.received += len(self._connection.recv(MAX_BUFFER_BYTES))  # it crossed, though nobody read it

    def get_extra_info(self, info: str) -> bool | None:
        return bool(select.select([self._connection], [], [], 0)[0]) if info == "is_readable" else None


class _Tls(_Stream):
    def __init__(self, below: _Stream, context: ssl.SSLContext, host: str | None) -> None:
        self._below, self.backend, self._host = below, below.backend, host
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        session = self.backend.sessions.get(host)
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host, session=session)

    def _pumped[T](self, step: Callable[[], T], timeout: float | None) -> T:
        while True:
            try:
                result = step()
            except ssl.SSLWantReadError:
                self._below.write(self._outgoing.read(), timeout)
                if data := self._below.read(READ_BYTES, timeout):
                    self._incoming.write(data)
                else:
                    self._incoming.write_eof()
            else:
                self._below.write(self._outgoing.read(), timeout)
                return result

    def shake_hands(self, timeout: float | None) -> None:
        self._pumped(self._tls.do_handshake, timeout)
        self.backend.was_resumed = self._tls.session_reused

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _failing_as(httpcore.ReadTimeout, httpcore.ReadError):
            try:
                data = self._pumped(lambda: self._tls.read(max_bytes), timeout)
            except ssl.SSLEOFError, ssl.SSLZeroReturnError:
                return b""
        if session := self._tls.session:  # in TLS 1.3 its ticket comes after the handshake
            self.backend.sessions[self._host] = session
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        with _failing_as(httpcore.WriteTimeout, httpcore.WriteError):
            self._pumped(lambda: self._tls.write(buffer), timeout)

    def close(self) -> None:
        self._below.close()

    def get_extra_info(self, info: str) -> Any:
        return self._below.get_extra_info(info)
