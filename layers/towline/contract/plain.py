"""Refuses text that a person cannot see. It is for new input only: what is stored stays readable."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from towline.errors import Invalid
from towline.model import UNSEEN_CONTROL


def _fault(name: str, value: str) -> str | None:
    if found := UNSEEN_CONTROL.search(value):
        return f"holds the control character U+{ord(found[0]):04X}"
    if not name.endswith("Id"):
        return None
    if value != value.strip():
        return "begins or ends with a space, which would make it another ID"
    if unseen := next((each for each in value if not each.isprintable()), None):
        return f"holds the invisible character U+{ord(unseen):04X}, which would make it another ID"
    if not unicodedata.is_normalized("NFC", value):
        return "spells a letter in parts, which would make it another ID; send it in Unicode form NFC"
    return None


def must_be_plain(fields: Mapping[str, Any], code: str | None = None) -> None:
    """Takes fields by their JSON names. Two IDs that look the same must be the same."""
    faults = [
        f"{name}: {fault}"
        for name, value in fields.items()
        if isinstance(value, str) and (fault := _fault(name, value))
    ]
    if faults:
        raise Invalid("; ".join(faults), code=code)
