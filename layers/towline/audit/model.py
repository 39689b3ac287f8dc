"""An audit entry, and whom it is attributed to."""

from pydantic import Field

from towline.model import Input, Instant, Model, Paging, Reason, Record, Subject, iso


class Attribution(Model):
    """Who asked for an action, and why."""

    actor: str
    reason: str | None = None


AUTOMATIC = Attribution(actor="towline")


class MaybeReasoned(Input):
    reason: Reason | None = None

    def by(self, actor: str) -> Attribution:
        return Attribution(actor=actor, reason=self.reason)


class Reasoned(MaybeReasoned):
    reason: Reason


class AuditLine(Model):
    entry_id: str
    at: Instant
    subject: str
    action: str
    actor: str
    reason: str | None = None
    code: str | None = None
    detail: str | None = None
    tenant_id: str | None = None

    @property
    def position(self) -> str:
        return f"{iso(self.at)}#{self.entry_id}"


class AuditFacts(AuditLine):
    facts: str | None = None
    """As JSON: what a recovery needs to know of the change."""
    attached: tuple[tuple[str, str], ...] = ()
    """The keys of records of which the journal takes a copy, so that the entry itself stays small."""


class AuditEntry(AuditFacts, Record):
    waiting: bool = False
    """For the journal. An entry that 0.1.0 wrote is neither waiting nor in a segment, until it is taken in."""
    segment: int | None = None


class AuditQuery(Paging):
    subject: Subject | None = None


class Reservation(Model):
    """The entries of the next segment, noted before it is written. So the journal is never ahead of a sound table."""

    at: Instant
    keys: tuple[tuple[str, str], ...]
    intake: bool


class Restore(Model):
    """How far the recovery from a restore has got."""

    noticed_at: Instant
    since: Instant | None
    """The time of the last segment that the restored table knew."""
    through: Instant | None
    """The time of the last segment that has been read."""
    entries_read: int = 0
    """Of the next segment."""
    lost: dict[str, int] = Field(default_factory=dict)
    """How many entries of each action the table lacked."""
    examples: tuple[str, ...] = ()
    recovered: bool = False
    repaired: bool = False
    """A reconciliation with repair has run since."""


class Bookmark(Record):
    """How much of its journal a table knows. A restore takes it back in time with everything else."""

    number: int = 0
    digest: str = ""
    at: Instant | None = None
    """Those three are of the last segment."""
    reserved: Reservation | None = None
    complete_at: Instant | None = None
    """When nothing was last seen waiting."""
    taken_in: bool = False
    intake_began: Instant | None = None
    intake_after: str | None = None
    rewound: bool = False
    """`towline restore` says so, which counts even where the journal has nothing later."""
    restore: Restore | None = None
    restore_cases: tuple[str, ...] = ()

    @property
    def recovering(self) -> bool:
        return self.restore is not None and not self.restore.recovered

    def will_take_in(self, entry: AuditEntry) -> bool:
        reserved = self.reserved and any(position == entry.position for _, position in self.reserved.keys)
        return (
            entry.segment is None and not self.taken_in and bool(reserved or entry.position > (self.intake_after or ""))
        )
