"""A fleet's own document types: an owner and a JSON Schema each. The shore's settings name them, and ships learn them
from their enrolment and from each exchange."""

import re
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

lazy from jsonschema import Draft202012Validator, SchemaError, validators
lazy from jsonschema.exceptions import best_match
lazy from referencing import Registry
lazy from referencing.exceptions import Unresolvable

from towline import exact_json
from towline.errors import Invalid
from towline.model import digest
from towline.settings import FleetType
from towline.vessel.documents.types import BUILT_IN, LATER_TYPES, DocumentType, Types

MAX_FAULT_CHARACTERS = 200


def types_with(fleet_types: Mapping[str, FleetType]) -> Types:
    return Types(
        {name: DocumentType(each.owner, partial(_check, each.schema_text)) for name, each in fleet_types.items()}
    )


def fingerprint(fleet_types: Mapping[str, FleetType]) -> str:
    """Empty where there are none, which then costs no bytes at sea."""
    text = "".join(f"{name} {each.owner} {each.schema_text}\n" for name, each in sorted(fleet_types.items()))
    return digest(text, 8) if text else ""


@cache
def _validator(schema_text: str) -> Any:
    """Numbers are compared exactly, and a reference is never fetched."""

    schema = exact_json.loads(schema_text)
    kind = validators.validator_for(schema, Draft202012Validator)
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def _check(schema_text: str, body: Any) -> None:

    try:
        fault = best_match(_validator(schema_text).iter_errors(body))
    except (Unresolvable, ArithmeticError, RecursionError) as error:
        raise Invalid(f"its schema cannot be applied to it ({type(error).__name__})") from None
    if fault:
        field = ".".join(map(str, fault.absolute_path))
        raise Invalid(f"{field or 'body'}: {fault.message[-MAX_FAULT_CHARACTERS:]}")


def must_be_usable(fleet_types: Mapping[str, FleetType], origin: str) -> None:
    for name, each in fleet_types.items():
        fault = "is a built-in type" if name in BUILT_IN and name not in LATER_TYPES else None
        if re.search(r'"\$(ref|dynamicRef)":"(?!#)', each.schema_text):
            fault = "may refer only to parts of its own schema, since a ship is offline"
        try:
            _validator(each.schema_text).check_schema(each.json_schema)
        except (SchemaError, TypeError, AttributeError) as error:
            fault = f"has no valid JSON Schema ({getattr(error, 'message', error)})"
        if fault:
            raise Invalid(f"The settings in {origin} are not valid: vessel.types.{name} {fault}.")
