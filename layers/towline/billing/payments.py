"""Payments. Each pays one or more bills, all or nothing, and leaves a settlement on each. One that is reversed stays
on record."""

from decimal import Decimal
from typing import Self

from pydantic import Field, model_validator

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.billing import rules, transfers
from towline.billing.model import MAX_BILLS_PER_PAYMENT, Bill, Money, Settlement, SettlementView, Transfer
from towline.billing.store import (
    bill_keys,
    current,
    find_bill,
    must_not_be_lost,
    part_key,
    settlements_of,
    transfer_key,
)
from towline.billing.transfers import NewTransfer, OnOneBill, Seen
from towline.billing.views import PaidBill, PaymentView, Settled
from towline.contract.money import Amount
from towline.errors import NotFound
from towline.model import Id, Input, Page, Paging
from towline.paging import page_of, position_of
from towline.settings import Billing
from towline.store.records import key_of
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

Paid = list[tuple[Bill, Settlement]]


class Share(Input):
    bill_id: Id
    amount: Amount
    outstanding: Seen = None


class NewPayment(NewTransfer):
    tenant_id: Id
    bills: list[Share] = Field(min_length=1, max_length=MAX_BILLS_PER_PAYMENT)

    @model_validator(mode="after")
    def _each_bill_once(self) -> Self:
        if len({share.bill_id for share in self.bills}) < len(self.bills):
            raise ValueError("bills: names a bill twice")
        return self

    def shares(self) -> dict[str, Money]:
        return {share.bill_id: self.money(share.amount, f"bills.{at}.amount") for at, share in enumerate(self.bills)}


class Payments:
    def __init__(self, table: Table, settings: Billing) -> None:
        self._table, self._settings = table, settings

    def pay(self, payment_id: str, wanted: NewPayment, caller: Caller) -> PaymentView:
        caller.must_see(wanted.tenant_id)
        total = wanted.money()
        shares = wanted.shares()
        rules.must_add_up(total, shares.values())
        seen = {share.bill_id: share.outstanding for share in wanted.bills}
        return _view(payment_id, self._record(payment_id, wanted.tenant_id, shares, seen, wanted, caller))

    def settle(self, bill: Bill, payment_id: str, wanted: OnOneBill, caller: Caller) -> Settled:
        shares, seen = {bill.bill_id: wanted.money()}, {bill.bill_id: wanted.outstanding}
        [paid] = self._record(payment_id, bill.tenant_id, shares, seen, wanted, caller)
        return _settled(*paid)

    def _record(
        self,
        payment_id: str,
        tenant_id: str,
        shares: dict[str, Money],
        seen: dict[str, Decimal | None],
        wanted: NewTransfer,
        caller: Caller,
    ) -> Paid:
        transfer = Transfer(kind="payment", tenant_id=tenant_id, transfer_id=payment_id, bill_ids=tuple(shares))

        def record(work: UnitOfWork) -> Paid:
            bills = _bills(work, tenant_id, transfer.bill_ids)
            if known := _paid(work, bills, payment_id):
                for bill, each in known:
                    same_bills = set(each.bill_ids or [bill.bill_id]) == set(shares)
                    rules.must_repeat("payment", payment_id, each, shares[bill.bill_id] if same_bills else None)
                return known
            posting_date = transfers.register(work, transfer, wanted, self._settings)
            rules.must_share_a_party(bills)
            paid = []
            for bill in bills:
                rules.must_be_as_seen(bill, seen[bill.bill_id])
                share = shares[bill.bill_id]
                settlement = Settlement(
                    **dict(share),
                    bill_id=bill.bill_id,
                    scope=bill.scope,
                    settlement_id=payment_id,
                    bill_ids=transfer.bill_ids,
                    posting_date=posting_date,
                    status="STANDING",
                    recorded_at=work.clock.now(),
                    recorded_by=caller.name,
                )
                after = rules.settled(bill, Decimal(share.amount))
                paid.append(
                    (transfers.audited(work, after, "SETTLED", Attribution(actor=caller.name), settlement), settlement)
                )
            return paid

        must_not_be_lost(self._table, tenant_id, shares)
        transfers.adopt_old_settlements(self._table, tenant_id)
        return self._table.change(record)

    def reverse(self, bill: Bill, payment_id: str, by: Attribution) -> Settled:
        """Undoes the whole payment, on every bill that it paid."""

        def reverse(work: UnitOfWork) -> Settled:
            own = _settlement(work, bill, payment_id)
            if own.status == "STANDING":
                for paid, each in _paid(
                    work, _bills(work, bill.tenant_id, own.bill_ids or (bill.bill_id,)), payment_id
                ):
                    after = rules.unsettled(paid, Decimal(each.amount))
                    undone = transfers.reverse(work, each, by, self._settings)
                    transfers.audited(work, after, "SETTLEMENT_REVERSED", by, undone)
            return _settled(current(work, bill), _settlement(work, bill, payment_id))

        must_not_be_lost(self._table, bill.tenant_id, [bill.bill_id])
        return self._table.change(reverse)

    def get(self, payment_id: str, tenant_id: str, caller: Caller) -> PaymentView:
        caller.must_see(tenant_id)
        transfers.adopt_old_settlements(self._table, tenant_id)
        work = UnitOfWork(self._table)
        if (transfer := work.get(Transfer, transfer_key("payment", tenant_id, payment_id))) is None:
            raise NotFound("This tenant has no payment of this ID.")
        must_not_be_lost(self._table, tenant_id, transfer.bill_ids)
        return _view(payment_id, _paid(work, _bills(work, tenant_id, transfer.bill_ids), payment_id))

    def settlement(self, bill: Bill, payment_id: str) -> Settled:
        return _settled(bill, _settlement(UnitOfWork(self._table), bill, payment_id))

    def settlements(self, bill: Bill, paging: Paging) -> Page[SettlementView]:
        found = settlements_of(self._table, bill, position_of(paging))
        return page_of(((key_of(each).sk, SettlementView.part_of(each)) for each in found), paging.limit)


def _bills(work: UnitOfWork, tenant_id: str, bill_ids: tuple[str, ...]) -> list[Bill]:
    work.load(key for bill_id in bill_ids for key in bill_keys(bill_id, tenant_id))
    found = {bill_id: find_bill(work, bill_id, tenant_id) for bill_id in bill_ids}
    if missing := [bill_id for bill_id, bill in found.items() if bill is None]:
        raise NotFound(f"This tenant has no bill {', '.join(missing)}. Nothing was paid.")
    return list(filter(None, found.values()))


def _paid(work: UnitOfWork, bills: list[Bill], payment_id: str) -> Paid:
    work.load(keys := [part_key(bill, "settlement", payment_id) for bill in bills])
    return [(bill, each) for bill, key in zip(bills, keys, strict=True) if (each := work.get(Settlement, key))]


def _settlement(work: UnitOfWork, bill: Bill, payment_id: str) -> Settlement:
    if (found := work.get(Settlement, part_key(bill, "settlement", payment_id))) is None:
        raise NotFound("The bill has no settlement of this ID.")
    return found


def _settled(bill: Bill, settlement: Settlement) -> Settled:
    return Settled(**dict(SettlementView.part_of(settlement)), outstanding=str(bill.outstanding))


def _view(payment_id: str, paid: Paid) -> PaymentView:
    """Under 0.1.0 one ID could be entered on several bills, and reversed on some."""
    counted = [pair for pair in paid if pair[1].status == "STANDING"] or paid
    bill, first = counted[0]
    return PaymentView(
        payment_id=payment_id,
        tenant_id=bill.tenant_id,
        amount=str(sum(Decimal(each.amount) for _, each in counted)),
        currency=first.currency,
        paid_on=first.paid_on,
        reference=first.reference,
        posting_date=first.posting_date,
        status=first.status,
        bills=[
            PaidBill(bill_id=bill.bill_id, amount=each.amount, outstanding=str(bill.outstanding))
            for bill, each in counted
        ],
    )
