"""Listening sockets, on loopback only."""

import socket
from contextlib import suppress

from towline.errors import TowlineError

HOST = "127.0.0.1"
USUAL_PORT = 8640
ANY_PORT = 0
BACKLOG_CONNECTIONS = 512


def listen(port: int = ANY_PORT) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port), backlog=BACKLOG_CONNECTIONS)
    except OverflowError:
        raise TowlineError(f"There is no port {port}. Choose one up to 65535 with --port.") from None
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise TowlineError(f"Port {port} cannot be used: {cause}. Free it, or choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen_for_api(asked: int | None, remembered: int | None) -> socket.socket:
    """A stack keeps its URL: it moves from a remembered port only when it is asked to."""
    if asked:
        return listen(asked)
    if asked is None and remembered:
        return listen(remembered)
    with suppress(TowlineError):
        return listen(USUAL_PORT if asked is None else remembered or ANY_PORT)
    return listen()


def url_of(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}"
