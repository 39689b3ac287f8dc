import random
from datetime import UTC, datetime, timedelta

from towline.clock import Clock


class VirtualClock(Clock):
    """Moves a millisecond at each reading, so that things happen in an order."""

    def __init__(self, seed=0):
        self.instant, self._random = datetime(2026, 8, 10, tzinfo=UTC), random.Random(seed)

    def now(self):
        self.instant += timedelta(milliseconds=1)
        return self.instant

    def sleep(self, seconds):
        self.instant += timedelta(milliseconds=50)  # a pause's jitter is not seeded, so its length is left out

    def skip(self, seconds):
        self.instant += timedelta(seconds=seconds)

    def random_id(self, size_bytes=8):
        return self._random.randbytes(size_bytes).hex()
