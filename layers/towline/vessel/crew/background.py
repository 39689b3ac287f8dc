"""The sync that runs by itself. It never gives up."""

import logging
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from towline.clock import Clock
from towline.errors import TowlineError, Unavailable
from towline.model import Model, iso
from towline.vessel.crew.schedule import LONGEST_SECONDS, Need, Schedule
from towline.vessel.ship import Ship
from towline.vessel.ship.link import Link
from towline.vessel.ship.views import Obstacle, SyncResult

WATCH_SECONDS = 2
QUIET_EXCHANGE_BYTES = 1000
"""Beside the handshake: a request and a reply with nothing in them, and the next session's ticket."""
DECISION_AWAITED_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


class LinkState(Model):
    state: Literal["unknown", "up", "down", "stopped"] = "unknown"
    """`stopped` needs a person: the shore refuses the key or the database, or the ship's own file fails."""
    cause: str | None = None
    obstacle: Obstacle | None = None
    syncing: bool = False
    next_attempt: str | None = None


class _Outcome(NamedTuple):
    link: LinkState
    need: Need
    news: bool
    spent_bytes: int = 0
    """If they moved nothing."""


class BackgroundSync:
    def __init__(self, path: Path, url: str | None, interval: float | None, clock: Clock | None = None) -> None:
        self._path, self._url, self._interval, self._clock = path, url, interval, clock or Clock()
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._schedule, self._connection = Schedule(), Link()
        self.link = LinkState()

    def start(self) -> None:
        threading.Thread(target=self._run, name="sync", daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Does not wait for an exchange under way: a sync may be cut at any moment."""
        self._stopped.set()
        self.wake()

    def close(self) -> None:
        """Ends the connection."""
        self._connection.close()

    def _run(self) -> None:
        written, left = self._last_write(), self.resume()
        with closing(self):
            while True:
                while left > 0 and not self._woken.wait(min(left, WATCH_SECONDS)) and self._last_write() == written:
                    left = min(left - WATCH_SECONDS, self._schedule.seconds_left(self._clock.now()))
                self._woken.clear()
                if self._stopped.is_set():
                    return
                written = self._last_write()
                left = self.attempt(asked=left > 0)

    def _last_write(self) -> object:
        """Shows a write by another program, such as `towline ship put` or `cap`."""
        try:
            with Ship.open(self._path) as ship, ship.db.transaction(write=False):
                return ship.db.revisions.last_written(), ship.db.setting("monthlyCap")
        except Exception:  # the next attempt reports it
            return None

    def resume(self) -> float:
        """Takes up the schedule that the last run left. Returns the seconds until the first sync."""
        with suppress(TowlineError, ValueError), Ship.open(self._path, self._clock) as ship:  # a sync reports it
            self._schedule = Schedule.model_validate_json(ship.db.setting("schedule") or "{}")
            if self._interval is None and not ship.exchange.has_work() and not ship.db.setting("refusal"):
                left = min(self._schedule.seconds_left(self._clock.now()), LONGEST_SECONDS)  # the clock may be set back
                self.link = LinkState(next_attempt=iso(self._clock.after(left)) if left else None)
                return left
        return 0

    def attempt(self, asked: bool = False) -> float:
        """One sync, whatever happens in it. Returns the seconds until the next."""
        before = self.link
        self.link = before.but(syncing=True)
        try:
            with Ship.open(self._path, self._clock) as ship:
                outcome = self._sync(ship)
        except Exception as error:
            outcome = _failure(error, before)
        now, need, news = self._clock.now(), outcome.need, outcome.news or asked
        if self._interval is None:
            check_bytes = self._connection.handshake_bytes + QUIET_EXCHANGE_BYTES
            spent_bytes = 0 if asked else outcome.spent_bytes
            self._schedule = self._schedule.after_sync(now, need, news, spent_bytes, check_bytes)
        else:
            self._schedule = self._schedule.at_interval(now, need, news, self._interval)
        with suppress(Exception), Ship.open(self._path, self._clock) as ship, ship.db.transaction():
            ship.db.set("schedule", self._schedule.model_dump_json())
        pause = self._schedule.seconds_left(now)
        self.link = outcome.link.but(next_attempt=iso(self._clock.after(pause)))
        return pause

    def _sync(self, ship: Ship) -> _Outcome:
        contact, progress, was_open = (
            ship.db.setting("lastContact"),
            ship.exchange.progress(),
            ship.db.revisions.counts()[0],
        )
        result = ship.sync(self._url, link=self._connection)
        reached = result.done or ship.db.setting("lastContact") != contact
        link = LinkState(state="up" if reached else "down", cause=result.cause, obstacle=result.obstacle)
        if result.obstacle == "MONTHLY_CAP" and not reached:  # nothing was tried
            link = link.but(state="unknown")
        moved = ship.exchange.progress() != progress
        news = moved or result.open != was_open or (link.state == "down") != (self.link.state == "down")
        return _Outcome(link, self._need(ship, result), news, 0 if moved else result.bytes_sent + result.bytes_received)

    def _need(self, ship: Ship, result: SyncResult) -> Need:
        if result.obstacle == "MONTHLY_CAP":
            return "nothing"
        if not result.done and (ship.exchange.has_work() or not result.bytes_received):  # a dead link is free to try
            return "sending"
        if result.open or not result.done:
            return "receipt"
        asked_since = iso(self._clock.after(-DECISION_AWAITED_SECONDS))
        return "decision" if ship.db.revisions.awaits_decision(asked_since) else "nothing"


def _failure(error: Exception, before: LinkState) -> _Outcome:
    known = isinstance(error, TowlineError)
    link = LinkState(state="stopped", cause=str(error) if known else f"Unexpected failure: {error!r}")
    if link.cause != before.cause:
        log.error("The sync failed: %s", link.cause, exc_info=not known)
    may_pass = not known or isinstance(error, Unavailable)
    return _Outcome(link, "sending" if may_pass else "nothing", may_pass and before.state != "stopped")
