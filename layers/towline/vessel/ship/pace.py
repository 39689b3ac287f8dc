"""How much one request should carry. Whatever is in flight at a cut is paid for twice, and each request has a price."""

from towline.model import Model
from towline.vessel.protocol.messages import MAX_DATA_BYTES

FIRST_BYTES = 64 * 1024
SMALLEST_BYTES = 1024
USUAL_FLOOR_BYTES = 8 * 1024
SECONDS_PER_REQUEST = 12
REQUESTS_BETWEEN_CUTS = 8
GROWTH = 4


class Pace(Model):
    window: int = FIRST_BYTES
    carried: int = 0
    """Bytes since the last cut."""
    usual: int | None = None
    """Bytes that the link has lately carried between two cuts."""

    def resumed(self) -> Pace:
        """The link of the last sync may have been a harbour's."""
        return self.but(window=min(self.window, FIRST_BYTES))

    def after_success(self, size: int, seconds: float) -> Pace:
        carried, window = self.carried + size, max(self.window, min(self.window * GROWTH, FIRST_BYTES))
        if size > self.window // 2:
            window = min(self.window * GROWTH, int(size / max(seconds, 0.001) * SECONDS_PER_REQUEST))
        if self.usual is not None:
            window = min(window, max(USUAL_FLOOR_BYTES, max(carried, self.usual) // REQUESTS_BETWEEN_CUTS))
        return self.but(window=min(max(window, SMALLEST_BYTES), MAX_DATA_BYTES), carried=carried)

    def after_cut(self, size: int) -> Pace:
        """A small request that fails says that the link is down, not that it was too much."""
        if size < self.window // 2 and size < USUAL_FLOOR_BYTES:
            return self
        usual = self.carried if self.usual is None else (self.usual + self.carried) // 2
        share = max(USUAL_FLOOR_BYTES, usual // REQUESTS_BETWEEN_CUTS)
        window = share if self.carried else min(self.window, size) // 2
        return Pace(window=max(min(window, self.window), SMALLEST_BYTES), usual=usual)
