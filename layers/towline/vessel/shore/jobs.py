"""The shore's two kinds of job: applying what a ship sent, and posting it to the ERP. Each has a queue of its own,
so that a slow ERP holds up no receipt."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from towline.cases.model import Case, Finding
from towline.cases.store import CaseStore
from towline.jobs.handler import JOB_FAILED, Handler
from towline.jobs.model import Job, Outcome
from towline.jobs.schedule import Schedule
from towline.model import Instant
from towline.store.records import Key, due_index_key, joined, shards, stored_as
from towline.store.unit_of_work import UnitOfWork

Kind = Literal["parcel", "push"]
APPLY: Kind = "parcel"
POST: Kind = "push"
WAITING = ("PENDING", "RETRYING")


class ShoreJob(Job):
    subject: str
    kind: Kind
    vessel_id: str
    about: str
    """A blob's checksum, or a document's key."""
    since: Instant
    asked: int = 1
    """How often it was asked for. A job that is asked for again while it runs is not finished by that run."""


def job_key(subject: str) -> Key:
    return Key(joined("job", subject))


stored_as(
    ShoreJob,
    "job",
    lambda job: job_key(job.subject),
    lambda job: due_index_key("RETRYING" if job.failures else "PENDING", job.subject, job.due, job.since),
)


class ShoreJobs:
    def __init__(self, schedules: Mapping[Kind, Schedule]) -> None:
        self.schedules = schedules

    def ask(self, work: UnitOfWork, kind: Kind, vessel_id: str, about: str, subject: str) -> None:
        known, now = work.get(ShoreJob, job_key(subject)), work.clock.now()
        asked = known.asked + 1 if known else 1
        if known and known.due:
            work.put(known.but(asked=asked))
        else:
            job = ShoreJob(subject=subject, kind=kind, vessel_id=vessel_id, about=about, since=now, asked=asked)
            self.schedules[kind].add(work, job, now)


class ShoreHandler(Handler[ShoreJob]):
    model, partitions = ShoreJob, shards(*WAITING)

    def __init__(self, kind: Kind, perform: Callable[[ShoreJob], Outcome], cases: CaseStore) -> None:
        self._kind, self._perform, self._cases = kind, perform, cases

    def key(self, subject: str) -> Key:
        return job_key(subject)

    def owns(self, job: ShoreJob) -> bool:
        return job.kind == self._kind

    def replays(self, case: Case) -> bool:
        """A blob's subject is `vessel:checksum`, and a document's `vessel:type:id`."""
        return case.kind == JOB_FAILED and (case.subject.count(":") == 1) == (self._kind == APPLY)

    def run(self, jobs: Sequence[ShoreJob], deadline: datetime) -> list[Outcome]:
        return list(map(self._perform, jobs))

    def finished(self, work: UnitOfWork, job: ShoreJob, started: ShoreJob, outcome: Outcome) -> ShoreJob | None:
        if (job.since, job.asked) != (started.since, started.asked):
            return job.but(attempts=0) if job.due else job
        if job.asked > 1:  # it may have been given up before it was asked for again
            case_id = self._cases.case_id(self.case_about(job))
            self._cases.close(work, case_id, "RESOLVED", detail="A later attempt worked.")
        return None

    def finding(self, work: UnitOfWork, job: ShoreJob, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        return usual.but(vessel_id=job.vessel_id), {}
