"""Notes what the journal has of bills and payments and the table has not, and holds the fees of such a bill."""

from datetime import datetime

from towline.billing import transfers
from towline.billing.claims import MAX_STEP_BYTES, lines_of
from towline.billing.model import Bill, Lost, MoneyFacts, Refund, Settlement
from towline.billing.store import head_key_of
from towline.billing.views import LostView
from towline.finance.model import FeeHead
from towline.store.records import key_of
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

FEES_PER_STEP = 90


def note(work: UnitOfWork, tenant_id: str, facts: MoneyFacts) -> bool:
    """Says whether the table lacks this state."""
    new, subject, (kind, name) = Lost(tenant_id=tenant_id, facts=facts), facts.subject, facts.name
    noted = work.get(Lost, key_of(new))
    known = work.get(type(subject), key_of(subject))
    if (facts.gone and known is None) or _includes(known, subject):
        if noted and facts.released:
            work.delete(key_of(noted))
        if known is None and kind != "bill":
            transfers.free_id(work, kind, tenant_id, name, subject.bill_id)
        return False
    if facts.released or not (noted and _includes(noted.facts.subject, subject)):
        work.put(new)
    if kind != "bill":
        transfers.take_id(work, kind, tenant_id, name, subject.bill_id)
    return True


def _includes(known: Bill | Settlement | Refund | None, state: Bill | Settlement | Refund) -> bool:
    """Whether `known` is that state, or follows from it."""
    if isinstance(known, Bill) and isinstance(state, Bill):
        return known.status in ("ISSUED", "VOIDED") and known.history[: len(state.history)] == state.history
    return known is not None and known.status in (state.status, "REVERSED")


def hold_fees(table: Table, lost: Lost, deadline: datetime) -> bool:
    """Holds each fee that the bill ever had. Says whether it is done."""

    def step(work: UnitOfWork) -> bool:
        current = work.get(Lost, key_of(lost))
        bill = current and current.facts.bill
        if not (current and bill and current.held < bill.history[0].line_count):
            return True
        lines = lines_of(work, bill, 1)[current.held :][:FEES_PER_STEP]
        work.load(map(head_key_of, lines))
        held, size = current.held, 0
        for line in lines:
            head = work.get(FeeHead, head_key_of(line)) or FeeHead.placeholder(line.fee, bill.tenant_id)
            work.put(head.but(lost_bills=head.lost_bills | {bill.bill_id: line.fee_version}))
            held, size = held + 1, size + (len(head.source.snapshot.encode()) if head.source else 0)
            if size > MAX_STEP_BYTES:
                break
        return not lines or work.put(current.but(held=held)).held == bill.history[0].line_count

    while not table.change(step, [lost]):
        if table.clock.now() >= deadline:
            return False
        lost = table.get(Lost, key_of(lost)) or lost
    return True


def view(lost: Lost) -> LostView:
    subject, (kind, name) = lost.facts.subject, lost.facts.name
    if isinstance(subject, Bill):
        first, last = subject.history[0], subject.history[-1]
        amount, made_at, at, actor = last.total, first.at, last.at, last.actor
        state = f"{subject.status}, version {subject.version}"
    else:
        amount, made_at, state = subject.amount, subject.recorded_at, subject.status
        at, actor = subject.reversed_at or made_at, subject.reversed_by or subject.recorded_by
    return LostView(
        kind=kind,
        id=name,
        tenant_id=lost.tenant_id,
        bill_id=subject.bill_id,
        state=state,
        amount=amount,
        made_at=made_at,
        changed_at=at,
        changed_by=actor,
    )
