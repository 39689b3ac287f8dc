"""How an event travels to Finance, singly or in a batch, and what Finance answers."""

import re
import secrets
from typing import Annotated, Literal

from pydantic import Field

from towline.errors import described
from towline.model import Input, Model

EVENT_PATH = "/internal/finance/v1/fee-source-events"
BATCH_PATH = f"{EVENT_PATH}/batch"
SERVICE_TOKEN_HEADER = "X-Internal-Service-Token"
TRACE_ID_PATTERN = described(r"^[!-~]{1,128}$", "must be a short text of Latin letters, digits and signs")
MAX_BATCH_EVENTS = 25
MAX_BATCH_BYTES = 1024 * 1024

ConsumerStatus = Literal["ACCEPTED", "STALE", "PENDING_SOURCE", "SOURCE_UNAVAILABLE", "REJECTED", "CONFLICT"]


def trace_headers(trace_id: str) -> dict[str, str]:
    """A trace ID that came in a `traceparent` goes on in one too."""
    is_w3c = re.fullmatch("[0-9a-f]{32}", trace_id)
    return {"X-Trace-Id": trace_id} | ({"traceparent": f"00-{trace_id}-{secrets.token_hex(8)}-01"} if is_w3c else {})


class Consumed(Model):
    """Finance has stored the event and owns it from now on, whatever it decided."""

    event_id: str | None
    consumer_status: ConsumerStatus
    source_id: str | None = None


class BatchEntry(Input):
    body: str = Field(description="The envelope as text, exactly as the single route would get it")
    trace_id: Annotated[str, Field(pattern=TRACE_ID_PATTERN)] | None = None
    attempt: int | None = Field(default=None, strict=True, ge=1, lt=2**31)


class Batch(Input):
    events: list[BatchEntry] = Field(min_length=1, max_length=MAX_BATCH_EVENTS)


class EventReply(Model):
    """What the single route would have answered."""

    http_status: int = Field(default=200, strict=True)
    code: str
    message: str
    data: Consumed | None = None
    replay: str | None = None


class BatchReply(Model):
    items: list[EventReply]
