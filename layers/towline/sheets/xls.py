"""Reads the cells of a workbook of Excel 97 to 2003, which accounting programs still write."""

from functools import partial
from io import StringIO
from typing import Any

import xlrd

from towline.sheets import cells
from towline.sheets.grid import Cell, Row, Sheet, filled_rows


def sheets(data: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=StringIO())
    return [Sheet(each.name, not each.visibility, partial(_rows, each)) for each in book.sheets()]


def _rows(sheet: Any) -> list[Row]:
    read = partial(_cell, sheet.book)
    rows = filled_rows((number + 1, enumerate(map(read, sheet.row(number)))) for number in range(sheet.nrows))
    cells.mark_merged(rows, ((top + 1, below, column) for top, below, column, _ in sheet.merged_cells))
    hidden = {index + 1 for index, info in sheet.rowinfo_map.items() if info.hidden}
    return [row._replace(is_hidden=row.number in hidden) for row in rows]


def _cell(book: Any, cell: Any) -> Cell | None:
    if cell.ctype in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
        return None
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return Cell(xlrd.error_text_from_code.get(cell.value, "#N/A"), fault=cells.ERROR)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return Cell(str(cell.value), fault=cells.TRUTH)
    if cell.ctype == xlrd.XL_CELL_DATE:
        return cells.stored_date(str(cell.value), bool(book.datemode))
    known = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    read = cells.stored_text if cell.ctype == xlrd.XL_CELL_TEXT else cells.stored_number
    return read(str(cell.value), (known and known.format_str) or "General")
