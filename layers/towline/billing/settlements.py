"""Payments against a bill. One that is reversed stays on record."""

from decimal import Decimal

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.billing import rules
from towline.billing.bills import visible
from towline.billing.model import Bill, Payment, Settlement, SettlementView
from towline.billing.store import bill_key, settlement_key
from towline.billing.views import Settled
from towline.contract.codes import Code
from towline.contract.money import Amount, Currency, in_currency
from towline.errors import Invalid, NotFound, Refused
from towline.finance.model import BILLING_CURRENCY
from towline.model import Day, Input, Name, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import key_of
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork


class NewSettlement(Input):
    amount: Amount
    currency: Currency
    paid_on: Day | None = None
    reference: Name | None = None


def _payment(wanted: NewSettlement) -> Payment:
    if wanted.currency != BILLING_CURRENCY:
        message = f"The bill is in {BILLING_CURRENCY}, so it cannot be settled in {wanted.currency}."
        raise Refused(message, code=Code.SETTLEMENT_CURRENCY)
    try:
        return Payment(**dict(wanted) | {"amount": str(in_currency(wanted.amount, wanted.currency))})
    except ValueError as error:
        raise Invalid(f"amount: {error}") from None


def _settled(settlement: Settlement, bill: Bill) -> Settled:
    return Settled(**dict(settlement), outstanding=str(bill.outstanding))


class Settlements:
    def __init__(self, table: Table) -> None:
        self._table = table

    def record(self, bill_id: str, settlement_id: str, wanted: NewSettlement, caller: Caller) -> Settled:
        def record(work: UnitOfWork) -> Settled:
            bill, known = self._read(work, bill_id, settlement_id, caller)
            payment = _payment(wanted)
            if known:
                if Payment.part_of(known) != payment:
                    raise rules.not_allowed("A settlement with this ID exists, with other content.")
                return _settled(known, bill)
            rules.must_stand(bill, "settled")
            rules.must_take(bill, Decimal(payment.amount))
            names = {"bill_id": bill_id, "settlement_id": settlement_id, "recorded_by": caller.name}
            new = Settlement(**dict(payment), **names, status="STANDING", recorded_at=work.clock.now())
            return self._commit(work, bill, new, Decimal(payment.amount), Attribution(actor=caller.name))

        return self._table.change(record)

    def reverse(self, bill_id: str, settlement_id: str, by: Attribution, caller: Caller) -> Settled:
        def reverse(work: UnitOfWork) -> Settled:
            bill, known = self._read(work, bill_id, settlement_id, caller)
            known = _existing(known)
            if known.status == "REVERSED":
                return _settled(known, bill)
            undone = known.but(status="REVERSED", reversed_at=work.clock.now(), reversed_by=by.actor, reason=by.reason)
            return self._commit(work, bill, undone, -Decimal(known.amount), by)

        return self._table.change(reverse)

    def get(self, bill_id: str, settlement_id: str, caller: Caller) -> Settled:
        bill, known = self._read(UnitOfWork(self._table), bill_id, settlement_id, caller)
        return _settled(_existing(known), bill)

    def listed(self, bill_id: str, paging: Paging, caller: Caller) -> Page[SettlementView]:
        bill = visible(self._table.get(Bill, bill_key(bill_id)), caller)
        found = self._table.partition(
            Settlement, key_of(bill).pk, KeyRange.under("settlement#", after=position_of(paging))
        )
        return page_of(((key_of(each).sk, SettlementView.part_of(each)) for each in found), paging.limit)

    def _read(
        self, work: UnitOfWork, bill_id: str, settlement_id: str, caller: Caller
    ) -> tuple[Bill, Settlement | None]:
        work.load([bill_key(bill_id), key := settlement_key(bill_id, settlement_id)])
        return visible(work.get(Bill, bill_key(bill_id)), caller), work.get(Settlement, key)

    def _commit(
        self, work: UnitOfWork, bill: Bill, settlement: Settlement, change: Decimal, by: Attribution
    ) -> Settled:
        action, detail = (
            "SETTLED" if change > 0 else "SETTLEMENT_REVERSED",
            f"{settlement.settlement_id}: {settlement.amount}",
        )
        audit(work, bill.bill_id, action, by, tenant_id=bill.tenant_id, detail=detail)
        return _settled(work.put(settlement), work.put(bill.but(settled=bill.settled + change)))


def _existing(settlement: Settlement | None) -> Settlement:
    if settlement is None:
        raise NotFound("The bill has no settlement of this ID.")
    return settlement
