"""A satellite link that keeps its own time, so that half an hour on it passes in seconds.

An exchange is strictly a request and then a reply, so the link's delays add up. They are added to a clock and not
slept. What the two ends spend on computing and waiting passes in real time, and so is counted exactly once.
"""

import math
import random
from datetime import timedelta

from towline.clock import Clock
from towline_cli.demo.link import Link

BYTES_PER_SECOND = 22_000 / 8
ROUND_TRIP_SECONDS = 0.6


class LinkClock(Clock):
    def __init__(self):
        self.skipped = 0.0

    def now(self):
        return super().now() + timedelta(seconds=self.skipped)


class SlowLink(Link):
    def __init__(self, target, seconds_between_cuts=None, seed=0):
        super().__init__(target)
        self.clock, self.cuts = LinkClock(), 0
        self._random, self._mean, self._was_reply = random.Random(seed), seconds_between_cuts, True
        self._until_cut = self._lifetime()

    def _lifetime(self):
        return self._random.expovariate(1 / self._mean) if self._mean else math.inf

    def _lasts(self, seconds):
        """How many of these seconds pass before the next cut."""
        seconds = min(seconds, self._until_cut)
        self._until_cut -= seconds
        self.clock.skipped += seconds
        return seconds

    def process_request(self, request, client_address):
        with self.counting:
            self._lasts(ROUND_TRIP_SECONDS)  # the TCP handshake
            self._was_reply = True
        super().process_request(request, client_address)

    def carries(self, chunk, is_reply):
        with self.counting:
            if is_reply != self._was_reply:
                self._lasts(ROUND_TRIP_SECONDS / 2)
            self._was_reply = is_reply
            self.bytes_carried += round(self._lasts(len(chunk) / BYTES_PER_SECOND) * BYTES_PER_SECOND)
            if self._until_cut > 0:
                return True
            self.cuts, self._until_cut = self.cuts + 1, self._lifetime()
            return False
