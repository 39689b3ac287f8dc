"""Finds a table's header, and says which field each column holds."""

import re
from collections.abc import Collection, Iterable
from unicodedata import normalize

from towline.document_lines import FINANCIAL, FINANCIAL_FIELD, NOT_FINANCIAL
from towline.errors import Invalid, Refused
from towline.sheets.grid import Row, quoted

MAX_TITLE_ROWS = 50
NAMES = {
    "itemId": "Item ID|Item code|Code|ID|SKU|Stock code|Catalogue ID|Material code"
    "|Код|Код товара|Код позиции|Код номенклатуры|Код ТМЦ|Номенклатурный номер|Идентификатор",
    "description": "Description|Desc|Item description|Name|Item name|Part name"
    "|Наименование|Наим|Описание|Название|Номенклатура|Наименование товара|Наименование ТМЦ",
    "quantity": "Quantity|Qty|Qnty|Quant|Count|Counted|Qty required|Количество|Кол-во|Кол|К-во|Колич"
    "|Остаток|Факт|Фактическое количество|Фактический остаток",
    "unit": "Unit|Units|UoM|U/M|Unit of measure|Ед. изм.|Ед|Единица|Единица измерения|Единицы измерения|Ед. измерения",
    "partNumber": "Part number|Part No|Part #|P/N|Артикул|Арт|Номер детали|№ детали|Каталожный номер|Кат. номер|Кат. №",
    "location": "Location|Loc|Storage|Storage location|Bin|Место|Место хранения|Расположение|Местоположение|Склад",
}
_ROW_NUMBER_NAMES = "|#|№|N|Nr|Line|Line No|Row|Pos|Item|Item No|Sr No|Sl No|№ п/п|N п/п|п/п|Поз|Номер"


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", name[:200]).casefold())


_FIELDS = {key(name): field for field, names in NAMES.items() for name in names.split("|")}
_ROW_NUMBERS = {key(name) for name in _ROW_NUMBER_NAMES.split("|")}


def field_named(name: str) -> str | None:
    """Also reads a heading in two languages, such as "Qty / Кол-во"."""
    parts = {_FIELDS.get(key(part)) for part in re.split(r"[/(\n]", name[:200])}
    return _FIELDS.get(key(name)) or (parts.pop() if len(parts) == 1 else None)


def fields_in(row: Row) -> set[str]:
    return {field for cell in row.cells.values() if (field := field_named(cell.text))}


def find_header(rows: list[Row]) -> Row | None:
    """The first row that names a quantity and another field, or else the first that names any two."""
    named = [(row, fields) for row in rows[: MAX_TITLE_ROWS + 1] if len(fields := fields_in(row)) >= 2]
    return min(named, key=lambda each: "quantity" not in each[1])[0] if named else None


def spelled(fields: Iterable[str]) -> str:
    return ", ".join(NAMES[field].partition("|")[0] for field in fields)


def columns_of(
    header: Row, rows: list[Row], fields: Collection[str], ignored: Collection[str], technical: bool
) -> dict[str, int]:
    """The column of each field. Any other column that holds data must number the rows, or be ignored by name."""
    columns: dict[str, int] = {}
    held: dict[int, list[Row]] = {column: [] for column in header.cells}
    for row in rows:
        for column in row.cells:
            held.setdefault(column, []).append(row)
    names = {column: cell.text for column, cell in header.cells.items()}
    for name in names.values():
        if technical and FINANCIAL.search(name):
            message = f"Column {quoted(name)}: a financial field. {NOT_FINANCIAL} Delete the column."
            raise Refused(message, code=FINANCIAL_FIELD)
    for column, filled in sorted(held.items()):
        name = names.get(column, "")
        field = field_named(name)
        if name and key(name) in map(key, ignored):
            continue
        if field and field in fields:
            if filled and field in columns and held[columns[field]]:
                both = f"{quoted(names[columns[field]])} and {quoted(name)}"
                raise Invalid(f"Row {header.number}: the columns {both} both give the {field}. Delete one.")
            if filled or field not in columns:
                columns[field] = column
        elif filled and not _numbers_rows(name, column, filled, leftmost=not columns):
            where = f"Row {filled[0].number} has {quoted(filled[0].cells[column].text)} in"
            if not name:
                raise Invalid(
                    f"{where} column {column + 1}, which has no heading. Name the column or empty it; "
                    "in CSV, put quotes around a value that holds the delimiter."
                )
            raise Invalid(
                f"{where} the unknown column {quoted(name)}. This document takes: {spelled(fields)}. "
                f"Rename or delete the column, or leave it out with --ignore-column {quoted(name)}."
            )
    return columns


def _numbers_rows(name: str, column: int, rows: list[Row], leftmost: bool) -> bool:
    if key(name) not in _ROW_NUMBERS or not (name or leftmost):
        return False
    cells = [row.cells[column] for row in rows]
    if key(name).startswith("item") or not name:  # these may as well hold IDs, so only a plain count will do
        texts = [cell.text.rstrip(".") for cell in cells]
        return any(texts == [str(start + each) for each in range(len(texts))] for start in (0, 1))
    counts = [cell.text.rstrip(".)") for cell in cells if not cell.fault]
    return counts[:1] in ([], ["0"], ["1"]) and all(re.fullmatch("0|[1-9][0-9]{0,4}", each) for each in counts)
