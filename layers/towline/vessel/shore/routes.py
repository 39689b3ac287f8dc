"""The shore's HTTP routes: the ships' one route, the ERP's, and the operator's for the fleet."""

from typing import Any

from pydantic import Field

from towline import exact_json
from towline.access.caller import Caller
from towline.audit.model import Attribution, MaybeReasoned
from towline.cases.backlog import VesselState
from towline.errors import Invalid
from towline.model import Id, Input, Name, Page, Paging
from towline.vessel.documents.bodies import Cancellation, CatalogueItem
from towline.vessel.documents.stock import StockDifference
from towline.vessel.protocol.enrolment import Enrolment
from towline.vessel.protocol.frames import MAX_FRAME_BYTES
from towline.vessel.protocol.messages import PATH
from towline.vessel.shore.catalogue import ItemView, NewItem, NewItems, Written
from towline.vessel.shore.erp_writes import Target
from towline.vessel.shore.feed import Changes, FeedQuery
from towline.vessel.shore.fleet import DEFAULT_OVERLAP_SECONDS, AddedVessel, NewVessel
from towline.vessel.shore.queries import DocumentView, DocumentWithHistory, Download
from towline.vessel.shore.service import Shore
from towline.vessel.shore.uploads import NewUpload, UploadPlace
from towline.vessel.shore.verdicts import NewVerdict
from towline.web.routes import Content, Routes

SHIP_ROUTES, ROUTES = Routes(), Routes()
_DOCUMENT = "/erp/v1/vessels/{vesselId}/documents/{type}/{id}"
_ATTACHMENT = _DOCUMENT + "/attachments/{name}"


class VesselParams(Input):
    vessel_id: Id


class VesselPaging(VesselParams, Paging):
    pass


class DocumentsQuery(VesselPaging):
    type: Id | None = None


class DocumentParams(VesselParams):
    type: Id
    id: Id


class AttachmentParams(DocumentParams):
    name: Name


class RevisionParams(DocumentParams):
    revision: Id = Field(description="Its number or its ID")


class DownloadParams(AttachmentParams):
    revision: Id | None = Field(default=None, description="Its number or its ID. Default: the one shown")


class UploadParams(AttachmentParams):
    upload_id: str | None = Field(default=None, pattern=r"^[0-9a-f]{32}-[1-9][0-9]{0,9}$")


class ItemParams(Input):
    id: Id


class KeyRotation(MaybeReasoned):
    overlap: float = Field(default=DEFAULT_OVERLAP_SECONDS, ge=0, le=10 * 365 * 86400, description="Seconds")


@SHIP_ROUTES.add("POST", PATH, "anyone", max_body_bytes=MAX_FRAME_BYTES)
def exchange(service: Shore, body: bytes) -> Content:
    """One exchange with a ship. The body is a frame, sealed with the vessel's key, which is its credential."""
    return Content(service.transport.exchange(body))


@ROUTES.add("POST", "/ops/v1/vessels", "operator", shared=True)
def add_vessel(service: Shore, caller: Caller, body: AddedVessel) -> Enrolment:
    """Registers a vessel. The enrolment holds its key."""
    return service.fleet.add(body, caller)


@ROUTES.add("GET", "/erp/v1/vessels", "erp", shared=True)
@ROUTES.add("GET", "/ops/v1/vessels", "operator", shared=True)
@ROUTES.add("GET", "/fleet/v1/vessels", "fleet", shared=True)
def vessels(service: Shore, caller: Caller, params: Paging) -> Page[VesselState]:
    """The fleet, with each vessel's last contact and backlog."""
    return service.queries.vessels(params, caller)


@ROUTES.add("POST", "/ops/v1/vessels/{vesselId}/rename", "operator", shared=True)
def rename_vessel(service: Shore, caller: Caller, params: VesselParams, body: NewVessel) -> VesselState:
    """A name is a label: it may change or repeat."""
    return service.queries.states([service.fleet.rename(params.vessel_id, body, Attribution(actor=caller.name))])[0]


@ROUTES.add("POST", "/ops/v1/vessels/{vesselId}/rotate-key", "operator", shared=True)
def rotate_vessel_key(service: Shore, caller: Caller, params: VesselParams, body: KeyRotation) -> Enrolment:
    """Issues a new key. The earlier ones stay valid for the overlap."""
    return service.fleet.rotate_key(params.vessel_id, body.overlap, body.by(caller.name))


@ROUTES.add("POST", "/ops/v1/vessels/{vesselId}/revoke", "operator", shared=True)
def revoke_vessel(service: Shore, caller: Caller, params: VesselParams, body: MaybeReasoned) -> VesselState:
    """Ends every key of the vessel at once. Its documents stay, and a rotation lets it back in."""
    return service.queries.states([service.fleet.revoke(params.vessel_id, body.by(caller.name))])[0]


@ROUTES.add("POST", "/ops/v1/vessels/{vesselId}/replace", "operator", shared=True)
def replace_database(service: Shore, caller: Caller, params: VesselParams, body: MaybeReasoned) -> Enrolment:
    """Issues a new key for the database that takes the place of a lost one. Every earlier key ends at once."""
    return service.fleet.replace(params.vessel_id, body.by(caller.name))


@ROUTES.add("GET", "/erp/v1/vessels/{vesselId}/documents", "erp", shared=True)
def documents(service: Shore, params: DocumentsQuery) -> Page[DocumentView]:
    """A vessel's documents, in order of type and ID."""
    return service.queries.documents(service.fleet.get(params.vessel_id).vessel_id, params.type, params)


@ROUTES.add("GET", _DOCUMENT, "erp", shared=True)
def document(service: Shore, params: DocumentParams) -> DocumentWithHistory:
    """One document, with each revision that arrived."""
    return service.queries.document(params.vessel_id, params.type, params.id)


@ROUTES.add("GET", _DOCUMENT + "/revisions/{revision}", "erp", shared=True)
def revision(service: Shore, params: RevisionParams) -> DocumentView:
    """A document as it was in one of its revisions."""
    return service.queries.revision(params.vessel_id, params.type, params.id, params.revision)


def _target(service: Shore, params: DocumentParams) -> Target:
    return Target(service.fleet.get(params.vessel_id).vessel_id, params.type, params.id)


def _as_it_is_now(service: Shore, params: DocumentParams) -> DocumentWithHistory:
    return service.queries.document(params.vessel_id, params.type, params.id, whole=False)


@ROUTES.add("PUT", _DOCUMENT, "erp", shared=True, max_body_bytes=MAX_FRAME_BYTES, takes=dict[str, Any])
def write_document(service: Shore, params: DocumentParams, body: bytes) -> DocumentWithHistory:
    """Writes a document that the ERP owns. The same content again makes no new revision."""
    service.writes.write(_target(service, params), exact_json.loads(body))
    return _as_it_is_now(service, params)


@ROUTES.add("POST", _DOCUMENT + "/cancel", "erp", shared=True)
def cancel_document(service: Shore, params: DocumentParams, body: Cancellation) -> DocumentWithHistory:
    """Cancels a document that the ERP owns. It stays readable, and no longer counts."""
    service.writes.cancel(_target(service, params), body.reason)
    return _as_it_is_now(service, params)


@ROUTES.add("PUT", _DOCUMENT + "/receipt", "erp", shared=True)
def give_receipt(service: Shore, caller: Caller, params: DocumentParams, body: NewVerdict) -> DocumentWithHistory:
    """The ERP's verdict on a revision, where it confirms for itself or answered 202."""
    service.verdicts.confirm(params.vessel_id, params.type, params.id, body, Attribution(actor=caller.name))
    return _as_it_is_now(service, params)


@ROUTES.add("GET", _ATTACHMENT, "erp", shared=True)
def attachment(service: Shore, params: DownloadParams) -> Download:
    """A URL from which the attachment can be downloaded for five minutes."""
    return service.queries.attachment(params.vessel_id, params.type, params.id, params.name, params.revision)


@ROUTES.add("PUT", _ATTACHMENT, "erp", shared=True, max_body_bytes=MAX_FRAME_BYTES)
def attach(service: Shore, params: UploadParams, body: bytes) -> DocumentWithHistory:
    """Attaches a file to a document of the ERP's: the body, of up to 4 MB, or else an upload."""
    if bool(body) == bool(params.upload_id):
        raise Invalid("Send a file that is not empty as the body, or else name an upload with ?uploadId=.")
    target = _target(service, params)
    service.writes.attach(target, params.name, service.uploads.read(params.upload_id) if params.upload_id else body)
    return _as_it_is_now(service, params)


@ROUTES.add("DELETE", _ATTACHMENT, "erp", shared=True)
def detach(service: Shore, params: AttachmentParams) -> DocumentWithHistory:
    """Takes an attachment off a document of the ERP's."""
    service.writes.detach(_target(service, params), params.name)
    return _as_it_is_now(service, params)


@ROUTES.add("POST", "/erp/v1/uploads", "erp", shared=True)
def begin_upload(service: Shore, body: NewUpload) -> UploadPlace:
    """A URL that takes a file of up to 100 MB, to be attached within a day."""
    return service.uploads.begin(body)


@ROUTES.add("GET", "/erp/v1/vessels/{vesselId}/stock", "erp", shared=True)
def stock(service: Shore, params: VesselPaging) -> Page[StockDifference]:
    """Physical against book stock, for each item."""
    return service.stock.page(service.fleet.get(params.vessel_id).vessel_id, params)


@ROUTES.add("GET", "/erp/v1/changes", "erp", shared=True)
def changes(service: Shore, params: FeedQuery) -> Changes:
    """What the ships sent since the cursor. Act on revisions that are `current`, and on the `latest` cancellations."""
    return service.feed.changes(params)


@ROUTES.add("PUT", "/erp/v1/catalogue", "erp", shared=True, max_body_bytes=MAX_FRAME_BYTES)
def write_catalogue(service: Shore, body: NewItems) -> Written:
    """Writes many catalogue items, in a body of up to 4 MB. If one is invalid, none is written."""
    return service.catalogue.write(body.items)


@ROUTES.add("PUT", "/erp/v1/catalogue/{id}", "erp", shared=True, takes=CatalogueItem)
def write_catalogue_item(service: Shore, params: ItemParams, body: bytes) -> ItemView:
    """Writes a catalogue item for every vessel, later ones included."""
    service.catalogue.write([NewItem.read({"id": params.id, "body": exact_json.loads(body)})], revive=True)
    return service.catalogue.get(params.id)


@ROUTES.add("POST", "/erp/v1/catalogue/{id}/cancel", "erp", shared=True)
def cancel_catalogue_item(service: Shore, params: ItemParams, body: Cancellation) -> ItemView:
    """Cancels a catalogue item, so that no ship offers it."""
    service.catalogue.cancel(params.id, body.reason)
    return service.catalogue.get(params.id)


@ROUTES.add("GET", "/erp/v1/catalogue/{id}", "erp", shared=True)
def catalogue_item(service: Shore, params: ItemParams) -> ItemView:
    """One catalogue item."""
    return service.catalogue.get(params.id)


@ROUTES.add("GET", "/erp/v1/catalogue", "erp", shared=True)
def catalogue(service: Shore, params: Paging) -> Page[ItemView]:
    """The catalogue, in order of ID."""
    return service.catalogue.listed(params)
