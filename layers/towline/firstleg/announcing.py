"""Stores a version with the event that announces it, and the audit entry that says who asked for it."""

from itertools import count

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.contract.envelope import EventType, FeeRef, event_id_for
from towline.firstleg.model import Act, Sequence, Version
from towline.firstleg.outbox import OutboxItem, new_item
from towline.firstleg.rules import Publication
from towline.firstleg.store import outbox_key, sequence_key, version_key
from towline.settings import Rollout
from towline.store.unit_of_work import UnitOfWork

_ACTIONS = {EventType.PUBLISHED: "APPROVED", EventType.ADJUSTED: "ADJUSTED", EventType.VOIDED: "VOID"}


def announce(work: UnitOfWork, publication: Publication, act: Act, trace_id: str, rollout: Rollout) -> Version:
    version, event_type, fee = publication.version, publication.event_type, publication.version.fee
    held = rollout.hold_changes and event_type is not EventType.PUBLISHED
    if rollout.legacy_event_name and event_type is EventType.PUBLISHED:
        event_type = EventType.SENT
    sequence = work.get(Sequence, sequence_key(fee.source_type, fee.parent_id))
    sequence = sequence or Sequence(source_type=fee.source_type, parent_id=fee.parent_id)
    sequence = work.put(sequence.but(last=sequence.last + 1))
    act = act.but(event_id=_free_event_id(work, fee, event_type))
    work.put(new_item(act.event_id, event_type, version, sequence.last, trace_id, act.at, held))
    terms, by = version.terms, Attribution(actor=act.actor, reason=act.reason)
    detail = f"Version {fee.fee_version}: {terms.total_amount} {terms.currency}"
    audit(
        work,
        act.event_id,
        _ACTIONS[publication.event_type],
        by,
        tenant_id=terms.tenant_id,
        detail=detail,
        attached=[version_key(fee)],
    )
    return work.put(version.but(voided=act) if event_type is EventType.VOIDED else version.but(published=act))


def _free_event_id(work: UnitOfWork, fee: FeeRef, event_type: EventType) -> str:
    """IDs with colons can spell another fee's `eventId` (`a:b` and `c`, `a` and `b:c`). The later one gets a suffix."""
    spelled = event_id_for(fee, event_type)
    candidates = (f"{spelled}:{number}" if number > 1 else spelled for number in count(1))
    return next(each for each in candidates if work.get(OutboxItem, outbox_key(each), likely_absent=True) is None)
