"""Finding bills and fees, and what each counterparty owes or is owed."""

from collections.abc import Iterator
from datetime import date
from heapq import merge
from itertools import takewhile
from typing import Annotated, Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.billing.model import ZERO, Bill, BillStatus
from towline.billing.pool import Counterparty, DayRange, Pool, PoolQuery
from towline.billing.store import bill_position, bills_of
from towline.billing.views import BillSummary, summary
from towline.budgets import BILL_REQUEST_SECONDS
from towline.contract.snapshot import Direction
from towline.finance.holds import Hold
from towline.finance.model import Source, Standing
from towline.finance.queries import Queries, SourceView
from towline.model import Day, Id, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.sameness import mentions
from towline.settings import Billing
from towline.store.table import KeyRange

Words = Annotated[str, Field(max_length=256)]


class BillQuery(DayRange, Paging):
    """Its days are those on which a bill was first issued."""

    status: BillStatus | None = None
    direction: Direction | None = None
    counterparty_id: Id | None = None
    q: Words | None = Field(default=None, description="A part of the bill's ID, or of its counterparty's name or ID")
    unpaid: bool = Field(default=False, description="Only bills with something outstanding")


class ListedBill(BillSummary):
    first_issued_on: Day
    """In `billing.time_zone`."""


class FeeQuery(PoolQuery):
    customer: Words | None = Field(default=None, description="A part of a customer's or supplier's name or ID")
    inbound: Words | None = Field(default=None, description="A part of the inboundCode or inboundId")
    container: Words | None = Field(default=None, description="A part of the containerNo or containerId")
    hold: Hold | Literal["ANY"] | None = None

    def matches(self, fee: SourceView) -> bool:
        of = fee.snapshot.get
        return (
            (self.hold in (None, *fee.holds) or (self.hold == "ANY" and bool(fee.holds)))
            and mentions(
                self.customer, fee.counterparty_id, fee.counterparty_name, of("customerId"), of("customerName")
            )
            and mentions(self.inbound, of("inboundCode"), of("inboundId"))
            and mentions(self.container, of("containerNo"), of("containerId"))
        )


class Balance(Counterparty):
    outstanding: str
    """Less what is overpaid."""
    open_bills: int
    """Those that are unpaid, part paid or overpaid."""
    overpaid_bills: list[str]


class Balances(Model):
    items: list[Balance]
    capped: bool
    """Time ran out before the oldest bills were read, so the totals are a part."""


class Search:
    def __init__(self, pool: Pool, queries: Queries, settings: Billing) -> None:
        self._pool, self._queries, self._table, self._settings = pool, queries, queries.table, settings

    def bills(self, query: BillQuery, caller: Caller) -> Page[ListedBill]:
        caller.must_see(query.tenant_id)

        def day(bill: Bill) -> date:
            return self._settings.day_at(bill.history[0].at)

        def shown(bill: Bill) -> ListedBill | None:
            matches = (
                day(bill) <= query.last_day
                and query.status in (None, bill.status)
                and query.direction in (None, bill.direction)
                and query.counterparty_id in (None, bill.counterparty_id)
                and (bill.outstanding > 0 or not query.unpaid)
                and mentions(query.q, bill.bill_id, bill.counterparty_id, bill.counterparty_name)
            )
            return ListedBill(**dict(summary(bill)), first_issued_on=day(bill)) if matches else None

        key_range = KeyRange(after=position_of(query), backwards=True, fetch=query.limit)
        bills = takewhile(
            lambda bill: day(bill) >= query.first_day,
            bills_of(self._table, query.tenant_id, key_range),
        )
        return page_of(((bill_position(bill), shown(bill)) for bill in bills), query.limit)

    def fees(self, query: FeeQuery, caller: Caller) -> Page[SourceView]:
        caller.must_see(query.tenant_id)
        supplier, after = self._pool.suppliers(), position_of(query)

        def rows(standing: Standing) -> Iterator[tuple[str, SourceView | None]]:
            def may_match(source: Source) -> bool:
                may_be_held = standing == "held" or source.direction == "PAYABLE" or self._settings.hold_on_gap
                return may_be_held or not query.hold

            for position, head in self._pool.walk(query, standing, after, query.limit, may_match):
                fee = self._queries.view(head, head, supplier(head.source)) if head and head.source else None
                yield position, fee if fee and query.matches(fee) else None

        standings: list[Standing] = ["pool", "held"] if query.hold else ["pool", "held", "past"]
        return page_of(merge(*map(rows, standings), key=lambda row: row[0]), query.limit)

    def balances(self, tenant_id: str, caller: Caller) -> Balances:
        caller.must_see(tenant_id)
        deadline, open_bills, capped = self._table.clock.after(BILL_REQUEST_SECONDS), dict[object, list[Bill]](), False
        for bill in bills_of(self._table, tenant_id, KeyRange(backwards=True, fetch=1000)):
            if capped := self._table.clock.now() >= deadline:
                break
            if bill.outstanding:
                open_bills.setdefault((bill.direction, bill.counterparty_id), []).append(bill)
        items = [
            Balance(
                direction=bills[0].direction,
                counterparty_id=bills[0].counterparty_id,
                counterparty_name=bills[0].counterparty_name,
                outstanding=str(sum((bill.outstanding for bill in bills), ZERO)),
                open_bills=len(bills),
                overpaid_bills=[bill.bill_id for bill in bills if bill.outstanding < 0],
            )
            for bills in open_bills.values()
        ]
        return Balances(items=sorted(items, key=lambda each: (each.direction, each.counterparty_id)), capped=capped)
