"""Which of the ERP's revisions a ship of each release can read. Ships upgrade months after the shore."""

from collections.abc import Mapping
from typing import Any

from towline.vessel.documents.types import LATER_TYPES, Types
from towline.vessel.protocol.packet import CONTRACT_VERSION, FIRST_VERSION, Revision

FIRST_RELEASE = "0.1.0"
"""It does not name itself in a request."""
_FIRST_SUPPLY_FIELDS = {"line", "itemId", "method"}


def version_read_by(release: str) -> int:
    return FIRST_VERSION if release == FIRST_RELEASE else CONTRACT_VERSION


def version_for(revision: Revision, body: Mapping[str, Any], types: Types) -> int:
    """The first contract version whose readers take the revision for what it is."""
    is_later = bool(revision.cancelled or revision.attachments)
    if types.is_built_in(revision.type):
        is_later = is_later or revision.type in LATER_TYPES or "extra" in body or "requisitionRevision" in body
    if revision.type == "supply_decision":
        lines = body["lines"]
        is_later = is_later or any(line.keys() != _FIRST_SUPPLY_FIELDS or not line["itemId"] for line in lines)
    return CONTRACT_VERSION if is_later else FIRST_VERSION
