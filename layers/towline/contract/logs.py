"""The fields that the contract wants on every log line about an event."""

from typing import Any

from towline.contract.envelope import FeeRef


def event_fields(
    event_id: str | None,
    trace_id: str,
    tenant_id: str | None,
    fee: FeeRef | None,
    attempt: int | None,
    consumer_status: str | None,
) -> dict[str, Any]:
    """What is unknown reads "-", so that every line has every field."""
    fields = {
        "eventId": event_id,
        "traceId": trace_id,
        "tenantId": tenant_id,
        "aggregateId": fee and fee.parent_id,
        "sourceFeeId": fee and fee.fee_id,
        "sourceFeeVersion": fee and fee.fee_version,
        "attempt": attempt,
        "consumerStatus": consumer_status,
    }
    return {name: "-" if value is None else value for name, value in fields.items()}
