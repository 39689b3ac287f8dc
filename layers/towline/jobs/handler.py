"""What a kind of job supplies. Everything else is the runner's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime

from towline.cases.model import Case, Finding
from towline.jobs.model import Job, Outcome
from towline.model import iso
from towline.store.records import Key, key_of
from towline.store.table import LAST, KeyRange
from towline.store.unit_of_work import UnitOfWork

JOB_FAILED = "JOB_FAILED"


class Handler[J: Job](ABC):
    model: type[J]
    partitions: Sequence[str]
    """Of the index, where the sweeper looks."""
    batch_size = 1

    @abstractmethod
    def key(self, subject: str) -> Key: ...

    @abstractmethod
    def run(self, jobs: Sequence[J], deadline: datetime) -> list[Outcome]:
        """Does the work, which must be safe to repeat, and starts no slow call after the deadline but the first.
        It may raise: that fails the one job at fault."""

    def finished(self, work: UnitOfWork, job: J, started: J, outcome: Outcome) -> J | None:
        """What is left of a job whose attempt worked: None deletes it, and with a due time it runs again. By
        default `run` has committed that itself, with its effect."""
        return job

    def failed(self, job: J, outcome: Outcome) -> J:
        """Brings a status of the job's own in line with a failure. `due` is absent where the runner gave up."""
        return job

    def finding(self, work: UnitOfWork, job: J, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        """The case of a job that is given up, with its evidence."""
        return usual, {}

    def case_about(self, job: J) -> str:
        """What the ID of the job's case is made from."""
        return f"{JOB_FAILED} {key_of(job).subject}"

    def replays(self, case: Case) -> bool:
        return case.kind == JOB_FAILED

    def expires_at(self, job: J) -> datetime | None:
        """For a job that is given up at a time, and not after a number of attempts."""
        return None

    def owns(self, job: J) -> bool:
        """For handlers that share a model."""
        return True

    def key_range(self, due_by: datetime | None) -> KeyRange:
        """The part of the partitions that holds what is due."""
        return KeyRange(high=iso(due_by) + LAST if due_by else LAST)
