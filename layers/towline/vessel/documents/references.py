"""What one document says of another: the things that it names, the links between IDs, and a decision's requisition."""

from collections.abc import Iterator, Mapping
from typing import Any

from towline.model import Model
from towline.vessel.documents.types import same_content

NAMING_FIELDS = {"itemId": "local_item", "equipmentId": "equipment", "requisitionId": "requisition"}
NAMING_DEPTH = 3  # a delivery names its requisition, that an item, and that its equipment
LINK_FIELDS = {"item_link": ("localItemId", "itemId"), "equipment_link": ("localEquipmentId", "equipmentId")}
"""For each type of link, the fields that hold the ship's ID and the ERP's."""


class DocumentName(Model):
    type: str
    id: str


class Answered(Model):
    """The revision of a requisition that a supply decision answered."""

    revision: int
    lines: list[Any]
    outdated: bool
    """The requisition has since been changed or cancelled."""

    @classmethod
    def of(cls, revision: int, then: Mapping[str, Any], now: Mapping[str, Any] | None) -> Answered:
        """`now` is absent where the requisition is cancelled."""
        return cls(revision=revision, lines=then.get("lines", []), outdated=not same_content(then, now))


def mentioned(value: Any, field: str) -> Iterator[str]:
    """The texts of that field, at any depth."""
    if isinstance(value, dict):
        if isinstance(value.get(field), str):
            yield value[field]
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            if isinstance(inner, dict | list):
                yield from mentioned(inner, field)


def named_by(body: Any) -> dict[str, list[str]]:
    """By type, the IDs of the ship's documents that the body may name. Most will be the ERP's IDs instead."""
    found = {kind: list(dict.fromkeys(mentioned(body, field))) for field, kind in NAMING_FIELDS.items()}
    return {kind: names for kind, names in found.items() if names}
