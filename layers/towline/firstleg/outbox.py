"""An outbox item, and how each answer of Finance moves it. The outbox owns an event until Finance has stored it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, Literal, get_args

from towline import exact_json
from towline.cases.model import Attempt, with_attempt
from towline.contract.codes import Code
from towline.contract.delivery import ConsumerStatus
from towline.contract.envelope import EVENT_VERSION, PARENT_FIELD, EventType, FeeRef, canonical_hash
from towline.firstleg.model import Version
from towline.model import Instant, iso
from towline.settings import Retry
from towline.store.records import IndexKey, Key, Record, due_index_key, joined

PRODUCER = "firstleg-service"
STREAM_GRACE_SECONDS = 30
"""How long a new item is left to its stream record."""
LEASE_SECONDS = 60
"""How long an attempt may take before another starts: the relay's own timeout."""
MAX_MESSAGE_CHARACTERS = 300

Status = Literal["PENDING", "HELD", "RETRYING", "DELIVERED", "FAILED", "REJECTED"]
WAITING: tuple[Status, ...] = ("PENDING", "RETRYING", "HELD")


class OutboxItem(Record):
    KIND: ClassVar[str] = "outbox"

    event_id: str
    envelope: str
    """Frozen: every attempt sends these bytes."""
    fee: FeeRef
    tenant_id: str
    trace_id: str
    created_at: Instant
    status: Status
    due: Instant | None = None
    attempts: int = 0
    ticket: str = ""
    code: str | None = None
    delivered_at: Instant | None = None
    failures: tuple[Attempt, ...] = ()

    @property
    def key(self) -> Key:
        return outbox_key(self.event_id)

    @property
    def spot(self) -> IndexKey | None:
        return due_index_key(self.status, self.event_id, self.due, self.created_at) if self.due else None


def outbox_key(event_id: str) -> Key:
    return Key(joined("outbox", event_id))


def event_id_for(fee: FeeRef, event_type: EventType) -> str:
    return f"FIRSTLEG_FEE:{fee.source_type}:{fee.parent_id}:{fee.fee_id}:{fee.fee_version}:{event_type}"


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


@dataclass(frozen=True)
class Outcome:
    """What one attempt came to."""

    status: Literal["DELIVERED", "RETRYING", "REJECTED"]
    code: str
    message: str
    consumer_status: str | None = None


def outcome_of(event_id: str, http_status: int, reply: dict[str, Any] | None) -> Outcome:
    """The relay's table. `reply` is the body, if it is a JSON object."""
    reply = reply or {}
    code = str(reply["code"])[:64] if type(reply.get("code")) in (str, int) else ""
    said = reply["message"][:MAX_MESSAGE_CHARACTERS] if isinstance(reply.get("message"), str) else ""
    message = f"Finance answered HTTP {http_status}" + f", code {code}" * bool(code) + f": {said}" * bool(said)
    if http_status != 200:
        refused = 400 <= http_status < 500 and http_status not in (408, 429)
        known_code = code if refused and code in tuple(Code) and code != Code.OK else f"HTTP-{http_status}"
        return Outcome("REJECTED" if refused else "RETRYING", known_code, message)
    data = reply["data"] if isinstance(reply.get("data"), dict) else {}
    if not code or data.get("eventId") not in (None, event_id):
        return Outcome("RETRYING", "BAD-REPLY", "The answer was HTTP 200, but not Finance's reply to this event")
    if data.get("consumerStatus") in get_args(ConsumerStatus):
        return Outcome("DELIVERED", code, message, data["consumerStatus"])
    if code in (Code.OK, Code.DUPLICATE):
        return Outcome("DELIVERED", code, message)
    return Outcome("RETRYING" if code == Code.SOURCE_MISSING else "REJECTED", code, message)


def claimed(item: OutboxItem, ticket: str, now: datetime) -> OutboxItem:
    """Spends an attempt. Writing this first keeps the queue and the sweeper from both spending it."""
    status = "PENDING" if item.status == "HELD" else item.status
    return item.but(
        status=status, attempts=item.attempts + 1, ticket=ticket, due=now + timedelta(seconds=LEASE_SECONDS)
    )


@dataclass(frozen=True)
class Try:
    """An attempt in flight: the item as it stood at the start, and the attempt's number and ticket."""

    item: OutboxItem
    number: int
    ticket: str


def after(item: OutboxItem, attempt: Try, outcome: Outcome, retry: Retry, now: datetime) -> OutboxItem | None:
    """The item once an attempt has ended, or None where the news comes too late to count."""
    if item.status == "DELIVERED":
        return None
    attempts = max(item.attempts, attempt.number)
    if outcome.status == "DELIVERED":
        return item.but(status="DELIVERED", code=outcome.code, attempts=attempts, due=None, ticket="", delivered_at=now)
    if (item.attempts, item.status) != (attempt.item.attempts, attempt.item.status):
        return None
    failure = Attempt(at=now, code=outcome.code, message=outcome.message)
    item = item.but(attempts=attempts, code=outcome.code, failures=with_attempt(item.failures, failure))
    if item.status not in WAITING:  # an operator's replay
        return item
    if outcome.status == "REJECTED" or attempts >= retry.max_attempts:
        return given_up(item, "REJECTED" if outcome.status == "REJECTED" else "FAILED")
    due = now + timedelta(seconds=retry.delay_after(attempts))
    return item.but(status="RETRYING", due=due, ticket=attempt.ticket)


def given_up(item: OutboxItem, status: Status = "FAILED") -> OutboxItem:
    return item.but(status=status, due=None, ticket="", code=item.code or "NO-ANSWER")
