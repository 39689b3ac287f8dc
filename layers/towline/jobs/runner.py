"""The one life cycle of all background work.

An attempt begins with a lease: one conditional write counts the attempt and moves `due` past the function's timeout.
So a queue message and the sweeper never both spend an attempt, and a crash costs one attempt and a minute. An
attempt that is made at once needs no such write: a new job is created with that due time, and a person waits for a
replay. The outcome then decides:

    DONE         the handler says what is left. A success counts even when it comes late.
    UNFINISHED   it got further: due at once, with its attempts reset
    NOT_STARTED  time ran out before its turn: due at once, with the attempt given back
    FAILED       due after the backoff, or given up into a case once the attempts are spent
    REFUSED      trying again cannot help: given up at once
    BLOCKED      by a damaged item, which has the case: due after the backoff, and never given up

Only the table counts attempts. However often SQS delivers a message, or if it loses it, changes nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import batched, chain
from typing import Any

from towline import telemetry
from towline.batching import batched_until, in_halves
from towline.budgets import LEASE_SECONDS, QUEUE_GRACE_SECONDS
from towline.cases.messages import RetryMessage
from towline.cases.model import MAX_CAUSE_CHARACTERS, Attempt, Case, Finding, Replay, with_attempt
from towline.cases.store import CaseStore
from towline.errors import TransientError
from towline.jobs.handler import JOB_FAILED, Handler
from towline.jobs.model import DONE, Job, Outcome
from towline.jobs.schedule import Schedule
from towline.model import clipped
from towline.settings import Retry
from towline.store.records import DamagedItem, Key, key_of
from towline.store.unit_of_work import UnitOfWork

NO_ANSWER = Outcome("FAILED", "NO-ANSWER", "The last attempt never reported its outcome.")


@dataclass(frozen=True)
class Lease[J: Job]:
    job: J
    """As it was stored when the attempt began."""
    attempt: int
    token: str

    def holds(self, now: J) -> bool:
        return (now.attempts, now.lease_token) == (self.job.attempts, self.job.lease_token)


class Runner[J: Job]:
    def __init__(
        self,
        handler: Handler[J],
        schedule: Schedule,
        cases: CaseStore,
        retry: Retry,
        each: Callable[..., Iterable[list[J]]] = map,
    ) -> None:
        """`each` takes the place of `map` over a queue's batches, where they may overlap."""
        self._each = each
        self.schedule, self.batch_size, self.replays = schedule, handler.batch_size, handler.replays
        self._handler, self._cases, self._retry = handler, cases, retry
        self._table, self._clock = cases.table, cases.table.clock

    def read(self, subjects: Iterable[str]) -> list[J]:
        keys = map(self._handler.key, dict.fromkeys(subjects))
        jobs = self._table.get_readable(self._handler.model, keys, self._cases.report_damage)
        return list(filter(self._handler.owns, jobs))

    def run_now(self, jobs: Iterable[J], deadline: datetime) -> None:
        """An attempt at once, with no lease."""
        for some in batched_until(jobs, self.batch_size, self._clock, deadline):
            self._attempt(list(map(self._unleased, some)), deadline)

    def run_messages(self, messages: Sequence[RetryMessage], deadline: datetime) -> dict[RetryMessage, datetime]:
        """Runs what is due. Returns when each message that is still needed should come back."""
        live = [job for job in self.read(each.subject for each in messages) if self._message(job) in messages]
        latest, now = {key_of(job): job for job in live}, self._clock.now()

        def attempt(some: list[J]) -> list[J]:
            for job in some:
                del latest[key_of(job)]
            return self._attempt(self._lease(some, now, renew=False), deadline, has_message=True)

        due = sorted((job for job in live if job.due and job.due <= now), key=lambda job: job.due or now)
        left = list(self._each(attempt, batched_until(due, self.batch_size, self._clock, deadline)))
        return {self._message(job): job.due for job in chain(latest.values(), *left) if job.due}

    def sweep(self, restart: bool, deadline: datetime) -> None:
        """Runs what is overdue; after a restart, everything that waits."""
        handler, seen = self._handler, set[Key]()
        grace = QUEUE_GRACE_SECONDS if self.schedule.queue else 0
        due_by = None if restart else self._clock.after(-grace)
        rows = self._table.index(
            handler.model, handler.partitions, handler.key_range(due_by), self._cases.report_damage
        )
        for some in batched(rows, self.batch_size):
            if self._clock.now() >= deadline:
                return
            jobs = [job for job in some if handler.owns(job) and key_of(job) not in seen]
            seen.update(map(key_of, jobs))  # one that fails again moves along the index
            self._attempt(self._lease(jobs, due_by, renew=True), deadline)

    def replay(self, cases: Sequence[Case], replay: Replay, deadline: datetime) -> list[Case]:
        """A job that is gone has been finished meanwhile."""
        stored = self._table.get_many(self._handler.model, (self._handler.key(case.subject) for case in cases))
        jobs = {key.subject: job for key, job in stored.items()}
        leases = [self._unleased(job) for job in jobs.values()]
        outcomes = self._outcomes(leases, deadline)
        self._write_back(leases, outcomes, replay)
        for case in (case for case in cases if case.subject not in jobs):
            self._table.change(
                partial(
                    self._cases.replayed,
                    case_id=case.case_id,
                    replay=replay,
                    worked=True,
                    code=DONE.code,
                    message=DONE.message,
                )
            )
        untried = {subject for subject, outcome in zip(jobs, outcomes, strict=True) if outcome.state == "NOT_STARTED"}
        return [case for case in cases if case.subject not in untried]

    def _message(self, job: J) -> RetryMessage:
        return self.schedule.message_for(job)

    def _unleased(self, job: J) -> Lease[J]:
        return Lease(job, job.attempts + 1, self.schedule.new_token())

    def _lease(self, jobs: Sequence[J], due_by: datetime | None, renew: bool) -> list[Lease[J]]:
        """Of those that are still due. `renew` gives each a new token, which retires its queue message."""

        def lease(work: UnitOfWork, some: Sequence[J]) -> list[Lease[J]]:
            work.load(map(key_of, some))
            leases = []
            for seen in some:
                job = work.get(self._handler.model, key_of(seen))
                if not (job and job.due) or job.lease_token != seen.lease_token or (due_by and job.due > due_by):
                    continue
                if job.attempts >= self._retry.max_attempts and not self._handler.expires_at(job):
                    self._give_up(work, self._with_failure(job, NO_ANSWER), NO_ANSWER)
                    continue
                token = self.schedule.new_token() if renew else job.lease_token
                job = job.but(attempts=job.attempts + 1, lease_token=token, due=self._clock.after(LEASE_SECONDS))
                leases.append(Lease(work.put(job), job.attempts, token))
            return leases

        return in_halves(lambda some: self._table.change_each(lease, some, some), jobs, (DamagedItem,), self._set_aside)

    def _attempt(self, leases: list[Lease[J]], deadline: datetime, has_message: bool = False) -> list[J]:
        return self._write_back(leases, self._outcomes(leases, deadline), has_message=has_message)

    def _outcomes(self, leases: list[Lease[J]], deadline: datetime) -> list[Outcome]:
        def failed_alone(job: J, error: Exception) -> list[Outcome]:
            if isinstance(error, DamagedItem):
                self._cases.report_damage(error)
            return [Outcome.failure(telemetry.explained(error, subject=key_of(job).subject))]

        jobs = [lease.job.but(attempts=lease.attempt) for lease in leases]
        try:
            return in_halves(partial(self._handler.run, deadline=deadline), jobs, (Exception,), failed_alone)
        except TransientError as error:
            return [Outcome.failure(error)] * len(jobs)

    def _write_back(
        self, leases: list[Lease[J]], outcomes: list[Outcome], replay: Replay | None = None, has_message: bool = False
    ) -> list[J]:
        """Returns the jobs that these leases left waiting."""

        def record(work: UnitOfWork, some: Sequence[tuple[Lease[J], Outcome]]) -> list[J]:
            work.load(key_of(lease.job) for lease, _ in some)
            return [job for pair in some if (job := self._record(work, *pair, replay)) and job.due]

        hints, results = [lease.job for lease in leases], list(zip(leases, outcomes, strict=True))
        left = in_halves(
            lambda some: self._table.change_each(record, some, hints), results, (DamagedItem,), self._set_aside
        )
        for lease, outcome in results:
            if outcome.state in ("FAILED", "REFUSED", "BLOCKED"):
                about = {"subject": key_of(lease.job).subject, "attempt": lease.attempt, "code": outcome.code}
                telemetry.logger.warning("job failed", extra=about | {"job": self.schedule.name})
        if not has_message:
            self.schedule.send_messages(left)
        return left

    def _set_aside(self, _: object, error: Exception) -> list[Any]:
        assert isinstance(error, DamagedItem)
        self._cases.report_damage(error)
        return []

    def _record(self, work: UnitOfWork, lease: Lease[J], outcome: Outcome, replay: Replay | None) -> J | None:
        """Returns the job if this wrote it."""
        if replay and outcome.state != "NOT_STARTED":
            worked = outcome.state in ("DONE", "UNFINISHED")
            self._cases.replayed(work, self._case_id(lease.job), replay, worked, outcome.code, outcome.message)
        job = work.get(self._handler.model, key_of(lease.job))
        if job is None:
            return None
        if outcome.state == "DONE":
            return self._finish(work, job, lease, outcome)
        if not lease.holds(job):
            return None
        job = job.but(attempts=lease.attempt, lease_token=lease.token)
        if outcome.state == "UNFINISHED":
            return work.put(job.but(attempts=0, failures=(), due=self._clock.now()))
        if outcome.state == "NOT_STARTED":
            return work.put(job.but(attempts=lease.attempt - 1, due=job.due and self._clock.now()))
        return self._back_off(work, self._with_failure(job, outcome), outcome)

    def _finish(self, work: UnitOfWork, job: J, lease: Lease[J], outcome: Outcome) -> J | None:
        left = self._handler.finished(work, job, lease.job.but(attempts=lease.attempt), outcome)
        if left is job:
            return None
        if job.due is None:  # it had been given up
            self._cases.close(work, self._case_id(job), "RESOLVED", detail="A later attempt worked.")
        if left is None:
            work.delete(key_of(job))
            return None
        if left.due is None:
            return work.put(left.but(lease_token=""))
        if not lease.holds(job):
            return None
        return work.put(left.but(attempts=0, failures=(), due=self._clock.now(), lease_token=lease.token))

    def _with_failure(self, job: J, outcome: Outcome) -> J:
        failure = Attempt(
            at=self._clock.now(), code=outcome.code, message=clipped(outcome.message, MAX_CAUSE_CHARACTERS)
        )
        return job.but(failures=with_attempt(job.failures, failure))

    def _back_off(self, work: UnitOfWork, job: J, outcome: Outcome) -> J:
        if job.due is None:  # a replay of what was given up
            job = self._handler.failed(job, outcome)
            self._cases.restate(work, self._finding(work, job, outcome)[0])
            return work.put(job)
        if outcome.state == "BLOCKED":
            due = self._clock.after(self._retry.delay_after(len(job.failures)))
            return work.put(self._handler.failed(job.but(attempts=job.attempts - 1, due=due), outcome))
        expiry = self._handler.expires_at(job)
        spent = self._clock.now() >= expiry if expiry else job.attempts >= self._retry.max_attempts
        if spent or outcome.state == "REFUSED":
            return self._give_up(work, job, outcome)
        due = self._clock.after(self._retry.delay_after(job.attempts, outcome.retry_after_seconds))
        return work.put(self._handler.failed(job.but(due=min(due, expiry or due)), outcome))

    def _give_up(self, work: UnitOfWork, job: J, outcome: Outcome) -> J:
        job = self._handler.failed(job.but(due=None, lease_token=""), outcome)
        self._cases.open(work, *self._finding(work, job, outcome), job.failures, recurs=True)
        return work.put(job)

    def _finding(self, work: UnitOfWork, job: J, outcome: Outcome) -> tuple[Finding, dict[str, bytes]]:
        usual = Finding(
            case_id=self._case_id(job),
            kind=JOB_FAILED,
            code=outcome.code,
            subject=key_of(job).subject,
            cause=outcome.message,
            dead_letter=True,
        )
        return self._handler.finding(work, job, usual)

    def _case_id(self, job: J) -> str:
        return self._cases.case_id(self._handler.case_about(job))
