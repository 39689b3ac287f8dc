"""The bodies of the built-in document types. They only check: a body is stored exactly as it was written."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from towline.contract.money import Currency
from towline.document_lines import Count, Label, Reading, RequisitionLine, StockLine
from towline.model import FailFast, Id, Input, Name, Text, has_bad_offset, lenient_time

URGENT_PRIORITIES = ("high", "urgent", "critical", "emergency")
PRIORITIES = ("low", "normal", "routine", *URGENT_PRIORITIES)


def moment(text: str) -> datetime:
    """For putting stock counts in order. A time without an offset counts as UTC."""
    instant = lenient_time(text)
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)


def _when(text: str) -> str:
    try:
        if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) and moment(text) and not has_bad_offset(text):
            return text
    except (ValueError, OverflowError):
        pass
    raise ValueError("must be a date or a time, such as 2026-08-10 or 2026-08-10T12:00:00Z")


def _priority(text: str) -> str:
    if text.lower() not in PRIORITIES:
        raise ValueError(f"must be one of {', '.join(PRIORITIES)}")
    return text


When = Annotated[str, Field(strict=True, description="An ISO 8601 date or time"), AfterValidator(_when)]
Note = Annotated[str, Field(strict=True)]
Priority = Annotated[Note, Field(description=f"In any case: {', '.join(PRIORITIES)}"), AfterValidator(_priority)]


class Report(Input):
    kind: Name
    reported_at: When
    text: Note | None = None
    values: FailFast[dict[str, Reading]] | None = None


class Requisition(Input):
    """A technical need. The ERP chooses the supplier, the price and the terms."""

    lines: FailFast[list[RequisitionLine]] = Field(min_length=1)
    equipment_id: Id | None = None
    needed_by: When | None = None
    priority: Priority | None = None
    text: Note | None = None


class StockCount(Input):
    counted_at: When
    lines: FailFast[list[StockLine]]


class WorkCompletion(Input):
    repair_order_id: Id
    completed_at: When
    text: Text
    parts_used: FailFast[list[StockLine]] | None = None


class Item(Input):
    name: Name
    unit: Name | None = None
    part_number: Label | None = None


class CatalogueItem(Item):
    unit: Name


class BookStock(Input):
    item_id: Id
    quantity: Count
    cost: Count
    currency: Currency


class Task(Input):
    equipment_id: Id
    description: Text
    due_by: When | None = None


class SupplyLine(Input):
    line: int = Field(strict=True, ge=0, description="The requisition's line, counted from 1")
    item_id: Id
    method: Name


class SupplyDecision(Input):
    requisition_id: Id
    lines: FailFast[list[SupplyLine]]
