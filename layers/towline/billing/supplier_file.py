"""Reads a list of suppliers from CSV or a workbook, or refuses the whole file."""

from typing import Literal, NamedTuple

from pydantic import Field

from towline.contract.plain import must_be_plain
from towline.errors import Fault, Invalid, TooLarge
from towline.model import Id, Input, Name
from towline.sheets import values
from towline.sheets.grid import Cell, Row, quoted
from towline.sheets.headers import Headings, key
from towline.sheets.tables import table_in

MAX_SUPPLIERS = 2000
Status = Literal["ACTIVE", "DISABLED"]

HEADINGS = Headings(
    {
        "supplierId": "Supplier ID|ID|Code|Supplier code|Supplier No|Vendor ID|Vendor code|Код|Код поставщика"
        "|供应商编号|供应商编码|供应商代码|供应商ID|编号|编码|代码",
        "name": "Name|Supplier name|Supplier|Vendor name|Vendor|Наименование|Название|Поставщик"
        "|Наименование поставщика|供应商名称|名称|供应商",
        "status": "Status|State|Active|Статус|Состояние|状态|供应商状态|是否启用",
        "category": "Category|Supplier category|Type|Категория|Тип|类别|类型|分类|供应商类别|供应商类型|供应商分类",
    },
    "supplierId",
)
_STATUSES: dict[Status, str] = {
    "ACTIVE": "active enabled yes 1 активен активный действует да 启用 正常 有效 是",
    "DISABLED": "disabled inactive no 0 отключён отключен неактивен нет 停用 禁用 无效 否",
}


class SupplierRow(Input):
    supplier_id: Id
    name: Name
    status: Status | None = None
    category: str | None = Field(default=None, max_length=256)


class SupplierFile(NamedTuple):
    rows: list[SupplierRow]
    left_out: list[str]


def read_suppliers(data: bytes, encoding: str | None, sheet: str | None) -> SupplierFile:
    table = table_in(data, HEADINGS, encoding, sheet)
    header = HEADINGS.find_header(table.rows)
    if header is None or not {"supplierId", "name"} <= HEADINGS.fields_in(header):
        message = f"No row has the headings {HEADINGS.spelled(['supplierId', 'name'])}. Put them above the suppliers."
        raise Invalid(message).because("noSupplierHeader")
    fields = {at: field for at, cell in header.cells.items() if (field := HEADINGS.field_named(cell.text))}
    if len(set(fields.values())) < len(fields):
        raise Invalid("Two columns have headings of the same meaning. Delete one.").because("sameHeading")
    rows = [row for row in table.rows if row.number > header.number and row.cells != header.cells]
    if len(rows) > MAX_SUPPLIERS:
        message = f"The file has over {MAX_SUPPLIERS:,} suppliers. Split it."
        raise TooLarge(message).because("tableTooLarge", rows=MAX_SUPPLIERS)
    found, faults = dict[str, SupplierRow](), list[tuple[int, Invalid]]()
    for row in rows:
        try:
            supplier = _supplier(row, fields)
            if found.setdefault(name := supplier.supplier_id, supplier) != supplier:
                message = f"{quoted(name)} is in an earlier row too, with other content"
                raise Invalid(message).because("supplierTwice", id=name)
        except Invalid as error:
            faults.append((row.number, error))
    if faults:
        raise values.refusal(faults)
    if not found:
        raise Invalid("There are no suppliers under the headings.").because("noLines")
    others = sorted({at for row in rows for at in row.cells} - fields.keys())
    columns = [header.cells[at].text if at in header.cells else f"#{at + 1}" for at in others]
    return SupplierFile(list(found.values()), [*columns, *table.left_out_sheets])


def _supplier(row: Row, fields: dict[int, str]) -> SupplierRow:
    given, readers = {}, {"supplierId": values.identifier, "status": _status}
    for at in sorted(fields.keys() & row.cells.keys()):
        field, cell = fields[at], row.cells[at]
        given[field] = values.read(cell, field, readers.get(field, values.own_text))
    must_be_plain(given)
    return SupplierRow.read(given)


def _status(cell: Cell) -> Status:
    for status, words in _STATUSES.items():
        if key(cell.text) in words.split():
            return status
    raise Fault("unknownStatus", "is no status. Write active or disabled")
