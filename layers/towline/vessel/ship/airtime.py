"""What the link has carried this month, and what the ship's monthly cap still lets through."""

import math
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from towline.errors import Invalid, Unavailable
from towline.file_lock import file_lock
from towline.model import Model
from towline.vessel.ship.store.blobs import ATTACHMENT, ROUTINE, URGENT
from towline.vessel.ship.store.database import Database
from towline.vessel.ship.views import HeldBack

SETTINGS = ("monthlyCap", "airtime")
SMALLEST_CAP_BYTES = 200_000
SHARES = {ATTACHMENT: 0.8, ROUTINE: 0.95, URGENT: 1.0}
"""Each priority travels until the month has used this much of the cap."""
ROOM_FOR_A_SYNC_BYTES = {ATTACHMENT: 8000, ROUTINE: 8000, URGENT: 1500}
"""With less than this left of its share, a priority is held back."""
HELD_BACK: dict[int | None, HeldBack | None] = {
    ATTACHMENT: None,
    ROUTINE: "attachments",
    URGENT: "routine",
    None: "everything",
}
_WORDS = {
    "attachments": "attachments wait",
    "routine": "only urgent documents are sent, and all else waits",
    "everything": "everything waits",
}


class _Use(Model):
    month: str = ""
    bytes: int = 0


class Allowed(NamedTuple):
    lowest_priority: int | None
    """None where nothing may travel."""
    bytes: float

    @property
    def held_back(self) -> HeldBack | None:
        return HELD_BACK[self.lowest_priority]


def used_this_month(db: Database) -> int:
    """Months are those of UTC."""
    use = _Use.model_validate_json(db.setting("airtime") or "{}")
    return use.bytes if use.month == db.now()[:7] else 0


def count(db: Database, sent: int, received: int) -> None:
    db.add("bytesSent", sent)
    db.add("bytesReceived", received)
    db.set("airtime", _Use(month=db.now()[:7], bytes=used_this_month(db) + sent + received).model_dump_json())


def set_cap(db: Database, cap: int | None) -> None:
    if cap is not None and not SMALLEST_CAP_BYTES <= cap < 2**53:
        raise Invalid(f"A monthly cap is a number of bytes, and at least {SMALLEST_CAP_BYTES:,}.")
    db.set("monthlyCap", cap)


def allowed(db: Database) -> Allowed:
    cap, used = db.setting("monthlyCap") or math.inf, used_this_month(db)
    for priority, share in SHARES.items():
        if (left := cap * share - used) >= ROOM_FOR_A_SYNC_BYTES[priority]:
            return Allowed(priority, left)
    return Allowed(None, 0)


def one_at_a_time(db: Database, wait_seconds: float) -> AbstractContextManager[None]:
    """Under a cap, two programs must not both spend what is left of it."""
    if not db.setting("monthlyCap"):
        return nullcontext()
    return file_lock(Path(f"{db.path}.link-lock"), wait_seconds, Unavailable("another sync of this ship is using it"))


def why_held_back(db: Database) -> str:
    used, cap, what = used_this_month(db), db.setting("monthlyCap"), _WORDS[allowed(db).held_back or "attachments"]
    return f"This month has used {used:,} of its {cap:,} bytes, so {what} for the next month or a higher cap."
