"""A bill, its frozen lines, and the money that moved for it."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal, localcontext
from typing import Literal, Self

from pydantic import Field

from towline.contract.envelope import FeeRef, SourceType
from towline.contract.snapshot import Direction
from towline.finance.model import Period
from towline.jobs.model import Job
from towline.model import Day, Id, Input, Instant, Model, Record, digest

MAX_LINES = 2000
LINES_PER_PAGE = 250
MAX_VERSIONS = 200
MAX_BILLS_PER_PAYMENT = 30  # each takes three of a transaction's 100 actions
ZERO = Decimal("0.00")

BillStatus = Literal["BUILDING", "ISSUED", "FAILED", "VOIDED"]
StepStatus = Literal["WAITING", "BUILDING", "ISSUED", "CHANGED", "REFUSED"]
TransferKind = Literal["payment", "refund"]
LostKind = Literal["bill", TransferKind]


class Line(Model):
    source_id: str
    source_type: SourceType
    fee_id: str
    fee_version: int
    parent_id: str
    fee_item_code: str
    fee_item_name: str
    posting_date: Day
    total_amount: str

    @property
    def fee(self) -> FeeRef:
        return FeeRef(
            source_type=self.source_type, parent_id=self.parent_id, fee_id=self.fee_id, fee_version=self.fee_version
        )


def span_of(days: Iterable[date | None]) -> tuple[date, date] | None:
    known = sorted(filter(None, days))
    return (known[0], known[-1]) if known else None


def total_of(lines: list[Line]) -> Decimal:
    with localcontext(prec=40):
        return sum((Decimal(line.total_amount) for line in lines), ZERO)


class Fault(Model):
    source_id: str
    reason: str
    message: str


class Dropped(Fault):
    """A line that a reissue left out, and why."""

    total_amount: str


class Change(Model):
    """One line of a bill's history."""

    version: int
    action: Literal["ISSUED", "REISSUED", "VOIDED", "FAILED"]
    at: Instant
    actor: str
    reason: str | None = None
    total: str
    line_count: int
    line_days: tuple[Day, Day] | None = None
    """The first and last posting date of its lines. Absent in what 0.1.0 stored."""


class ClaimProgress(Model):
    """The walk over a version's lines that one transaction could not finish. `claim` takes each source for a new
    bill. `align` moves or drops each claim, so that it agrees with what now stands."""

    kind: Literal["claim", "align"]
    version: int
    done: int = 0
    period: Period | None = None
    """Under which a change that is entered again was first made."""


class Party(Model):
    tenant_id: str
    direction: Direction
    counterparty_id: str


class OfBill(Record):
    bill_id: str
    scope: str | None = None
    """The tenant within which the ID is unique. Absent in what 0.1.0 stored, where it was unique in all."""


class Bill(Party, OfBill):
    counterparty_name: str
    request: str
    """A digest of what was asked for, which tells a repeat from another bill with this ID."""
    status: BillStatus
    history: tuple[Change, ...]
    settled: Decimal = ZERO
    refunded: Decimal = ZERO
    money_days: tuple[Day, Day] | None = None
    """The first and last posting date of its payments and refunds. Only a bill with a `scope` has them all."""
    progress: ClaimProgress | None = Field(default=None, alias="chore")
    faults: tuple[Fault, ...] = ()
    """Why it failed, or is being undone."""
    entered_again: bool = False
    """After it or its marks on its fees were lost, as the sources of its lines may have been."""

    @property
    def version(self) -> int:
        return self.history[-1].version

    def issue_of(self, version: int) -> Change | None:
        return next((change for change in self.history if change.version == version), None)

    @property
    def paid(self) -> Decimal:
        return self.settled - self.refunded

    @property
    def outstanding(self) -> Decimal:
        return (Decimal(self.history[-1].total) if self.status == "ISSUED" else ZERO) - self.paid


class Reminder(OfBill, Job):
    """Stands while a bill's claims are in progress, so that the sweeper finishes what a crash left."""

    since: Instant


class LinePage(OfBill):
    """Written once, with the version that it belongs to."""

    version: int
    page: int
    lines: list[Line]


class DroppedLines(OfBill):
    version: int
    dropped: list[Dropped]


class Money(Model):
    amount: str
    currency: str
    paid_on: Day | None = None
    reference: str | None = None


class Entry(Money):
    """Money that moved for one bill."""

    bill_id: str
    status: Literal["STANDING", "REVERSED"]
    posting_date: Day | None = None
    """`paidOn`, or else the day of entry; the first open day where that is closed. Absent in what 0.1.0 stored."""
    recorded_at: Instant
    recorded_by: str
    reversed_at: Instant | None = None
    reversed_by: str | None = None
    reversal_posting_date: Day | None = None
    reason: str | None = None


class SettlementView(Entry):
    settlement_id: str
    """The ID of its payment."""
    bill_ids: tuple[str, ...] = ()
    """All the bills that this payment paid. Empty in what 0.1.0 stored."""


class Settlement(SettlementView, OfBill):
    pass


class RefundView(Entry):
    refund_id: str


class Refund(RefundView, OfBill):
    pass


class Transfer(Record):
    """Holds a payment's or a refund's ID in its tenant."""

    kind: TransferKind
    tenant_id: str
    transfer_id: str
    bill_ids: tuple[str, ...]


class Adoption(Record):
    """How far the IDs of a tenant's settlements from 0.1.0 have been given their `Transfer`."""

    tenant_id: str
    after: str | None = None
    done: bool = False


class MoneyFacts(Model):
    """What the journal keeps of a change to a bill, a payment or a refund: one of the three, as it then stood."""

    bill: Bill | None = None
    settlement: Settlement | None = None
    refund: Refund | None = None
    released: bool = False
    """A person has given up what a restore lost of it."""
    gone: bool = False
    """That was all of it. It counts as reversed in a table that has it after all."""

    @property
    def subject(self) -> Bill | Settlement | Refund:
        found = self.bill or self.settlement or self.refund
        assert found is not None
        return found

    @property
    def name(self) -> tuple[LostKind, str]:
        if self.settlement:
            return "payment", self.settlement.settlement_id
        return ("refund", self.refund.refund_id) if self.refund else ("bill", self.subject.bill_id)

    @classmethod
    def of(cls, subject: Bill | Settlement | Refund) -> Self:
        if isinstance(subject, Bill):
            return cls(bill=subject.but(progress=None, settled=ZERO, refunded=ZERO, money_days=None))
        return cls(settlement=subject) if isinstance(subject, Settlement) else cls(refund=subject)


class Lost(Record):
    """A bill, or one bill's share of a payment or refund, that the journal has and a restored table has not."""

    tenant_id: str
    facts: MoneyFacts
    held: int = 0
    """How many of a bill's fees have been held."""


def line_numbers(bill: Bill, version: int) -> range:
    issue = bill.issue_of(version)
    return range(issue.line_count if issue else 0)


def request_digest(tenant_id: str, source_ids: list[str]) -> str:
    return digest("\0".join((tenant_id, *sorted(source_ids))), 32)


class PlannedBill(Input):
    """Enough to find a bill's lines again in the pool, and to tell whether they are still the same."""

    direction: Direction
    counterparty_id: Id
    counterparty_name: str = Field(max_length=1000)
    line_count: int = Field(strict=True, ge=1, le=MAX_LINES)
    total: str = Field(max_length=64)
    after: str | None = Field(max_length=4096)
    """The cursor of the pool before its first line."""
    accepted_through: Instant
    """A fee that Finance accepts later is left for the next run."""
    digest: str = Field(max_length=64)


class BillRun(Job):
    tenant_id: str
    run_id: str
    request: str
    """A digest of what was asked for, which tells a repeat from another run with this ID."""
    first_day: Day
    last_day: Day
    actor: str
    started_at: Instant
    finished: bool = False

    @property
    def name(self) -> str:
        return run_name(self.tenant_id, self.run_id)


class RunStep(Record):
    """One planned bill of a run."""

    run_name: str
    request: str
    position: int
    planned: PlannedBill
    status: StepStatus = "WAITING"
    bill_id: str | None = None
    why_skipped: str | None = None


class BillNumber(Record):
    """The last number that a run gave to one of the tenant's bills."""

    tenant_id: str
    last: int = 0


def run_name(tenant_id: str, run_id: str) -> str:
    return digest(f"{tenant_id}\0{run_id}", 32)
