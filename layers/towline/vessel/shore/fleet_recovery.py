"""A restore of the fleet's table revives no key that was meant to end."""

from towline.audit.chain import JournalEntry
from towline.audit.model import AUTOMATIC
from towline.audit.store import audit
from towline.cases.recovery import Recoverer
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.shore.fleet import Vessel, vessel_key

ENDING_KEYS = ("KEYS_REVOKED", "KEY_ROTATED", "DATABASE_REPLACED")


class FleetRecoverer(Recoverer):
    """The journal holds no key, so a vessel whose newer key was lost needs another."""

    def replay(self, work: UnitOfWork, entry: JournalEntry) -> None:
        vessel = work.get(Vessel, vessel_key(entry.subject)) if entry.action in ENDING_KEYS else None
        if vessel and vessel.issued:
            work.put(vessel.but(issued=()))
            why = AUTOMATIC.but(reason=f"A restore lost its {entry.action}")
            audit(work, vessel.vessel_id, "KEYS_REVOKED", why, detail=vessel.name)
