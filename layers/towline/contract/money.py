"""Amounts are `Decimal` from the first byte, and are never rounded."""

import re
from decimal import Context, Decimal
from typing import Annotated, Any

import iso4217
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

MAX_WHOLE_DIGITS = 16
MAX_QUANTITY_DECIMALS = 12

_NUMBER = r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,9})?"
_WIDE = Context(prec=60)
_DECIMALS: dict[str, int] = {each.code: each.exponent for each in iso4217.Currency if each.exponent is not None}


def exact_number(value: Any, whole_digits: int = MAX_WHOLE_DIGITS) -> Decimal:
    if isinstance(value, float):
        raise ValueError('must be exact, which a float is not: give a Decimal, or text such as "600.50"')
    written = isinstance(value, str) and re.fullmatch(_NUMBER, value)
    if not (written or type(value) is int or (isinstance(value, Decimal) and value.is_finite())):
        raise ValueError('must be a number, such as 600.50 or "600.50"')
    number = Decimal(value)
    if number and number.adjusted() >= whole_digits:
        raise ValueError(f"must have at most {whole_digits} digits before the point")
    return number or Decimal(0)


def is_currency(code: str) -> bool:
    return code in _DECIMALS


def _currency(code: str) -> str:
    if not is_currency(code):
        raise ValueError("must be the ISO 4217 code of a currency, in capitals, such as CNY")
    return code


def _with_decimals(number: Decimal, decimals: int) -> Decimal | None:
    fitted = number.quantize(Decimal(1).scaleb(-decimals), context=_WIDE)
    return fitted if fitted == number else None


def in_currency(amount: Decimal, currency: str) -> Decimal:
    """The same amount with exactly the currency's decimals, so that 600 and 6E+2 both read 600.00."""
    fitted = _with_decimals(amount, _DECIMALS[currency])
    if fitted is None:
        raise ValueError(f"is finer than {currency}, which has {_DECIMALS[currency]} decimals; nothing is rounded")
    return fitted


def _quantity(value: Any) -> str:
    fitted = _with_decimals(exact_number(value), MAX_QUANTITY_DECIMALS)
    if fitted is None or fitted < 0:
        raise ValueError(f"must be zero or more, with at most {MAX_QUANTITY_DECIMALS} decimals")
    return f"{fitted.normalize(_WIDE):f}"


NUMBER_OR_TEXT = WithJsonSchema(
    {"anyOf": [{"type": "number"}, {"type": "string", "pattern": f"^{_NUMBER}$"}]}, mode="validation"
)
Amount = Annotated[Decimal, BeforeValidator(lambda value: exact_number(value)), NUMBER_OR_TEXT]
Quantity = Annotated[str, BeforeValidator(_quantity), NUMBER_OR_TEXT]
Currency = Annotated[str, Field(strict=True, json_schema_extra={"pattern": "^[A-Z]{3}$"}), AfterValidator(_currency)]
