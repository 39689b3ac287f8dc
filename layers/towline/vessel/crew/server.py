"""The listening socket, with the background sync beside it."""

import socket
from pathlib import Path
from typing import Self

from waitress.server import create_server

from towline.errors import Refused
from towline.vessel.crew.app import create_app
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.crew.guard import is_loopback
from towline.vessel.crew.upkeep import Upkeep
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES
from towline.vessel.ship.api import Ship, shore_url

THREADS = 8


class CrewServer:
    def __init__(
        self, path: Path, host: str, port: int, url: str | None, interval: float | None, password: str | None = None
    ) -> None:
        if not password and not is_loopback(host):
            raise Refused(f"Listening on {host} needs a password. Give --password-file, or set TOWLINE_SHIP_PASSWORD.")
        url = url and shore_url(url)
        Ship.open(path).close()
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, TypeError) as error:
            raise Refused(f"Cannot listen on {host}, port {port} ({error}). Choose another --host or --port.") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        self._sync = BackgroundSync(path, url, interval)
        self._upkeep = Upkeep(path)
        self._server = create_server(
            create_app(path, self._sync, password),
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_ATTACHMENT_BYTES + 1,  # waitress refuses this size and above
        )

    def __enter__(self) -> Self:
        self._sync.start()
        self._upkeep.start()
        return self

    def run(self) -> None:
        """Until Ctrl+C."""
        self._server.run()

    def __exit__(self, *_: object) -> None:
        self._sync.stop()
        self._upkeep.stop()
        self._server.close()
