"""The inbox table: what Finance does with an event. The first row that matches decides.

Row 1, the token, is the gateway's. The rows are numbered as in docs/fees.md.
"""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from towline import exact_json
from towline.contract.codes import Code
from towline.contract.delivery import ConsumerStatus
from towline.contract.envelope import PARENT_FIELD, Event, EventType, Malformed, stored_event
from towline.contract.plain import must_be_plain
from towline.contract.snapshot import MAX_SNAPSHOT_BYTES, Identity, Snapshot, SnapshotAnswer
from towline.errors import Invalid
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import FeeHead, Period, Source
from towline.model import BAD_TIME, MAX_ID_BYTES

MAX_NAME_CHARACTERS = 256
_BILLED_FIELDS = ("customerId", "customerName", "supplierId", "supplierName", "feeItemCode", "feeItemName")


@dataclass(frozen=True)
class Verdict:
    row: int
    status: ConsumerStatus
    code: Code
    message: str
    takes_id: bool = True
    """False where the body may be a damaged copy, which must not block the true event."""
    confirms: bool = False
    """Firstleg has confirmed this version, so the head moves to it, even if the version is refused."""
    voids: bool = False
    snapshot: Snapshot | None = None
    """Set where a new source is to be stored."""
    ordinary: bool = False
    """A refusal that needs no person."""

    @property
    def needs_a_person(self) -> bool:
        return self.status in ("REJECTED", "CONFLICT", "SOURCE_UNAVAILABLE") and not self.ordinary


@dataclass(frozen=True)
class Duplicate:
    first: InboxRecord


@dataclass(frozen=True)
class NeedsSnapshot:
    """Nothing can be decided until Firstleg answers."""

    why: str = ""


@dataclass(frozen=True)
class Facts:
    """What Finance holds about an event, and what Firstleg said, if it was asked."""

    known: InboxRecord | None = None
    head: FeeHead | None = None
    period: Period = field(default_factory=Period)
    answer: SnapshotAnswer | None = None
    tenant_is_customer: bool = False
    replaying: bool = False
    damage: str | None = None
    """Why the head and the period are unknown."""
    in_hindsight: bool = False
    """The period is the one under which the event was first decided."""


def decide(event: Event | Malformed, facts: Facts) -> Verdict | Duplicate | NeedsSnapshot:
    if isinstance(event, Malformed):
        row = 2 if event.code is Code.UNSUPPORTED_VERSION else 3
        return Verdict(row, "REJECTED", event.code, event.message, takes_id=False)

    known, head, answer, fee = facts.known, facts.head, facts.answer, event.fee
    if known and known.holds_id:
        # A replay passes over these rows, unless the first event has taken effect or still may.
        if not is_copy_of(event, known):
            if not facts.replaying or known.status in ("ACCEPTED", "PENDING_SOURCE"):
                message = f"This eventId came before with other content, which is {known.status}."
                return Verdict(4, "CONFLICT", Code.OTHER_CONTENT, message, takes_id=False)
        elif is_lost(event, facts):
            pass
        elif known.status == "ACCEPTED" or not (facts.replaying or known.status == "PENDING_SOURCE"):
            return Duplicate(known)
    if event.has_misspelt_time and not (known and is_copy_of(event, known)):
        return Verdict(3, "REJECTED", Code.BAD_ENVELOPE, f"occurredAt: {BAD_TIME}", takes_id=False)
    if event.claimed_hash != event.true_hash:
        message = f"payloadHash: does not match the payload, whose RFC 8785 form hashes to {event.true_hash}"
        return Verdict(6, "REJECTED", Code.HASH_MISMATCH, message, takes_id=False)
    if facts.damage:
        return Verdict(11, "PENDING_SOURCE", Code.SOURCE_MISSING, f"{facts.damage} The event waits for it.")
    if head and (head.tenant_id, head.parent_id) != (event.envelope.tenant_id, fee.parent_id):
        return Verdict(7, "REJECTED", Code.OTHER_OWNER, "The fee is known under another tenant or parent.", False)
    if head and (fee.fee_version < head.latest or (fee.fee_version == head.latest and head.voided)):
        return Verdict(8, "STALE", Code.OK, f"stale: version {head.latest} is {'voided' if head.voided else 'later'}")

    if answer is None or answer.outcome == "UNREACHABLE":
        return NeedsSnapshot(answer.detail if answer else "")
    if answer.outcome == "DENIED":
        return Verdict(10, "REJECTED", Code.BAD_TOKEN, "Firstleg refused the service token for the snapshot.")
    dto = exact_json.loads(answer.dto) if answer.outcome == "FOUND" else {}
    version = dto.get("feeVersion")
    if answer.outcome == "MISSING" or (type(version) is int and version < fee.fee_version):
        return Verdict(11, "PENDING_SOURCE", Code.SOURCE_MISSING, "Firstleg has no snapshot of this version yet.")
    if name := ("tenant or parent" if answer.outcome == "OTHER_OWNER" else _differing_field(event, dto, facts)):
        return Verdict(12, "REJECTED", Code.OTHER_OWNER, f"The snapshot's {name} differs from the event's.", False)
    if fault := _identity_fault(event, answer, dto, facts):  # a snapshot that names no fee confirms no version
        return Verdict(20, "REJECTED", Code.BAD_SNAPSHOT, fault)
    publication = dto.get("publicationStatus")
    if version != fee.fee_version and publication in ("PUBLISHED", "VOIDED"):
        return Verdict(13, "STALE", Code.OK, f"stale: Firstleg is at version {version}")
    if version != fee.fee_version:
        return Verdict(14, "PENDING_SOURCE", Code.SOURCE_MISSING, f"Firstleg shows version {version}, unpublished.")
    if event.type is EventType.VOIDED and publication != "VOIDED":
        message = "The event voids the fee, but the snapshot's publicationStatus is not VOIDED."
        return Verdict(15, "REJECTED", Code.SOURCE_STATE, message)
    if event.type is EventType.VOIDED:
        return Verdict(16, "ACCEPTED", Code.OK, "accepted", confirms=True, voids=True)
    if publication != "PUBLISHED":  # where it is VOIDED, the void event follows
        message = "The snapshot's publicationStatus is not PUBLISHED."
        return Verdict(17, "REJECTED", Code.NOT_PUBLISHED, message, ordinary=publication == "VOIDED")

    if head and head.latest == fee.fee_version and (stored := head.source):
        if (stored.payload_hash, stored.source_hash) != (event.true_hash, dto.get("sourceHash")):
            message = "This version is stored with another payloadHash or sourceHash."
            return Verdict(18, "CONFLICT", Code.HASH_MISMATCH, message, confirms=True)
        return Verdict(19, "ACCEPTED", Code.OK, "accepted", confirms=True)
    try:
        snapshot = Snapshot.read(dto)
        stored_dto = exact_json.loads(head.source.snapshot) if head and head.source else {}
        names = (*_BILLED_FIELDS, *(() if head else _expected(event, facts)))
        must_be_plain({name: dto.get(name) for name in names if dto.get(name) != stored_dto.get(name)})
    except Invalid as error:
        return Verdict(20, "REJECTED", Code.BAD_SNAPSHOT, f"In the snapshot, {error}", confirms=True)
    if snapshot.review_status != "APPROVED":
        return Verdict(21, "REJECTED", Code.SOURCE_STATE, "The snapshot's reviewStatus is not APPROVED.", confirms=True)
    if snapshot.total_amount <= 0:
        return Verdict(22, "REJECTED", Code.NOT_POSITIVE, "The snapshot's totalAmount is zero or less.", confirms=True)
    if event.type is EventType.PUBLISHED and facts.period.is_closed(snapshot.business_date):
        message = f"businessDate lies in the period closed through {facts.period.closed_through}; adjust the fee."
        return Verdict(23, "REJECTED", Code.PERIOD_CLOSED, message, confirms=True)
    return Verdict(24, "ACCEPTED", Code.OK, "accepted", confirms=True, snapshot=snapshot)


def is_lost(event: Event, facts: Facts) -> bool:
    """Whether the fee's head has lost what this event, which Finance has on record, did to it."""
    head, voids = facts.head, event.type is EventType.VOIDED
    return head is not None and head.lacks_a_change and head.is_before(event.fee.fee_version, voids)


def casts_doubt(event: Event, facts: Facts, outcome: Verdict | Duplicate | NeedsSnapshot) -> bool:
    """Whether Firstleg may have been restored, and made this event anew. It may also be merely late."""
    head, known = facts.head, facts.known
    if head is None or head.tenant_id != event.envelope.tenant_id:
        return False
    if head.voided or head.source is None:
        return head.voided and isinstance(outcome, NeedsSnapshot) and event.type is not EventType.VOIDED
    if isinstance(outcome, Duplicate) and event.text != outcome.first.envelope:
        return event.envelope.occurred_at != stored_event(outcome.first.envelope).envelope.occurred_at
    if isinstance(outcome, Verdict) and outcome.row == 4 and known:
        return event.envelope.source_hash not in (None, stored_event(known.envelope).envelope.source_hash)
    return isinstance(outcome, Verdict) and outcome.row == 8


def why_behind(head: FeeHead, answer: SnapshotAnswer) -> str | None:
    """How Firstleg's answer about the head's own version shows that it no longer has that."""
    assert head.source is not None
    dto, ours = exact_json.loads(answer.dto or "{}"), f"Finance has version {head.latest}"
    version = dto.get("feeVersion")
    if answer.outcome in ("MISSING", "OTHER_OWNER"):
        return f"{ours}, and Firstleg no longer has it."
    if type(version) is int and version < head.latest:
        return f"{ours}, and Firstleg is back at version {version}."
    if version == head.latest and dto.get("sourceHash") != head.source.source_hash:
        return f"{ours}, and Firstleg now has other content under that number."
    return None


def forgot_the_void(head: FeeHead, answer: SnapshotAnswer | None) -> bool:
    dto = exact_json.loads(answer.dto) if head.voided and answer and answer.dto else {}
    return (dto.get("feeVersion"), dto.get("publicationStatus")) == (head.latest, "PUBLISHED")


def came_after(event: Event, head: FeeHead | None) -> int | None:
    """The higher `sequence` that an earlier event of this fee had, if any."""
    return head.highest_sequence if head and head.highest_sequence > event.envelope.sequence else None


def is_copy_of(event: Event, known: InboxRecord) -> bool:
    return event.text == known.envelope or event.same_content(stored_event(known.envelope))


def _expected(event: Event, facts: Facts) -> dict[str, str]:
    fee, tenant_id = event.fee, event.envelope.tenant_id
    fields = {"tenantId": tenant_id, "sourceType": fee.source_type, "feeId": fee.fee_id}
    fields[PARENT_FIELD[fee.source_type]] = fee.parent_id
    return fields | ({"customerId": tenant_id} if facts.tenant_is_customer else {})


def _differing_field(event: Event, dto: dict[str, Any], facts: Facts) -> str | None:
    given = ((name, dto.get(name), value) for name, value in _expected(event, facts).items())
    return next((name for name, found, value in given if found not in (None, "") and str(found) != value), None)


def _identity_fault(event: Event, answer: SnapshotAnswer, dto: dict[str, Any], facts: Facts) -> str | None:
    if answer.outcome == "TOO_LARGE":
        return f"The snapshot is larger than {MAX_SNAPSHOT_BYTES:,} bytes."
    try:
        Identity.read(dto)
    except Invalid as error:
        return f"In the snapshot, {error}"
    missing = (name for name, value in _expected(event, facts).items() if dto.get(name) != value)
    return next((f"In the snapshot, {name}: required, as a string" for name in missing), None)


def new_source(event: Event, snapshot: Snapshot, dto_text: str, gap: bool, posting_date: date, now: datetime) -> Source:
    party, name, category = snapshot.customer_id, snapshot.customer_name, ""
    if snapshot.direction == "PAYABLE":
        dto = exact_json.loads(dto_text)
        party, name, category = (str(dto.get(key) or "") for key in ("supplierId", "supplierName", "supplierCategory"))
    return Source(
        version=event.fee.fee_version,
        event_id=event.id,
        payload_hash=event.true_hash,
        source_hash=snapshot.source_hash,
        sequence=event.envelope.sequence,
        accepted_at=now,
        version_gap=gap,
        direction=snapshot.direction,
        counterparty_id=party if len(party.encode()) <= MAX_ID_BYTES else "",
        counterparty_name=name[:MAX_NAME_CHARACTERS],
        supplier_category=category.strip(),
        currency=snapshot.currency,
        total_amount=snapshot.total_amount,
        posting_date=posting_date,
        snapshot=dto_text,
    )
