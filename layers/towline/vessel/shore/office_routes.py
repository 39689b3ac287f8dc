"""The HTTP routes of the fleet's office. They only read."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from towline.access.caller import Caller
from towline.errors import TooLarge
from towline.model import MAX_PAGE_ITEMS, Model, Page
from towline.sheets import export
from towline.sheets.export import MAX_EXPORT_ROWS, FormatParams
from towline.vessel.documents.types import CATALOGUE_ITEM, Owner
from towline.vessel.shore.office import Office, OfficeDocument
from towline.vessel.shore.office_sheets import reports_sheet, stock_sheet
from towline.vessel.shore.office_views import (
    DocumentFilter,
    DocumentQuery,
    DocumentRow,
    RequisitionQuery,
    RequisitionRow,
    StockQuery,
    StockRow,
)
from towline.vessel.shore.queries import DocumentView, Download
from towline.vessel.shore.routes import DocumentParams, DownloadParams, RevisionParams, VesselParams
from towline.web.routes import Content, Routes

ROUTES = Routes()
_VESSEL = "/fleet/v1/vessels/{vesselId}"
_DOCUMENT = _VESSEL + "/documents/{type}/{id}"


class ReportsExport(DocumentFilter, FormatParams):
    pass


class StockExport(VesselParams, FormatParams):
    pass


class VesselFacts(Model):
    vessel_id: str
    name: str
    types: dict[str, Owner]
    """The types of document that it can have, each with its owner."""


@ROUTES.add("GET", _VESSEL, "fleet", shared=True)
def vessel(service: Office, caller: Caller, params: VesselParams) -> VesselFacts:
    """A vessel's name, and the types of its documents."""
    types = {name: service.types.named(name).owner for name in service.types.names if name != CATALOGUE_ITEM}
    return VesselFacts(vessel_id=params.vessel_id, name=service.vessel(params.vessel_id, caller).name, types=types)


@ROUTES.add("GET", _VESSEL + "/documents", "fleet", shared=True)
def documents(service: Office, caller: Caller, params: DocumentQuery) -> Page[DocumentRow]:
    """A vessel's documents, the latest date first."""
    return service.documents(params, caller)


@ROUTES.add("GET", _DOCUMENT, "fleet", shared=True)
def document(service: Office, caller: Caller, params: DocumentParams) -> OfficeDocument:
    """One document with its content, history and receipts, and how far each attachment has got."""
    return service.document(params.vessel_id, params.type, params.id, caller)


@ROUTES.add("GET", _DOCUMENT + "/revisions/{revision}", "fleet", shared=True)
def revision(service: Office, caller: Caller, params: RevisionParams) -> DocumentView:
    """A document as it was in one of its revisions."""
    vessel_id = service.vessel(params.vessel_id, caller).vessel_id
    return service.queries.revision(vessel_id, params.type, params.id, params.revision)


@ROUTES.add("GET", _DOCUMENT + "/attachments/{name}", "fleet", shared=True)
def attachment(service: Office, caller: Caller, params: DownloadParams) -> Download:
    """A URL from which the attachment can be downloaded for five minutes."""
    vessel_id = service.vessel(params.vessel_id, caller).vessel_id
    return service.queries.attachment(vessel_id, params.type, params.id, params.name, params.revision)


@ROUTES.add("GET", _VESSEL + "/stock", "fleet", shared=True)
def stock(service: Office, caller: Caller, params: StockQuery) -> Page[StockRow]:
    """Physical against book stock, for each item."""
    return service.stock(params, caller)


@ROUTES.add("GET", "/fleet/v1/requisitions", "fleet", shared=True)
def requisitions(service: Office, caller: Caller, params: RequisitionQuery) -> Page[RequisitionRow]:
    """Requisitions with a line that no supply decision answers: the urgent ones first, and then the oldest."""
    return service.requisitions(params, caller)


def _all_of(rows: Iterator[dict[str, Any]], too_many: TooLarge) -> list[dict[str, Any]]:
    if len(found := list(islice(rows, MAX_EXPORT_ROWS + 1))) > MAX_EXPORT_ROWS:
        raise too_many
    return found


@ROUTES.add("GET", _VESSEL + "/reports/export", "fleet", shared=True)
def export_reports(service: Office, caller: Caller, params: ReportsExport) -> Content:
    """Up to 10,000 reports as a spreadsheet, the oldest first, with a column for each reading."""
    too_many = TooLarge(f"More than {MAX_EXPORT_ROWS:,} reports match. Choose fewer days.").because("tooMuchToExport")
    rows = _all_of(service.reports(params, caller), too_many)
    content = export.as_bytes(reports_sheet(reversed(rows)), params.format)
    return Content(content, export.download_headers("reports", params.format))


@ROUTES.add("GET", _VESSEL + "/stock/export", "fleet", shared=True)
def export_stock(service: Office, caller: Caller, params: StockExport) -> Content:
    """Up to 10,000 items of stock as a spreadsheet."""

    def rows() -> Iterator[dict[str, Any]]:
        paging: StockQuery | None = StockQuery(vessel_id=params.vessel_id, limit=MAX_PAGE_ITEMS)
        while paging:
            page = service.stock(paging, caller)
            yield from (each.model_dump() for each in page.items)
            paging = paging.but(cursor=page.next_cursor) if page.next_cursor else None

    too_many = TooLarge(
        f"There are more than {MAX_EXPORT_ROWS:,} items. `towline vessel stock --out` exports them all."
    )
    sheet = stock_sheet(_all_of(rows(), too_many.because("tooMuchStock")))
    return Content(export.as_bytes(sheet, params.format), export.download_headers("stock", params.format))
