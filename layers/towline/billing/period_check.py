"""The check before a close: everything up to a day that is not yet on a bill, and why.

"Ready" must miss nothing, although lists lag and fees move while they are read. So each table is read only once its
index has caught up, the stages are read in the order in which a fee passes them, and "ready" takes two empty readings.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal, localcontext
from itertools import chain
from typing import Literal, NamedTuple

from towline.access.caller import Caller
from towline.billing.gate import RestoreGate
from towline.billing.model import Bill, Reminder
from towline.billing.pool import Pool, PoolFilter
from towline.billing.refused import open_cases
from towline.billing.store import BILLING, LOST, bill_key, find_bill
from towline.budgets import PERIOD_CHECK_SECONDS
from towline.cases.store import CaseStore
from towline.contract.envelope import stored_event
from towline.contract.snapshot import MAX_EXAMPLES, Direction, Snapshots
from towline.errors import Damaged, Refused, Unavailable
from towline.finance.holds import holds_on
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import BILLING_CURRENCY, Period, Tenant
from towline.finance.reversals import Reversal
from towline.finance.store import PERIOD, TENANTS, reversals_partition, tenant_key
from towline.model import Day, Id, Input, Model
from towline.settings import Billing
from towline.store.index_probe import index_caught_up
from towline.store.records import joined, shards
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork

ROWS_PER_READ = 500
_PAGES = KeyRange(fetch=ROWS_PER_READ)
Note = Literal[
    "CUT_SHORT",
    "INDEX_BEHIND",
    "OUTBOX_UNSEEN",
    "RELAY_BEHIND",
    "RELAY_REPORTED",
    "ROWS_REFUSED",
    "CLOSED_AHEAD",
    "UNKNOWN_TENANT",
    "MONEY_LOST",
    "RESTORED",
]
NOTES: dict[Note, str] = {
    "CUT_SHORT": "There was too much to count in one request, so the figures are a part. Try one tenant at a time.",
    "INDEX_BEHIND": "The lists are behind the latest changes, so something may be missing here. Ask again in a moment.",
    "OUTBOX_UNSEEN": "Firstleg is another team's, so its outbox was not seen. Ask them whether anything is unsent.",
    "RELAY_BEHIND": "A relay has not reported an empty outbox table in the last two minutes, so fees may still be "
    "there. `towline status` names it.",
    "RELAY_REPORTED": "The outbox tables were reported empty {} seconds ago. A row inserted since is not counted.",
    "ROWS_REFUSED": "Rows of an outbox table were refused, so their fees are missing here. `towline cases` shows them.",
    "CLOSED_AHEAD": "The period is closed through {}, which has not ended, so fees are posted after it. "
    "Close the right day.",
    "UNKNOWN_TENANT": "Finance has never accepted a fee of the tenant {}. Check the ID with `towline tenants`.",
    "MONEY_LOST": "Bills or payments that a restore lost wait for a decision. `towline lost` shows them.",
    "RESTORED": "{}",
}


class CheckQuery(Input):
    through: Day
    tenant_id: Id | None = None


class Tally(Model):
    count: int
    totals: dict[Direction, dict[str, str]]
    """By direction, and then by currency."""
    examples: list[str]


class PeriodCheck(Model):
    through: Day
    ready: bool
    """Nothing below is left, and nothing was left out."""
    capped: bool
    """Not everything could be counted; `notes` says why."""
    notes: list[str]
    note_codes: list[Note]
    """One for each note."""
    unbilled: Tally
    held: dict[str, Tally]
    on_its_way: Tally
    """In Firstleg's outbox, where that is Towline's, or waiting for its snapshot."""
    refused: Tally
    reversals: Tally
    bills_in_progress: Tally
    damaged: Tally
    """Stored items that cannot be read, and so may be any of the above."""

    def noting(self, code: Note, detail: object = None) -> PeriodCheck:
        return self.but(notes=[*self.notes, NOTES[code].format(detail)], note_codes=[*self.note_codes, code])


class Row(NamedTuple):
    group: str
    name: str | None
    """Absent where the asker may not see it."""
    money: tuple[Direction, str, Decimal] | None = None


class _Tallies:
    def __init__(self) -> None:
        self.counts, self.examples = Counter[str](), defaultdict[str, list[str]](list)
        self._totals: dict[str, dict[Direction, dict[str, Decimal]]] = defaultdict(dict)

    def add(self, row: Row) -> None:
        self.counts[row.group] += 1
        if row.name and len(self.examples[row.group]) < MAX_EXAMPLES:
            self.examples[row.group].append(row.name)
        if row.money:
            direction, currency, amount = row.money
            totals = self._totals[row.group].setdefault(direction, {})
            with localcontext(prec=40):
                totals[currency] = totals.get(currency, 0) + amount

    def of(self, group: str) -> Tally:
        totals = {
            direction: {currency: str(total) for currency, total in some.items()}
            for direction, some in self._totals[group].items()
        }
        return Tally(count=self.counts[group], totals=totals, examples=self.examples[group])


class PeriodChecker:
    def __init__(
        self, pool: Pool, cases: CaseStore, snapshots: Snapshots, gate: RestoreGate, settings: Billing
    ) -> None:
        self._pool, self._cases, self._snapshots, self._gate = pool, cases, snapshots, gate
        self._table, self._clock, self._settings = cases.table, cases.table.clock, settings

    def check(self, query: CheckQuery, caller: Caller) -> PeriodCheck:
        """What has no known date or tenant is counted, since it may belong to the period."""
        only, deadline = caller.within(query.tenant_id).tenant_id, self._clock.after(PERIOD_CHECK_SECONDS)
        first = self._read(only, query.through, caller, deadline)
        found = self._read(only, query.through, caller, deadline) if first.ready else first
        if note := self._restored(only):
            found = found.but(ready=False, capped=True).noting(*note)
        closed = (self._table.get(Period, PERIOD) or Period()).closed_through
        if closed and closed >= self._settings.day_at(self._clock.now()):
            found = found.but(ready=False).noting("CLOSED_AHEAD", closed)
        if found.ready and only and self._table.get(Tenant, tenant_key(only)) is None:
            found = found.noting("UNKNOWN_TENANT", only)
        return found

    def _restored(self, only: str | None) -> tuple[Note, str] | None:
        try:
            self._gate.must_be_recovered()
            self._gate.must_be_answered()
        except (Refused, Unavailable) as error:
            return "RESTORED", str(error)
        of_tenant = KeyRange.under(joined(only, "") if only else "", fetch=0)
        return ("MONEY_LOST", "") if next(self._table.partition_items(LOST, of_tenant), None) else None

    def _read(self, only: str | None, through: date, caller: Caller, deadline: datetime) -> PeriodCheck:
        outbox, found = self._snapshots.undelivered(only, through), _Tallies()
        found.counts.update(on_its_way=outbox.count, damaged=outbox.damaged)
        found.examples["on_its_way"] += outbox.examples
        index_behind, cut_short = not index_caught_up(self._table) or outbox.index_behind, outbox.cut_short
        stages = self._waiting(only), self._in_progress(only), self._with_a_case(only, through, caller)
        for row in chain(*stages, self._posted(only, through)):
            if self._clock.now() >= deadline:
                cut_short = True
                break
            if row:
                found.add(row)
        notes: dict[Note, bool] = {
            "CUT_SHORT": cut_short,
            "INDEX_BEHIND": index_behind,
            "OUTBOX_UNSEEN": not outbox.seen,
            "RELAY_BEHIND": bool(outbox.unsettled_tables),
            "ROWS_REFUSED": bool(outbox.refused_rows),
        }
        capped = cut_short or index_behind or notes["RELAY_BEHIND"] or notes["ROWS_REFUSED"]
        check = PeriodCheck(
            through=through,
            ready=not (found.counts.total() or capped),
            capped=capped,
            notes=[NOTES[code] for code, applies in notes.items() if applies],
            note_codes=[code for code, applies in notes.items() if applies],
            unbilled=found.of("unbilled"),
            held={group: found.of(group) for group in found.counts if group.isupper()},
            on_its_way=found.of("on_its_way"),
            refused=found.of("refused"),
            reversals=found.of("reversals"),
            bills_in_progress=found.of("bills_in_progress"),
            damaged=found.of("damaged"),
        )
        if outbox.tables_reported_at and not outbox.unsettled_tables:
            return check.noting("RELAY_REPORTED", round(-self._clock.until(outbox.tables_reported_at)))
        return check

    # Each of these yields None for a row that it passes over, so that the deadline holds whatever is filtered out.

    def _waiting(self, only: str | None) -> Iterator[Row | None]:
        for record in self._table.index(InboxRecord, shards("PENDING_SOURCE"), _PAGES):
            own = only in (None, stored_event(record.envelope).envelope.tenant_id)
            yield Row("on_its_way", record.event_id) if own else None

    def _in_progress(self, only: str | None) -> Iterator[Row | None]:
        for reminder in self._table.index(Reminder, shards(BILLING)):
            with suppress(Damaged):  # its case is counted
                bill = self._table.get(Bill, bill_key(reminder.bill_id, reminder.scope))
                yield Row("bills_in_progress", bill.bill_id) if bill and only in (None, bill.tenant_id) else None

    def _with_a_case(self, only: str | None, through: date, caller: Caller) -> Iterator[Row | None]:
        for case, group, _ in open_cases(self._cases, only, through, _PAGES):
            yield Row(group, case.subject if caller.sees(case.tenant_id) else None) if group else None

    def _posted(self, only: str | None, through: date) -> Iterator[Row | None]:
        supplier, work = self._pool.suppliers(), UnitOfWork(self._table)
        for tenant_id in (
            [only] if only else (each.tenant_id for each in self._table.partition(Tenant, TENANTS, _PAGES))
        ):
            yield None
            for task in self._table.index(Reversal, [reversals_partition(tenant_id, "OPEN")], _PAGES):
                bill = find_bill(work, task.bill_id, tenant_id) if task.posting_date <= through else None
                money = (bill.direction, BILLING_CURRENCY, Decimal(task.total_amount)) if bill else None
                yield Row("reversals", task.source_id, money) if task.posting_date <= through else None
            wanted = PoolFilter.model_validate({"tenantId": tenant_id, "to": through})
            for standing in ("held", "pool"):
                for _, head in self._pool.walk(wanted, standing, None, ROWS_PER_READ, lambda _: True):
                    if not (head and (source := head.source)):
                        yield None
                        continue
                    money = source.direction, source.currency, source.total_amount
                    for group in list[str](holds_on(head, supplier(source), self._settings.hold_on_gap)) or [
                        "unbilled"
                    ]:
                        yield Row(group, head.source_id(source.version), money)
