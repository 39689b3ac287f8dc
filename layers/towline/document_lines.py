"""The lines of a vessel's documents, which are checked alike whether they come as JSON or from a spreadsheet."""

import re
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from towline.contract.money import NUMBER_OR_TEXT, exact_number
from towline.errors import Fault
from towline.model import Id, Input, Name, Text

BAD_DOCUMENT, FINANCIAL_FIELD, OVER_LIMIT = "VSL-DOC-001", "VSL-DOC-002", "VSL-DOC-003"
MAX_DECIMALS = 100
FINANCIAL = re.compile(
    r"supplier|vendor|price|cost|contract|payment|invoice|currency|bank|поставщик|цен[аы]|стоимост|договор|оплат|плат[её]ж"
    r"|供应商|价格|单价|总价|金额|合同|付款",
    re.IGNORECASE,
)
NOT_FINANCIAL = "A requisition is a technical need: the ERP chooses the supplier, price, contract and payment."


def _reading(value: Any) -> Decimal:
    return exact_number(value, whole_digits=MAX_DECIMALS)


def _count(value: Any) -> Decimal:
    number = _reading(value)
    if -int(number.as_tuple().exponent) > MAX_DECIMALS:
        raise ValueError(f"must have at most {MAX_DECIMALS} decimals")
    return number


def _above_zero(number: Decimal) -> Decimal:
    if number <= 0:
        raise Fault("aboveZero", "must be above zero")
    return number


def _not_negative(number: Decimal) -> Decimal:
    if number < 0:
        raise Fault("notNegative", "must be zero or more")
    return number


Reading = Annotated[Decimal, BeforeValidator(_reading), NUMBER_OR_TEXT]
Count = Annotated[Decimal, BeforeValidator(_count), NUMBER_OR_TEXT]
Quantity = Annotated[Count, AfterValidator(_above_zero)]
Label = Annotated[str, Field(strict=True, max_length=256)]


class RequisitionLine(Input):
    item_id: Id | None = None
    description: Text | None = None
    quantity: Quantity
    unit: Name
    part_number: Label | None = None
    note: Text | None = None

    @model_validator(mode="after")
    def _names_the_part(self) -> Self:
        if self.item_id is None and self.description is None:
            raise Fault("needsItem", "needs an itemId or a description")
        return self


class StockLine(Input):
    item_id: Id
    quantity: Annotated[Count, AfterValidator(_not_negative)]
    unit: Name
    location: Label | None = None
    note: Text | None = None
