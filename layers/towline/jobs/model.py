"""A job is a record that says when it is due. A stream record or queue message only hurries it."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field

from towline.cases.model import Attempt
from towline.errors import Damaged, TowlineError
from towline.model import Instant, Record


class Job(Record):
    due: Instant | None = None
    """Of the next attempt, or the end of this one's lease. Absent once the job is finished or given up."""
    attempts: int = 0
    lease_token: str = Field(default="", alias="ticket")
    failures: tuple[Attempt, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """What one attempt came to. The runner's reaction to each state is in `jobs/runner.py`."""

    state: Literal["DONE", "UNFINISHED", "NOT_STARTED", "FAILED", "REFUSED", "BLOCKED"]
    code: str = "200"
    message: str = "done"
    retry_after_seconds: float = 0

    @classmethod
    def failure(cls, error: TowlineError) -> Self:
        return cls("BLOCKED" if isinstance(error, Damaged) else "FAILED", error.code, str(error))


DONE = Outcome("DONE")
UNFINISHED = Outcome("UNFINISHED", message="It got further, and goes on in the background.")
NOT_STARTED = Outcome("NOT_STARTED")
