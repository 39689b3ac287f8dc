"""The bills and payments that a restore lost. A person enters each again, exactly as it was, or releases it."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.billing import claims, rules, transfers
from towline.billing.bills import Bills, NewBill
from towline.billing.claims import lines_of, new_version
from towline.billing.gate import RestoreGate
from towline.billing.losses import hold_fees, view
from towline.billing.model import (
    ZERO,
    Bill,
    Entry,
    Line,
    Lost,
    LostKind,
    Money,
    MoneyFacts,
    OfBill,
    Refund,
    Settlement,
    Transfer,
    TransferKind,
    request_digest,
)
from towline.billing.store import LOST, find_bill, head_key_of, lost_key, transfer_key
from towline.billing.views import LostView
from towline.budgets import BILL_REQUEST_SECONDS
from towline.contract.codes import Code
from towline.contract.plain import must_be_plain
from towline.errors import NotFound, Refused, Unavailable
from towline.finance.model import FeeHead, PastSource, parse_source_id
from towline.finance.posting import period_at
from towline.finance.store import head_key, source_key
from towline.model import Id, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import joined, key_of
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork


class LostQuery(Paging):
    tenant_id: Id | None = None


def _refused(message: str) -> Refused:
    return Refused(message, code=Code.RESTORED)


class LostMoney:
    def __init__(self, table: Table, bills: Bills, gate: RestoreGate) -> None:
        self._table, self._bills, self._gate = table, bills, gate

    def listed(self, query: LostQuery, caller: Caller) -> Page[LostView]:
        only = caller.within(query.tenant_id).tenant_id
        key_range = KeyRange.under(joined(only, "") if only else "", after=position_of(query), fetch=query.limit)
        found = self._table.partition(Lost, LOST, key_range)
        return page_of(((key_of(each).sk, view(each)) for each in found), query.limit)

    def decide(
        self, enter: bool, kind: LostKind, name: str, tenant_id: str, by: Attribution, caller: Caller
    ) -> list[LostView]:
        """Returns what was decided. A payment is decided on all its bills at once."""
        caller.must_see(tenant_id)
        if not (found := _find(UnitOfWork(self._table), tenant_id, kind, name)):
            raise NotFound(f"No lost {kind} of this ID waits for a decision. `towline audit` shows who made one.")
        self._gate.must_be_repaired()
        if kind == "bill":
            self._decide_bill(enter, found[0], by)
        else:
            self._table.change(lambda work: _decide_transfer(work, enter, _find(work, tenant_id, kind, name), by))
        return list(map(view, found))

    def enter_same_bill(self, bill_id: str, wanted: NewBill, caller: Caller) -> None:
        """A clerk who sends a lost bill's own request again means to enter it."""
        caller.must_see(wanted.tenant_id)
        request = request_digest(wanted.tenant_id, wanted.source_ids)
        for each in _find(UnitOfWork(self._table), wanted.tenant_id, "bill", bill_id):
            if each.facts.bill and each.facts.bill.request == request:
                self.decide(True, "bill", bill_id, wanted.tenant_id, Attribution(actor=caller.name), caller)

    def enter_same_transfer(
        self, kind: TransferKind, name: str, tenant_id: str, shares: dict[str, Money], caller: Caller
    ) -> None:
        caller.must_see(tenant_id)
        entries = (each.facts.subject for each in _find(UnitOfWork(self._table), tenant_id, kind, name))
        if {each.bill_id: Money.part_of(each) for each in entries if isinstance(each, Entry)} == shares:
            self.decide(True, kind, name, tenant_id, Attribution(actor=caller.name), caller)

    def add_bill(self, bill_id: str, wanted: NewBill, by: Attribution, caller: Caller) -> LostView:
        """For a bill of the last minute, which the journal lacks. Its sources may be outdated by now."""
        caller.must_see(wanted.tenant_id)
        must_be_plain({"billId": bill_id})
        if not self._gate.open_cases():
            raise _refused("No restore waits for an answer. Issue the bill as usual.")
        request = request_digest(wanted.tenant_id, wanted.source_ids)

        def add(work: UnitOfWork) -> Lost:
            known = _find(work, wanted.tenant_id, "bill", bill_id)
            if known and known[0].facts.bill and known[0].facts.bill.request == request:
                return known[0]
            if known or find_bill(work, bill_id, wanted.tenant_id):
                raise rules.not_allowed(f"The bill {bill_id} exists. Choose another ID.")
            bill = _as_issued(work, bill_id, wanted, by)
            claims.record(work, bill, "BILL_FOUND_LOST", by)
            return work.put(Lost(tenant_id=bill.tenant_id, facts=MoneyFacts.of(bill)))

        self._hold(added := self._table.change(add))
        return view(added)

    def _hold(self, lost: Lost) -> None:
        if not hold_fees(self._table, lost, self._table.clock.after(BILL_REQUEST_SECONDS / 2)):
            raise Unavailable("The bill's fees are still being held. Send this again.")

    def _decide_bill(self, enter: bool, found: Lost, by: Attribution) -> None:
        self._hold(found)
        deadline = self._table.clock.after(BILL_REQUEST_SECONDS)

        def decide(work: UnitOfWork) -> Bill | None:
            if (lost := work.get(Lost, key_of(found))) is None or (then := lost.facts.bill) is None:
                return None
            known = find_bill(work, then.bill_id, then.tenant_id)
            if known and known.progress:
                raise Unavailable("The bill's last change is still being carried out. Try again in a minute.")
            work.delete(key_of(lost))
            if enter:
                _must_fit(work, then)
                bill = then.but(entered_again=True)
                bill = (
                    bill.but(settled=known.settled, refunded=known.refunded, money_days=known.money_days)
                    if known
                    else bill
                )
                claims.record(work, bill, "BILL_ENTERED_AGAIN", by)
                return self._bills.align(work, bill, period_at(self._table, then.history[-1].at))
            bill = known if known and known.status != "FAILED" else _voided(then, by, work.clock.now())
            claims.record(work, bill, "BILL_RELEASED", by, released=True)
            return self._bills.align(work, bill)

        if bill := self._table.change(decide):
            self._bills.finish(bill, deadline)


def _find(work: UnitOfWork, tenant_id: str, kind: LostKind, name: str) -> list[Lost]:
    bill_ids: Sequence[str] = [name]
    if kind != "bill":
        transfer = work.get(Transfer, transfer_key(kind, tenant_id, name))
        bill_ids = transfer.bill_ids if transfer else []
    work.load(keys := [lost_key(tenant_id, bill_id, kind, name) for bill_id in bill_ids])
    return [each for key in keys if (each := work.get(Lost, key))]


def _voided(bill: Bill, by: Attribution, now: datetime) -> Bill:
    """A lost bill that is released keeps its ID."""
    if bill.status == "VOIDED":
        return bill
    change = bill.history[-1].but(action="VOIDED", at=now, actor=by.actor, reason=by.reason)
    return bill.but(status="VOIDED", history=(*bill.history, change), entered_again=False)


def _must_fit(work: UnitOfWork, bill: Bill) -> None:
    lines = lines_of(work, bill, bill.version) if bill.status == "ISSUED" else []
    work.load(map(head_key_of, lines))
    for line in lines:
        head = work.get(FeeHead, head_key_of(line))
        if head is None or head.is_before(line.fee_version):
            raise _refused(f"Finance does not have {line.source_id} back yet. Run `towline reconcile --repair`.")
        current = not head.voided and head.latest == line.fee_version
        if current and (head.source and str(head.source.total_amount)) != line.total_amount:
            raise _refused(
                f"{line.source_id} was billed at {line.total_amount}, and has come back with another amount, or "
                "was refused. Adjust the fee once more, and then enter the bill."
            )
        if head.claim and head.claim.bill_id != bill.bill_id:
            other = head.claim.bill_id
            first = "Enter its lost change" if other in head.lost_bills else "Void that, or release this one,"
            raise _refused(f"The fee of {line.source_id} is on the bill {other}. {first} first.")


def _decide_transfer(work: UnitOfWork, enter: bool, shares: list[Lost], by: Attribution) -> None:
    for lost in shares:
        entry, (kind, name) = lost.facts.subject, lost.facts.name
        assert not isinstance(entry, Bill)
        known, bill = work.get(type(entry), key_of(entry)), find_bill(work, entry.bill_id, lost.tenant_id)
        work.delete(key_of(lost))
        if not enter:
            undone = entry.but(status="REVERSED", reversed_at=work.clock.now(), reversed_by=by.actor, reason=by.reason)
            facts = MoneyFacts.of(known or undone).but(released=True, gone=known is None)
            detail = f"{name}: {entry.amount}"
            audit(
                work,
                entry.bill_id,
                f"{kind.upper()}_RELEASED",
                by,
                tenant_id=lost.tenant_id,
                detail=detail,
                facts=facts,
            )
            if known is None and kind != "bill":
                transfers.free_id(work, kind, lost.tenant_id, name, entry.bill_id)
            continue
        if bill is None or work.get(Lost, lost_key(lost.tenant_id, entry.bill_id, "bill", entry.bill_id)):
            raise _refused(f"Enter the bill {entry.bill_id} first.")
        if bill.status != "ISSUED" and not bill.entered_again and _counted(entry):
            raise _refused(f"The bill {bill.bill_id} was released. Release this too, and enter it on another bill.")
        change = _counted(entry) - _counted(known)
        bill = (
            bill.but(settled=bill.settled + change) if kind == "payment" else bill.but(refunded=bill.refunded + change)
        )
        if bill.paid < 0:
            raise _refused(f"More would be refunded on {bill.bill_id} than was paid. Enter its other lost items first.")
        transfers.audited(work, bill, f"{kind.upper()}_ENTERED_AGAIN", by, entry)


def _counted(entry: Settlement | Refund | None) -> Decimal:
    return Decimal(entry.amount) if entry and entry.status == "STANDING" else ZERO


def _as_issued(work: UnitOfWork, bill_id: str, wanted: NewBill, by: Attribution) -> Bill:
    heads = [_at_its_version(work, source_id, wanted.tenant_id) for source_id in wanted.source_ids]
    party = rules.party_of(heads[0])
    lines: list[Line] = sorted(map(rules.line_of, heads), key=head_key_of)
    if any(rules.party_of(head) != party for head in heads) or len(set(map(head_key_of, lines))) < len(lines):
        raise Refused("A bill has one direction and counterparty, and each fee once.", code=Code.UNBILLABLE)
    assert party and heads[0].source
    issue = new_version(work, OfBill(bill_id=bill_id, scope=wanted.tenant_id), 1, lines, by)
    return Bill(
        **dict(party),
        bill_id=bill_id,
        scope=wanted.tenant_id,
        counterparty_name=heads[0].source.counterparty_name,
        request=request_digest(wanted.tenant_id, wanted.source_ids),
        status="ISSUED",
        history=(issue,),
    )


def _at_its_version(work: UnitOfWork, source_id: str, tenant_id: str) -> FeeHead:
    """The fee's head as it was when this source was its latest."""
    name = parse_source_id(source_id)
    head = work.get(FeeHead, head_key(*name[:2])) if name else None
    holder = head if head and name and head.latest == name.version else name and work.get(PastSource, source_key(*name))
    if not (head and holder and holder.source and head.tenant_id == tenant_id):
        raise Refused(f"{source_id} is no source of this tenant.", code=Code.UNBILLABLE)
    if others := [*head.lost_bills, *([head.claim.bill_id] if head.claim else [])]:
        raise _refused(f"The fee of {source_id} is on the bill {others[0]}. Release or void that first.")
    return head.but(latest=holder.source.version, source=holder.source, reposted_on=holder.reposted_on)
