"""An outbox item, and how each answer of Finance moves it. The outbox owns an event until Finance has stored it."""

from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from towline import exact_json
from towline.budgets import STREAM_GRACE_SECONDS
from towline.contract.codes import Code
from towline.contract.delivery import ConsumerStatus
from towline.contract.envelope import EVENT_VERSION, PARENT_FIELD, EventType, FeeRef, canonical_hash
from towline.firstleg.model import Version
from towline.jobs.model import Job, Outcome
from towline.model import Instant, clipped, iso

PRODUCER = "firstleg-service"
MAX_MESSAGE_CHARACTERS = 300

Status = Literal["PENDING", "HELD", "RETRYING", "DELIVERED", "FAILED", "REJECTED"]
WAITING: tuple[Status, ...] = ("PENDING", "RETRYING", "HELD")


class OutboxItem(Job):
    event_id: str
    envelope: str
    """Frozen: every attempt sends these bytes."""
    fee: FeeRef
    tenant_id: str
    trace_id: str
    created_at: Instant
    status: Status
    code: str | None = None
    delivered_at: Instant | None = None


def new_item(
    event_id: str, event_type: EventType, version: Version, sequence: int, trace_id: str, now: datetime, held: bool
) -> OutboxItem:
    fee = version.fee
    parents = dict.fromkeys(PARENT_FIELD.values()) | {PARENT_FIELD[fee.source_type]: fee.parent_id}
    payload = parents | {"feeId": fee.fee_id, "feeVersion": fee.fee_version}
    envelope = {
        "eventId": event_id,
        "eventType": event_type,
        "eventVersion": EVENT_VERSION,
        "producer": PRODUCER,
        "occurredAt": iso(now),
        "tenantId": version.terms.tenant_id,
        "aggregateType": fee.source_type,
        "aggregateId": fee.parent_id,
        "sequence": sequence,
        "idempotencyKey": event_id,
        "payloadHash": canonical_hash(payload),
        "sourceHash": version.source_hash,
        "payload": payload,
    }
    return OutboxItem(
        event_id=event_id,
        envelope=exact_json.dumps(envelope),
        fee=fee,
        tenant_id=version.terms.tenant_id,
        trace_id=trace_id,
        created_at=now,
        status="HELD" if held else "PENDING",
        due=now if held else now + timedelta(seconds=STREAM_GRACE_SECONDS),
    )


def _data_in(reply: dict[str, Any]) -> dict[str, Any]:
    return reply["data"] if isinstance(reply.get("data"), dict) else {}


def consumer_status_in(reply: dict[str, Any]) -> str | None:
    status = _data_in(reply).get("consumerStatus")
    return status if status in get_args(ConsumerStatus) else None


def outcome_of(event_id: str, http_status: int, reply: dict[str, Any]) -> Outcome:
    """The relay's table. `reply` is the body, if it is a JSON object, and otherwise empty."""
    code = str(reply["code"])[:64] if type(reply.get("code")) in (str, int) else ""
    message = f"Finance answered HTTP {http_status}"
    if code:
        message += f", code {code}"
    if isinstance(said := reply.get("message"), str) and said:
        message += f": {clipped(said, MAX_MESSAGE_CHARACTERS)}"
    if http_status != 200:
        refused = 400 <= http_status < 500 and http_status not in (408, 429)
        known_code = code if refused and code in tuple(Code) and code != Code.OK else f"HTTP-{http_status}"
        return Outcome("REFUSED" if refused else "FAILED", known_code, message)
    if not code or _data_in(reply).get("eventId") not in (None, event_id):
        return Outcome("FAILED", "BAD-REPLY", "The answer was HTTP 200, but not Finance's reply to this event")
    if consumer_status_in(reply) or code in (Code.OK, Code.DUPLICATE):
        return Outcome("DONE", code, message)
    return Outcome("FAILED" if code == Code.SOURCE_MISSING else "REFUSED", code, message)


def delivered(item: OutboxItem, attempt: int, outcome: Outcome, now: datetime) -> OutboxItem:
    if item.status == "DELIVERED":
        return item
    return item.but(
        status="DELIVERED", code=outcome.code, attempts=max(item.attempts, attempt), due=None, delivered_at=now
    )


def failed(item: OutboxItem, outcome: Outcome) -> OutboxItem:
    if item.status == "DELIVERED":  # it was only sent again
        return item
    item = item.but(code=outcome.code)
    if item.due:
        return item.but(status="RETRYING")
    if item.status not in WAITING:  # an operator's replay
        return item
    return item.but(status="REJECTED" if outcome.state == "REFUSED" else "FAILED")
