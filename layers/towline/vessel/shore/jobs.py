"""The shore's jobs. Those that call the ERP have a queue of their own, so that a slow ERP holds up no receipt.

APPLY     one for each blob that a ship sent
STOCK     one for each vessel whose stock index is behind
DISPATCH  one for each vessel with new revisions for the ERP, which starts their posts in order
POST      one for each document that is being posted
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal

from towline.budgets import LEASE_SECONDS
from towline.cases.model import Case, Finding
from towline.cases.store import CaseStore
from towline.jobs.handler import JOB_FAILED, Handler
from towline.jobs.model import Job, Outcome
from towline.jobs.schedule import Schedule
from towline.model import Instant
from towline.store.records import Key, due_index_key, joined, shards, stored_as
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.references import NAMING_FIELDS
from towline.vessel.protocol.blobs import Blob
from towline.vessel.shore.log_store import head_of

Kind = Literal["parcel", "stock", "dispatch", "push"]
APPLY: Kind = "parcel"
STOCK: Kind = "stock"
DISPATCH: Kind = "dispatch"
POST: Kind = "push"
WAITING = ("PENDING", "RETRYING")


class ShoreJob(Job):
    subject: str
    kind: Kind
    vessel_id: str
    about: str = ""
    """A blob's checksum, or a document's key."""
    since: Instant
    asked: int = 1
    """How often it was asked for. A job that is asked for again while it runs is not finished by that run."""
    after: str | None = None
    """Of APPLY: the packet that came before this one."""
    reached: tuple[int, int] = (0, 0)
    """Of DISPATCH: the last entry of the log that is done, and how many arrivals of the next."""


def job_key(subject: str) -> Key:
    return Key(joined("job", subject))


stored_as(
    ShoreJob,
    "job",
    lambda job: job_key(job.subject),
    lambda job: due_index_key("RETRYING" if job.failures else "PENDING", job.subject, job.due, job.since),
)


def kind_of(subject: str) -> Kind:
    """A blob's subject is `vessel:checksum`, a document's `vessel:type:id`, and any other `vessel:kind`."""
    _, _, rest = subject.partition(":")
    return next((kind for kind in (STOCK, DISPATCH) if kind == rest), POST if ":" in rest else APPLY)


class ShoreJobs:
    def __init__(self, own: Schedule, erp: Schedule) -> None:
        self.schedules: dict[Kind, Schedule] = {APPLY: own, STOCK: own, DISPATCH: erp, POST: erp}

    def apply(self, work: UnitOfWork, vessel_id: str, blob: Blob, subject: str) -> None:
        head = head_of(work, vessel_id)
        if blob.is_packet:
            work.put(head.but(last_asked=blob.checksum))
        self.ask(work, vessel_id, subject, about=blob.checksum, after=head.last_asked if blob.is_packet else None)

    def index_stock(self, work: UnitOfWork, vessel_id: str) -> None:
        self.ask(work, vessel_id, f"{vessel_id}:{STOCK}")

    def dispatch(self, work: UnitOfWork, vessel_id: str, position: int) -> None:
        """From that entry on. A job that was given up goes on from where it stopped."""
        known = work.get(ShoreJob, job_key(subject := f"{vessel_id}:{DISPATCH}"))
        self.ask(work, vessel_id, subject, reached=known.reached if known else (position - 1, 0))

    def ask(self, work: UnitOfWork, vessel_id: str, subject: str, **fields: Any) -> None:
        if job := _unless_waiting(work, vessel_id, subject):
            self.schedules[job.kind].add(work, job.but(**fields), job.since)

    def begin(self, work: UnitOfWork, vessel_id: str, subject: str, about: str) -> ShoreJob | None:
        """For a job that the caller runs at once. None where it was waiting already."""
        job = _unless_waiting(work, vessel_id, subject)
        return job and work.put(job.but(about=about, due=work.clock.after(LEASE_SECONDS)))


def _unless_waiting(work: UnitOfWork, vessel_id: str, subject: str) -> ShoreJob | None:
    """A new job, unless there is one to ask again."""
    known = work.get(ShoreJob, job_key(subject))
    asked = known.asked + 1 if known else 1
    if known and known.due:
        work.put(known.but(asked=asked))
        return None
    return ShoreJob(subject=subject, kind=kind_of(subject), vessel_id=vessel_id, since=work.clock.now(), asked=asked)


class ShoreHandler(Handler[ShoreJob]):
    model, partitions = ShoreJob, shards(*WAITING)

    def __init__(self, kind: Kind, perform: Callable[[ShoreJob, datetime], Outcome], cases: CaseStore) -> None:
        self._kind, self._perform, self._cases = kind, perform, cases

    def key(self, subject: str) -> Key:
        return job_key(subject)

    def owns(self, job: ShoreJob) -> bool:
        return job.kind == self._kind

    def replays(self, case: Case) -> bool:
        return case.kind == JOB_FAILED and kind_of(case.subject) == self._kind

    def run(self, jobs: Sequence[ShoreJob], deadline: datetime) -> list[Outcome]:
        return [self._perform(job, deadline) for job in jobs]

    def finished(self, work: UnitOfWork, job: ShoreJob, started: ShoreJob, outcome: Outcome) -> ShoreJob | None:
        if (job.since, job.asked) != (started.since, started.asked):
            return job.but(attempts=0) if job.due else job
        if job.asked > 1:  # it may have been given up before it was asked for again
            case_id = self._cases.case_id(self.case_about(job))
            self._cases.close(work, case_id, "RESOLVED", detail="A later attempt worked.")
        return None

    def finding(self, work: UnitOfWork, job: ShoreJob, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        cause = usual.cause
        if job.kind == POST and job.subject.split(":")[1] in NAMING_FIELDS.values():
            cause += " Any document that names this one, however urgent, waits until this case is closed."
        if job.kind == POST:
            cause += " If you dismiss it, have the ERP give its verdict by PUT {doc}/receipt: the ship waits for one."
        return usual.but(vessel_id=job.vessel_id, cause=cause), {}
