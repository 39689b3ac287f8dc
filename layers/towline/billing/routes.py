"""Finance's HTTP routes for the pool, bills, suppliers and the period."""

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Reasoned
from towline.billing.bills import NewBill, Reissue, Void
from towline.billing.model import Bill, PlannedBill
from towline.billing.period import NewPeriod, PeriodView
from towline.billing.period_check import CheckQuery, PeriodCheck
from towline.billing.pool import Counterparty, PoolQuery
from towline.billing.refused import RefusedFee, RefusedQuery
from towline.billing.runs import NewRun, RunView
from towline.billing.search import Balances, BillQuery, FeeQuery, ListedBill
from towline.billing.service import Billing
from towline.billing.suppliers import Imported, ImportOptions, NewSupplier
from towline.billing.views import BillView
from towline.errors import Invalid
from towline.finance.holds import SupplierView
from towline.finance.queries import ReversalQuery, SourceView, TenantView
from towline.finance.reversals import ReversalView
from towline.model import EventId, Id, Input, Page, Paging
from towline.web.routes import Routes

ROUTES = Routes()
BILL = "/finance/v1/bills/{billId}"


class BillParams(Input):
    bill_id: Id
    tenant_id: Id | None = Field(default=None, description="Needed where the token sees several bills of this ID")

    def found(self, service: Billing, caller: Caller) -> Bill:
        return service.bills.locate(self.bill_id, self.tenant_id, caller)


class VersionParams(BillParams):
    version: int | None = Field(default=None, ge=1)


class SourceParams(Input):
    source_id: EventId


class SupplierParams(Input):
    supplier_id: Id


class TenantParams(Input):
    tenant_id: Id


class TenantPaging(TenantParams, Paging):
    pass


class RunParams(Input):
    run_id: Id


class RunQuery(RunParams, TenantParams):
    pass


@ROUTES.add("GET", "/finance/v1/pool", "finance")
def pool(service: Billing, caller: Caller, params: PoolQuery) -> Page[SourceView]:
    """The billable sources, by direction, counterparty and date."""
    return service.pool.page(params, caller)


@ROUTES.add("GET", "/finance/v1/fees", "finance")
def fees(service: Billing, caller: Caller, params: FeeQuery) -> Page[SourceView]:
    """Finds fees, billed or not, each at its latest version. `hold=ANY` gives all that are held."""
    return service.search.fees(params, caller)


@ROUTES.add("GET", "/finance/v1/refused", "finance")
def refused(service: Billing, caller: Caller, params: RefusedQuery) -> Page[RefusedFee]:
    """The refused fees whose cases are open, oldest first."""
    return service.refused(params, caller)


@ROUTES.add("GET", "/finance/v1/balances", "finance")
def balances(service: Billing, caller: Caller, params: TenantParams) -> Balances:
    """What is outstanding, for each counterparty that has an open bill."""
    return service.search.balances(params.tenant_id, caller)


@ROUTES.add("GET", "/finance/v1/bill-plan", "finance")
def bill_plan(service: Billing, caller: Caller, params: PoolQuery) -> Page[PlannedBill]:
    """The bills that a run would issue: one for each counterparty and direction, split above 2,000 lines."""
    return service.runs.plan(params, caller)


@ROUTES.add("PUT", "/finance/v1/bill-runs/{runId}", "finance", max_body_bytes=2 * 1024 * 1024)
def start_bill_run(service: Billing, caller: Caller, params: RunParams, body: NewRun) -> RunView:
    """Issues the planned bills in the background. One whose fees have changed is skipped. Repeating it is harmless."""
    return service.runs.start(params.run_id, body, caller)


@ROUTES.add("GET", "/finance/v1/bill-runs/{runId}", "finance")
def bill_run(service: Billing, caller: Caller, params: RunQuery) -> RunView:
    """How far a run has got, and each bill's number."""
    return service.runs.get(params.run_id, params.tenant_id, caller)


@ROUTES.add("GET", "/finance/v1/counterparties", "finance")
def counterparties(service: Billing, caller: Caller, params: TenantPaging) -> Page[Counterparty]:
    """Customers and suppliers that have unbilled sources in CNY."""
    return service.pool.counterparties(params.tenant_id, params, caller)


@ROUTES.add("POST", "/finance/v1/sources/{sourceId}/release", "finance")
def release(service: Billing, caller: Caller, params: SourceParams, body: Reasoned) -> SourceView:
    """Lifts the hold of a missing version, or of a doubt that a restore has left."""
    return service.pool.release(params.source_id, body.by(caller.name), caller)


@ROUTES.add("PUT", BILL, "finance", max_body_bytes=1024 * 1024)
def issue_bill(service: Billing, caller: Caller, params: BillParams, body: NewBill) -> BillView:
    """Issues a bill, all or nothing. Repeating it returns the same bill, unless that is voided."""
    if params.tenant_id not in (None, body.tenant_id):
        raise Invalid("tenantId: the query names another tenant than the body")
    service.lost.enter_same_bill(params.bill_id, body, caller)
    return service.bills.issue(params.bill_id, body, caller)


@ROUTES.add("GET", BILL, "finance")
def bill(service: Billing, caller: Caller, params: VersionParams) -> BillView:
    """A bill, at its latest version by default."""
    return service.bills.view(params.found(service, caller), params.version)


@ROUTES.add("GET", "/finance/v1/bills", "finance")
def bills(service: Billing, caller: Caller, params: BillQuery) -> Page[ListedBill]:
    """A tenant's bills, newest first, without their lines."""
    return service.search.bills(params, caller)


@ROUTES.add("POST", BILL + "/void", "finance")
def void_bill(service: Billing, caller: Caller, params: BillParams, body: Void) -> BillView:
    """Voids a bill for good. Sources that are still current return to the pool."""
    return service.bills.void(params.found(service, caller), body, caller)


@ROUTES.add("POST", BILL + "/reissue", "finance")
def reissue_bill(service: Billing, caller: Caller, params: BillParams, body: Reissue) -> BillView:
    """Makes the bill's next version from each fee's current version. `dropped` names what no longer belongs."""
    return service.bills.reissue(params.found(service, caller), body, caller)


@ROUTES.add("GET", "/finance/v1/reversals", "finance")
def reversals(service: Billing, caller: Caller, params: ReversalQuery) -> Page[ReversalView]:
    """Tasks for billed sources that were superseded or voided."""
    return service.queries.reversals(params, caller)


@ROUTES.add("PUT", "/finance/v1/suppliers/{supplierId}", "finance", shared=True)
def put_supplier(service: Billing, caller: Caller, params: SupplierParams, body: NewSupplier) -> SupplierView:
    """Writes Finance's copy of a supplier. Holds follow at once."""
    return service.suppliers.put(params.supplier_id, body, caller)


@ROUTES.add("POST", "/finance/v1/supplier-import", "finance", shared=True, max_body_bytes=2 * 1024 * 1024)
def import_suppliers(service: Billing, caller: Caller, params: ImportOptions, body: bytes) -> Imported:
    """Adds and changes up to 2,000 suppliers from a CSV, XLSX or XLS file, which is the body."""
    return service.suppliers.take_file(body, params, caller)


@ROUTES.add("GET", "/finance/v1/suppliers/{supplierId}", "finance", shared=True)
def supplier(service: Billing, params: SupplierParams) -> SupplierView:
    """One supplier."""
    return service.suppliers.get(params.supplier_id)


@ROUTES.add("GET", "/finance/v1/suppliers", "finance", shared=True)
def suppliers(service: Billing, params: Paging) -> Page[SupplierView]:
    """The supplier directory."""
    return service.suppliers.listed(params)


@ROUTES.add("PUT", "/finance/v1/period", "finance", shared=True)
def close_period(service: Billing, caller: Caller, body: NewPeriod) -> PeriodView:
    """Closes business dates through a day that has ended, for all tenants. Moving it back needs a reason."""
    return service.periods.close(body, caller)


@ROUTES.add("GET", "/finance/v1/period", "finance")
def period(service: Billing) -> PeriodView:
    """The last closed day."""
    return service.periods.get()


@ROUTES.add("GET", "/finance/v1/period/check", "finance")
def check_period(service: Billing, caller: Caller, params: CheckQuery) -> PeriodCheck:
    """What is unbilled, held, on its way, refused, or waiting for a reversal, up to a day."""
    return service.period_checker.check(params, caller)


@ROUTES.add("GET", "/finance/v1/tenants", "finance")
def tenants(service: Billing, caller: Caller, params: Paging) -> Page[TenantView]:
    """The tenants that have a source."""
    return service.queries.tenants(params, caller)
