"""The shore's work in the background. A job is a record that commits with its cause; a queue message only
hurries it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import ClassVar, Literal

from towline.audit.entries import Attribution
from towline.aws.clients import left_to_the_sweeper
from towline.aws.queue import Queue
from towline.cases.model import Attempt, Case, Finding, with_attempt
from towline.cases.store import CaseStore
from towline.errors import TowlineError
from towline.jobs.backlog import QUEUE_GRACE_SECONDS, overdue
from towline.jobs.messages import TICKET_BYTES, RetryMessage
from towline.model import Instant
from towline.settings import Retry
from towline.store.records import IndexKey, Key, Record, due_index_key, joined
from towline.store.table import readable
from towline.store.unit_of_work import UnitOfWork
from towline.telemetry import logger
from towline.vessel.codes import Code

LEASE_SECONDS = 60
"""How long an attempt may take before another starts: the function's own timeout."""
LAST_START_SECONDS = 30
"""A batch starts no job later than this, so that a slow ERP cannot run the function into its timeout."""
FAILED_JOB = "JOB_FAILED"

Kind = Literal["parcel", "push"]


class Job(Record):
    KIND: ClassVar[str] = "job"

    subject: str
    kind: Kind
    vessel_id: str
    about: str
    """A blob's checksum, or a document's key."""
    since: Instant
    due: Instant | None
    """Absent once it has failed for good."""
    ticket: str
    attempts: int = 0
    asked: int = 1
    """How often it was asked for. A job that is asked for again while it runs is not finished by that run."""
    failures: tuple[Attempt, ...] = ()

    @property
    def key(self) -> Key:
        return job_key(self.subject)

    @property
    def spot(self) -> IndexKey | None:
        state = "RETRYING" if self.failures else "PENDING"
        return due_index_key(state, self.subject, self.due, self.since) if self.due else None


def job_key(subject: str) -> Key:
    return Key(joined("job", subject))


class Jobs:
    waiting_states: Sequence[str] = ("PENDING", "RETRYING")

    def __init__(self, cases: CaseStore, queue: Queue, retry: Retry) -> None:
        self.cases, self._table, self._clock = cases, cases.table, cases.table.clock
        self._queue, self._retry = queue, retry
        self.workers: dict[Kind, Callable[[Job], None]] = {}
        """What does each kind of job; each must be safe to repeat."""

    def ask(self, work: UnitOfWork, kind: Kind, vessel_id: str, about: str, subject: str) -> None:
        known, now = work.get(Job, job_key(subject)), self._clock.now()
        if known and known.due:
            work.put(known.but(asked=known.asked + 1))
            return
        job = Job(
            subject=subject, kind=kind, vessel_id=vessel_id, about=about, since=now, due=now, ticket=self._ticket()
        )
        work.afterwards(partial(self._nudge, work.put(job.but(asked=known.asked + 1 if known else 1))))

    def retry(self, nudges: Sequence[RetryMessage]) -> dict[RetryMessage, datetime]:
        items = self._table.items(job_key(nudge.subject) for nudge in nudges).values()
        live = [job for job in readable(Job, items, self.cases.unreadable_item) if self._nudge_for(job) in nudges]
        last_start, live = self._clock.after(LAST_START_SECONDS), sorted(live, key=lambda job: (job.kind, job.since))
        after = (
            self._attempt(job, now, job.ticket) if (now := self._clock.now()) < last_start else job for job in live
        )
        return {nudge: job.due for job in after if job and job.due and (nudge := self._nudge_for(job)) in nudges}

    def sweep(self, restart: bool) -> None:
        due_by = None if restart else self._clock.after(-QUEUE_GRACE_SECONDS)
        for jobs in overdue(self._table, Job, self.waiting_states, due_by, 1, self.cases.unreadable_item):
            for job in jobs:
                after = self._attempt(job, due_by, ticket := self._ticket())
                if after and after.ticket == ticket:
                    with left_to_the_sweeper():
                        self._nudge(after)

    def replay(self, cases: Sequence[Case], by: Attribution) -> None:
        last_start = self._clock.after(LAST_START_SECONDS)
        for case in takewhile(lambda _: self._clock.now() < last_start, cases):
            job = self._table.get(Job, job_key(case.subject))
            failure = self._perform(job) if job else None
            self._table.change(partial(self._replayed, case=case, job=job, failure=failure, by=by))

    def run_now(self, subject: str) -> None:
        if job := self._table.get(Job, job_key(subject)):
            self._attempt(job, None, job.ticket)

    def abandon(self, nudge: RetryMessage) -> None:
        def give_up(work: UnitOfWork) -> None:
            job = work.get(Job, job_key(nudge.subject))
            if job and job.due and job.ticket == nudge.ticket:
                self._hand_to_a_person(work, job)

        self._table.change(give_up)

    def _attempt(self, seen: Job, due_by: datetime | None, ticket: str) -> Job | None:
        """Claims the job if it is due, runs it, and returns what is left of it."""

        def claim(work: UnitOfWork) -> tuple[Job | None, bool]:
            job = work.get(Job, seen.key)
            if job is None or job.due is None or job.ticket != seen.ticket or (due_by and job.due > due_by):
                return job, False
            if job.attempts >= self._retry.max_attempts:  # its last attempt never reported back
                return self._hand_to_a_person(work, job), False
            return work.put(
                job.but(attempts=job.attempts + 1, ticket=ticket, due=self._clock.after(LEASE_SECONDS))
            ), True

        job, claimed = self._table.change(claim, [seen])
        if job is None or not claimed:
            return job
        return self._table.change(partial(self._ended, started=job, failure=self._perform(job)), [job])

    def _perform(self, job: Job) -> TowlineError | None:
        try:
            self.workers[job.kind](job)
        except TowlineError as error:
            return error
        except Exception as error:  # a job that meets a bug must not take the rest of its batch with it
            logger.exception("job failed", extra={"subject": job.subject})
            return TowlineError(f"Towline failed ({type(error).__name__}); its log has the cause.", code="INTERNAL")
        return None

    def _ended(self, work: UnitOfWork, started: Job, failure: TowlineError | None) -> Job | None:
        job = work.get(Job, started.key)
        if job is None or (job.ticket, job.attempts) != (started.ticket, started.attempts):
            return job
        if failure is None:
            if job.asked != started.asked:
                return work.put(job.but(attempts=0, failures=(), due=self._clock.now()))
            work.delete(job.key)
            if job.asked > 1:  # it may have failed for good before it was asked for again
                self.cases.close(work, self._case_id(job), "RESOLVED", detail="A later attempt worked.")
            return None
        attempt = Attempt(at=self._clock.now(), code=failure.code, message=str(failure))
        job = job.but(failures=with_attempt(job.failures, attempt))
        if job.attempts >= self._retry.max_attempts or failure.code == Code.UNKNOWN_VERSION:
            return self._hand_to_a_person(work, job)
        return work.put(job.but(due=self._clock.after(self._retry.delay_after(job.attempts))))

    def _replayed(
        self, work: UnitOfWork, case: Case, job: Job | None, failure: TowlineError | None, by: Attribution
    ) -> None:
        code, message = (failure.code, str(failure)) if failure else ("200", "done")
        self.cases.replayed(work, case.case_id, by, failure is None, code, message)
        if job and failure is None and (now := work.get(Job, job.key)) and now.due is None and now.asked == job.asked:
            work.delete(job.key)

    def _hand_to_a_person(self, work: UnitOfWork, job: Job) -> Job:
        last = job.failures[-1] if job.failures else None
        finding = Finding(
            case_id=self._case_id(job),
            kind=FAILED_JOB,
            code=last.code if last else "NO-ANSWER",
            subject=job.subject,
            cause=last.message if last else "No attempt reported its outcome.",
            vessel_id=job.vessel_id,
            dead_letter=True,
        )
        self.cases.open(work, finding, {}, job.failures, recurs=True)
        return work.put(job.but(due=None))

    def _case_id(self, job: Job) -> str:
        return self.cases.case_id(f"{FAILED_JOB} {job.subject}")

    def _nudge(self, job: Job) -> None:
        if job.due:
            self._queue.send([(self._nudge_for(job).model_dump_json(), self._clock.until(job.due))])

    def _nudge_for(self, job: Job) -> RetryMessage:
        return RetryMessage(owner=self.cases.owner, subject=job.subject, ticket=job.ticket)

    def _ticket(self) -> str:
        return self._clock.random_id(TICKET_BYTES)
