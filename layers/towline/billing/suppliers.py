"""Finance's copy of the suppliers, which all tenants share."""

from collections.abc import Sequence
from itertools import batched
from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.billing.supplier_file import SupplierRow, read_suppliers
from towline.contract.plain import must_be_plain
from towline.errors import NotFound
from towline.finance.holds import Supplier, SupplierView
from towline.finance.store import SUPPLIERS, supplier_key
from towline.model import Input, Model, Name, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import key_of
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

SUPPLIERS_PER_WRITE = 50  # each has its audit entry


class NewSupplier(Input):
    name: Name
    status: Literal["ACTIVE", "DISABLED"]
    category: str | None = Field(default=None, max_length=256)


class ImportOptions(Input):
    dry_run: bool = False
    encoding: str | None = Field(default=None, max_length=40)
    sheet: str | None = Field(default=None, max_length=256)


class ImportedSupplier(SupplierView):
    change: Literal["NEW", "CHANGED", "SAME"]


class Imported(Model):
    dry_run: bool
    suppliers: list[ImportedSupplier]
    left_out: list[str]
    """The headings of columns, and the names of sheets, that were not read."""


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

        self._table.change(lambda work: _write(work, view, caller))
        return view

    def take_file(self, data: bytes, options: ImportOptions, caller: Caller) -> Imported:
        """Nothing is written unless every row is sound. Suppliers that the file lacks stay as they are."""
        file = read_suppliers(data, options.encoding, options.sheet)

        def outcomes(work: UnitOfWork, rows: Sequence[SupplierRow]) -> list[ImportedSupplier]:
            work.load(supplier_key(row.supplier_id) for row in rows)
            return [_outcome(row, work.get(Supplier, supplier_key(row.supplier_id))) for row in rows]

        def write(work: UnitOfWork, rows: Sequence[SupplierRow]) -> list[ImportedSupplier]:
            found = outcomes(work, rows)
            for each in found:
                _write(work, SupplierView.part_of(each), caller)
            return found

        found = outcomes(UnitOfWork(self._table), file.rows)
        if not options.dry_run:
            changed = (row for row, each in zip(file.rows, found, strict=True) if each.change != "SAME")
            for some in batched(changed, SUPPLIERS_PER_WRITE):
                self._table.change_each(write, some)
        return Imported(suppliers=found, left_out=file.left_out, dry_run=options.dry_run)

    def get(self, supplier_id: str) -> SupplierView:
        if (known := self._table.get(Supplier, supplier_key(supplier_id))) is None:
            raise NotFound("No supplier has this ID.")
        return SupplierView.part_of(known)

    def listed(self, paging: Paging) -> Page[SupplierView]:
        found = self._table.partition(Supplier, SUPPLIERS, KeyRange(after=position_of(paging), fetch=paging.limit))
        return page_of(((key_of(each).sk, SupplierView.part_of(each)) for each in found), paging.limit)


def _write(work: UnitOfWork, view: SupplierView, caller: Caller) -> None:
    known = work.get(Supplier, supplier_key(view.supplier_id))
    must_be_plain({"supplierId": None if known else view.supplier_id, "name": view.name, "category": view.category})
    if known is None or SupplierView.part_of(known) != view:
        work.put(Supplier(**dict(view)))
        by = Attribution(actor=caller.name)
        audit(work, view.supplier_id, f"SUPPLIER_{view.status}", by, detail=view.category, facts=view)


def _outcome(row: SupplierRow, known: Supplier | None) -> ImportedSupplier:
    """What the row leaves empty stays as it was."""
    new = ImportedSupplier(
        supplier_id=row.supplier_id,
        name=row.name,
        status=row.status or (known.status if known else "ACTIVE"),
        category=row.category or (known.category if known else None),
        change="NEW",
    )
    if known is None:
        return new
    return new.but(change="SAME" if SupplierView.part_of(new) == SupplierView.part_of(known) else "CHANGED")
