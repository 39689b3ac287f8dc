"""Checks bills against their lines, sources and settlements. A bill that changes meanwhile is left for the next run.

Each bill is read once, on the page that has it. To find a fee that is marked as billed on a bill that does not show it,
each claim goes into a checksum twice: from the fee's side, and from the bill's. Only where the two do not cancel out
are the fees read again, and compared with the bills of that group.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from towline.batching import in_halves
from towline.billing.bills import Bills
from towline.billing.claims import lines_of
from towline.billing.losses import view
from towline.billing.model import Bill, Entry, Line, Lost, Refund, Settlement, Transfer, line_numbers, total_of
from towline.billing.store import bill_keys, current, find_bill, head_key_of, page_keys, part_key
from towline.budgets import REQUEST_START_SECONDS
from towline.cases.inspection import Checksums, Difference, Inspection, Segment, combined, scan
from towline.finance.model import Claim, FeeHead, PastSource
from towline.finance.store import source_key
from towline.model import Record, digest
from towline.store.records import DamagedItem, Key, from_item, joined, key_of, model_of
from towline.store.table import LAST, KeyRange, Table, readable
from towline.store.unit_of_work import UnitOfWork

CLAIM_GROUPS = 256
LINES_PER_READ = 2000
MAX_FAULTS_PER_BILL = 20


class BillChecks:
    def __init__(self, table: Table, bills: Bills) -> None:
        self._table, self._bills = table, bills

    def check(self, records: Sequence[Record], repair: bool) -> Inspection:
        bills, differences = [each for each in records if isinstance(each, Bill)], list[Difference]()
        claims = combined(*(_checksum(each) for each in records if isinstance(each, FeeHead)))
        for work, bill in self._read_ahead([bill for bill in bills if not bill.progress]):
            claims = combined(claims, *map(_checksum, _shown_fees(work, bill)))
            found = self._of_bill(work, bill)
            if found and repair:
                self._mark_its_fees(bill)
                fresh = UnitOfWork(self._table)
                left = self._of_bill(fresh, current(fresh, bill))
                found = [each.but(mended=each not in left) for each in found]
            differences += _first_of(found)
        transfers = (each for each in records if isinstance(each, Transfer))
        differences += (found for each in transfers for found in _of_payment(self._table, each))
        for lost in (view(each) for each in records if isinstance(each, Lost)):
            detail = f"{lost} A restore lost it. Enter or release it with `towline lost`."
            differences.append(Difference(subject=lost.id, kind="LOST", detail=detail, by_hand=True))
        return Inspection(checked=len(bills), differences=differences, claims=claims)

    def stray_claims(self, segment: Segment, groups: list[int]) -> Inspection:
        items, cursor = scan(self._table, segment)
        heads = readable(FeeHead, (item for item in items if model_of(item) is FeeHead), lambda error: None)
        suspects = [head for head in heads if _checksum(head).keys() & groups]
        found = in_halves(self._of_claims, suspects, (DamagedItem,), lambda head, error: [])  # the scan has named it
        return Inspection(differences=found, next_cursor=cursor)

    def _read_ahead(self, bills: list[Bill]) -> Iterator[tuple[UnitOfWork, Bill]]:
        """The lines and fees of several small bills share their calls."""
        while bills:
            some, lines = list[Bill](), 0
            while bills and lines < LINES_PER_READ:
                some.append(bills.pop())
                lines += some[-1].history[-1].line_count
            work = UnitOfWork(self._table)
            work.load(key for bill in some for key in page_keys(bill, bill.version, line_numbers(bill, bill.version)))
            work.load(head_key_of(line) for bill in some for line in _standing_lines(work, bill))
            yield from ((work, bill) for bill in some)

    def _mark_its_fees(self, found: Bill) -> None:
        def begin(work: UnitOfWork) -> Bill:
            bill = current(work, found)
            if bill.progress or bill.status != "ISSUED":
                return bill
            work.load(keys := list(map(head_key_of, lines_of(work, bill, bill.version))))
            marked = all((head := work.get(FeeHead, key)) and head.claim for key in keys)
            return bill if marked else self._bills.align(work, bill.but(entered_again=True))

        self._bills.finish(self._table.change(begin), self._table.clock.after(REQUEST_START_SECONDS))

    def _of_bill(self, work: UnitOfWork, bill: Bill) -> list[Difference]:
        if bill.progress:
            return []
        sums = list(self._faults_of_sums(work, bill))
        faults = [*sums, *_faults_of_lines(work, bill)]
        if not faults or self._table.get(Bill, key_of(bill)) != bill:
            return []
        return [
            Difference(
                subject=bill.bill_id,
                kind="BILL",
                detail=f"{each} The tenant is {bill.tenant_id}.",
                by_hand=each in sums,
            )
            for each in faults
        ]

    def _faults_of_sums(self, work: UnitOfWork, bill: Bill) -> Iterator[str]:
        lines, last = lines_of(work, bill, bill.version), bill.history[-1]
        if (len(lines), total_of(lines)) != (last.line_count, Decimal(last.total)):
            yield f"It says {last.total} in {last.line_count} lines, and has {total_of(lines)} in {len(lines)}."
        items = list(self._table.partition_items(part_key(bill).pk, KeyRange("refund#", f"settlement#{LAST}")))
        settlements = [from_item(Settlement, item) for item in items if Key.of(item).sk.startswith("settlement#")]
        refunds = [from_item(Refund, item) for item in items if Key.of(item).sk.startswith("refund#")]
        yield from _sum_of("settlements", settlements, bill.settled)
        yield from _sum_of("refunds", refunds, bill.refunded)

    def _of_claims(self, heads: Sequence[FeeHead]) -> list[Difference]:
        by_bill, found = defaultdict(list), []
        for head in heads:
            if head.claim:
                by_bill[head.claim.bill_id, head.tenant_id].append((head, head.source_id(head.claim.fee_version)))
        work = UnitOfWork(self._table)
        work.load(key for name in by_bill for key in bill_keys(*name))
        for (bill_id, tenant_id), claimed in by_bill.items():
            bill = find_bill(work, bill_id, tenant_id)
            if bill and bill.progress:
                continue
            listed = {line.source_id for line in _standing_lines(UnitOfWork(self._table), bill)} if bill else set()
            detail = f"It is marked as billed on {bill_id}, which does not show it."
            found += [
                Difference(subject=source_id, kind="BILL", detail=detail, by_hand=True)
                for head, source_id in claimed
                if source_id not in listed and self._table.get(FeeHead, key_of(head)) == head
            ]
        return found


def _checksum(head: FeeHead) -> Checksums:
    if head.claim is None:
        return {}
    bill = joined(head.tenant_id, head.claim.bill_id)
    return {int(digest(bill, 8), 16) % CLAIM_GROUPS: int(digest(bill + head.source_id(head.claim.fee_version), 13), 16)}


def _standing_lines(work: UnitOfWork, bill: Bill) -> list[Line]:
    return lines_of(work, bill, bill.version) if bill.status == "ISSUED" else []


def _claim_for(bill: Bill, line: Line) -> Claim:
    return Claim(bill_id=bill.bill_id, fee_version=line.fee_version)


def _shown_fees(work: UnitOfWork, bill: Bill) -> Iterator[FeeHead]:
    """Those that are marked as the bill has them."""
    for line in _standing_lines(work, bill):
        if (head := work.get(FeeHead, head_key_of(line))) and head.claim == _claim_for(bill, line):
            yield head


def _faults_of_lines(work: UnitOfWork, bill: Bill) -> Iterator[str]:
    lines = _standing_lines(work, bill)
    work.load(map(head_key_of, lines))
    heads = [work.get(FeeHead, head_key_of(line)) for line in lines]
    past = {
        line.source_id: source_key(line.source_type, line.fee_id, line.fee_version)
        for line, head in zip(lines, heads, strict=True)
        if head and head.latest != line.fee_version
    }
    work.load(past.values())
    for line, head in zip(lines, heads, strict=True):
        holder = (work.get(PastSource, past[line.source_id]) if line.source_id in past else None) or head
        source = holder.source if holder else None
        found = source and (source.version, source.total_amount) == (line.fee_version, Decimal(line.total_amount))
        lost_for_good = bill.entered_again and head and not head.is_before(line.fee_version, voided=True)
        if not (found or lost_for_good):
            yield f"Its line {line.source_id} of {line.total_amount} has no such source."
        elif head and head.claim != _claim_for(bill, line):
            yield f"Its line {line.source_id} is not marked as billed on it, so it could be billed twice."


def _sum_of(name: str, entries: Sequence[Entry], stated: Decimal) -> Iterator[str]:
    if (added := sum(Decimal(each.amount) for each in entries if each.status == "STANDING")) != stated:
        yield f"Its {name} add up to {added}, and it says {stated}."


def _first_of(found: list[Difference]) -> list[Difference]:
    """Of one bill."""
    if not (rest := found[MAX_FAULTS_PER_BILL:]):
        return found
    more = rest[0].but(detail=f"It has {len(rest):,} more faults.", mended=all(each.mended for each in rest))
    return [*found[:MAX_FAULTS_PER_BILL], more]


def _of_payment(table: Table, transfer: Transfer) -> Iterator[Difference]:
    """What 0.1.0 stored names no bills, and may stand on several."""
    if transfer.kind != "payment" or len(transfer.bill_ids) < 2:
        return
    work = UnitOfWork(table)
    bills = filter(None, (find_bill(work, bill_id, transfer.tenant_id) for bill_id in transfer.bill_ids))
    found = table.get_many(Settlement, (part_key(bill, "settlement", transfer.transfer_id) for bill in bills))
    if len({each.bill_ids for each in found.values() if each.status == "STANDING" and each.bill_ids}) > 1:
        detail = f"This payment was entered twice, on {', '.join(transfer.bill_ids)}. Reverse it where it is wrong."
        yield Difference(subject=transfer.transfer_id, kind="BILL", detail=detail, by_hand=True)
