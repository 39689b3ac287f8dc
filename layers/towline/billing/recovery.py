"""What Finance does about a restore of its table.

The period and the suppliers come back by themselves, since a guess either way could make a wrong bill. A fee that was
adjusted or voided is held until its events come again. Bills and payments wait for a person, and their fees are held.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial

from towline.audit.chain import JournalEntry
from towline.audit.model import AuditEntry, Restore
from towline.audit.store import entry_key
from towline.batching import batched_until
from towline.billing import losses
from towline.billing.claims import parts_of
from towline.billing.model import DroppedLines, LinePage, Lost, MoneyFacts, Settlement
from towline.billing.pool import Pool, PoolFilter
from towline.billing.store import LOST, find_bill, part_key
from towline.cases.recovery import Recoverer
from towline.cases.store import CaseStore
from towline.errors import Damaged, Unavailable
from towline.exact_json import loads
from towline.finance import disputes
from towline.finance.holds import Supplier
from towline.finance.model import FeeHead, FeeState, Period, Tenant
from towline.finance.posting import period_after, post_on, read_period, write_period
from towline.finance.reversals import Reversal
from towline.finance.store import PERIOD, TENANTS, head_key, reversals_partition, supplier_key
from towline.model import Model, iso
from towline.store.index_probe import index_caught_up
from towline.store.records import Key, key_of
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork

ROWS_PER_READ = 500


class FinanceRecoverer(Recoverer):
    def __init__(self, pool: Pool, cases: CaseStore) -> None:
        self._pool, self._cases, self._table = pool, cases, cases.table

    def with_facts(self, entry: AuditEntry) -> AuditEntry:
        """They are of the bill or the supplier as it is now, which is all that the table still knows."""
        work, detail = UnitOfWork(self._table), entry.detail or ""
        facts: Model | None = None
        attached: list[Key] = []
        with suppress(Damaged):
            if entry.action.startswith("PERIOD_"):
                facts = period_after(entry)
            elif entry.action.startswith("SUPPLIER_"):
                facts = work.get(Supplier, supplier_key(entry.subject))
            elif entry.action.startswith(("BILL_", "SETTLE")) and (
                bill := find_bill(work, entry.subject, entry.tenant_id or "")
            ):
                if version := re.match(r"Version (\d+)", detail) if entry.action.startswith("BILL_") else None:
                    facts = MoneyFacts.of(bill) if bill.status in ("ISSUED", "VOIDED") else None
                    attached = parts_of(bill, int(version[1]))
                elif paid := work.get(Settlement, part_key(bill, "settlement", detail.rpartition(": ")[0])):
                    facts = MoneyFacts.of(paid)
        return (
            entry.but(facts=facts.model_dump_json(exclude_defaults=True), attached=tuple(attached)) if facts else entry
        )

    def begin(self, work: UnitOfWork) -> None:
        write_period(work, recovering=True)

    def replay(self, work: UnitOfWork, entry: JournalEntry) -> None:
        if entry.facts is None or entry.action == "AUDIT_MENDED":
            return
        if entry.action.startswith("PERIOD_"):
            then, now = Period.model_validate_json(entry.facts), work.get(Period, PERIOD) or Period()
            changed_at = then.changed_at or entry.at
            later = changed_at > now.changed_at if now.changed_at else not work.get(AuditEntry, entry_key(entry))
            if later:
                span = min(now.lost[0], entry.at) if now.lost else entry.at, entry.at
                write_period(work, closed_through=then.closed_through, changed_at=changed_at, lost=span)
        elif entry.action.startswith("SUPPLIER_"):
            supplier = Supplier.model_validate_json(entry.facts)
            work.load([key_of(supplier)])
            work.put(supplier)
        elif entry.action in ("ADJUSTED", "VOID"):
            state = FeeState.model_validate_json(entry.facts)
            head = work.get(FeeHead, head_key(state.fee.source_type, state.fee.fee_id))
            head = head or FeeHead.placeholder(state.fee, entry.tenant_id or "")
            if head.is_before(state.fee.fee_version, state.voided):
                head = head.but(reversal_days=head.reversal_days | state.reversal_days)
                work.put(head.awaiting(state.fee.fee_version, state.voided))
        elif losses.note(work, entry.tenant_id or "", MoneyFacts.model_validate_json(entry.facts)):
            pages = [
                (LinePage if "lines" in loads(each) else DroppedLines).model_validate_json(each)
                for each in entry.copies
            ]
            work.load(map(key_of, pages))
            for page in pages:
                work.put(page)

    def follow_up(self, restore: Restore, deadline: datetime) -> bool:
        unheld = (each for each in self._table.partition(Lost, LOST) if each.facts.bill)
        return all(losses.hold_fees(self._table, each, deadline) for each in unheld) and self._repost(restore, deadline)

    def _repost(self, restore: Restore, deadline: datetime) -> bool:
        """Until the restore was noticed, events could post on days that only the journal knew to be closed."""
        period = self._table.get(Period, PERIOD) or Period()
        if not (period.lost and period.closed_through and restore.through):
            return True
        if not index_caught_up(self._table):
            raise Unavailable("Finance's lists are behind, and its recovery waits for them. Try again in a minute.")
        for tenant in self._table.partition(Tenant, TENANTS):
            late = self._posted_since(tenant.tenant_id, restore.through, period.closed_through)
            for some in batched_until(late, ROWS_PER_READ, self._table.clock, deadline):
                self._table.change_each(partial(self._move, period.closed_through), some)
                if self._table.clock.now() >= deadline:
                    return False
        return True

    def _posted_since(self, tenant_id: str, since: datetime, through: date) -> list[FeeHead | Reversal]:
        wanted = PoolFilter.model_validate({"tenantId": tenant_id, "to": through})
        rows = (
            row
            for standing in ("pool", "held")
            for row in self._pool.walk(wanted, standing, None, ROWS_PER_READ, lambda _: True)
        )
        heads = (head for _, head in rows if head and head.source and head.source.accepted_at > since)
        tasks = self._table.index(Reversal, [reversals_partition(tenant_id, "OPEN")], KeyRange(low=iso(since)))
        return [*heads, *(task for task in tasks if task.posting_date <= through)]

    def _move(self, through: date, work: UnitOfWork, some: Sequence[FeeHead | Reversal]) -> list[None]:
        work.load(map(key_of, some))
        for each in (work.get(type(hint), key_of(hint)) for hint in some if read_period(work).recovering):
            if isinstance(each, Reversal):
                work.put(each.but(posting_date=post_on(work, each.posting_date)))
            elif each and each.source and (day := each.posting_date(each.source)) <= through:
                each = work.put(each.but(reposted_on=post_on(work, day)))
                if each.latest == 1:  # an adjustment belongs on that day anyway
                    cause = f"It was accepted for {day} while a restore had undone the close through {through}."
                    disputes.hold(self._cases, work, each, "CLOSED_DAY", cause)
        return []

    def end(self, work: UnitOfWork, restore: Restore) -> list[str]:
        span = (work.get(Period, PERIOD) or Period()).lost
        write_period(work, recovering=False, lost=span and (span[0], max(span[1], restore.through or span[1])))
        return [str(losses.view(each)) for each in self._table.partition(Lost, LOST)]
