"""Finance's HTTP routes for the pool, bills, suppliers and the period."""

from itertools import islice

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Reasoned
from towline.billing.bills import BillQuery, NewBill, Reissue
from towline.billing.model import Bill
from towline.billing.period import NewPeriod, PeriodView
from towline.billing.period_check import CheckQuery, PeriodCheck
from towline.billing.pool import Counterparty, PoolFilter, PoolQuery
from towline.billing.service import Billing
from towline.billing.suppliers import NewSupplier
from towline.billing.views import BillSummary, BillView
from towline.errors import Invalid, TooLarge
from towline.finance.holds import SupplierView
from towline.finance.queries import ReversalQuery, SourceView, TenantView
from towline.finance.reversals import ReversalView
from towline.model import EventId, Id, Input, Page, Paging
from towline.sheets import export
from towline.web.routes import Content, Routes

ROUTES = Routes()
MAX_EXPORT_ROWS = 10_000
BILL = "/finance/v1/bills/{billId}"


class BillParams(Input):
    bill_id: Id
    tenant_id: Id | None = Field(default=None, description="Needed where the token sees several bills of this ID")

    def found(self, service: Billing, caller: Caller) -> Bill:
        return service.bills.locate(self.bill_id, self.tenant_id, caller)


class VersionParams(BillParams):
    version: int | None = Field(default=None, ge=1)


class FormatParams(Input):
    format: export.Format = "xlsx"


class BillExport(VersionParams, FormatParams):
    pass


class PoolExport(PoolFilter, FormatParams):
    pass


class SourceParams(Input):
    source_id: EventId


class SupplierParams(Input):
    supplier_id: Id


class TenantPaging(Paging):
    tenant_id: Id


def _download(name: str, sheet: export.Sheet, kind: export.Format) -> Content:
    headers = {"Content-Type": export.MEDIA_TYPES[kind], "Content-Disposition": f"attachment; filename={name}.{kind}"}
    return Content(export.as_bytes(sheet, kind), headers | {"Cache-Control": "no-store"})


@ROUTES.add("GET", "/finance/v1/pool", "finance")
def pool(service: Billing, caller: Caller, params: PoolQuery) -> Page[SourceView]:
    """The billable sources, by direction, counterparty and date."""
    return service.pool.page(params, caller)


@ROUTES.add("GET", "/finance/v1/pool/export", "finance")
def export_pool(service: Billing, caller: Caller, params: PoolExport) -> Content:
    """Up to 10,000 billable sources, as a spreadsheet."""
    caller.must_see(params.tenant_id)
    found = (view.model_dump() for _, view in service.pool.billable(params, None, 1000) if view)
    if len(rows := list(islice(found, MAX_EXPORT_ROWS + 1))) > MAX_EXPORT_ROWS:
        raise TooLarge(f"More than {MAX_EXPORT_ROWS:,} sources match. Narrow the filter, or use `towline pool --out`.")
    return _download("pool", export.pool_sheet(rows), params.format)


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


@ROUTES.add("GET", BILL + "/export", "finance")
def export_bill(service: Billing, caller: Caller, params: BillExport) -> Content:
    """A bill's lines, as a spreadsheet."""
    return _download("bill", export.bill_sheet(bill(service, caller, params).model_dump()), params.format)


@ROUTES.add("GET", "/finance/v1/bills", "finance")
def bills(service: Billing, caller: Caller, params: BillQuery) -> Page[BillSummary]:
    """A tenant's bills, newest first, without their lines."""
    return service.bills.listed(params, caller)


@ROUTES.add("POST", BILL + "/void", "finance")
def void_bill(service: Billing, caller: Caller, params: BillParams, body: Reasoned) -> BillView:
    """Voids a bill for good. Sources that are still current return to the pool."""
    return service.bills.void(params.found(service, caller), body.reason, caller)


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
