"""The bodies of the built-in document types. They only check: a body is stored exactly as it was written."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from towline.contract.money import Currency
from towline.document_lines import Count, Label, Quantity, Reading, RequisitionLine, StockLine
from towline.errors import Fault
from towline.model import FailFast, Id, Input, Name, Reason, Text, is_misspelt_time, lenient_time
from towline.sameness import folded

URGENT_PRIORITIES = ("high", "urgent", "critical", "emergency")
PRIORITIES = ("low", "normal", "routine", *URGENT_PRIORITIES)
REFUSALS = ("refused", "refusal", "refuse", "rejected", "reject", "declined", "decline", "отказ", "отказано")


def moment(text: str) -> datetime:
    """For putting counts and movements in order. A time without an offset counts as UTC."""
    instant = lenient_time(text)
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)


def _when(text: str) -> str:
    try:
        if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) and moment(text) and not is_misspelt_time(text):
            return text
    except ValueError, OverflowError:
        pass
    raise Fault("notADate", "must be a date or a time, such as 2026-08-10 or 2026-08-10T12:00:00Z")


def _priority(text: str) -> str:
    if text.lower() not in PRIORITIES:
        raise ValueError(f"must be one of {', '.join(PRIORITIES)}")
    return text


When = Annotated[str, Field(strict=True, description="An ISO 8601 date or time"), AfterValidator(_when)]
Note = Annotated[str, Field(strict=True)]
Priority = Annotated[Note, Field(description=f"In any case: {', '.join(PRIORITIES)}"), AfterValidator(_priority)]


class Cancellation(Input):
    reason: Reason


class Body(Input):
    extra: dict[str, Any] | None = Field(default=None, description="The fleet's own fields, which are carried unread")


class Report(Body):
    kind: Name
    reported_at: When
    text: Note | None = None
    values: FailFast[dict[str, Reading]] | None = None


class Requisition(Body):
    """A technical need. The ERP chooses the supplier, the price and the terms."""

    lines: FailFast[list[RequisitionLine]] = Field(min_length=1)
    equipment_id: Id | None = None
    needed_by: When | None = None
    priority: Priority | None = None
    text: Note | None = None


class StockCount(Body):
    counted_at: When
    lines: FailFast[list[StockLine]]


class Delivery(Body):
    """Goods that were received on board."""

    received_at: When
    lines: FailFast[list[StockLine]] = Field(min_length=1)
    requisition_id: Id | None = None


class WorkCompletion(Body):
    repair_order_id: Id
    completed_at: When
    text: Text
    parts_used: FailFast[list[StockLine]] | None = None


class Item(Body):
    name: Name
    unit: Name | None = None
    part_number: Label | None = None


class CatalogueItem(Item):
    unit: Name


class BookStock(Body):
    item_id: Id
    quantity: Count
    cost: Count
    currency: Currency


class Task(Body):
    equipment_id: Id
    description: Text
    due_by: When | None = None


class SupplyLine(Input):
    line: int = Field(strict=True, ge=0, description="The requisition's line, counted from 1")
    item_id: Id | None = Field(default=None, description="Needed unless the line is refused")
    method: Name = Field(description="Such as purchase, stock, transfer or refused")
    quantity: Quantity | None = Field(default=None, description="In the unit of the requisition's line")
    expected_at: When | None = None
    note: Note | None = None

    @model_validator(mode="after")
    def _names_the_item(self) -> Self:
        if self.item_id is None and folded(self.method) not in map(folded, REFUSALS):
            raise ValueError("needs an itemId, unless its method is refused")
        return self


class SupplyDecision(Body):
    requisition_id: Id
    requisition_revision: int | None = Field(
        default=None, strict=True, ge=1, description="The revision that is answered. Default: the latest ashore"
    )
    lines: FailFast[list[SupplyLine]]


class ItemLink(Body):
    """Says which item of the catalogue one of the ship's own items is."""

    local_item_id: Id
    item_id: Id


class EquipmentLink(Body):
    """Says what the ERP calls a piece of the ship's equipment."""

    local_equipment_id: Id
    equipment_id: Id
