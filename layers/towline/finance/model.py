"""A fee as Finance knows it: one head, and an immutable source for each version that was accepted.

The head carries the latest version's source, which saves a write on every event. When a later version is confirmed,
that source moves unchanged into an item of its own. A source's status is never stored; it follows from the head.
"""

import re
from datetime import date, timedelta
from decimal import Decimal
from typing import ClassVar, Literal, NamedTuple, Self, cast

from pydantic import Field

from towline.contract.envelope import FeeRef, SourceType
from towline.contract.snapshot import Direction
from towline.model import Day, Instant, Model, Record

BILLING_CURRENCY = "CNY"

SourceStatus = Literal["AVAILABLE", "BILLED", "SUPERSEDED", "VOIDED"]
Standing = Literal["pool", "held", "past"]
"""Whether a source may be billable, is held by its own state, or is done with."""

Dispute = Literal["FIRSTLEG_BEHIND", "CLOSED_DAY", "LOST_HEAD", "LOST_VOID"]

_SOURCE_ID = re.compile(r"(INBOUND|CONTAINER):(.{1,128}):([1-9][0-9]{0,9})")


class SourceName(NamedTuple):
    source_type: SourceType
    fee_id: str
    version: int


def parse_source_id(source_id: str) -> SourceName | None:
    found = _SOURCE_ID.fullmatch(source_id)
    return SourceName(cast(SourceType, found[1]), found[2], int(found[3])) if found else None


class Source(Model):
    """One accepted version. It never changes."""

    version: int
    event_id: str
    payload_hash: str
    source_hash: str
    sequence: int
    accepted_at: Instant
    version_gap: bool = False
    direction: Direction
    counterparty_id: str
    """The customer of a receivable, or the supplier of a payable; empty where the snapshot names none."""
    counterparty_name: str
    supplier_category: str = ""
    currency: str
    total_amount: Decimal
    posting_date: Day
    snapshot: str
    """The whole DTO, as JSON text."""


class Claim(Model):
    """The bill that a fee is on. A head has one at most, so no fee is on two."""

    bill_id: str
    fee_version: int


class FeeName(Record):
    source_type: SourceType
    fee_id: str
    tenant_id: str
    reposted_on: Day | None = None
    """Where the source left its bill after its own day was closed."""

    def posting_date(self, source: Source) -> date:
        return self.reposted_on or source.posting_date

    def source_id(self, version: int) -> str:
        return f"{self.source_type}:{self.fee_id}:{version}"


class FeeState(Model):
    """A version that Finance has confirmed, as the journal keeps it."""

    fee: FeeRef
    voided: bool = False
    reversal_days: dict[int, Day] = Field(default_factory=dict)
    """The billed version that it withdrew, if any, with the posting date of that task."""


class FeeHead(FeeName):
    parent_id: str
    latest: int
    """0 in a placeholder, which only carries a hold or a claim until the fee's events come again."""
    voided: bool = False
    gap: bool = False
    """The version before the latest was never confirmed."""
    gap_released: bool = False
    source: Source | None = None
    """Of the latest version; absent where that was refused, or voided before it came."""
    claim: Claim | None = None
    sequence: int | None = None
    """The highest of the fee's events so far, where that is not its source's."""
    awaited: tuple[int, bool] | None = None
    """A version, and whether it is voided, that Finance had once and has lost."""
    lost_bills: dict[str, int] = Field(default_factory=dict)
    """The bills that a restore lost, each with this fee's version on it."""
    reversal_days: dict[int, Day] = Field(default_factory=dict)
    """By version: the posting dates of reversal tasks that a restore lost with their bills."""
    disputed: Dispute | None = None
    dispute_released: bool = False

    @classmethod
    def placeholder(cls, fee: FeeRef, tenant_id: str) -> Self:
        return cls(
            source_type=fee.source_type, fee_id=fee.fee_id, tenant_id=tenant_id, parent_id=fee.parent_id, latest=0
        )

    @property
    def ref(self) -> FeeRef:
        return FeeRef(
            source_type=self.source_type, parent_id=self.parent_id, fee_id=self.fee_id, fee_version=self.latest
        )

    def is_before(self, version: int, voided: bool = False) -> bool:
        return (self.latest, self.voided) < (version, voided)

    @property
    def lacks_a_change(self) -> bool:
        return self.awaited is not None and self.is_before(*self.awaited)

    def awaiting(self, version: int, voided: bool) -> Self:
        return self.but(awaited=max(self.awaited or (0, False), (version, voided)))

    @property
    def highest_sequence(self) -> int:
        return max(self.sequence or 0, self.source.sequence if self.source else 0)

    def having_seen(self, sequence: int) -> Self:
        return self.but(sequence=sequence) if sequence > self.highest_sequence else self

    @property
    def status(self) -> SourceStatus:
        """Of the latest version's source."""
        if self.voided:
            return "VOIDED"
        return "BILLED" if self.claim and self.claim.fee_version == self.latest else "AVAILABLE"

    @property
    def standing(self) -> Standing:
        if self.source is None or self.status != "AVAILABLE":
            return "past"
        in_doubt = self.lost_bills or self.lacks_a_change or self.disputed
        return "pool" if self.source.currency == BILLING_CURRENCY and not (self.claim or in_doubt) else "held"


class PastSource(FeeName):
    standing: ClassVar[Standing] = "past"
    source: Source
    voided: bool = False

    @property
    def status(self) -> SourceStatus:
        return "VOIDED" if self.voided else "SUPERSEDED"


class Period(Record):
    closed_through: Day | None = None
    changed_at: Instant | None = None
    """Absent in what 0.1.0 stored."""
    recovering: bool = False
    """The table was restored, and the journal may still have a later close."""
    lost: tuple[Instant, Instant] | None = None
    """From the first change of the period that a restore lost, to the end of the journal then."""

    def is_closed(self, day: date) -> bool:
        return self.closed_through is not None and day <= self.closed_through

    def posting_date(self, business_date: date) -> date:
        if self.closed_through and self.is_closed(business_date):
            return self.closed_through + timedelta(days=1)
        return business_date


class PeriodCopy(Period):
    number: int


class Tenant(Record):
    """Written with a tenant's first source, so that tenants can be listed."""

    tenant_id: str


def confirmed(head: FeeHead | None, fee: FeeRef, tenant_id: str) -> tuple[FeeHead, PastSource | None]:
    """The head once Firstleg has confirmed this version, and the source that it supersedes."""
    if head and head.latest == fee.fee_version:
        return head, None
    moved = FeeHead(
        source_type=fee.source_type,
        fee_id=fee.fee_id,
        tenant_id=tenant_id,
        parent_id=fee.parent_id,
        latest=fee.fee_version,
        gap=fee.fee_version > (head.latest if head else 0) + 1,
        claim=head.claim if head else None,
        awaited=head.awaited if head else None,
        disputed="LOST_HEAD" if head and head.disputed == "LOST_HEAD" else None,
        lost_bills=head.lost_bills if head else {},
        reversal_days=head.reversal_days if head else {},
    )
    if head is None or head.source is None:
        return moved, None
    return moved, PastSource(
        source_type=head.source_type,
        fee_id=head.fee_id,
        tenant_id=head.tenant_id,
        source=head.source,
        voided=head.voided,
        reposted_on=head.reposted_on,
    )
