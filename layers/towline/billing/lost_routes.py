"""Finance's HTTP routes for the bills and payments that a restore lost."""

from towline.access.caller import Caller
from towline.audit.model import MaybeReasoned, Reasoned
from towline.billing.bills import NewBill
from towline.billing.lost import LostMoney, LostQuery
from towline.billing.model import LostKind
from towline.billing.views import LostView
from towline.model import Id, Input, Page
from towline.web.routes import Routes

ROUTES = Routes()
_LOST = "/finance/v1/lost"


class LostParams(Input):
    kind: LostKind
    id: Id
    tenant_id: Id


class LostBillParams(Input):
    id: Id


class LostBill(NewBill, Reasoned):
    pass


@ROUTES.add("GET", _LOST, "finance")
def lost(service: LostMoney, caller: Caller, params: LostQuery) -> Page[LostView]:
    """The bills, payments and refunds that a restore lost, and that wait for a decision."""
    return service.listed(params, caller)


@ROUTES.add("POST", _LOST + "/{kind}/{id}/enter", "finance")
def enter_lost(service: LostMoney, caller: Caller, params: LostParams, body: MaybeReasoned) -> Page[LostView]:
    """Enters it again, exactly as the journal has it."""
    return Page(items=service.decide(True, params.kind, params.id, params.tenant_id, body.by(caller.name), caller))


@ROUTES.add("POST", _LOST + "/{kind}/{id}/release", "finance")
def release_lost(service: LostMoney, caller: Caller, params: LostParams, body: Reasoned) -> Page[LostView]:
    """Gives it up. A bill that was lost whole becomes a voided one, and its fees can be billed."""
    return Page(items=service.decide(False, params.kind, params.id, params.tenant_id, body.by(caller.name), caller))


@ROUTES.add("PUT", "/finance/v1/lost-bills/{id}", "finance", max_body_bytes=1024 * 1024)
def add_lost_bill(service: LostMoney, caller: Caller, params: LostBillParams, body: LostBill) -> LostView:
    """Adds a bill of the last minute before a restore, which the journal lacks, and holds its fees."""
    return service.add_bill(params.id, body, body.by(caller.name), caller)
