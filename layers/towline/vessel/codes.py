"""The codes of the vessel exchange."""

from enum import StrEnum

from towline import document_lines


class Code(StrEnum):
    WRONG_OWNER = "VSL-OWN-001"
    BAD_DOCUMENT = document_lines.BAD_DOCUMENT
    FINANCIAL_FIELD = document_lines.FINANCIAL_FIELD
    OVER_LIMIT = document_lines.OVER_LIMIT
    CONFLICT = "VSL-DOC-004"
    RECEIPT_GIVEN = "VSL-DOC-005"
    DATED_AHEAD = "VSL-DOC-006"
    CHANGED_MEANWHILE = "VSL-DOC-007"
    BAD_KEY = "VSL-KEY-001"
    OTHER_DATABASE = "VSL-DB-001"
    FILE_DAMAGED = "VSL-DB-002"
    COPY_DAMAGED = "VSL-DB-003"
    DAMAGED = "VSL-PKT-001"
    NUMBER_REUSED = "VSL-PKT-002"
    UNKNOWN_VERSION = "VSL-PKT-003"
    BASE_MISSING = "VSL-PKT-004"
    SHIP_RESTORED = "VSL-RST-001"
    SHORE_RESTORED = "VSL-RST-002"
