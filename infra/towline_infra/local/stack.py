"""The local stack, as the command line and the tests use it."""

import logging
import signal
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from towline.settings import Settings
from towline_infra.environments import SETTINGS_PARAMETER
from towline_infra.local.emulator import running, stopped_unexpectedly
from towline_infra.local.folder import Folder
from towline_infra.local.launch import Product
from towline_infra.local.ports import listen_for_api, url_of

WATCH_SECONDS = 0.1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class LocalStack:
    """Ready on entry, and stopped on exit.

    Without a port it uses the one remembered in `data`, else 8640, else any free one. Port 0 is any free one.
    """

    url: str
    service_token: str
    admin_token: str
    resources: dict[str, str]  # each logical ID of the template, with the resource's name, URL or ARN

    def __init__(self, data: Path, port: int | None = None, settings: Settings = Settings()) -> None:  # noqa: B008
        self._folder = Folder(data)
        self._port = port
        self._settings = settings

    def __enter__(self) -> Self:
        with ExitStack() as held:
            lock = held.enter_context(self._folder.claimed())
            with listen_for_api(self._port, self._folder.remembered_port()) as listener:
                self.url, port = url_of(listener), listener.getsockname()[1]
                parameters = {SETTINGS_PARAMETER: self._settings.model_dump_json()}
                product = Product(
                    api_descriptor=listener.fileno(), url=self.url, parameters=parameters, parts=self._settings.parts
                )
                self._emulator = held.enter_context(running(self._folder, product, [lock, listener.fileno()]))
            ready = self._emulator.ready
            self.service_token, self.admin_token = ready.service_token, ready.admin_token
            self.resources = ready.resources
            address = {"url": self.url, "serviceToken": self.service_token, "adminToken": self.admin_token}
            if ready.paused:
                self._warn_of_pause()
            self._folder.announce(port, asdict(self._emulator.aws), address)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def aws(self, service: str) -> Any:
        """A boto3 client for the emulator, which may do everything."""
        return self._emulator.aws.client(service)

    def _warn_of_pause(self) -> None:
        """It stays paused, since its table may be half restored."""
        from towline.clock import Clock  # slow to import, and rarely needed
        from towline.store.table import Table
        from towline_infra.restore.progress import last_restore

        restore = last_restore(Table(self.aws("dynamodb"), self.resources["AccessTable"], Clock()))
        if restore and restore.holds_stack:
            logging.warning(restore.way_on)
        else:
            logging.warning("Part of the stack is PAUSED. Start it through the AWS API, as it was paused.")

    def wait(self) -> None:
        """Returns at SIGINT or SIGTERM, and raises if the emulator dies. Call it from the main thread."""
        received: list[int] = []
        before = {stop: signal.signal(stop, lambda number, _: received.append(number)) for stop in STOP_SIGNALS}
        try:
            while not received:
                if self._emulator.process.poll() is not None:
                    raise stopped_unexpectedly(self._folder)
                time.sleep(WATCH_SECONDS)
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
