"""An outside ERP's verdict on a revision, which becomes the ship's receipt."""

from pydantic import Field

from towline.audit.model import AUTOMATIC, Attribution
from towline.audit.store import audit
from towline.errors import NotFound, Refused
from towline.model import Input, clipped
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.protocol.log import MAX_REASON_CHARACTERS, Receipt, Result, Verdict
from towline.vessel.protocol.names import RevisionId
from towline.vessel.protocol.packet import Base
from towline.vessel.shore import log_store
from towline.vessel.shore.jobs import ShoreJobs
from towline.vessel.shore.listings import Listings
from towline.vessel.shore.register import (
    GivenVerdict,
    Register,
    RevisionRecord,
    only_one,
    revision_key,
    verdict_key,
)
from towline.vessel.shore.stock_changes import note_verdict


class NewVerdict(Input):
    revision: int = Field(strict=True, ge=1)
    revision_id: RevisionId | None = Field(default=None, description="Needed where two histories share the number")
    state: Verdict
    message: str | None = Field(default=None, max_length=10_000)


def result_of(state: Verdict, message: object) -> Result:
    return Result(
        state=state, message=clipped(message, MAX_REASON_CHARACTERS) if message and isinstance(message, str) else None
    )


class Verdicts:
    def __init__(self, register: Register, listings: Listings, jobs: ShoreJobs) -> None:
        self._register, self._listings, self._jobs = register, listings, jobs

    def give(self, work: UnitOfWork, vessel_id: str, name: Base, result: Result, by: Attribution = AUTOMATIC) -> Result:
        """The first verdict stands, and is returned."""
        work.load([revision_key(vessel_id, name), verdict_key(vessel_id, name)])
        record = work.get(RevisionRecord, revision_key(vessel_id, name))
        assert record is not None, "a revision is never deleted"
        if record.result:
            return record.result
        if first := work.get(GivenVerdict, verdict_key(vessel_id, name)):  # it came back while the revision did
            self.enter(work, record, first)
            return first.result
        given = GivenVerdict(
            vessel_id=vessel_id,
            document_key=name.document_key,
            revision_id=name.revision_id,
            result=result,
            at=work.clock.now(),
        )
        self.enter(work, record, given)
        revision = f"Revision {record.revision.number} ({name.revision_id})"
        detail = ": ".join(filter(None, (revision, result.message)))
        audit(work, record.subject, f"{result.state}_BY_ERP", by, detail=detail, facts=given)
        return result

    def enter(self, work: UnitOfWork, record: RevisionRecord, given: GivenVerdict) -> None:
        work.put(record.but(result=given.result, judged_at=given.at))
        for checksum, slot in record.packets:
            log_store.append(work, record.vessel_id, receipt=Receipt.of(checksum, {slot: given.result}))
        note_verdict(work, self._jobs, record, given.result)
        self._listings.note(work, record.vessel_id, record.name.document_key)

    def confirm(self, vessel_id: str, kind: str, document_id: str, verdict: NewVerdict, by: Attribution) -> None:
        numbered = self._register.numbered(*self._register.current(vessel_id, kind, document_id), verdict.revision)
        named = [it for it in numbered if it.owner == "ship" and verdict.revision_id in (None, it.name.revision_id)]
        if not named:
            raise NotFound("The ship has sent no such revision of this document.")
        record = only_one([each for each in named if each.result is None] or named[-1:], "revisionId")
        wanted = result_of(verdict.state, verdict.message)
        standing = self._register.table.change(lambda work: self.give(work, vessel_id, record.name, wanted, by))
        if standing.state != wanted.state:
            message = f"This revision is already {standing.state}, and a receipt never changes."
            raise Refused(message, code=Code.RECEIPT_GIVEN)
