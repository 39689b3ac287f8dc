"""Checks bills against their lines, sources and settlements. A bill that changes meanwhile is left for the next run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from towline.billing.bills import Bills
from towline.billing.claims import lines_of
from towline.billing.losses import view
from towline.billing.model import Bill, Entry, Lost, Settlement, Transfer, total_of
from towline.billing.store import bill_keys, current, find_bill, head_key_of, part_key, refunds_of, settlements_of
from towline.budgets import REQUEST_START_SECONDS
from towline.cases.inspection import Difference, Inspection
from towline.finance.model import Claim, FeeHead, PastSource
from towline.finance.store import source_key
from towline.model import Record
from towline.store.records import key_of
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork


def check(table: Table, service: Bills, records: Sequence[Record], repair: bool) -> Inspection:
    bills = [each for each in records if isinstance(each, Bill)]
    differences = list(_of_claims(table, [each for each in records if isinstance(each, FeeHead)]))
    for bill in bills:
        found = _of_bill(table, bill)
        if found and repair:
            _mark_its_fees(table, service, bill)
            left = _of_bill(table, current(UnitOfWork(table), bill))
            found = [each.but(mended=each not in left) for each in found]
        differences += found
    differences += (found for each in records if isinstance(each, Transfer) for found in _of_payment(table, each))
    for lost in (view(each) for each in records if isinstance(each, Lost)):
        detail = f"{lost} A restore lost it. Enter or release it with `towline lost`."
        differences.append(Difference(subject=lost.id, kind="LOST", detail=detail))
    return Inspection(checked=len(bills), differences=differences)


def _mark_its_fees(table: Table, service: Bills, found: Bill) -> None:
    def begin(work: UnitOfWork) -> Bill:
        bill = current(work, found)
        if bill.progress or bill.status != "ISSUED":
            return bill
        work.load(keys := list(map(head_key_of, lines_of(work, bill, bill.version))))
        marked = all((head := work.get(FeeHead, key)) and head.claim for key in keys)
        return bill if marked else service.align(work, bill.but(entered_again=True))

    service.finish(table.change(begin), table.clock.after(REQUEST_START_SECONDS))


def _of_bill(table: Table, bill: Bill) -> list[Difference]:
    faults = [] if bill.progress else list(_faults(table, bill))
    if not faults or table.get(Bill, key_of(bill)) != bill:
        return []
    return [
        Difference(subject=bill.bill_id, kind="BILL", detail=f"{each} The tenant is {bill.tenant_id}.")
        for each in faults
    ]


def _faults(table: Table, bill: Bill) -> Iterator[str]:
    lines, last = lines_of(UnitOfWork(table), bill, bill.version), bill.history[-1]
    if (len(lines), total_of(lines)) != (last.line_count, Decimal(last.total)):
        yield f"It says {last.total} in {last.line_count} lines, and has {total_of(lines)} in {len(lines)}."
    yield from _sum_of("settlements", settlements_of(table, bill), bill.settled)
    yield from _sum_of("refunds", refunds_of(table, bill), bill.refunded)
    if bill.status != "ISSUED":
        return
    heads = table.get_many(FeeHead, (head_key_of(line) for line in lines))
    outdated = (
        line for line in lines if head_key_of(line) in heads and heads[head_key_of(line)].latest != line.fee_version
    )
    past = table.get_many(
        PastSource, (source_key(line.source_type, line.fee_id, line.fee_version) for line in outdated)
    )
    for line in lines:
        head = heads.get(head_key_of(line))
        holder = past.get(source_key(line.source_type, line.fee_id, line.fee_version)) or head
        source = holder.source if holder else None
        found = source and (source.version, source.total_amount) == (line.fee_version, Decimal(line.total_amount))
        lost_for_good = bill.entered_again and head and not head.is_before(line.fee_version, voided=True)
        if not (found or lost_for_good):
            yield f"Its line {line.source_id} of {line.total_amount} has no such source."
        elif head and head.claim != Claim(bill_id=bill.bill_id, fee_version=line.fee_version):
            yield f"Its line {line.source_id} is not marked as billed on it, so it could be billed twice."


def _of_payment(table: Table, transfer: Transfer) -> Iterator[Difference]:
    """What 0.1.0 stored names no bills, and may stand on several."""
    if transfer.kind != "payment" or len(transfer.bill_ids) < 2:
        return
    work = UnitOfWork(table)
    bills = filter(None, (find_bill(work, bill_id, transfer.tenant_id) for bill_id in transfer.bill_ids))
    found = table.get_many(Settlement, (part_key(bill, "settlement", transfer.transfer_id) for bill in bills))
    if len({each.bill_ids for each in found.values() if each.status == "STANDING" and each.bill_ids}) > 1:
        detail = f"This payment was entered twice, on {', '.join(transfer.bill_ids)}. Reverse it where it is wrong."
        yield Difference(subject=transfer.transfer_id, kind="BILL", detail=detail)


def _sum_of(name: str, entries: Iterator[Entry], stated: Decimal) -> Iterator[str]:
    if (added := sum(Decimal(each.amount) for each in entries if each.status == "STANDING")) != stated:
        yield f"Its {name} add up to {added}, and it says {stated}."


def _of_claims(table: Table, heads: list[FeeHead]) -> Iterator[Difference]:
    by_bill = defaultdict(list)
    for head in heads:
        if head.claim:
            by_bill[head.claim.bill_id, head.tenant_id].append((head, head.source_id(head.claim.fee_version)))
    work = UnitOfWork(table)
    work.load(key for name in by_bill for key in bill_keys(*name))
    for (bill_id, tenant_id), claimed in by_bill.items():
        bill = find_bill(work, bill_id, tenant_id)
        if bill and bill.progress:
            continue
        lines = lines_of(UnitOfWork(table), bill, bill.version) if bill and bill.status == "ISSUED" else []
        listed = {line.source_id for line in lines}
        for head, source_id in claimed:
            if source_id not in listed and table.get(FeeHead, key_of(head)) == head:
                yield Difference(
                    subject=source_id,
                    kind="BILL",
                    detail=f"It is marked as billed on {bill_id}, which does not show it.",
                )
