"""Bills as the API shows them."""

from typing import Literal

from towline.billing.model import ZERO, Bill, BillStatus, Change, Fault, Line, Party, SettlementView
from towline.finance.model import BILLING_CURRENCY
from towline.model import Instant


class BillSummary(Party):
    bill_id: str
    version: int
    status: BillStatus | Literal["SUPERSEDED"]
    """`SUPERSEDED` for an earlier version."""
    counterparty_name: str
    currency: str
    total: str
    outstanding: str
    """Negative where the bill is overpaid."""
    line_count: int
    issued_at: Instant


class BillView(BillSummary):
    lines: list[Line]
    history: tuple[Change, ...]
    faults: tuple[Fault, ...]


class Settled(SettlementView):
    outstanding: str


def summary(bill: Bill, issue: Change | None = None) -> BillSummary:
    issue = issue or bill.issue_of(bill.version) or bill.history[0]
    current = issue.version == bill.version
    return BillSummary(
        **dict(bill) | {"status": bill.status if current else "SUPERSEDED"},
        version=issue.version,
        currency=BILLING_CURRENCY,
        total=issue.total,
        outstanding=str(bill.outstanding if current else ZERO),
        line_count=issue.line_count,
        issued_at=issue.at,
    )
