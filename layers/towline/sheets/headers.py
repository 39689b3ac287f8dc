"""Finds a table's header, and knows the usual headings."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from towline.sheets.grid import Cell, Row

MAX_TITLE_ROWS = 50
NAMES = {
    "itemId": "Item ID|Item code|Code|ID|SKU|Stock code|Catalogue ID|Material code"
    "|Код|Код товара|Код позиции|Код номенклатуры|Код ТМЦ|Номенклатурный номер|Идентификатор"
    "|编码|代码|编号|物料编码|物料代码|物料编号|备件编码|货号",
    "description": "Description|Desc|Item description|Name|Item name|Part name"
    "|Наименование|Наим|Описание|Название|Номенклатура|Наименование товара|Наименование ТМЦ"
    "|名称|品名|描述|物料名称|物品名称|备件名称|物料描述",
    "quantity": "Quantity|Qty|Qnty|Quant|Count|Counted|Qty required|Количество|Кол-во|Кол|К-во|Колич"
    "|Остаток|Факт|Фактическое количество|Фактический остаток|数量|申请数量|实盘数量|盘点数量|实存数量",
    "unit": "Unit|Units|UoM|U/M|Unit of measure|Ед. изм.|Ед|Единица|Единица измерения|Единицы измерения|Ед. измерения"
    "|单位|计量单位",
    "partNumber": "Part number|Part No|Part #|P/N|Артикул|Арт|Номер детали|№ детали|Каталожный номер|Кат. номер|Кат. №"
    "|零件号|件号|备件号|零件编号",
    "location": "Location|Loc|Storage|Storage location|Bin|Место|Место хранения|Расположение|Местоположение|Склад"
    "|位置|库位|存放位置|存放地点",
    "note": "Note|Notes|Remark|Remarks|Comment|Comments|Примечание|Примечания|Прим|Комментарий|Комментарии|备注",
}


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", name[:200]).casefold())


_FIELDS = {key(name): field for field, names in NAMES.items() for name in names.split("|")}


def field_named(name: str) -> str | None:
    """Also reads a heading in two languages, such as "Qty / Кол-во"."""
    parts = {_FIELDS.get(key(part)) for part in re.split(r"[/(\n]", name[:200])}
    return _FIELDS.get(key(name)) or (parts.pop() if len(parts) == 1 else None)


def is_known_and_not_latin(heading: Cell) -> bool:
    return field_named(heading.text) is not None and not key(heading.text).isascii()


def fields_in(row: Row) -> set[str]:
    return {field for cell in row.cells.values() if (field := field_named(cell.text))}


def find_header(rows: list[Row]) -> Row | None:
    """The first row that names a quantity and another field, or else the first that names any two."""
    named = [(row, fields) for row in rows[: MAX_TITLE_ROWS + 1] if len(fields := fields_in(row)) >= 2]
    return min(named, key=lambda each: "quantity" not in each[1])[0] if named else None


def spelled(fields: Iterable[str]) -> str:
    return ", ".join(NAMES[field].partition("|")[0] for field in fields)
