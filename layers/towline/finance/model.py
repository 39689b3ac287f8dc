"""A fee as Finance knows it: one head, and an immutable source for each version that was accepted.

The head carries the latest version's source, which saves a write on every event. When a later version is confirmed,
that source moves unchanged into an item of its own. A source's status is never stored; it follows from the head.
"""

from datetime import date, timedelta
from decimal import Decimal
from typing import ClassVar, Literal

from towline.contract.envelope import FeeRef, SourceType
from towline.contract.snapshot import Direction
from towline.model import Day, Instant, Model
from towline.store.records import IndexKey, Key, Record, joined

HEAD = "head"
BILLING_CURRENCY = "CNY"

SourceStatus = Literal["AVAILABLE", "BILLED", "SUPERSEDED", "VOIDED"]
Rack = Literal["pool", "held", "past"]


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

    def source_id(self, version: int) -> str:
        return f"{self.source_type}:{self.fee_id}:{version}"

    def place_of(self, source: Source) -> str:
        """Orders a tenant's sources the way that a clerk bills them."""
        day = source.posting_date.isoformat()
        return joined(source.direction, source.counterparty_id, day, self.source_type, self.fee_id, source.version)


class FeeHead(FeeName):
    KIND: ClassVar[str] = "head"

    parent_id: str
    latest: int
    voided: bool = False
    gap: bool = False
    """The version before the latest was never confirmed."""
    gap_released: bool = False
    source: Source | None = None
    """Of the latest version; absent where that was refused, or voided before it came."""
    claim: Claim | None = None

    @property
    def key(self) -> Key:
        return head_key(self.source_type, self.fee_id)

    @property
    def status(self) -> SourceStatus:
        """Of the latest version's source."""
        if self.voided:
            return "VOIDED"
        return "BILLED" if self.claim and self.claim.fee_version == self.latest else "AVAILABLE"

    @property
    def spot(self) -> IndexKey | None:
        if self.source is None:
            return None
        rack: Rack = "past"
        if self.status == "AVAILABLE":
            rack = "pool" if self.source.currency == BILLING_CURRENCY and self.claim is None else "held"
        return IndexKey(source_shelf(self.tenant_id, rack), self.place_of(self.source))


class PastSource(FeeName):
    KIND: ClassVar[str] = "source"

    source: Source
    voided: bool = False

    @property
    def key(self) -> Key:
        return source_key(self.source_type, self.fee_id, self.source.version)

    @property
    def status(self) -> SourceStatus:
        return "VOIDED" if self.voided else "SUPERSEDED"

    @property
    def spot(self) -> IndexKey:
        return IndexKey(source_shelf(self.tenant_id, "past"), self.place_of(self.source))


class Period(Record):
    KIND: ClassVar[str] = "period"

    closed_through: Day | None = None

    @property
    def key(self) -> Key:
        return PERIOD

    def is_closed(self, day: date) -> bool:
        return self.closed_through is not None and day <= self.closed_through

    def posting_date(self, business_date: date) -> date:
        if self.closed_through and self.is_closed(business_date):
            return self.closed_through + timedelta(days=1)
        return business_date


class Tenant(Record):
    """Written with a tenant's first source, so that tenants can be listed."""

    KIND: ClassVar[str] = "tenant"

    tenant_id: str

    @property
    def key(self) -> Key:
        return tenant_key(self.tenant_id)


PERIOD = Key("period")
TENANTS = "tenants"


def tenant_key(tenant_id: str) -> Key:
    return Key(TENANTS, joined("tenant", tenant_id))


def head_key(source_type: str, fee_id: str) -> Key:
    return Key(joined("fee", source_type, fee_id), HEAD)


def source_key(source_type: str, fee_id: str, version: int) -> Key:
    return Key(head_key(source_type, fee_id).pk, joined("version", version))


def source_shelf(tenant_id: str, rack: Rack) -> str:
    return joined("sources", tenant_id, rack)


def confirmed(head: FeeHead | None, fee: FeeRef, tenant_id: str) -> tuple[FeeHead, PastSource | None]:
    """The head once Firstleg has confirmed this version, and the source that it supersedes."""
    if head and head.latest == fee.fee_version:
        return head, None
    name = {"source_type": fee.source_type, "fee_id": fee.fee_id, "tenant_id": tenant_id}
    moved = FeeHead(
        **name,
        parent_id=fee.parent_id,
        latest=fee.fee_version,
        gap=fee.fee_version > (head.latest if head else 0) + 1,
        claim=head.claim if head else None,
    )
    return moved, PastSource(**name, source=head.source, voided=head.voided) if head and head.source else None
