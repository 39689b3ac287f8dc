"""The daily backups that `serve` makes by itself."""

import logging
import threading
from pathlib import Path

from towline.errors import TowlineError
from towline.vessel.ship import Ship
from towline.vessel.ship.backups import back_up_if_due

LOOK_EVERY_SECONDS = 1800

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, path: Path) -> None:
        self._path, self._stopped = path, threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="upkeep", daemon=True).start()

    def stop(self) -> None:
        """Does not wait for a backup under way: it has no name until it is whole."""
        self._stopped.set()

    def _run(self) -> None:
        self._look(seconds_served=0)
        while not self._stopped.wait(LOOK_EVERY_SECONDS):  # setting the clock does not change this wait
            self._look(LOOK_EVERY_SECONDS)

    def _look(self, seconds_served: int) -> None:
        try:
            with Ship.open(self._path) as ship:
                back_up_if_due(ship.db, seconds_served)
        except Exception as error:
            log.error("The daily backup failed: %s", error, exc_info=not isinstance(error, TowlineError | OSError))
