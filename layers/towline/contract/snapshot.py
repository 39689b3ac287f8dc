"""The source snapshot: the whole fee, which Finance fetches because an event only names it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, Protocol

from pydantic import Field, ValidationInfo, field_validator

from towline.contract.envelope import FeeRef, FeeVersion, SourceType
from towline.contract.money import Amount, Currency, in_currency
from towline.model import Day, Id, Instant, Model, Text, only_reads

MAX_SNAPSHOT_BYTES = 128 * 1024
SNAPSHOT_VERSION = 1
MAX_EXAMPLES = 20

Direction = Literal["RECEIVABLE", "PAYABLE"]


class FeeTerms(Model):
    """What every fee must say."""

    tenant_id: Id
    customer_id: Id
    customer_name: Text
    fee_item_id: Id
    fee_item_code: Text
    fee_item_name: Text
    direction: Direction
    business_date: Day
    currency: Currency
    total_amount: Amount

    @field_validator("total_amount")
    @classmethod
    def _fits_currency(cls, amount: Decimal, info: ValidationInfo) -> Decimal:
        return in_currency(amount, info.data["currency"]) if "currency" in info.data else amount


class Identity(Model):
    """The fields that say which fee a snapshot is of. The parent's ID is required too."""

    tenant_id: Id
    source_type: SourceType
    fee_id: Id
    fee_version: FeeVersion


class Snapshot(FeeTerms, Identity):
    """The fields that Finance requires. It stores all others too, as they came."""

    review_status: Text
    publication_status: Text
    source_hash: Text


class Lookup(Model):
    fee: FeeRef
    trace_id: str
    event_id: str | None = None
    """Where the answer should say when Finance acknowledged this event."""


class SnapshotAnswer(Model):
    outcome: Literal["FOUND", "MISSING", "DENIED", "OTHER_OWNER", "TOO_LARGE", "UNREACHABLE"]
    dto: str = Field(default="", description="The snapshot as JSON text, so that its numbers stay exact")
    detail: str = ""
    retry_after_seconds: float = 0
    acknowledged_at: Instant | None = None


class Undelivered(Model):
    seen: bool = True
    """The contract has no way to ask another team's outbox."""
    count: int = 0
    examples: list[str] = Field(default_factory=list)
    damaged: int = 0
    cut_short: bool = False
    index_behind: bool = False
    refused_rows: int = 0
    unsettled_tables: int = 0
    """Outbox tables in the teams' own databases that have not lately been reported empty."""
    tables_reported_at: Instant | None = None
    """The oldest of those tables' last reports."""


class Snapshots(Protocol):
    @only_reads
    def fetch(self, lookups: list[Lookup]) -> Sequence[SnapshotAnswer]:
        """One answer for each lookup, in order."""
        ...

    @only_reads
    def undelivered(self, tenant_id: str | None, through: Day) -> Undelivered:
        """The events in the outbox that may concern days up to `through`, as far as Firstleg tells."""
        ...
