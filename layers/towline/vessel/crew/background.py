"""The sync that runs by itself. It never gives up, and it calls rarely while nothing is waiting."""

import logging
import random
import threading
from pathlib import Path
from typing import Literal

from towline.clock import Clock
from towline.errors import TowlineError, Unavailable
from towline.model import Model, iso
from towline.vessel.ship import Ship

FIRST_PAUSE_SECONDS = 2
LONGEST_BUSY_PAUSE_SECONDS = 300
WATCH_SECONDS = 2
MAX_DOUBLINGS = 20

log = logging.getLogger(__name__)


class LinkState(Model):
    state: Literal["unknown", "up", "down", "stopped"] = "unknown"
    """`stopped` needs a person: the shore refuses the key or the database, or the ship's own file fails."""
    cause: str | None = None
    syncing: bool = False
    next_attempt: str | None = None


def pause_after(quiet_rounds: int, has_work: bool, interval: float) -> float:
    """Doubles from the last news. The ERP's answer tends to follow a receipt, so a receipt counts as news too."""
    longest = min(interval, LONGEST_BUSY_PAUSE_SECONDS) if has_work else interval
    return min(FIRST_PAUSE_SECONDS << min(quiet_rounds, MAX_DOUBLINGS), longest) * random.uniform(0.75, 1)


class BackgroundSync:
    def __init__(self, path: Path, url: str | None, interval: float) -> None:
        self._path, self._url, self._interval = path, url, interval
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._quiet_rounds, self._open = MAX_DOUBLINGS, 0
        self.link = LinkState()

    def start(self) -> None:
        threading.Thread(target=self._run, name="sync", daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Does not wait for an exchange under way: a sync may be cut at any moment."""
        self._stopped.set()
        self.wake()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            if self._stopped.is_set():
                return
            written = self._last_write()
            left = self.attempt()
            while left > 0 and not self._woken.wait(min(left, WATCH_SECONDS)) and self._last_write() == written:
                left -= WATCH_SECONDS

    def _last_write(self) -> str | None:
        """Shows a write by another program, such as `towline ship put`."""
        try:
            with Ship.open(self._path) as ship, ship.db.transaction(write=False):
                return ship.db.revisions.last_written()
        except Exception:  # the next attempt reports it
            return None

    def attempt(self) -> float:
        """One sync, whatever happens in it. Returns the seconds until the next."""
        before, has_work = self.link, False
        self.link = before.but(syncing=True)
        try:
            with Ship.open(self._path) as ship:
                was = ship.status(check_up_to_bytes=0)
                result = ship.sync(self._url)
                reached = result.done or ship.status(check_up_to_bytes=0).last_contact != was.last_contact
            has_work = bool(result.open) or not result.done
            link = LinkState(state="up" if reached else "down", cause=result.cause)
            link_changed = (link.state == "down") != (before.state == "down")
            news = link_changed or not self._open == was.open == result.open
            self._open = result.open
        except Exception as error:
            known = isinstance(error, TowlineError)
            link = LinkState(state="stopped", cause=str(error) if known else f"Unexpected failure: {error!r}")
            has_work = not known or isinstance(error, Unavailable)
            news = has_work and before.state != "stopped"
            if link.cause != before.cause:
                log.error("The sync failed: %s", link.cause, exc_info=not known)
        self._quiet_rounds = 0 if news else self._quiet_rounds + 1
        pause = pause_after(self._quiet_rounds, has_work, self._interval)
        self.link = link.but(next_attempt=iso(Clock().after(pause)))
        return pause
