"""A period's bills, payments and refunds, as entries for the books.

Each entry is a change to what is outstanding on a bill. A bill counts with those of its lines that are posted in the
period, and whatever is done after a close is posted after it. So the export of a closed period never changes, and a
bill's entries of all periods add up to what is outstanding on it.
"""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from towline.access.caller import Caller
from towline.billing.claims import lines_of
from towline.billing.model import ZERO, Bill, Entry, span_of
from towline.billing.pool import DayRange
from towline.billing.store import bills_of, refunds_of, settlements_of
from towline.billing.transfers import posting_date_of
from towline.budgets import BILL_REQUEST_SECONDS
from towline.errors import TooLarge, Unavailable
from towline.finance.model import BILLING_CURRENCY, Period
from towline.finance.posting import period_history
from towline.settings import Billing
from towline.sheets.export import Sheet, flat_sheet
from towline.store.index_probe import index_caught_up
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

MAX_ENTRIES = 10_000
COLUMNS = (
    "postingDate", "entry", "billId", "version", "tenantId", "direction", "counterpartyId", "counterpartyName",
    "transferId", "reference", "paidOn", "currency", "amount",
)  # fmt: skip


class _Posting(NamedTuple):
    day: date
    entry: str
    amount: Decimal
    version: int | None = None
    transfer_id: str | None = None
    money: Entry | None = None


class Accounting:
    def __init__(self, table: Table, settings: Billing) -> None:
        self._table, self._settings = table, settings

    def sheet(self, wanted: DayRange, caller: Caller) -> Sheet:
        caller.must_see(wanted.tenant_id)
        if not index_caught_up(self._table):
            raise Unavailable("The list of bills is behind the latest changes. Try again in a moment.")
        deadline, period_at = self._table.clock.after(BILL_REQUEST_SECONDS), period_history(self._table)
        found = list[tuple[Bill, _Posting]]()
        for bill in bills_of(self._table, wanted.tenant_id, KeyRange(fetch=1000)):
            if bill.status in ("ISSUED", "VOIDED"):
                found += (
                    (bill, each) for each in (*self._of_lines(bill, wanted, period_at), *self._of_money(bill, wanted))
                )
            if len(found) > MAX_ENTRIES or self._table.clock.now() >= deadline:
                message = (
                    f"The period has too much for one export, which holds {MAX_ENTRIES:,} entries. Take fewer days."
                )
                raise TooLarge(message).because("tooMuchToExport")
        return flat_sheet("Accounting", COLUMNS, (_row(*each) for each in sorted(found, key=lambda it: it[1].day)))

    def _of_lines(self, bill: Bill, wanted: DayRange, period_at: Callable[[datetime], Period]) -> Iterator[_Posting]:
        """One for each issue, reissue and void, dated as the last of its lines in the period."""
        periods = [period_at(change.at) for change in bill.history]
        days = [day for change in bill.history for day in change.line_days or (date.min, date.max)]
        if not _overlaps(span_of([*days, *(period.posting_date(min(days)) for period in periods)]), wanted):
            return
        work, booked = UnitOfWork(self._table), dict[str, tuple[date, Decimal]]()
        for change, period in zip(bill.history, periods, strict=True):
            lines = (
                {} if change.action == "VOIDED" else {it.source_id: it for it in lines_of(work, bill, change.version)}
            )
            gone = [booked.pop(name) for name in booked.keys() - lines.keys()]
            new = {
                name: (period.posting_date(line.posting_date), Decimal(line.total_amount))
                for name, line in lines.items()
                if name not in booked
            }
            booked |= new
            moved = [*new.values(), *((period.posting_date(day), -amount) for day, amount in gone)]
            if within := [(day, amount) for day, amount in moved if _overlaps((day, day), wanted)]:
                total = sum((amount for _, amount in within), ZERO)
                yield _Posting(max(within)[0], f"BILL_{change.action}", total, change.version)

    def _of_money(self, bill: Bill, wanted: DayRange) -> Iterator[_Posting]:
        if bill.scope and not _overlaps(bill.money_days, wanted):
            return
        payments, refunds = settlements_of(self._table, bill), refunds_of(self._table, bill)
        entries: list[tuple[str, str, Decimal, Entry]] = [
            *(("PAYMENT", each.settlement_id, -Decimal(each.amount), each) for each in payments),
            *(("REFUND", each.refund_id, Decimal(each.amount), each) for each in refunds),
        ]
        for kind, name, amount, entry in entries:
            postings = [_Posting(day := posting_date_of(entry, self._settings), kind, amount, None, name, entry)]
            if entry.status == "REVERSED":
                postings.append(
                    _Posting(entry.reversal_posting_date or day, f"{kind}_REVERSED", -amount, None, name, entry)
                )
            yield from (each for each in postings if _overlaps((each.day, each.day), wanted))


def _overlaps(days: tuple[date, date] | None, wanted: DayRange) -> bool:
    return days is not None and days[0] <= wanted.last_day and days[1] >= wanted.first_day


def _row(bill: Bill, posting: _Posting) -> dict[str, object]:
    money = posting.money.model_dump() if posting.money else {}
    return bill.model_dump(include={"bill_id", "tenant_id", "direction", "counterparty_id", "counterparty_name"}) | {
        "postingDate": posting.day.isoformat(),
        "entry": posting.entry,
        "version": posting.version,
        "transferId": posting.transfer_id,
        "reference": money.get("reference"),
        "paidOn": money.get("paidOn"),
        "currency": BILLING_CURRENCY,
        "amount": posting.amount,
    }
