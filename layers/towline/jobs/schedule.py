"""Puts jobs of one kind on their schedule. This is all that a function needs which only asks for work."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from towline.aws.clients import left_to_the_sweeper
from towline.aws.queue import Queue
from towline.cases.messages import RetryMessage
from towline.clock import Clock
from towline.jobs.model import Job
from towline.store.records import key_of
from towline.store.unit_of_work import UnitOfWork

LEASE_TOKEN_BYTES = 4


@dataclass(frozen=True)
class Schedule:
    name: str
    clock: Clock
    queue: Queue | None = None
    """Without one, the jobs wait for the sweeper."""

    def add[J: Job](self, work: UnitOfWork, job: J, due: datetime) -> J:
        job = work.put(job.but(due=due, lease_token=self.new_token()))
        work.afterwards(partial(self.send_messages, [job]))
        return job

    def send_messages(self, jobs: Iterable[Job]) -> None:
        messages = [(self.message_for(job).model_dump_json(), self.clock.until(job.due)) for job in jobs if job.due]
        if self.queue and messages:
            with left_to_the_sweeper():
                self.queue.send(messages)

    def message_for(self, job: Job) -> RetryMessage:
        return RetryMessage(schedule=self.name, subject=key_of(job).subject, lease_token=job.lease_token)

    def new_token(self) -> str:
        return self.clock.random_id(LEASE_TOKEN_BYTES)
