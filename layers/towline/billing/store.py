"""Where bills and their parts are kept.

All tenants' bills of one ID share a partition key, so one consistent read finds them. A bill that 0.1.0 stored has
no `scope`: it stays where it is, with its parts beside it.
"""

from collections.abc import Iterable, Iterator

from towline.access.caller import Caller
from towline.billing.model import (
    LINES_PER_PAGE,
    Adoption,
    Bill,
    BillNumber,
    BillRun,
    DroppedLines,
    Line,
    LinePage,
    Lost,
    OfBill,
    Refund,
    Reminder,
    RunStep,
    Settlement,
    Transfer,
    TransferKind,
)
from towline.contract.codes import Code
from towline.errors import Invalid, NotFound, Refused
from towline.finance.store import head_key
from towline.model import digest, iso
from towline.store.records import IndexKey, Key, due_index_key, joined, stored_as
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

LOST = "lost"
BILLING = "BILLING"
"""The state of bills whose sources are still being claimed or released."""
RUNNING = "BILL_RUN"


def bill_key(bill_id: str, scope: str | None) -> Key:
    return Key(joined("bill", bill_id), joined("-", scope) if scope else "-")


def parts_name(bill: OfBill) -> str:
    return f"{bill.bill_id}~{digest(bill.scope, 12)}" if bill.scope else bill.bill_id


def part_key(bill: OfBill, *part: str | int) -> Key:
    return Key(joined("bill", parts_name(bill)), joined(*part))


def reminder_key(name: str) -> Key:
    return Key(joined("bill", name), "reminder")


def page_keys(bill: Bill, version: int, lines: range) -> list[Key]:
    """Of the pages that hold these lines."""
    pages = range(lines.start // LINES_PER_PAGE, -(-lines.stop // LINES_PER_PAGE))
    return [part_key(bill, "lines", version, page) for page in pages]


def transfer_key(kind: TransferKind, tenant_id: str, transfer_id: str) -> Key:
    return Key(joined(kind, tenant_id, transfer_id))


def adoption_key(tenant_id: str) -> Key:
    return Key(joined("adoption", tenant_id))


def lost_key(tenant_id: str, bill_id: str, kind: str, name: str) -> Key:
    return Key(LOST, joined(tenant_id, bill_id, kind, name))


def run_key(name: str) -> Key:
    return Key(joined("bill-run", name))


def number_key(tenant_id: str) -> Key:
    return Key(joined("bill-number", tenant_id))


def head_key_of(line: Line) -> Key:
    return head_key(line.source_type, line.fee_id)


def bills_partition(tenant_id: str) -> str:
    return joined("bills", tenant_id)


def bill_position(bill: Bill) -> str:
    return joined(iso(bill.history[0].at), bill.bill_id)


stored_as(
    Bill,
    "bill",
    lambda it: bill_key(it.bill_id, it.scope),
    lambda it: IndexKey(bills_partition(it.tenant_id), bill_position(it)),
)
stored_as(
    Reminder,
    "reminder",
    lambda it: reminder_key(parts_name(it)),
    lambda it: due_index_key(BILLING, parts_name(it), it.due, it.since),
)
stored_as(LinePage, "lines", lambda it: part_key(it, "lines", it.version, it.page))
stored_as(DroppedLines, "dropped", lambda it: part_key(it, "dropped", it.version))
stored_as(Settlement, "settlement", lambda it: part_key(it, "settlement", it.settlement_id))
stored_as(Refund, "refund", lambda it: part_key(it, "refund", it.refund_id))
stored_as(Transfer, "transfer", lambda it: transfer_key(it.kind, it.tenant_id, it.transfer_id))
stored_as(Lost, "lost", lambda it: lost_key(it.tenant_id, it.facts.subject.bill_id, *it.facts.name))
stored_as(Adoption, "adoption", lambda it: adoption_key(it.tenant_id))
stored_as(
    BillRun, "bill-run", lambda it: run_key(it.name), lambda it: due_index_key(RUNNING, it.name, it.due, it.started_at)
)
stored_as(RunStep, "run-step", lambda it: Key(run_key(it.run_name).pk, joined("step", it.request, it.position)))
stored_as(BillNumber, "bill-number", lambda it: number_key(it.tenant_id))


def bills_of(table: Table, tenant_id: str, key_range: KeyRange) -> Iterator[Bill]:
    """In the order in which they were first issued."""
    return table.index(Bill, [bills_partition(tenant_id)], key_range)


def settlements_of(table: Table, bill: Bill, after: str | None = None) -> Iterator[Settlement]:
    return table.partition(Settlement, part_key(bill).pk, KeyRange.under("settlement#", after=after))


def refunds_of(table: Table, bill: Bill, after: str | None = None) -> Iterator[Refund]:
    return table.partition(Refund, part_key(bill).pk, KeyRange.under("refund#", after=after))


def steps_of(table: Table, run: BillRun) -> Iterator[RunStep]:
    return table.partition(RunStep, run_key(run.name).pk, KeyRange.under(joined("step", run.request, ""), fetch=500))


def bill_keys(bill_id: str, tenant_id: str) -> list[Key]:
    return [bill_key(bill_id, tenant_id), bill_key(bill_id, None)]


def find_bill(work: UnitOfWork, bill_id: str, tenant_id: str) -> Bill | None:
    work.load(keys := bill_keys(bill_id, tenant_id))
    found = (work.get(Bill, key) for key in keys)
    return next((bill for bill in found if bill and bill.tenant_id == tenant_id), None)


def locate_bill(table: Table, bill_id: str, tenant_id: str | None, caller: Caller) -> Bill:
    """The tenant must be named only where the caller sees several bills of this ID."""
    if only := caller.within(tenant_id).tenant_id:
        found = list(filter(None, [find_bill(UnitOfWork(table), bill_id, only)]))
    else:
        found = list(table.partition(Bill, bill_key(bill_id, None).pk, KeyRange.under("-")))
    if not found:
        raise NotFound("No bill has this ID.")
    if len(found) > 1:
        tenants = ", ".join(sorted(bill.tenant_id for bill in found)[:20])
        raise Invalid(f"tenantId: needed, since {len(found)} tenants have a bill of this ID: {tenants}")
    return found[0]


def current(work: UnitOfWork, bill: OfBill) -> Bill:
    if (found := work.get(Bill, bill_key(bill.bill_id, bill.scope))) is None:
        raise NotFound("No bill has this ID.")
    return found


def must_not_be_lost(table: Table, tenant_id: str, bill_ids: Iterable[str]) -> None:
    """A bill takes no change while a restore has lost an earlier one, which the change could repeat or contradict."""
    if next(table.partition_items(LOST, KeyRange.under(joined(tenant_id, ""), fetch=0)), None) is None:
        return
    for bill_id in bill_ids:
        if lost := next(table.partition(Lost, LOST, KeyRange.under(joined(tenant_id, bill_id, ""), fetch=0)), None):
            kind, name = lost.facts.name
            message = (
                f"A restore lost the {kind} {name}, or a change to it. Enter or release that first: `towline lost`."
            )
            raise Refused(message, code=Code.RESTORED)
