"""A stretch of network on this machine that can be taken away, or made to lose replies."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self
from urllib.parse import urlsplit

CHUNK_BYTES = 64 * 1024


class Link(ThreadingTCPServer):
    """Passes TCP on to `target`, a loopback URL."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target: str = "") -> None:
        super().__init__(("127.0.0.1", 0), _Passage)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.target = target
        self.down = False
        self.replies_to_lose = 0
        self.bytes_carried = 0
        self.counting = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def carries(self, chunk: bytes, is_reply: bool) -> bool:
        """Whether this chunk gets through; otherwise the connection is cut."""
        with self.counting:
            if self.down:
                return False
            if is_reply and self.replies_to_lose:
                self.replies_to_lose -= 1
                return False
            self.bytes_carried += len(chunk)
            return True


class _Passage(BaseRequestHandler):
    server: Link

    def handle(self) -> None:
        target = urlsplit(self.server.target)
        with suppress(OSError), socket.create_connection((target.hostname, target.port or 80)) as far:
            replies = threading.Thread(target=self._pump, args=(far, self.request, True), daemon=True)
            replies.start()
            self._pump(self.request, far, False)
            replies.join()

    def _pump(self, source: socket.socket, sink: socket.socket, is_reply: bool) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (chunk := source.recv(CHUNK_BYTES)) and self.server.carries(chunk, is_reply):
                sink.sendall(chunk)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
