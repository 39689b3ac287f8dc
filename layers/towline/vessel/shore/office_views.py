"""What the fleet's office asks for, and the rows that it gets."""

from typing import Any, Literal

from pydantic import Field

from towline.model import Day, Id, Input, Instant, Model, Name, Paging
from towline.vessel.documents.stock import StockDifference
from towline.vessel.documents.types import Owner
from towline.vessel.protocol.packet import Attachment

ShipState = Literal["RECEIVED", "APPLIED", "REJECTED", "CANCELLED", "CONFLICT"]
ErpState = Literal["PACKED", "TRANSFERRED", "APPLIED", "REFUSED", "CANCELLED"]
DocumentState = Literal[ShipState, ErpState]


class DocumentFilter(Input):
    vessel_id: Id
    type: Id | None = None
    state: DocumentState | None = None
    first: Day | None = Field(default=None, alias="from")
    last: Day | None = Field(default=None, alias="to")
    pending: bool = Field(default=False, description="Only those with an attachment that is still on board")


class DocumentQuery(DocumentFilter, Paging):
    pass


class DocumentRow(Model):
    vessel_id: str
    type: str
    id: str
    owner: Owner
    date: Day
    """The document's own, or else the day in UTC on which it first came ashore or was written."""
    revision: int
    at: Instant
    """When that revision came ashore or was written."""
    state: DocumentState
    message: str | None
    """The receipt's, or why it was cancelled."""
    summary: str
    """Empty for a large document."""
    attachments: int
    pending_bytes: int


class AttachmentState(Attachment):
    ashore: bool
    pending_bytes: int


class RequisitionRow(Model):
    vessel_id: str
    vessel_name: str
    id: str
    urgent: bool
    priority: str | None
    needed_by: str | None
    since: Instant | None
    """When it first came ashore."""
    lines: int
    open_lines: int
    summary: str


class RequisitionQuery(Paging):
    vessel_id: Id | None = None


class StockQuery(Paging):
    vessel_id: Id
    search: Name | None = Field(default=None, description="A part of an item's ID, name or part number")


class StockRow(StockDifference):
    name: str | None


class LineSupply(Model):
    line: int
    open: bool
    decisions: list[dict[str, Any]]
    """The lines of supply decisions that answer it, each with its `decisionId`. One that answered the line before
    the crew changed it is `outdated`."""
