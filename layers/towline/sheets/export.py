"""Tables as CSV and XLSX that Excel opens correctly. Text is never taken for a formula or a number."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import Any, Literal

lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell
lazy from openpyxl.styles import Font
lazy from openpyxl.utils import get_column_letter
lazy from openpyxl.worksheet.properties import PageSetupProperties

from towline.model import Input
from towline.sheets.grid import EXCEL_DIGITS

Format = Literal["csv", "xlsx"]
Value = str | int | Decimal | date

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
COLUMN_CHARACTERS = 20
MAX_EXPORT_ROWS = 10_000
"""In one reply of the API."""

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|te|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?|(?:янв|фев|мар|апр|ма[йя]|июн|июл|авг|сен|окт|ноя|дек)[а-я]{0,5}"
)
_DATE_WORDS = re.compile(
    rf"{_MONTHS}|[ap]m?\s*$|(?<=\d)[te](?=[+-]?\d)|г\.?$|руб|[上下]午|[年月日时時分秒]", re.IGNORECASE
)
_FIGURES = re.compile(r"[\d\s.,:/%()$¥￥€£₽．，：／％+-]*")
_KEPT = re.compile(r"[1-9][0-9]{0,10}")  # a short whole number looks the same afterwards
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TYPED: dict[str, Callable[[Any], Value]] = {
    **dict.fromkeys(("totalAmount", "amount"), Decimal),
    **dict.fromkeys(("postingDate", "paidOn"), date.fromisoformat),
    **dict.fromkeys(("feeVersion", "version"), int),
}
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


class FormatParams(Input):
    format: Format = "xlsx"


@dataclass(frozen=True)
class Sheet:
    title: str
    rows: Iterable[Sequence[Value]]
    widths: Sequence[int]
    """Of its columns, in characters."""
    header_row: int = 1
    number_format: str = "#,##0.00"


def flat_sheet(title: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Sheet:
    """A header, and a row for each thing as the API gives it."""

    def typed(name: str, value: Any) -> Any:
        return "" if value is None else _TYPED.get(name, str)(value)

    cells = ([typed(name, row[name]) for name in columns] for row in rows)
    return Sheet(title, chain([columns], cells), [COLUMN_CHARACTERS] * len(columns))


def pool_sheet(sources: Iterable[Mapping[str, Any]]) -> Sheet:
    return flat_sheet("Pool", (*_PARTY, *_LINE), ({**each["snapshot"], **each} for each in sources))


def bill_sheet(bill: Mapping[str, Any]) -> Sheet:
    return flat_sheet(
        "Bill", ("billId", "version", "status", *_PARTY, *_LINE), ({**bill, **line} for line in bill["lines"])
    )


def download_headers(name: str, kind: Format) -> dict[str, str]:
    return {
        "Content-Type": MEDIA_TYPES[kind],
        "Content-Disposition": f"attachment; filename={name}.{kind}",
        "Cache-Control": "no-store",
    }


def as_bytes(sheet: Sheet, kind: Format) -> bytes:
    return _as_csv(sheet) if kind == "csv" else _as_xlsx(sheet)


def _exact_or_text(cell: Value) -> Value:
    return str(cell) if isinstance(cell, Decimal) and len(cell.normalize().as_tuple().digits) > EXCEL_DIGITS else cell


def _would_be_converted(text: str) -> bool:
    """To a number, a date, a time or a truth value, by an English, Chinese or Russian Excel."""
    if text.strip().upper() in ("TRUE", "FALSE", "ИСТИНА", "ЛОЖЬ"):
        return True
    has_digit = any(each.isdigit() for each in text)
    return has_digit and not _KEPT.fullmatch(text) and bool(_FIGURES.fullmatch(_DATE_WORDS.sub("", text)))


def _as_csv(sheet: Sheet) -> bytes:
    """CSV has no types, so an apostrophe marks the text that Excel would run or convert. The BOM says UTF-8."""

    def guarded(cell: Value) -> Value:
        if not isinstance(cell, str):
            return cell
        cell = _NOT_XML.sub("\ufffd", cell)
        return f"'{cell}" if _FORMULA.match(cell) or _would_be_converted(cell) else cell

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # a locale that splits at ";" finds none outside quotes
    writer.writerows([guarded(_exact_or_text(cell)) for cell in row] for row in sheet.rows)
    return text.getvalue().encode("utf-8-sig")


def _as_xlsx(sheet: Sheet) -> bytes:

    book = Workbook(write_only=True)
    page = book.create_sheet(sheet.title)
    page.freeze_panes = "A2" if sheet.header_row == 1 else None
    page.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    page.page_setup.fitToHeight = 0
    for number, width in enumerate(sheet.widths, 1):
        page.column_dimensions[get_column_letter(number)].width = width

    def typed(value: Any, is_header: bool) -> Any:
        cell = WriteOnlyCell(page, _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value)
        if isinstance(value, str):
            cell.data_type, cell.number_format = "s", "@"
        elif isinstance(value, Decimal):
            cell.number_format = sheet.number_format
        if is_header:
            cell.font = Font(bold=True)
        return cell

    for number, row in enumerate(sheet.rows, 1):
        page.append([typed(_exact_or_text(cell), number == sheet.header_row) for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
