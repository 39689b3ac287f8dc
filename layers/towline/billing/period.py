"""The closed period, and the check before a close: everything up to a day that is not yet on a bill, and why."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator

from towline import exact_json
from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.batching import batched
from towline.billing.pool import Pool, PoolFilter
from towline.cases.model import Evidence
from towline.cases.store import CaseStore, evidence_key
from towline.contract.envelope import stored_event
from towline.contract.snapshot import Snapshots
from towline.errors import Invalid
from towline.finance.holds import holds_on
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import BILLING_CURRENCY, Period, Tenant
from towline.finance.reversals import Reversal
from towline.finance.store import PERIOD, TENANTS, reversals_partition
from towline.model import Day, Id, Input, Model, Reason
from towline.store.records import shards
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork

MAX_COUNTED = 5000
EXAMPLES = 20
Row = tuple[str, str, str, Decimal]
"""A heading, an ID, and a currency and amount where they are known."""


def _leaves_a_day(day: date) -> date:
    if day == date.max:
        raise ValueError("must leave an open day")
    return day


class PeriodView(Model):
    closed_through: Day | None


class NewPeriod(Input):
    closed_through: Annotated[Day, AfterValidator(_leaves_a_day)] | None
    reason: Reason | None = None


class CheckQuery(Input):
    through: Day
    tenant_id: Id | None = None


class Tally(Model):
    count: int
    totals: dict[str, str]
    """By currency."""
    examples: list[str]


class PeriodCheck(Model):
    through: Day
    ready: bool
    """Nothing below is left."""
    capped: bool
    """Counting stopped at 5,000 in some group; there is more."""
    unbilled: Tally
    held: dict[str, Tally]
    on_its_way: Tally
    """In Firstleg's outbox, where that is Towline's, or waiting for its snapshot."""
    refused: Tally
    reversals: Tally


def _tally(rows: list[Row]) -> Tally:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for _, _, currency, amount in (row for row in rows if row[2]):
        totals[currency] += amount
    examples = [row[1] for row in rows[:EXAMPLES]]
    return Tally(
        count=len(rows), totals={currency: str(total) for currency, total in totals.items()}, examples=examples
    )


class Periods:
    def __init__(self, pool: Pool, cases: CaseStore, snapshots: Snapshots, hold_on_gap: bool) -> None:
        self._pool, self._cases, self._snapshots = pool, cases, snapshots
        self._table, self._hold_on_gap = cases.table, hold_on_gap

    def get(self) -> PeriodView:
        return PeriodView(closed_through=(self._table.get(Period, PERIOD) or Period()).closed_through)

    def close(self, wanted: NewPeriod, caller: Caller) -> PeriodView:
        def close(work: UnitOfWork) -> None:
            before = (work.get(Period, PERIOD) or Period()).closed_through
            if before == wanted.closed_through:
                return
            reopens = (wanted.closed_through or date.min) < (before or date.min)
            if reopens and not wanted.reason:
                raise Invalid(f"reason: required to reopen days, since the period is closed through {before}")
            work.put(Period(closed_through=wanted.closed_through))
            by, detail = (
                Attribution(actor=caller.name, reason=wanted.reason),
                f"From {before} to {wanted.closed_through}",
            )
            audit(work, "period", "PERIOD_REOPENED" if reopens else "PERIOD_CLOSED", by, detail=detail)

        self._table.change(close)
        return PeriodView(closed_through=wanted.closed_through)

    def check(self, query: CheckQuery, caller: Caller) -> PeriodCheck:
        """What has no known date is counted, since it may belong to the period."""
        if query.tenant_id:
            caller.must_see(query.tenant_id)
        only, through = query.tenant_id or caller.tenant_id, query.through
        tenants = (
            [only]
            if only
            else [each.tenant_id for each in self._table.partition(Tenant, TENANTS, KeyRange(fetch=1000))]
        )
        groups = (
            self._sources(tenants, through),
            self._on_its_way(only, through),
            self._refused(only, through),
            self._reversals(tenants, through),
        )
        found = [list(islice(rows, MAX_COUNTED)) for rows in groups]
        under: dict[str, list[Row]] = defaultdict(list)
        for row in (row for rows in found for row in rows):
            under[row[0]].append(row)
        tallies = {name: _tally(under.pop(name, [])) for name in ("unbilled", "on_its_way", "refused", "reversals")}
        return PeriodCheck(
            through=through,
            ready=not any(found),
            capped=MAX_COUNTED in map(len, found),
            held={hold: _tally(rows) for hold, rows in under.items()},
            **tallies,
        )

    def _sources(self, tenants: list[str], through: date) -> Iterator[Row]:
        supplier = self._pool.suppliers()
        for wanted in (PoolFilter.model_validate({"tenantId": tenant_id, "to": through}) for tenant_id in tenants):
            for standing in ("pool", "held"):
                for _, head in self._pool.walk(wanted, standing, None, 500, lambda _: True):
                    if head and (source := head.source):
                        holds = holds_on(head, supplier(source), self._hold_on_gap)
                        for heading in list[str](holds) or ["unbilled"]:
                            yield heading, head.source_id(source.version), source.currency, source.total_amount

    def _on_its_way(self, tenant_id: str | None, through: date) -> Iterator[Row]:
        event_ids = self._snapshots.undelivered(tenant_id, through)
        yield from (("on_its_way", event_id, "", Decimal()) for event_id in event_ids)
        for record in self._table.index(InboxRecord, shards("PENDING_SOURCE"), damaged=self._cases.report_damage):
            if tenant_id in (None, stored_event(record.envelope).envelope.tenant_id):
                yield "on_its_way", record.event_id, "", Decimal()

    def _refused(self, tenant_id: str | None, through: date) -> Iterator[Row]:
        cases = (case for case in self._cases.listed() if tenant_id in (None, case.tenant_id))
        for some in batched(cases, 100):
            snapshots = self._table.get_many(Evidence, (evidence_key(case.case_id, "snapshot") for case in some))
            days = {each.case_id: exact_json.loads(each.body).get("businessDate") for each in snapshots.values()}
            yield from (
                ("refused", case.subject, "", Decimal()) for case in some if not _later(days.get(case.case_id), through)
            )

    def _reversals(self, tenants: list[str], through: date) -> Iterator[Row]:
        for tenant_id in tenants:
            for task in self._table.index(Reversal, [reversals_partition(tenant_id, "OPEN")]):
                if task.posting_date <= through:
                    yield "reversals", task.source_id, BILLING_CURRENCY, Decimal(task.total_amount)


def _later(day: object, through: date) -> bool:
    try:
        return date.fromisoformat(str(day)) > through
    except ValueError:
        return False
