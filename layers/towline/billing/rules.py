"""What may go on a bill, and what a bill's state allows."""

from collections.abc import Iterable
from decimal import Decimal

from towline import exact_json
from towline.billing.model import ZERO, Bill, Entry, Fault, Line, Money, Party, TransferKind
from towline.contract.codes import Code
from towline.errors import Refused
from towline.finance.holds import Supplier, holds_on, why_held
from towline.finance.model import FeeHead, parse_source_id

MAX_FAULTS_IN_A_MESSAGE = 10
MAX_TEXT_CHARACTERS = 256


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
    if head is None or head.tenant_id != tenant_id or not 0 < version <= head.latest:
        return fault("NOT_FOUND", "is no source of this tenant")
    if version < head.latest:
        return fault("SUPERSEDED", f"is superseded by version {head.latest}")
    if head.status == "VOIDED":
        return fault("VOIDED", "is voided")
    if head.source is None:
        return fault("NOT_FOUND", "was refused by Finance, so it has no source; its case says why")
    if head.claim and head.status == "BILLED":
        return fault("BILLED", f"is already on the bill {head.claim.bill_id}")
    if holds := holds_on(head, supplier, hold_on_gap):
        return fault(holds[0], why_held(holds[0], head))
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
        posting_date=head.posting_date(source),
        total_amount=str(source.total_amount),
    )


def unbillable(faults: list[Fault] | tuple[Fault, ...], advice: str = "") -> Refused:
    named = "; ".join(fault.message for fault in faults[:MAX_FAULTS_IN_A_MESSAGE])
    more = len(faults) - MAX_FAULTS_IN_A_MESSAGE
    message = f"Nothing was billed: {named}" + (f"; and {more} more, listed in `data`." if more > 0 else ".")
    return Refused(message + advice, code=Code.UNBILLABLE, data={"sources": list(faults)})


def not_allowed(message: str) -> Refused:
    return Refused(message, code=Code.BILL_STATE)


def must_stand(bill: Bill, action: str) -> None:
    if bill.status != "ISSUED":
        raise not_allowed(
            f"The bill {bill.bill_id} is {bill.status}, and only an issued bill can be {action}."
        ).because("notIssued", bill=bill.bill_id, status=bill.status)


def must_be_at(bill: Bill, version: int | None) -> None:
    if version not in (None, bill.version):
        message = f"The bill is at version {bill.version}, not {version}; read it again."
        raise not_allowed(message).because("billChanged")


def must_be_as_seen(bill: Bill, outstanding: Decimal | None) -> None:
    if bill.status == "ISSUED" and outstanding not in (None, bill.outstanding):
        message = f"{bill.outstanding} is now outstanding on {bill.bill_id}, not {outstanding}. Read the bill again."
        raise not_allowed(message).because("outstandingChanged", bill=bill.bill_id, amount=str(bill.outstanding))


def must_repeat(kind: TransferKind, transfer_id: str, known: Entry, sent: Money | None) -> None:
    """An ID that is known answers success only for the same transfer, while that stands."""
    if known.status == "REVERSED":
        raise not_allowed(
            f"The {kind} {transfer_id} is REVERSED, and keeps its ID. To enter it again, use a new ID."
        ).because("idTaken", id=transfer_id)
    if Money.part_of(known) != sent:
        raise not_allowed(
            f"The {kind} {transfer_id} exists with other content: {known.amount} on {known.bill_id}."
        ).because("enteredOtherwise", id=transfer_id, amount=known.amount, bill=known.bill_id)


def _wrong_amount(message: str) -> Refused:
    return Refused(message, code=Code.SETTLEMENT_AMOUNT)


def must_add_up(total: Money, shares: Iterable[Money]) -> None:
    if (added := sum(Decimal(share.amount) for share in shares)) != Decimal(total.amount):
        raise _wrong_amount(f"The payment is {total.amount}, and the bills' amounts add up to {added}.").because(
            "notTheSum", amount=total.amount, sum=str(added)
        )


def must_share_a_party(bills: list[Bill]) -> None:
    if other := next((bill for bill in bills if Party.part_of(bill) != Party.part_of(bills[0])), None):
        both = " and ".join(
            f"{each.bill_id} is {each.direction} of {each.counterparty_id}" for each in (bills[0], other)
        )
        raise not_allowed(f"One payment pays bills of one counterparty and direction, but {both}.")


def settled(bill: Bill, amount: Decimal) -> Bill:
    must_stand(bill, "settled")
    if amount <= 0:
        raise _wrong_amount("A settlement must be above zero. To undo one, reverse it.").because("notPositive")
    if amount > bill.outstanding:
        raise _wrong_amount(f"{amount} is more than the {bill.outstanding} outstanding on {bill.bill_id}.").because(
            "overOutstanding", bill=bill.bill_id, amount=str(bill.outstanding)
        )
    return bill.but(settled=bill.settled + amount)


def unsettled(bill: Bill, amount: Decimal) -> Bill:
    """On a voided bill too, since the payment may have paid others that stand."""
    if amount > bill.paid:
        raise not_allowed(
            f"{bill.refunded} was refunded from the payments of {bill.bill_id}. Reverse the refund first."
        ).because("refundFirst", bill=bill.bill_id)
    return bill.but(settled=bill.settled - amount)


def refunded(bill: Bill, amount: Decimal) -> Bill:
    if amount <= 0:
        raise _wrong_amount("A refund must be above zero. To undo one, reverse it.").because("notPositive")
    if amount > -bill.outstanding:
        raise _wrong_amount(
            f"{amount} is more than the {max(ZERO, -bill.outstanding)} by which the bill is overpaid."
        ).because("overOverpaid", amount=str(max(ZERO, -bill.outstanding)))
    return bill.but(refunded=bill.refunded + amount)


def unrefunded(bill: Bill, amount: Decimal) -> Bill:
    return bill.but(refunded=bill.refunded - amount)
