"""Finance's HTTP routes for what leaves it as a spreadsheet or on paper."""

from itertools import islice
from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.billing.document import BillDocument, Language, document_sheet
from towline.billing.pool import DayRange, PoolFilter
from towline.billing.routes import BILL, VersionParams, bill
from towline.billing.service import Billing
from towline.errors import TooLarge
from towline.sheets import export
from towline.sheets.export import MAX_EXPORT_ROWS, FormatParams
from towline.web.routes import Content, Routes

ROUTES = Routes()


class DocumentParams(VersionParams):
    language: Language = "en"


class BillExport(DocumentParams, FormatParams):
    layout: Literal["flat", "bill"] = Field(default="flat", description="`bill` has a heading and totals")


class PoolExport(PoolFilter, FormatParams):
    pass


class AccountingExport(DayRange, FormatParams):
    pass


def _download(name: str, sheet: export.Sheet, kind: export.Format) -> Content:
    return Content(export.as_bytes(sheet, kind), export.download_headers(name, kind))


@ROUTES.add("GET", "/finance/v1/pool/export", "finance")
def export_pool(service: Billing, caller: Caller, params: PoolExport) -> Content:
    """Up to 10,000 billable sources, as a spreadsheet."""
    caller.must_see(params.tenant_id)
    found = (view.model_dump() for _, view in service.pool.billable(params, None, 1000) if view)
    if len(rows := list(islice(found, MAX_EXPORT_ROWS + 1))) > MAX_EXPORT_ROWS:
        raise TooLarge(
            f"More than {MAX_EXPORT_ROWS:,} sources match. Narrow the filter, or use `towline pool --out`."
        ).because("tooMuchToExport")
    return _download("pool", export.pool_sheet(rows), params.format)


@ROUTES.add("GET", BILL + "/document", "finance")
def bill_document(service: Billing, caller: Caller, params: DocumentParams) -> BillDocument:
    """A bill as it is sent: with its letterhead, inbound and container numbers, and headings in a language."""
    found = params.found(service, caller)
    return service.document(found, service.bills.view(found, params.version), params.language)


@ROUTES.add("GET", BILL + "/export", "finance")
def export_bill(service: Billing, caller: Caller, params: BillExport) -> Content:
    """A bill's lines as a spreadsheet, or the whole bill as it is sent."""
    if params.layout == "bill":
        return _download("bill", document_sheet(bill_document(service, caller, params)), params.format)
    return _download("bill", export.bill_sheet(bill(service, caller, params).model_dump()), params.format)


@ROUTES.add("GET", "/finance/v1/accounting/export", "finance")
def export_accounting(service: Billing, caller: Caller, params: AccountingExport) -> Content:
    """The bills, payments and refunds that are posted in a range of days, as a spreadsheet."""
    return _download("accounting", service.accounting.sheet(params, caller), params.format)
