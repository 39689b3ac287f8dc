"""What payments and refunds share: each is one transfer at a bank, whose ID is unique in its tenant."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from itertools import batched
from typing import Annotated

from pydantic import Field

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.billing import rules
from towline.billing.model import (
    Adoption,
    Bill,
    Entry,
    Money,
    MoneyFacts,
    Refund,
    Settlement,
    Transfer,
    TransferKind,
    span_of,
)
from towline.billing.store import (
    adoption_key,
    bill_position,
    bills_of,
    settlements_of,
    transfer_key,
)
from towline.budgets import BILL_REQUEST_SECONDS
from towline.contract.codes import Code
from towline.contract.money import Amount, Currency, in_currency
from towline.contract.plain import must_be_plain
from towline.errors import Invalid, Refused, Unavailable
from towline.finance.model import BILLING_CURRENCY
from towline.finance.posting import post_on
from towline.model import Day, Input, Name
from towline.settings import Billing
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

BILLS_PER_STEP = 50
EARLIEST_PAYMENT = date(2000, 1, 1)


Seen = Annotated[Amount | None, Field(description="As you saw it on the bill. If that has changed, it is refused.")]


class NewTransfer(Input):
    amount: Amount
    currency: Currency
    paid_on: Day | None = None
    reference: Name | None = None

    def money(self, amount: Decimal | None = None, field: str = "amount") -> Money:
        """Of the whole transfer, or of so much of it."""
        if self.currency != BILLING_CURRENCY:
            message = f"The bill is in {BILLING_CURRENCY}, so it cannot be settled in {self.currency}."
            raise Refused(message, code=Code.SETTLEMENT_CURRENCY)
        try:
            exact = in_currency(self.amount if amount is None else amount, self.currency)
        except ValueError as error:
            raise Invalid(f"{field}: {error}") from None
        return Money(amount=str(exact), currency=self.currency, paid_on=self.paid_on, reference=self.reference)


class OnOneBill(NewTransfer):
    outstanding: Seen = None


def register(work: UnitOfWork, transfer: Transfer, wanted: NewTransfer, settings: Billing) -> date:
    """Takes the transfer's ID, and returns its posting date."""
    kind, today = transfer.kind, settings.day_at(work.clock.now())
    if taken := work.get(Transfer, transfer_key(kind, transfer.tenant_id, transfer.transfer_id)):
        raise rules.not_allowed(
            f"The {kind} {transfer.transfer_id} was entered already, on {', '.join(taken.bill_ids[:30])}, and an ID "
            f"is used once. A transfer that pays several bills is entered once, for all of them."
        ).because("idTaken", id=transfer.transfer_id)
    must_be_plain({f"{kind}Id": transfer.transfer_id, "reference": wanted.reference})
    if wanted.paid_on and wanted.paid_on > today:
        raise Invalid(f"paidOn: {wanted.paid_on} has not begun; it is {today} in {settings.time_zone}").because(
            "notBegun"
        )
    if wanted.paid_on and wanted.paid_on < EARLIEST_PAYMENT:
        raise Invalid(f"paidOn: {wanted.paid_on} is before {EARLIEST_PAYMENT.year}; check its year").because("tooEarly")
    work.put(transfer)
    return post_on(work, wanted.paid_on or today)


def posting_date_of(entry: Entry, settings: Billing) -> date:
    return entry.posting_date or entry.paid_on or settings.day_at(entry.recorded_at)


def reverse[E: Entry](work: UnitOfWork, entry: E, by: Attribution, settings: Billing) -> E:
    """It is undone on its own day while that is open."""
    day = posting_date_of(entry, settings)
    return entry.but(
        status="REVERSED",
        reversed_at=work.clock.now(),
        reversed_by=by.actor,
        reason=by.reason,
        reversal_posting_date=post_on(work, day),
    )


def audited(work: UnitOfWork, bill: Bill, action: str, by: Attribution, entry: Settlement | Refund) -> Bill:
    """Stores the entry, and the bill as the entry leaves it."""
    facts = MoneyFacts.of(work.put(entry))
    audit(
        work, bill.bill_id, action, by, tenant_id=bill.tenant_id, detail=f"{facts.name[1]}: {entry.amount}", facts=facts
    )
    days = (*(bill.money_days or ()), entry.posting_date, entry.reversal_posting_date)
    return work.put(bill.but(money_days=span_of(days)))


def take_id(work: UnitOfWork, kind: TransferKind, tenant_id: str, transfer_id: str, bill_id: str) -> None:
    """For a transfer that was entered before, and has no record of its ID."""
    new = Transfer(kind=kind, tenant_id=tenant_id, transfer_id=transfer_id, bill_ids=())
    known = work.get(Transfer, transfer_key(kind, tenant_id, transfer_id)) or new
    if bill_id not in known.bill_ids:
        work.put(known.but(bill_ids=(*known.bill_ids, bill_id)))


def free_id(work: UnitOfWork, kind: TransferKind, tenant_id: str, transfer_id: str, bill_id: str) -> None:
    if known := work.get(Transfer, key := transfer_key(kind, tenant_id, transfer_id)):
        if others := tuple(each for each in known.bill_ids if each != bill_id):
            work.put(known.but(bill_ids=others))
        else:
            work.delete(key)


def adopt_old_settlements(table: Table, tenant_id: str) -> None:
    """Takes the IDs of the settlements that 0.1.0 stored, once for each tenant, so that none is entered again."""
    progress = table.get(Adoption, adoption_key(tenant_id)) or Adoption(tenant_id=tenant_id)
    if progress.done:
        return
    deadline = table.clock.after(BILL_REQUEST_SECONDS)
    for bills in batched(bills_of(table, tenant_id, KeyRange(after=progress.after)), BILLS_PER_STEP):
        if table.clock.now() >= deadline:
            raise Unavailable("This tenant's earlier payments are being indexed, which happens once. Send this again.")
        for bill in (bill for bill in bills if bill.scope is None and bill.settled):
            _adopt(table, bill, (each.settlement_id for each in settlements_of(table, bill)))
        progress = _save(table, progress.but(after=bill_position(bills[-1])))
    if progress.after:
        _save(table, progress.but(done=True))


def _adopt(table: Table, bill: Bill, payment_ids: Iterable[str]) -> None:
    def adopt(work: UnitOfWork, some: Iterable[str]) -> list[None]:
        for payment_id in some:
            take_id(work, "payment", bill.tenant_id, payment_id, bill.bill_id)
        return []

    table.change_each(adopt, list(payment_ids))


def _save(table: Table, progress: Adoption) -> Adoption:
    def save(work: UnitOfWork) -> Adoption:
        work.load([adoption_key(progress.tenant_id)])
        return work.put(progress)

    return table.change(save)
