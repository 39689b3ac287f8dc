"""A case is something that needs a person. The table is the truth; a dead letter only points at a case."""

from base64 import b64decode, b64encode
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from towline.model import Id, Instant, Model, Paging, iso
from towline.store.records import IndexKey, Key, Record, joined

MAX_ATTEMPTS_KEPT = 50
MAX_CAUSE_CHARACTERS = 1000
LETTERS = "letters"
REPLAYABLE = ("REJECTED", "CONFLICT", "SOURCE_UNAVAILABLE", "OUTBOX_FAILED", "OUTBOX_REJECTED", "JOB_FAILED")

CaseStatus = Literal["OPEN", "RESOLVED", "DISMISSED"]
Code = Annotated[str, Field(max_length=64)]


class Attempt(Model):
    at: Instant
    code: str
    message: str
    actor: str | None = None


def with_attempt(attempts: tuple[Attempt, ...], attempt: Attempt) -> tuple[Attempt, ...]:
    return (*attempts, attempt)[-MAX_ATTEMPTS_KEPT:]


class Finding(Model):
    """What went wrong, as the owner of a table reports it."""

    case_id: str
    kind: str
    code: str
    subject: str
    cause: str
    tenant_id: str | None = None
    """Absent where the tenant is unknown or disputed."""
    vessel_id: str | None = None
    dead_letter: bool = False


class CaseSummary(Finding):
    status: CaseStatus
    opened_at: Instant
    closed_at: Instant | None = None

    @property
    def position(self) -> str:
        return f"{iso(self.opened_at)}#{self.case_id}"


class Case(CaseSummary, Record):
    KIND: ClassVar[str] = "case"

    attempts: tuple[Attempt, ...] = ()

    @property
    def replayable(self) -> bool:
        """The others record something that happened, and leave nothing to run again."""
        return self.kind in REPLAYABLE

    @property
    def key(self) -> Key:
        return case_key(self.case_id)

    @property
    def spot(self) -> IndexKey:
        return IndexKey(case_shelf(self.status), self.position)


class Evidence(Record):
    """A body that belongs to a case, byte for byte."""

    KIND: ClassVar[str] = "evidence"

    case_id: str
    label: str
    base64: str

    @classmethod
    def of(cls, case_id: str, label: str, body: bytes) -> Self:
        return cls(case_id=case_id, label=label, base64=b64encode(body).decode())

    @property
    def body(self) -> bytes:
        return b64decode(self.base64)

    @property
    def key(self) -> Key:
        return evidence_key(self.case_id, self.label)


class UnsentDeadLetter(Record):
    """Stands from the commit that opens a case until its dead letter is in the queue."""

    KIND: ClassVar[str] = "letter"

    case_id: str

    @property
    def key(self) -> Key:
        return Key(joined("letter", self.case_id))

    @property
    def spot(self) -> IndexKey:
        return IndexKey(LETTERS, self.case_id)


class CaseFilter(Model):
    code: Code | None = None
    kind: Code | None = None
    tenant_id: Id | None = None
    vessel_id: Id | None = None
    since: Instant | None = None
    until: Instant | None = None

    def matches(self, case: CaseSummary) -> bool:
        wanted = {name: getattr(self, name) for name in ("code", "kind", "tenant_id", "vessel_id")}
        return (
            all(value in (None, getattr(case, name)) for name, value in wanted.items())
            and (self.since is None or case.opened_at >= self.since)
            and (self.until is None or case.opened_at <= self.until)
        )


class CaseQuery(CaseFilter, Paging):
    status: CaseStatus | None = None


def case_key(case_id: str) -> Key:
    return Key(joined("case", case_id))


def evidence_key(case_id: str, label: str) -> Key:
    return Key(joined("evidence", case_id), label)


def case_shelf(status: str) -> str:
    return joined("cases", status)
