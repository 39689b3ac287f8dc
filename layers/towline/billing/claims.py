"""Keeps the claims on fees in step with their bills, a transaction at a time.

A new bill claims its sources first, in order of ID, and stands once it has them all. A void or a reissue changes the
bill first, and moves the claims afterwards. Either way a fee is claimed for as long as a standing bill shows it.
"""

from collections.abc import Iterable
from itertools import batched

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.billing import rules
from towline.billing.model import (
    LINES_PER_PAGE,
    Bill,
    Change,
    ClaimProgress,
    Fault,
    Line,
    LinePage,
    MoneyFacts,
    OfBill,
    Party,
    Reminder,
    line_numbers,
    span_of,
    total_of,
)
from towline.billing.store import head_key_of, page_keys, part_key, parts_name, reminder_key
from towline.budgets import BILL_REQUEST_SECONDS
from towline.cases.links import Link, Ref
from towline.finance.holds import Supplier
from towline.finance.model import Claim, FeeHead
from towline.finance.posting import post_on
from towline.finance.reversals import Reversal
from towline.finance.store import reversal_key, supplier_key_of
from towline.store.records import Key, key_of
from towline.store.unit_of_work import MAX_ACTIONS, UnitOfWork

SPARE_ACTIONS = 9  # four for the last line; the bill, its reminder, its supplier, the period and an audit entry
MAX_STEP_BYTES = 1_000_000


def lines_of(work: UnitOfWork, bill: Bill, version: int) -> list[Line]:
    return _lines_at(work, bill, version, line_numbers(bill, version))


def link_to_bill(source_id: str, bill: Bill) -> Link:
    """For a source that leaves the bill, so that its trace still has it."""
    to = Ref(kind="bill", id=bill.bill_id, tenant_id=bill.tenant_id)
    return Link(kind="source", id=source_id, to=to, tenant_id=bill.tenant_id)


def parts_of(bill: Bill, version: int) -> list[Key]:
    return [*page_keys(bill, version, line_numbers(bill, version)), part_key(bill, "dropped", version)]


def new_version(work: UnitOfWork, bill: OfBill, version: int, lines: list[Line], by: Attribution) -> Change:
    """Writes its lines. A version that a restore lost, and a person released, may have left its pages."""
    for page, some in enumerate(batched(lines, LINES_PER_PAGE)):
        work.overwrite(LinePage(bill_id=bill.bill_id, scope=bill.scope, version=version, page=page, lines=some))
    return Change(
        version=version,
        action="ISSUED" if version == 1 else "REISSUED",
        at=work.clock.now(),
        actor=by.actor,
        reason=by.reason,
        total=str(total_of(lines)),
        line_count=len(lines),
        line_days=span_of(line.posting_date for line in lines),
    )


def _lines_at(work: UnitOfWork, bill: Bill, version: int, wanted: range) -> list[Line]:
    work.load(keys := page_keys(bill, version, wanted))
    return [
        line
        for page in filter(None, (work.get(LinePage, key) for key in keys))
        for number, line in enumerate(page.lines, page.page * LINES_PER_PAGE)
        if number in wanted
    ]


class Claims:
    def __init__(self, hold_on_gap: bool) -> None:
        self._hold_on_gap = hold_on_gap

    def heads(self, work: UnitOfWork, keys: Iterable[Key]) -> dict[Key, FeeHead]:
        """With their suppliers, read ahead."""
        work.load(keys := list(keys))
        found = {key: head for key in keys if (head := work.get(FeeHead, key))}
        work.load(filter(None, map(supplier_key_of, found.values())))
        return found

    def fault(
        self, work: UnitOfWork, source_id: str, tenant_id: str, head: FeeHead | None, party: Party | None
    ) -> Fault | None:
        key = supplier_key_of(head) if head else None
        return rules.fault_of(
            source_id, tenant_id, head, party, work.get(Supplier, key) if key else None, self._hold_on_gap
        )

    def step(self, work: UnitOfWork, bill: Bill) -> Bill:
        """Does as much of the walk over the bill's lines as fits this transaction, and writes the bill."""
        progress = bill.progress
        if progress is None:
            return self._save(work, bill)
        lines = line_numbers(bill, progress.version)
        wanted = lines[progress.done : progress.done + (MAX_ACTIONS if progress.kind == "claim" else 5 * MAX_ACTIONS)]
        next_lines = _lines_at(work, bill, progress.version, wanted)
        heads = self.heads(work, (head_key_of(line) for line in next_lines))
        if progress.kind == "claim":
            faults = (
                self.fault(work, line.source_id, bill.tenant_id, heads.get(head_key_of(line)), bill)
                for line in next_lines
            )
            if found := tuple(filter(None, faults)):
                return self._save(
                    work, bill.but(faults=found, progress=ClaimProgress(kind="align", version=progress.version))
                )
        standing = (
            {head_key_of(line): line for line in lines_of(work, bill, bill.version)} if bill.status == "ISSUED" else {}
        )
        done, size = progress.done, 0
        for line in next_lines:
            if work.size > MAX_ACTIONS - SPARE_ACTIONS or size > MAX_STEP_BYTES:
                break
            head, written = heads.get(head_key_of(line)) or FeeHead.placeholder(line.fee, bill.tenant_id), work.size
            if progress.kind == "claim":
                self._claim(work, bill, head)
            else:
                self._align(work, bill, head, standing.get(head_key_of(line)))
            done += 1
            size += len(head.source.snapshot.encode()) if head.source and work.size > written else 0
        else:
            done = wanted.stop
        return self._save(
            work, bill.but(progress=progress.but(done=done)) if done < len(lines) else _finished(work, bill)
        )

    def _claim(self, work: UnitOfWork, bill: Bill, head: FeeHead) -> None:
        work.put(head.but(claim=Claim(bill_id=bill.bill_id, fee_version=head.latest)))
        if key := supplier_key_of(head):
            work.guard(key)

    def _align(self, work: UnitOfWork, bill: Bill, head: FeeHead, line: Line | None) -> None:
        """`line` is the fee's on what now stands. A source that is superseded or voided stays so."""
        claim, was_lost = head.claim, bill.bill_id in head.lost_bills
        if was_lost:
            head = work.put(
                head.but(lost_bills={name: at for name, at in head.lost_bills.items() if name != bill.bill_id})
            )
        wanted = Claim(bill_id=bill.bill_id, fee_version=line.fee_version) if line else None
        if (claim and claim.bill_id != bill.bill_id) or (claim == wanted and (claim or not was_lost)):
            return
        now = work.clock.now()
        if claim and bill.status != "BUILDING":
            work.overwrite(link_to_bill(head.source_id(claim.fee_version), bill))
        outdated = claim and head.status != "BILLED"
        if claim and outdated and (task := work.get(Reversal, reversal_key(head.source_id(claim.fee_version)))):
            work.put(task.but(status="DONE", done_at=now))
        if line is None and bill.status != "BUILDING" and head.source and not head.voided:
            before, then = head.posting_date(head.source), bill.progress and bill.progress.period
            day = then.posting_date(before) if then else post_on(work, before)
            head = head if day == before else head.but(reposted_on=day)
        head = work.put(head.but(claim=wanted))
        if line and not head.is_before(line.fee_version, voided=True):  # it changed after the bill was made
            known = work.get(Reversal, reversal_key(line.source_id), likely_absent=True)
            if known and (known.bill_id, known.status) == (bill.bill_id, "OPEN"):
                return
            work.put(
                Reversal(
                    source_id=line.source_id,
                    total_amount=line.total_amount,
                    posting_date=head.reversal_days.get(line.fee_version) or post_on(work, line.posting_date),
                    tenant_id=bill.tenant_id,
                    bill_id=bill.bill_id,
                    cause="VOIDED" if head.latest == line.fee_version else "SUPERSEDED",
                    opened_at=now,
                )
            )

    def _save(self, work: UnitOfWork, bill: Bill) -> Bill:
        known = work.get(Reminder, reminder_key(parts_name(bill)))
        if bill.progress and not known:
            work.put(
                Reminder(
                    bill_id=bill.bill_id,
                    scope=bill.scope,
                    due=work.clock.after(BILL_REQUEST_SECONDS),
                    since=work.clock.now(),
                )
            )
        elif known and not bill.progress:
            work.delete(key_of(known))
        return work.put(bill)


def _finished(work: UnitOfWork, bill: Bill) -> Bill:
    if bill.status != "BUILDING":
        return bill.but(progress=None)
    asked = bill.history[0]
    if bill.faults:
        failure = asked.but(action="FAILED", at=work.clock.now(), reason=bill.faults[0].message)
        bill = bill.but(status="FAILED", history=(failure,))
    else:
        bill = bill.but(status="ISSUED")
    record(work, bill, f"BILL_{bill.status}", Attribution(actor=asked.actor, reason=asked.reason))
    return bill.but(progress=None)


def record(work: UnitOfWork, bill: Bill, action: str, by: Attribution, released: bool = False) -> None:
    """With all that it takes to enter the bill again, as it now stands."""
    change = bill.history[-1]
    audit(
        work,
        bill.bill_id,
        action,
        by,
        tenant_id=bill.tenant_id,
        detail=f"Version {change.version}: {change.line_count} lines, {change.total}",
        facts=None if bill.status == "FAILED" else MoneyFacts.of(bill).but(released=released),
        attached=parts_of(bill, bill.version),
    )
