"""When the background sync calls next. A write and "Send now" do not ask it.

Checks with nothing to say live within two monthly allowances. One is spread evenly, so checks come more often where
they cost less. The other pays for early ones, while an answer is awaited or the link fails.
"""

import random
from datetime import datetime, timedelta
from typing import Literal

from towline.model import Instant, Model

MONTH_SECONDS = 30 * 24 * 3600
EVEN_BYTES_PER_SECOND = 500_000 / MONTH_SECONDS
EARLY_BYTES_PER_SECOND = 250_000 / MONTH_SECONDS
MAX_SAVED_BYTES = 30_000
SHORTEST_EVEN_SECONDS, LONGEST_SECONDS = 15 * 60, 4 * 3600
FIRST_EARLY_SECONDS, GROWTH = 4, 4
LONGEST_BUSY_SECONDS = 270
"""While there is something to send. The connection is kept for a little longer."""
LONGEST_UNPAID_BUSY_SECONDS = 3600
"""The same, once failed tries have used up the allowance."""
DECISION_EVERY_SECONDS = 3600
MAX_ROUNDS = 20

Need = Literal["nothing", "decision", "receipt", "sending"]
"""What the ship waits for. A decision takes a person ashore, and so is not worth asking for at once."""


def _backoff(rounds: int, growth: int) -> float:
    return float(FIRST_EARLY_SECONDS * growth**rounds) * random.uniform(0.75, 1)


class Schedule(Model):
    """It is kept in the ship's database, so that a restart neither calls early nor gains a new allowance."""

    due: Instant | None = None
    rounds: int = MAX_ROUNDS
    """Syncs since the last news."""
    saved_bytes: float = MAX_SAVED_BYTES
    """For early checks. It is negative after one that cost more than was there."""
    saved_at: Instant | None = None
    is_early: bool = False

    def seconds_left(self, now: datetime) -> float:
        return max((self.due - now).total_seconds(), 0) if self.due else 0

    def after_sync(self, now: datetime, need: Need, news: bool, spent_bytes: int, check_bytes: int) -> Schedule:
        """`spent_bytes` are those of a sync that nobody asked for and that moved nothing, and `check_bytes` is
        what a check on a new connection costs."""
        earned = max((now - (self.saved_at or now)).total_seconds(), 0) * EARLY_BYTES_PER_SECOND
        saved = min(self.saved_bytes + earned, MAX_SAVED_BYTES) - (spent_bytes if self.is_early else 0)
        saved, rounds = max(saved, -MAX_SAVED_BYTES), self._rounds(news)
        even = max(check_bytes, 0 if self.is_early else spent_bytes) / EVEN_BYTES_PER_SECOND
        pause = even = min(max(even, SHORTEST_EVEN_SECONDS), LONGEST_SECONDS)
        until_paid = -saved / EARLY_BYTES_PER_SECOND if spent_bytes or need != "sending" else 0
        if need == "decision":
            pause = min(max(DECISION_EVERY_SECONDS, until_paid), even)
        elif need == "receipt":
            pause = min(max(_backoff(rounds, GROWTH), until_paid), even)
        elif need == "sending":
            busy = min(_backoff(rounds, GROWTH), LONGEST_BUSY_SECONDS)
            pause = min(max(busy, until_paid), LONGEST_UNPAID_BUSY_SECONDS)
        due = now + timedelta(seconds=pause)
        return Schedule(due=due, rounds=rounds, saved_bytes=saved, saved_at=now, is_early=pause < even)

    def at_interval(self, now: datetime, need: Need, news: bool, interval: float) -> Schedule:
        """With `--interval`, bytes are no concern: the pause doubles from the last news."""
        longest, rounds = (
            interval if need in ("nothing", "decision") else min(interval, LONGEST_BUSY_SECONDS),
            self._rounds(news),
        )
        return self.but(due=now + timedelta(seconds=min(_backoff(rounds, 2) / 2, longest)), rounds=rounds)

    def _rounds(self, news: bool) -> int:
        return 0 if news else min(self.rounds + 1, MAX_ROUNDS)
