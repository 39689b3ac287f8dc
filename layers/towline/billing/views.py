"""Bills and payments as the API shows them."""

from typing import Literal

from towline.billing.model import (
    ZERO,
    Bill,
    BillStatus,
    Change,
    Dropped,
    Fault,
    Line,
    LostKind,
    Party,
    RefundView,
    SettlementView,
)
from towline.finance.model import BILLING_CURRENCY
from towline.model import Day, Instant, Model


class BillSummary(Party):
    bill_id: str
    version: int
    status: BillStatus | Literal["SUPERSEDED", "DRY_RUN"]
    """`SUPERSEDED` for an earlier version, and `DRY_RUN` for what a reissue would make."""
    counterparty_name: str
    currency: str
    total: str
    outstanding: str
    """Negative where the bill is overpaid."""
    line_count: int
    issued_at: Instant
    """Of this version."""
    payment: Literal["UNPAID", "PART_PAID", "PAID", "OVERPAID"] | None
    """Of a bill that stands."""


class BillView(BillSummary):
    lines: list[Line]
    lines_digest: str
    """A reissue that names its dry run's is refused if it would have other lines."""
    history: tuple[Change, ...]
    faults: tuple[Fault, ...]
    dropped: list[Dropped]
    """The lines of the version before that this one leaves out."""


class Settled(SettlementView):
    outstanding: str


class Refunded(RefundView):
    outstanding: str


class PaidBill(Model):
    bill_id: str
    amount: str
    outstanding: str


class PaymentView(Model):
    payment_id: str
    tenant_id: str
    status: Literal["STANDING", "REVERSED"]
    amount: str
    currency: str
    paid_on: Day | None
    posting_date: Day | None
    reference: str | None
    bills: list[PaidBill]


class LostView(Model):
    """A bill, or one bill's share of a payment or refund, as the journal last had it."""

    kind: LostKind
    id: str
    tenant_id: str
    bill_id: str
    state: str
    amount: str
    made_at: Instant
    changed_at: Instant
    changed_by: str

    def __str__(self) -> str:
        on_bill = "" if self.kind == "bill" else f" on the bill {self.bill_id}"
        return f"The {self.kind} {self.id} of {self.amount}{on_bill} ({self.state}; tenant {self.tenant_id})."


def _payment(bill: Bill) -> Literal["UNPAID", "PART_PAID", "PAID", "OVERPAID"]:
    if bill.outstanding > 0:
        return "PART_PAID" if bill.paid else "UNPAID"
    return "OVERPAID" if bill.outstanding else "PAID"


def summary(bill: Bill, issue: Change | None = None) -> BillSummary:
    issue = issue or bill.issue_of(bill.version) or bill.history[0]
    current = issue.version == bill.version
    return BillSummary(
        tenant_id=bill.tenant_id,
        direction=bill.direction,
        counterparty_id=bill.counterparty_id,
        counterparty_name=bill.counterparty_name,
        bill_id=bill.bill_id,
        status=bill.status if current else "SUPERSEDED",
        version=issue.version,
        currency=BILLING_CURRENCY,
        total=issue.total,
        outstanding=str(bill.outstanding if current else ZERO),
        line_count=issue.line_count,
        issued_at=issue.at,
        payment=_payment(bill) if current and bill.status == "ISSUED" else None,
    )
