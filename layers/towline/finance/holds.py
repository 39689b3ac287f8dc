"""Why a source that is available is not billable. Holds are worked out on every read, so they follow the facts."""

from typing import Literal

from towline.finance.model import BILLING_CURRENCY, FeeHead
from towline.model import Model, Record

Hold = Literal["CURRENCY", "SUPPLIER", "EARLIER_VERSION_BILLED", "VERSION_GAP"]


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
    if not source.counterparty_id:
        return "names no supplier; adjust the fee"
    needed = f", in the category {source.supplier_category}" if source.supplier_category else ""
    return f"needs the supplier {source.counterparty_id} to be active{needed}"
