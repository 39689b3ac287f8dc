"""Refuses text that a person cannot see. It is for new input only: what is stored stays readable."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from towline.errors import Invalid
from towline.model import UNSEEN_CONTROL

_BLANK_YET_PRINTABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def _fault(name: str, value: str, is_an_id: bool) -> str | None:
    if found := UNSEEN_CONTROL.search(value):
        return f"holds the control character U+{ord(found[0]):04X}"
    if not (is_an_id or name.endswith("Id")):
        return None
    if value != value.strip():
        return "begins or ends with a space, which would make it another ID"
    if unseen := next((each for each in value if not each.isprintable() or _BLANK_YET_PRINTABLE.match(each)), None):
        return f"holds the invisible character U+{ord(unseen):04X}, which would make it another ID"
    if not unicodedata.is_normalized("NFC", value):
        return "spells a letter in parts, which would make it another ID; send it in Unicode form NFC"
    return None


def must_be_plain(fields: Mapping[str, Any], code: str | None = None, all_ids: bool = False) -> None:
    """Takes fields by their JSON names. Two IDs that look the same must be the same."""
    faults = [
        f"{name}: {fault}"
        for name, value in fields.items()
        if isinstance(value, str) and (fault := _fault(name, value, all_ids))
    ]
    if faults:
        raise Invalid("; ".join(faults), code=code)
