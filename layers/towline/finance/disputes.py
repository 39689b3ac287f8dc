"""A source that is in doubt is held, with a case, until its fee moves on or a person releases it."""

from dataclasses import replace

from towline.audit.model import AUTOMATIC, Attribution
from towline.cases.model import Finding
from towline.cases.store import CaseStore
from towline.contract.codes import Code
from towline.contract.envelope import Event, EventType, FeeRef, event_id_for, stored_event
from towline.finance.arrival import Arrival
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import Dispute, FeeHead
from towline.finance.rules import Duplicate, Facts, NeedsSnapshot, Verdict, why_behind
from towline.finance.store import inbox_key
from towline.store.records import key_of
from towline.store.unit_of_work import UnitOfWork

Outcome = Verdict | Duplicate | NeedsSnapshot


def _case_id(cases: CaseStore, head: FeeHead) -> str:
    return cases.case_id(f"dispute of {head.source_type}:{head.fee_id}")


def hold(cases: CaseStore, work: UnitOfWork, head: FeeHead, dispute: Dispute, cause: str) -> FeeHead:
    billed = f" The fee is on the bill {head.claim.bill_id}." if head.claim else " The fee is held."
    finding = Finding(
        case_id=_case_id(cases, head),
        kind=dispute,
        code=Code.FIRSTLEG_BEHIND if dispute == "FIRSTLEG_BEHIND" else dispute.replace("_", "-"),
        subject=head.source_id(head.latest),
        cause=cause + billed,
        tenant_id=head.tenant_id,
    )
    evidence = {"stored snapshot": head.source.snapshot.encode()} if head.source else {}
    cases.open(work, finding, evidence, recurs=head.disputed is None)
    if head.disputed == dispute:
        work.guard(key_of(head))  # or the case could outlive the hold
        return head
    return work.put(head.but(disputed=dispute))


def lift(cases: CaseStore, work: UnitOfWork, head: FeeHead, by: Attribution = AUTOMATIC) -> FeeHead:
    """Returns the head to be stored."""
    if head.disputed is None:
        return head
    cases.close(work, _case_id(cases, head), "RESOLVED", by)
    return head.but(disputed=None)


def had_a_head(work: UnitOfWork, fee: FeeRef) -> bool:
    """Whether Finance accepted the version before, as far as the contract's way of spelling an `eventId` tells."""
    before = fee.but(fee_version=fee.fee_version - 1)
    work.load(keys := [inbox_key(event_id_for(before, kind)) for kind in EventType if before.fee_version])
    records = filter(None, (work.get(InboxRecord, key) for key in keys))
    return any(each.status == "ACCEPTED" and stored_event(each.envelope).fee == before for each in records)


def heed(cases: CaseStore, work: UnitOfWork, arrival: Arrival, facts: Facts, outcome: Outcome) -> tuple[Facts, Outcome]:
    """Holds the fee where an event has shown that Firstleg is behind Finance. Gives the facts and the outcome after."""
    head, event = facts.head, arrival.event
    conflict = isinstance(outcome, Verdict) and outcome.status == "CONFLICT"
    answer = (
        arrival.answer
        if isinstance(outcome, Verdict) and outcome.row == 18
        else head and arrival.of_head.get(head.latest)
    )
    if not (head and head.source and answer and isinstance(event, Event)) or head.voided:
        return facts, outcome
    if answer.outcome in ("UNREACHABLE", "DENIED"):
        late = event.envelope.occurred_at <= head.source.accepted_at  # so it is older than the version that Finance has
        return facts, outcome if late or conflict else NeedsSnapshot(answer.detail or "Firstleg refused the token")
    if (why := why_behind(head, answer)) is None:
        return facts, outcome
    if conflict:  # which gets a case of its own
        return replace(facts, head=work.put(head.but(disputed="FIRSTLEG_BEHIND"))), outcome
    facts = replace(facts, head=hold(cases, work, head, "FIRSTLEG_BEHIND", f"{why} It has just sent {event.id}."))
    if isinstance(outcome, Verdict):
        outcome = Verdict(8, "CONFLICT", Code.FIRSTLEG_BEHIND, f"{why} The fee is held.", ordinary=True)
    return facts, outcome
