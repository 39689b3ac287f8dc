"""Refunds: money that goes back, from a bill that a reissue left overpaid."""

from decimal import Decimal

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.billing import rules, transfers
from towline.billing.model import Bill, Refund, RefundView, Transfer
from towline.billing.store import current, must_not_be_lost, part_key, refunds_of
from towline.billing.transfers import OnOneBill
from towline.billing.views import Refunded
from towline.errors import NotFound
from towline.model import Page, Paging
from towline.paging import page_of, position_of
from towline.settings import Billing
from towline.store.records import key_of
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork


class Refunds:
    def __init__(self, table: Table, settings: Billing) -> None:
        self._table, self._settings = table, settings

    def record(self, bill: Bill, refund_id: str, wanted: OnOneBill, caller: Caller) -> Refunded:
        money = wanted.money()
        transfer = Transfer(kind="refund", tenant_id=bill.tenant_id, transfer_id=refund_id, bill_ids=(bill.bill_id,))

        def record(work: UnitOfWork) -> Refunded:
            if known := work.get(Refund, part_key(bill, "refund", refund_id)):
                rules.must_repeat("refund", refund_id, known, money)
                return _refunded(current(work, bill), known)
            rules.must_be_as_seen(current(work, bill), wanted.outstanding)
            refund = Refund(
                **dict(money),
                bill_id=bill.bill_id,
                scope=bill.scope,
                refund_id=refund_id,
                posting_date=transfers.register(work, transfer, wanted, self._settings),
                status="STANDING",
                recorded_at=work.clock.now(),
                recorded_by=caller.name,
            )
            after, by = rules.refunded(current(work, bill), Decimal(money.amount)), Attribution(actor=caller.name)
            return _refunded(transfers.audited(work, after, "REFUNDED", by, refund), refund)

        must_not_be_lost(self._table, bill.tenant_id, [bill.bill_id])
        return self._table.change(record)

    def reverse(self, bill: Bill, refund_id: str, by: Attribution) -> Refunded:
        def reverse(work: UnitOfWork) -> Refunded:
            if (refund := work.get(Refund, part_key(bill, "refund", refund_id))) is None:
                raise NotFound("The bill has no refund of this ID.")
            if refund.status == "STANDING":
                after = rules.unrefunded(current(work, bill), Decimal(refund.amount))
                refund = transfers.reverse(work, refund, by, self._settings)
                transfers.audited(work, after, "REFUND_REVERSED", by, refund)
            return _refunded(current(work, bill), refund)

        must_not_be_lost(self._table, bill.tenant_id, [bill.bill_id])
        return self._table.change(reverse)

    def listed(self, bill: Bill, paging: Paging) -> Page[RefundView]:
        found = refunds_of(self._table, bill, position_of(paging))
        return page_of(((key_of(each).sk, RefundView.part_of(each)) for each in found), paging.limit)


def _refunded(bill: Bill, refund: Refund) -> Refunded:
    return Refunded(**dict(RefundView.part_of(refund)), outstanding=str(bill.outstanding))
