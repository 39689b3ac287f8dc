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
