"""The event envelope, and what makes two copies of it the same event."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
lazy import rfc8785  # only the shore has it, and only the shore hashes

from towline import exact_json
from towline.contract.codes import Code
from towline.errors import Invalid
from towline.model import EventId, Id, LenientInstant, Model, Text, digest, is_misspelt_time

EVENT_VERSION = 1
MAX_EVENT_BYTES = 256 * 1024
MAX_FEE_VERSION = 2**31 - 1
_LARGEST_EXACT_DOUBLE = 2**53 - 1

SourceType = Literal["INBOUND", "CONTAINER"]
FeeVersion = Annotated[int, Field(strict=True, ge=1, le=MAX_FEE_VERSION)]
PARENT_FIELD: dict[SourceType, str] = {"INBOUND": "inboundId", "CONTAINER": "containerId"}


class EventType(StrEnum):
    PUBLISHED = "FIRSTLEG_FEE_PUBLISHED"
    ADJUSTED = "FIRSTLEG_FEE_ADJUSTED"
    VOIDED = "FIRSTLEG_FEE_VOIDED"
    SENT = "FIRSTLEG_FEE_SENT"  # the older name of PUBLISHED


class FeeRef(Model):
    """One version of one fee."""

    source_type: SourceType
    parent_id: str
    fee_id: str
    fee_version: int


class Payload(Model):
    inbound_id: Id | None = None
    container_id: Id | None = None
    fee_id: Id
    fee_version: FeeVersion


class Envelope(Model):
    """Unknown fields are allowed and kept, and those of the payload count towards its hash."""

    event_id: EventId
    event_type: EventType
    event_version: int = Field(strict=True, ge=EVENT_VERSION, le=EVENT_VERSION)
    producer: Text
    occurred_at: LenientInstant
    tenant_id: Id
    aggregate_type: SourceType
    aggregate_id: Id
    sequence: int = Field(strict=True, ge=0, lt=2**63)
    idempotency_key: Text
    payload_hash: Text = Field(description="SHA-256, in hex, of the RFC 8785 form of the payload")
    source_hash: Text | None = None
    payload: Payload

    @model_validator(mode="after")
    def _names_one_parent(self) -> Self:
        parent = self.payload.inbound_id if self.aggregate_type == "INBOUND" else self.payload.container_id
        if parent != self.aggregate_id:
            raise ValueError(f"aggregateId: must equal payload.{PARENT_FIELD[self.aggregate_type]}")
        return self


def _as_doubles(value: Any) -> Any:
    """RFC 8785 reads every number as an IEEE double."""
    if isinstance(value, dict):
        return {key: _as_doubles(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_doubles(inner) for inner in value]
    if isinstance(value, Decimal) or (isinstance(value, int) and abs(value) > _LARGEST_EXACT_DOUBLE):
        return float(Decimal(value))
    return value


def canonical(value: Any) -> bytes:
    return rfc8785.dumps(_as_doubles(value))


def event_id_for(fee: FeeRef, event_type: EventType) -> str:
    return f"FIRSTLEG_FEE:{fee.source_type}:{fee.parent_id}:{fee.fee_id}:{fee.fee_version}:{event_type}"


def canonical_hash(value: Any) -> str:
    return digest(canonical(value))


@dataclass(frozen=True)
class Event:
    """A valid envelope, with the text that it came as."""

    text: str
    envelope: Envelope
    true_hash: str
    has_misspelt_time: bool
    """Of `occurredAt`. It refuses a new event, and not one that is stored."""

    @property
    def id(self) -> str:
        return self.envelope.event_id

    @property
    def type(self) -> EventType:
        sent_as = self.envelope.event_type
        return EventType.PUBLISHED if sent_as is EventType.SENT else sent_as

    @property
    def claimed_hash(self) -> str:
        return self.envelope.payload_hash.lower().removeprefix("sha256:")

    @cached_property
    def fee(self) -> FeeRef:
        envelope, payload = self.envelope, self.envelope.payload
        return FeeRef(
            source_type=envelope.aggregate_type,
            parent_id=envelope.aggregate_id,
            fee_id=payload.fee_id,
            fee_version=payload.fee_version,
        )

    def same_content(self, other: Event) -> bool:
        mine, theirs = self.envelope.source_hash, other.envelope.source_hash
        return self._content() == other._content() and (mine is None or theirs is None or mine == theirs)

    def _content(self) -> tuple[object, ...]:
        return self.type, self.envelope.tenant_id, self.fee, self.true_hash, self.claimed_hash


@dataclass(frozen=True)
class Malformed:
    """A body that is no envelope of this version, with its `eventId` if that much can be read."""

    code: Code
    message: str
    event_id: str | None = None


class _Named(Model):
    event_id: EventId


def _readable_id(value: Any) -> str | None:
    try:
        return _Named.read(value).event_id
    except Invalid:
        return None


def read_event(body: bytes) -> Event | Malformed:
    value = None
    try:
        value = exact_json.loads(body)
        if not isinstance(value, dict):
            raise Invalid("The body must be a JSON object.")
        version = value.get("eventVersion")
        if type(version) is int and version != EVENT_VERSION:
            message = f"eventVersion: only version {EVENT_VERSION} is supported"
            return Malformed(Code.UNSUPPORTED_VERSION, message, _readable_id(value))
        return Event(
            body.decode(), Envelope.read(value), canonical_hash(value["payload"]), is_misspelt_time(value["occurredAt"])
        )
    except Invalid as error:
        return Malformed(Code.BAD_ENVELOPE, str(error), _readable_id(value))
    except rfc8785.CanonicalizationError:
        return Malformed(Code.BAD_ENVELOPE, "payload: holds a number too large to hash", _readable_id(value))


def stored_event(text: str) -> Event:
    """An event that was valid when it was stored."""
    event = read_event(text.encode())
    if isinstance(event, Malformed):
        raise ValueError(f"a stored event is damaged: {event.message}")
    return event
