"""The pool: the sources that can be billed. It is read in the index's order, and long runs that cannot match are
jumped over, so a page costs the same however much is stored."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import cache
from itertools import islice
from typing import Self, get_args

from pydantic import Field, model_validator

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.cases.store import CaseStore
from towline.contract.snapshot import Direction
from towline.errors import NotFound, Refused
from towline.finance import disputes
from towline.finance.holds import Supplier, why_held
from towline.finance.model import FeeHead, Source, Standing, parse_source_id
from towline.finance.queries import Queries, SourceView, stored_source
from towline.finance.store import head_key, source_position, sources_partition, supplier_key
from towline.model import Day, Id, Input, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import joined
from towline.store.table import LAST, KeyRange
from towline.store.unit_of_work import UnitOfWork

ROWS_BEFORE_A_JUMP = 30
ROWS_PER_COUNTERPARTY, MAX_ROWS_PER_READ = 6, 200


class DayRange(Input):
    tenant_id: Id
    first_day: Day = Field(default=date.min, alias="from", description="The earliest day")
    last_day: Day = Field(default=date.max, alias="to", description="The latest day")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first_day > self.last_day:
            raise ValueError("from: is later than to")
        return self


class PoolFilter(DayRange):
    """Its days are posting dates."""

    direction: Direction | None = None
    counterparty_id: Id | None = None


class PoolQuery(PoolFilter, Paging):
    pass


class Counterparty(Model):
    direction: Direction
    counterparty_id: str
    counterparty_name: str


class Pool:
    def __init__(self, queries: Queries, cases: CaseStore) -> None:
        self._queries, self._table, self._cases = queries, queries.table, cases

    def page(self, query: PoolQuery, caller: Caller) -> Page[SourceView]:
        caller.must_see(query.tenant_id)
        return page_of(self.billable(query, position_of(query), query.limit), query.limit)

    def billable(self, wanted: PoolFilter, after: str | None, fetch: int) -> Iterator[tuple[str, SourceView | None]]:
        supplier = self.suppliers()

        def supplied(source: Source) -> bool:
            return source.direction != "PAYABLE" or bool((known := supplier(source)) and known.status == "ACTIVE")

        for position, head in self.walk(wanted, "pool", after, fetch, supplied):
            view = self._queries.view(head, head, supplier(head.source)) if head and head.source else None
            yield position, view if view and view.billable else None

    def suppliers(self) -> Callable[[Source], Supplier | None]:
        """Looks each up once."""
        read = cache(lambda supplier_id: self._table.get(Supplier, supplier_key(supplier_id)))
        return lambda source: read(source.counterparty_id) if source.direction == "PAYABLE" else None

    def walk(
        self,
        wanted: PoolFilter,
        standing: Standing,
        after: str | None,
        fetch: int,
        party_wanted: Callable[[Source], bool],
    ) -> Iterator[tuple[str, FeeHead | None]]:
        """Each row that is examined, with its head if it matches."""
        for direction in sorted(filter(lambda each: wanted.direction in (None, each), get_args(Direction))):
            prefix = joined(direction, *filter(None, [wanted.counterparty_id]), "")
            low, missed = prefix, 0
            while low:
                key_range, low = KeyRange(low, prefix + LAST, after, fetch=max(fetch, ROWS_BEFORE_A_JUMP)), ""
                items = self._table.index_items([sources_partition(wanted.tenant_id, standing)], key_range)
                for head in map(stored_source, items):
                    assert head.source is not None
                    after, jump = (
                        source_position(head, head.source),
                        _jump_from(head.source, head.posting_date(head.source), wanted, party_wanted),
                    )
                    yield after, head if isinstance(head, FeeHead) and not jump else None
                    if (missed := missed + 1 if jump else 0) >= ROWS_BEFORE_A_JUMP:
                        low, missed = jump, 0
                        break

    def counterparties(self, tenant_id: str, paging: Paging, caller: Caller) -> Page[Counterparty]:
        caller.must_see(tenant_id)
        return page_of(self._counterparties(tenant_id, position_of(paging)), paging.limit)

    def _counterparties(self, tenant_id: str, after: str | None) -> Iterator[tuple[str, Counterparty]]:
        """Each read starts past the last counterparty. It takes few rows while each has many fees."""
        fetch = ROWS_PER_COUNTERPARTY
        while True:
            key_range, found = KeyRange(after=after, fetch=fetch), 0
            items = list(islice(self._table.index_items([sources_partition(tenant_id, "pool")], key_range), fetch))
            for source in filter(None, (stored_source(each).source for each in items)):
                if (position := joined(source.direction, source.counterparty_id, LAST)) != after:
                    after, found = position, found + 1
                    yield (
                        position,
                        Counterparty(
                            direction=source.direction,
                            counterparty_id=source.counterparty_id,
                            counterparty_name=source.counterparty_name,
                        ),
                    )
            if len(items) < fetch:
                return
            fetch = min(found * ROWS_PER_COUNTERPARTY, MAX_ROWS_PER_READ)

    def release(self, source_id: str, by: Attribution, caller: Caller) -> SourceView:
        """Lifts the holds that only a person's word can lift."""

        def release(work: UnitOfWork) -> FeeHead:
            parsed = parse_source_id(source_id)
            head = work.get(FeeHead, head_key(*parsed[:2])) if parsed else None
            if not (parsed and head and head.source and head.latest == parsed[2] and caller.sees(head.tenant_id)):
                raise NotFound("No fee has this source as its latest version.").because("feeChanged")
            if head.disputed or head.lacks_a_change:
                audit(
                    work,
                    source_id,
                    "HOLD_RELEASED",
                    by,
                    tenant_id=head.tenant_id,
                    detail=head.disputed or "LOST_CHANGE",
                )
                return work.put(disputes.lift(self._cases, work, head, by).but(awaited=None, dispute_released=True))
            if head.source.version_gap and not head.gap_released:
                audit(work, source_id, "GAP_RELEASED", by, tenant_id=head.tenant_id)
                return work.put(head.but(gap_released=True))
            if head.lost_bills:
                raise Refused(f"This source {why_held('LOST_BILL', head)}. Enter or release the bill there.")
            if not (head.gap_released or head.dispute_released):
                raise Refused("No version is missing before this source, so there is nothing to release.")
            return head

        return next(self._queries.views([self._table.change(release)]))[1]


def _jump_from(source: Source, day: date, wanted: PoolFilter, party_wanted: Callable[[Source], bool]) -> str:
    """The next position that could match, or nothing if this source does."""
    if day > wanted.last_day or not party_wanted(source):
        return joined(source.direction, source.counterparty_id, LAST)
    if day < wanted.first_day:
        return joined(source.direction, source.counterparty_id, wanted.first_day.isoformat())
    return ""
