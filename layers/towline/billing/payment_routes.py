"""Finance's HTTP routes for payments, their settlements, and refunds."""

from towline.access.caller import Caller
from towline.audit.model import Reasoned
from towline.billing.model import RefundView, SettlementView
from towline.billing.payments import NewPayment
from towline.billing.routes import BILL, BillParams
from towline.billing.service import Billing
from towline.billing.transfers import OnOneBill
from towline.billing.views import PaymentView, Refunded, Settled
from towline.model import Id, Input, Page, Paging
from towline.web.routes import Routes

ROUTES = Routes()
_PAYMENT = "/finance/v1/payments/{paymentId}"
_SETTLEMENT = BILL + "/settlements/{settlementId}"
_REFUND = BILL + "/refunds/{refundId}"


class PaymentParams(Input):
    payment_id: Id


class PaymentQuery(PaymentParams):
    tenant_id: Id


class BillPaging(BillParams, Paging):
    pass


class SettlementParams(BillParams):
    settlement_id: Id


class RefundParams(BillParams):
    refund_id: Id


@ROUTES.add("PUT", _PAYMENT, "finance")
def pay(service: Billing, caller: Caller, params: PaymentParams, body: NewPayment) -> PaymentView:
    """Records one transfer that pays bills of one counterparty, all or nothing. Its ID is unique in the tenant."""
    service.lost.enter_same_transfer("payment", params.payment_id, body.tenant_id, body.shares(), caller)
    return service.payments.pay(params.payment_id, body, caller)


@ROUTES.add("GET", _PAYMENT, "finance")
def payment(service: Billing, caller: Caller, params: PaymentQuery) -> PaymentView:
    """One payment, with the bills that it paid."""
    return service.payments.get(params.payment_id, params.tenant_id, caller)


@ROUTES.add("PUT", _SETTLEMENT, "finance")
def settle(service: Billing, caller: Caller, params: SettlementParams, body: OnOneBill) -> Settled:
    """Records a payment of this one bill. Its ID is unique in the tenant."""
    bill = params.found(service, caller)
    service.lost.enter_same_transfer(
        "payment", params.settlement_id, bill.tenant_id, {bill.bill_id: body.money()}, caller
    )
    return service.payments.settle(bill, params.settlement_id, body, caller)


@ROUTES.add("POST", _SETTLEMENT + "/reverse", "finance")
def reverse_settlement(service: Billing, caller: Caller, params: SettlementParams, body: Reasoned) -> Settled:
    """Undoes a payment, on every bill that it paid, and keeps the record of both."""
    return service.payments.reverse(params.found(service, caller), params.settlement_id, body.by(caller.name))


@ROUTES.add("GET", _SETTLEMENT, "finance")
def settlement(service: Billing, caller: Caller, params: SettlementParams) -> Settled:
    """One settlement."""
    return service.payments.settlement(params.found(service, caller), params.settlement_id)


@ROUTES.add("GET", BILL + "/settlements", "finance")
def settlements(service: Billing, caller: Caller, params: BillPaging) -> Page[SettlementView]:
    """A bill's settlements, reversed ones included."""
    return service.payments.settlements(params.found(service, caller), params)


@ROUTES.add("PUT", _REFUND, "finance")
def refund(service: Billing, caller: Caller, params: RefundParams, body: OnOneBill) -> Refunded:
    """Records money that went back, up to what the bill is overpaid. Its ID is unique in the tenant."""
    bill = params.found(service, caller)
    service.lost.enter_same_transfer("refund", params.refund_id, bill.tenant_id, {bill.bill_id: body.money()}, caller)
    return service.refunds.record(bill, params.refund_id, body, caller)


@ROUTES.add("POST", _REFUND + "/reverse", "finance")
def reverse_refund(service: Billing, caller: Caller, params: RefundParams, body: Reasoned) -> Refunded:
    """Undoes a refund, and keeps the record of both."""
    return service.refunds.reverse(params.found(service, caller), params.refund_id, body.by(caller.name))


@ROUTES.add("GET", BILL + "/refunds", "finance")
def refunds(service: Billing, caller: Caller, params: BillPaging) -> Page[RefundView]:
    """A bill's refunds, reversed ones included."""
    return service.refunds.listed(params.found(service, caller), params)
