"""What may go on a bill, and what a bill's state allows."""

from decimal import Decimal

from towline import exact_json
from towline.billing.model import Bill, Fault, Line, Party
from towline.contract.codes import Code
from towline.errors import Refused
from towline.finance.holds import Hold, Supplier, holds_on
from towline.finance.model import FeeHead, parse_source_id

MAX_FAULTS_IN_A_MESSAGE = 10
MAX_TEXT_CHARACTERS = 256

_HELD: dict[Hold, str] = {
    "CURRENCY": "is not in CNY",
    "SUPPLIER": "has a supplier that is unknown, disabled or of another category",
    "EARLIER_VERSION_BILLED": "has an earlier version on a standing bill",
    "VERSION_GAP": "follows a missing version, and has not been released",
}


def party_of(head: FeeHead) -> Party | None:
    if (source := head.source) is None:
        return None
    return Party(tenant_id=head.tenant_id, direction=source.direction, counterparty_id=source.counterparty_id)


def fault_of(
    source_id: str,
    tenant_id: str,
    head: FeeHead | None,
    party: Party | None,
    supplier: Supplier | None,
    hold_on_gap: bool,
) -> Fault | None:
    """Why this source cannot go on a bill of this party. Another tenant's source looks like none."""

    def fault(reason: str, message: str) -> Fault:
        return Fault(source_id=source_id, reason=reason, message=f"{source_id} {message}")

    version = parsed.version if (parsed := parse_source_id(source_id)) else 0
    if (
        head is None
        or head.tenant_id != tenant_id
        or version > head.latest
        or (version == head.latest and not head.source)
    ):
        return fault("NOT_FOUND", "is no source of this tenant")
    if version < head.latest:
        return fault("SUPERSEDED", f"is superseded by version {head.latest}")
    if head.status == "VOIDED":
        return fault("VOIDED", "is voided")
    if head.claim and head.status == "BILLED":
        return fault("BILLED", f"is already on the bill {head.claim.bill_id}")
    if holds := holds_on(head, supplier, hold_on_gap):
        return fault(holds[0], _HELD[holds[0]])
    own = party_of(head)
    if own and party and own.direction != party.direction:
        return fault("DIRECTION", f"is {own.direction}, and the bill is {party.direction}")
    if own and party and own.counterparty_id != party.counterparty_id:
        return fault("COUNTERPARTY", f"is for {own.counterparty_id}, and the bill is for {party.counterparty_id}")
    return None


def line_of(head: FeeHead) -> Line:
    source = head.source
    assert source is not None
    dto = exact_json.loads(source.snapshot)
    return Line(
        source_id=head.source_id(head.latest),
        source_type=head.source_type,
        fee_id=head.fee_id,
        fee_version=head.latest,
        parent_id=head.parent_id,
        fee_item_code=dto["feeItemCode"][:MAX_TEXT_CHARACTERS],
        fee_item_name=dto["feeItemName"][:MAX_TEXT_CHARACTERS],
        posting_date=source.posting_date,
        total_amount=str(source.total_amount),
    )


def unbillable(faults: list[Fault] | tuple[Fault, ...]) -> Refused:
    named = "; ".join(fault.message for fault in faults[:MAX_FAULTS_IN_A_MESSAGE])
    more = len(faults) - MAX_FAULTS_IN_A_MESSAGE
    message = f"Nothing was billed: {named}" + (f"; and {more} more, listed in `data`." if more > 0 else ".")
    return Refused(message, code=Code.UNBILLABLE, data={"sources": list(faults)})


def not_allowed(message: str) -> Refused:
    return Refused(message, code=Code.BILL_STATE)


def must_stand(bill: Bill, action: str) -> None:
    if bill.status != "ISSUED":
        raise not_allowed(f"The bill is {bill.status}, and only an issued bill can be {action}.")


def must_take(bill: Bill, amount: Decimal) -> None:
    if amount <= 0:
        raise Refused("A settlement must be above zero. To undo one, reverse it.", code=Code.SETTLEMENT_AMOUNT)
    if amount > bill.outstanding:
        raise Refused(f"The settlement is more than the {bill.outstanding} outstanding.", code=Code.SETTLEMENT_AMOUNT)
