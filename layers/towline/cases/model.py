"""A case is something that needs a person. The table is the truth; a dead letter only points at a case."""

from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from towline import exact_json
from towline.audit.model import Attribution
from towline.errors import Invalid
from towline.model import Id, Instant, Model, Paging, Record, iso

MAX_ATTEMPTS_KEPT = 50
MAX_CAUSE_CHARACTERS = 1000
REPLAYABLE = (
    "REJECTED",
    "CONFLICT",
    "SOURCE_UNAVAILABLE",
    "OUTBOX_FAILED",
    "OUTBOX_REJECTED",
    "ROW_REFUSED",
    "JOB_FAILED",
    "BILL_RUN_FAILED",
)

Action = Literal["replay", "dismiss"]
CaseStatus = Literal["OPEN", "RESOLVED", "DISMISSED"]
CodeText = Annotated[str, Field(max_length=64)]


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
    closed_by: str | None = None
    """Absent in what 0.1.0 stored."""

    @property
    def position(self) -> str:
        return f"{iso(self.opened_at)}#{self.case_id}"


class Case(CaseSummary, Record):
    attempts: tuple[Attempt, ...] = ()
    item: tuple[str, str] | None = None
    """The key of the damaged item that it is about."""
    tried_in: str | None = None
    """The last bulk action that replayed it."""

    @property
    def replayable(self) -> bool:
        """The others record something that happened, and leave nothing to run again."""
        return self.kind in REPLAYABLE or self.item is not None


class Evidence(Record):
    """A body that belongs to a case, byte for byte."""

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
    def fields(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        with suppress(Invalid):
            if isinstance(value := exact_json.loads(self.body), dict):
                return value
        return {}

    @property
    def tenant_id(self) -> str | None:
        """A body is shown only to the tenant that it names itself, whatever its case says."""
        fields = self.fields
        fee = fields.get("fee")  # of an outbox table's row
        named = fields.get("tenantId", fee.get("tenantId") if isinstance(fee, dict) else None)
        return named if isinstance(named, str) else None


class UnsentDeadLetter(Record):
    """Stands from the commit that opens a case until its dead letter is in the queue."""

    case_id: str


class CaseFilter(Model):
    code: CodeText | None = None
    kind: CodeText | None = None
    tenant_id: Id | None = None
    vessel_id: Id | None = None
    since: Instant | None = None
    until: Instant | None = None

    @field_validator("code", "kind")
    @classmethod
    def _in_capitals(cls, value: str | None) -> str | None:
        return value and value.strip().upper()

    def must_be_a_range(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise Invalid("since: is after until, so no case could match.")

    def matches(self, case: CaseSummary) -> bool:
        wanted = {name: getattr(self, name) for name in ("code", "kind", "tenant_id", "vessel_id")}
        own = dict(case) | {"code": case.code.upper()}  # another team's service may have chosen it
        return (
            all(value in (None, own[name]) for name, value in wanted.items())
            and (self.since is None or case.opened_at >= self.since)
            and (self.until is None or case.opened_at <= self.until)
        )


class CaseQuery(CaseFilter, Paging):
    status: CaseStatus | None = None


class Replay(Attribution):
    bulk_id: str | None = None


class Acted(Model):
    untried: list[str]
    """The cases for which no time was left."""
    closed: int
