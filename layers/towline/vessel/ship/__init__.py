"""The ship's end: one SQLite file, which needs no network to write to and no AWS package.

from towline.vessel.ship import Ship

with Ship.open("ship.db") as ship:
    ship.put("report", "noon-0810", {"kind": "noon", "reportedAt": "2026-08-10T12:00:00Z"})
    ship.sync(wait=60)
"""

from towline.vessel.ship.api import Ship
from towline.vessel.ship.views import Document, Status, SyncResult

__all__ = ["Document", "Ship", "Status", "SyncResult"]
