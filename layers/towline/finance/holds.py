"""Why a source that is available is not billable. Holds are worked out on every read, so they follow the facts."""

from typing import Literal

from towline.finance.model import BILLING_CURRENCY, FeeHead
from towline.model import Model, Record

Hold = Literal[
    "CURRENCY",
    "SUPPLIER",
    "EARLIER_VERSION_BILLED",
    "VERSION_GAP",
    "LOST_BILL",
    "LOST_CHANGE",
    "FIRSTLEG_BEHIND",
    "CLOSED_DAY",
    "LOST_HEAD",
    "LOST_VOID",
]


class SupplierView(Model):
    supplier_id: str
    name: str
    status: Literal["ACTIVE", "DISABLED"]
    category: str | None = None


class Supplier(SupplierView, Record):
    pass


def holds_on(head: FeeHead, supplier: Supplier | None, hold_on_gap: bool) -> list[Hold]:
    source = head.source
    if source is None or head.status != "AVAILABLE":
        return []
    supplied = supplier and supplier.status == "ACTIVE" and source.supplier_category in ("", supplier.category)
    applies: dict[Hold, bool] = {
        "CURRENCY": source.currency != BILLING_CURRENCY,
        "SUPPLIER": source.direction == "PAYABLE" and not supplied,
        "EARLIER_VERSION_BILLED": head.claim is not None,
        "VERSION_GAP": hold_on_gap and source.version_gap and not head.gap_released,
        "LOST_BILL": bool(head.lost_bills),
        "LOST_CHANGE": head.lacks_a_change,
        "FIRSTLEG_BEHIND": head.disputed == "FIRSTLEG_BEHIND",
        "CLOSED_DAY": head.disputed == "CLOSED_DAY",
        "LOST_VOID": head.disputed == "LOST_VOID",
        "LOST_HEAD": head.disputed == "LOST_HEAD",
    }
    return [hold for hold, held in applies.items() if held]


def why_held(hold: Hold, head: FeeHead) -> str:
    """Continues a sentence about the source. It names nothing of the suppliers but what the fee itself says."""
    source = head.source
    assert source is not None
    match hold:
        case "CURRENCY":
            return f"is in {source.currency}, and bills are in {BILLING_CURRENCY}; adjust the fee"
        case "EARLIER_VERSION_BILLED":
            return f"has an earlier version on the bill {head.claim and head.claim.bill_id}; reissue or void that"
        case "VERSION_GAP":
            return "follows a missing version; release it"
        case "LOST_BILL":
            return f"was on the bill {', '.join(head.lost_bills)}, which a restore lost; see `towline lost`"
        case "LOST_CHANGE":
            version, voided = head.awaited or (0, False)
            change = f"{'voided at' if voided else 'adjusted to'} version {version}"
            return (
                f"was {change}, and Finance has lost that; run `towline reconcile --repair`, or do it again in Firstleg"
            )
        case "FIRSTLEG_BEHIND":
            return "is no longer in Firstleg as Finance has it; run `towline reconcile --repair`, or see its case"
        case "LOST_HEAD":
            return "may be on a bill, of which Finance lost the mark; run `towline reconcile --repair`, then release it"
        case "LOST_VOID":
            return "follows a void that Firstleg has lost; void it again, or release it if it is meant to be billed"
        case "CLOSED_DAY":
            return "came while a restore had opened its closed day; void it, or release it on the first open day"
    if not source.counterparty_id:
        return "names no supplier; adjust the fee"
    needed = f", in the category {source.supplier_category}" if source.supplier_category else ""
    return f"needs the supplier {source.counterparty_id} to be active{needed}"
