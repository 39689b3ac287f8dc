"""What desks answer when a person traces one thing, or reconciles all of them."""

from towline.contract.envelope import SourceType
from towline.model import Instant, Model

ITEMS_PER_INSPECTION = 1000


class Step(Model):
    at: Instant
    place: str
    subject: str
    what: str
    detail: str = ""


class Trail(Model):
    steps: list[Step]
    related: list[str]
    """Other IDs of the same thing, which other desks may know."""


class FeeFact(Model):
    """A fee's current version, as one side holds it."""

    source_type: SourceType
    fee_id: str
    tenant_id: str
    parent_id: str
    version: int
    voided: bool
    source_hash: str | None = None
    """Absent in Finance where it has no source of this version, and in an outbox that sends none."""
    amount: str | None = None
    event_id: str | None = None
    delivery: str | None = None
    """In Firstleg: the outbox status of the event that announces this, or ON_ITS_WAY while that is young."""

    @property
    def name(self) -> tuple[SourceType, str]:
        return self.source_type, self.fee_id


class Difference(Model):
    subject: str
    kind: str
    detail: str
    mended: bool = False


class Inspection(Model):
    """One stretch of a table."""

    checked: int
    differences: list[Difference]
    fees: list[FeeFact]
    next_cursor: str | None
