"""What all tenants share: the suppliers, the closed period, and the list of tenants itself."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from towline.access.caller import Caller
from towline.audit.entries import Attribution, audit
from towline.errors import Invalid, NotFound
from towline.finance.holds import SUPPLIERS, Supplier, SupplierView, supplier_key
from towline.finance.model import PERIOD, TENANTS, Period, Tenant
from towline.model import Day, Input, Model, Name, Page, Paging, Reason
from towline.paging import page_of, position_of
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork


def _leaves_a_day(day: date) -> date:
    if day == date.max:
        raise ValueError("must leave an open day")
    return day


class NewSupplier(Input):
    name: Name
    status: Literal["ACTIVE", "DISABLED"]
    category: str | None = Field(default=None, max_length=256)


class PeriodView(Model):
    closed_through: Day | None


class NewPeriod(Input):
    closed_through: Annotated[Day, AfterValidator(_leaves_a_day)] | None
    reason: Reason | None = None


class TenantView(Model):
    tenant_id: str


class Directory:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put_supplier(self, supplier_id: str, wanted: NewSupplier, caller: Caller) -> SupplierView:
        view = SupplierView(
            supplier_id=supplier_id,
            name=wanted.name,
            status=wanted.status,
            category=(wanted.category or "").strip() or None,
        )

        def put(work: UnitOfWork) -> None:
            known = work.get(Supplier, supplier_key(supplier_id))
            if known is None or SupplierView(**dict(known)) != view:
                work.put(Supplier(**dict(view)))
                audit(
                    work, supplier_id, f"SUPPLIER_{view.status}", Attribution(actor=caller.name), detail=view.category
                )

        self._table.change(put)
        return view

    def supplier(self, supplier_id: str) -> SupplierView:
        if (known := self._table.get(Supplier, supplier_key(supplier_id))) is None:
            raise NotFound("No supplier has this ID.")
        return SupplierView(**dict(known))

    def suppliers(self, paging: Paging) -> Page[SupplierView]:
        found = self._table.partition(Supplier, SUPPLIERS, KeyRange(after=position_of(paging), fetch=paging.limit))
        return page_of(((each.key.sk, SupplierView(**dict(each))) for each in found), paging.limit)

    def period(self) -> PeriodView:
        return PeriodView(**dict(self._table.get(Period, PERIOD) or Period()))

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

    def tenants(self, paging: Paging, caller: Caller) -> Page[TenantView]:
        if caller.tenant_id:
            return Page(items=[TenantView(tenant_id=caller.tenant_id)])
        found = self._table.partition(Tenant, TENANTS, KeyRange(after=position_of(paging), fetch=paging.limit))
        return page_of(((each.key.sk, TenantView(tenant_id=each.tenant_id)) for each in found), paging.limit)
