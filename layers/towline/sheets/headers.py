"""Finds a table's header by the usual headings of its fields."""

import re
from collections.abc import Iterable, Mapping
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


class Headings:
    def __init__(self, names: Mapping[str, str], main_field: str) -> None:
        self._names, self._main_field = names, main_field
        self._fields = {key(name): field for field, known in names.items() for name in known.split("|")}

    def field_named(self, name: str) -> str | None:
        """Also reads a heading in two languages, such as "Qty / Кол-во"."""
        parts = {self._fields.get(key(part)) for part in re.split(r"[/(\n]", name[:200])}
        return self._fields.get(key(name)) or (parts.pop() if len(parts) == 1 else None)

    def is_known_and_not_latin(self, heading: Cell) -> bool:
        return self.field_named(heading.text) is not None and not key(heading.text).isascii()

    def fields_in(self, row: Row) -> set[str]:
        return {field for cell in row.cells.values() if (field := self.field_named(cell.text))}

    def find_header(self, rows: list[Row]) -> Row | None:
        """The first row that names the main field and another, or else the first that names any two."""
        named = [(row, fields) for row in rows[: MAX_TITLE_ROWS + 1] if len(fields := self.fields_in(row)) >= 2]
        return min(named, key=lambda each: self._main_field not in each[1])[0] if named else None

    def spelled(self, fields: Iterable[str]) -> str:
        return ", ".join(self._names[field].partition("|")[0] for field in fields)


OF_LINES = Headings(NAMES, "quantity")
