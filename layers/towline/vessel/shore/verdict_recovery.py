"""A restore of the vessels' table undoes no verdict of the ERP."""

from towline.audit.chain import JournalEntry
from towline.cases.recovery import Recoverer
from towline.store.records import key_of
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.shore.register import GivenVerdict, RevisionRecord, revision_key
from towline.vessel.shore.verdicts import Verdicts


class VerdictRecoverer(Recoverer):
    """The first verdict stands, also over one that was given before the restore was noticed."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts

    def replay(self, work: UnitOfWork, entry: JournalEntry) -> None:
        if not (entry.facts and entry.action.endswith("_BY_ERP")):
            return
        given = GivenVerdict.model_validate_json(entry.facts)
        key = revision_key(given.vessel_id, given.name)
        record = work.get(RevisionRecord, key)
        if record is None:
            work.guard(key)
            if work.get(GivenVerdict, key_of(given)) is None:
                work.put(given)
        elif record.result is None or (record.judged_at and given.at < record.judged_at):
            self._verdicts.enter(work, record, given)
