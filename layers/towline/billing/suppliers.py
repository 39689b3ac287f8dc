"""Finance's copy of the suppliers, which all tenants share."""

from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.contract.plain import must_be_plain
from towline.errors import NotFound
from towline.finance.holds import Supplier, SupplierView
from towline.finance.store import SUPPLIERS, supplier_key
from towline.model import Input, Name, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import key_of
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork


class NewSupplier(Input):
    name: Name
    status: Literal["ACTIVE", "DISABLED"]
    category: str | None = Field(default=None, max_length=256)


class Suppliers:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put(self, supplier_id: str, wanted: NewSupplier, caller: Caller) -> SupplierView:
        view = SupplierView(
            supplier_id=supplier_id,
            name=wanted.name,
            status=wanted.status,
            category=(wanted.category or "").strip() or None,
        )

        def put(work: UnitOfWork) -> None:
            known = work.get(Supplier, supplier_key(supplier_id))
            must_be_plain({"supplierId": None if known else supplier_id, "name": view.name, "category": view.category})
            if known is None or SupplierView.part_of(known) != view:
                work.put(Supplier(**dict(view)))
                audit(
                    work,
                    supplier_id,
                    f"SUPPLIER_{view.status}",
                    Attribution(actor=caller.name),
                    detail=view.category,
                    facts=view,
                )

        self._table.change(put)
        return view

    def get(self, supplier_id: str) -> SupplierView:
        if (known := self._table.get(Supplier, supplier_key(supplier_id))) is None:
            raise NotFound("No supplier has this ID.")
        return SupplierView.part_of(known)

    def listed(self, paging: Paging) -> Page[SupplierView]:
        found = self._table.partition(Supplier, SUPPLIERS, KeyRange(after=position_of(paging), fetch=paging.limit))
        return page_of(((key_of(each).sk, SupplierView.part_of(each)) for each in found), paging.limit)
