"""Serves an ASGI application on a socket that is already listening."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from hypercorn.asyncio import serve
from hypercorn.config import Config

KEEP_ALIVE_SECONDS = 3600  # long, so that a client never sends on a connection that is being closed
HEADER_BYTES = 64 * 1024

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]


async def serve_http(application: Application, descriptor: int, *, keep_header_case: bool = False) -> None:
    async def http_only(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            await application(scope, receive, send)

    config = Config()
    config.bind = [f"fd://{descriptor}"]
    config.keep_alive_timeout = KEEP_ALIVE_SECONDS
    config.h11_max_incomplete_size = HEADER_BYTES
    config.h11_pass_raw_headers = keep_header_case
    config.errorlog = logging.getLogger("hypercorn")
    await serve(http_only, config, shutdown_trigger=asyncio.Event().wait, mode="asgi")


async def respond(send: Send, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
    lines = [(name.encode(), value.encode()) for name, value in headers if name.lower() != "content-length"]
    await send({"type": "http.response.start", "status": status, "headers": [*lines, _length(body)]})
    await send({"type": "http.response.body", "body": body})


def _length(body: bytes) -> tuple[bytes, bytes]:
    return b"Content-Length", str(len(body)).encode()
