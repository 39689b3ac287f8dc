"""Where a bill's records are kept: all under the bill's partition key."""

from towline.billing.model import LINES_PER_PAGE, Bill, Line, LinePage, Reminder, Settlement
from towline.finance.store import head_key
from towline.model import iso
from towline.store.records import IndexKey, Key, due_index_key, joined, stored_as

BILLING = "BILLING"
"""The state of bills whose sources are still being claimed or released."""


def bill_key(bill_id: str) -> Key:
    return Key(joined("bill", bill_id))


def reminder_key(bill_id: str) -> Key:
    return Key(bill_key(bill_id).pk, "reminder")


def page_key(bill_id: str, version: int, page: int) -> Key:
    return Key(bill_key(bill_id).pk, joined("lines", version, page))


def page_keys(bill: Bill, version: int, lines: range) -> list[Key]:
    """Of the pages that hold these lines."""
    pages = range(lines.start // LINES_PER_PAGE, -(-lines.stop // LINES_PER_PAGE))
    return [page_key(bill.bill_id, version, page) for page in pages]


def settlement_key(bill_id: str, settlement_id: str) -> Key:
    return Key(bill_key(bill_id).pk, joined("settlement", settlement_id))


def head_key_of(line: Line) -> Key:
    return head_key(line.source_type, line.fee_id)


def bills_partition(tenant_id: str) -> str:
    return joined("bills", tenant_id)


def bill_position(bill: Bill) -> str:
    return joined(iso(bill.history[0].at), bill.bill_id)


stored_as(
    Bill, "bill", lambda it: bill_key(it.bill_id), lambda it: IndexKey(bills_partition(it.tenant_id), bill_position(it))
)
stored_as(
    Reminder,
    "reminder",
    lambda it: reminder_key(it.bill_id),
    lambda it: due_index_key(BILLING, it.bill_id, it.due, it.since),
)
stored_as(LinePage, "lines", lambda it: page_key(it.bill_id, it.version, it.page))
stored_as(Settlement, "settlement", lambda it: settlement_key(it.bill_id, it.settlement_id))
