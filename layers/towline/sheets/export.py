"""The pool and bills as CSV and XLSX that Excel opens correctly. Text is never taken for a formula or a number."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from towline.sheets.grid import EXCEL_DIGITS

Format = Literal["csv", "xlsx"]
Value = str | int | Decimal | date

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
COLUMN_CHARACTERS = 20

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_CONVERTED = re.compile(r"(?![1-9][0-9]{0,10}$)[0-9.(][0-9 .,:/%()eE+-]*$")  # all but short whole numbers
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TYPED = {"totalAmount": Decimal, "postingDate": date.fromisoformat, "feeVersion": int, "version": int}
_LINE = (
    "sourceId",
    "feeId",
    "feeVersion",
    "parentId",
    "feeItemCode",
    "feeItemName",
    "postingDate",
    "currency",
    "totalAmount",
)
_PARTY = ("tenantId", "direction", "counterpartyId", "counterpartyName")


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]

    def cells(self) -> Iterable[list[Value]]:
        yield list(self.columns)
        for row in self.rows:
            yield [_TYPED.get(name, str)(row[name]) for name in self.columns]  # type: ignore[operator]


def pool_sheet(sources: Iterable[Mapping[str, Any]]) -> Sheet:
    return Sheet("Pool", (*_PARTY, *_LINE), ({**each["snapshot"], **each} for each in sources))


def bill_sheet(bill: Mapping[str, Any]) -> Sheet:
    return Sheet("Bill", ("billId", "version", "status", *_PARTY, *_LINE), ({**bill, **line} for line in bill["lines"]))


def as_bytes(sheet: Sheet, kind: Format) -> bytes:
    return _as_csv(sheet) if kind == "csv" else _as_xlsx(sheet)


def _exact_or_text(cell: Value) -> Value:
    return str(cell) if isinstance(cell, Decimal) and len(cell.normalize().as_tuple().digits) > EXCEL_DIGITS else cell


def _as_csv(sheet: Sheet) -> bytes:
    """CSV has no types, so an apostrophe marks the text that Excel would run or convert. The BOM says UTF-8."""

    def guarded(cell: Value) -> Value:
        if not isinstance(cell, str):
            return cell
        cell = _NOT_XML.sub("\ufffd", cell)
        return f"'{cell}" if _FORMULA.match(cell) or _CONVERTED.match(cell) else cell

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # a locale that splits at ";" finds none outside quotes
    writer.writerows([guarded(_exact_or_text(cell)) for cell in row] for row in sheet.cells())
    return text.getvalue().encode("utf-8-sig")


def _as_xlsx(sheet: Sheet) -> bytes:
    from openpyxl import Workbook  # slow to import, and most requests export nothing
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    page = book.create_sheet(sheet.title)
    page.freeze_panes = "A2"
    for number in range(1, len(sheet.columns) + 1):
        page.column_dimensions[get_column_letter(number)].width = COLUMN_CHARACTERS

    def typed(value: Any) -> Any:
        cell = WriteOnlyCell(page, _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value)
        if isinstance(value, str):
            cell.data_type, cell.number_format = "s", "@"
        elif isinstance(value, Decimal):
            cell.number_format = "#,##0.00"
        return cell

    for row in sheet.cells():
        page.append([typed(_exact_or_text(cell)) for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
