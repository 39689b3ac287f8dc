"""Reads the cells of an XLSX workbook, each with its number format, and nothing else of it.

openpyxl refuses a workbook for any oddity in a part that holds no value, such as a fill. calamine gives no number
formats, and takes memory for each empty cell above the last. So this follows the package's own relationships.
"""

import posixpath
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from defusedxml.ElementTree import iterparse
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape

from towline.errors import TooLarge
from towline.sheets import cells
from towline.sheets.grid import MAX_UNPACKED_BYTES, Cell, Row, Sheet, filled_rows

_LOCAL_DATE_FORMATS = (*range(27, 37), *range(50, 59))  # built in, and spelled by each East Asian locale


def sheets(data: bytes) -> list[Sheet]:
    return _Workbook(ZipFile(BytesIO(data))).sheets


def _local(name: str) -> str:
    """Strict workbooks have other namespaces for the same names."""
    return name.rpartition("}")[2]


def _path(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/").lower()).lstrip("/")


def _text_in(element: Any) -> str:
    """Of a string's runs, without its phonetic reading."""
    parts = (part for child in element if _local(child.tag) in ("t", "r") for part in child.iter())
    return unescape("".join(part.text or "" for part in parts if _local(part.tag) == "t"))


class _Workbook:
    def __init__(self, archive: ZipFile) -> None:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            message = f"The workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB."
            raise TooLarge(f"{message} Copy the lines to a new file.").because("workbookTooLarge")
        self._archive, self._members = archive, {_path(each.filename): each for each in archive.infolist()}
        book = dict(self._related("").values())["officeDocument"]
        related = self._related(book)
        parts = dict(related.values())
        self._strings = [_text_in(each) for each in self._elements(parts.get("sharedStrings", ""), "si")]
        self._formats = self._formats_in(parts.get("styles", ""))
        asks = (each.get("fullCalcOnLoad") for each in self._elements(book, "calcPr"))
        self._is_uncalculated = any(each in ("1", "true") for each in asks)
        self._from_1904 = any(each.get("date1904") in ("1", "true") for each in self._elements(book, "workbookPr"))
        self.sheets = []
        for sheet in self._elements(book, "sheet"):
            fields = {_local(name): value for name, value in sheet.items()}
            kind, path = related.get(fields.get("id", ""), ("", ""))
            if kind == "worksheet":
                visible = fields.get("state", "visible") == "visible"
                self.sheets.append(Sheet(fields["name"], visible, partial(self._rows, path)))

    def _elements(self, path: str, *names: str) -> Iterator[Any]:
        """Each is emptied once the next is asked for."""
        if path in self._members:
            with self._archive.open(self._members[path]) as part:
                for _, element in iterparse(part, forbid_dtd=True):
                    if _local(element.tag) in names:
                        yield element
                        element.clear()

    def _related(self, path: str) -> dict[str, tuple[str, str]]:
        """By ID, the kind and path of each part that this one refers to."""
        folder, name = posixpath.split(path)
        return {
            each.get("Id"): (each.get("Type").rpartition("/")[2], _path(posixpath.join(folder, each.get("Target"))))
            for each in self._elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        }

    def _formats_in(self, path: str) -> list[str]:
        """By the number of a cell's style."""
        codes, numbers = BUILTIN_FORMATS | dict.fromkeys(_LOCAL_DATE_FORMATS, "yyyy-mm-dd"), []
        for element in self._elements(path, "numFmts", "cellXfs"):
            if _local(element.tag) == "numFmts":
                codes |= {int(each.get("numFmtId")): each.get("formatCode", "") for each in element}
            else:
                numbers = [int(each.get("numFmtId") or 0) for each in element]
        return [codes.get(number, "General") for number in numbers]

    def _rows(self, path: str) -> list[Row]:
        if path not in self._members:
            raise KeyError(path)
        merged, hidden = [], set()

        def listed() -> Iterator[tuple[int, Iterator[tuple[int, Cell | None]]]]:
            number = 0
            for element in self._elements(path, "row", "mergeCell"):
                if _local(element.tag) == "row":
                    number = int(element.get("r") or number + 1)
                    if element.get("hidden") in ("1", "true"):
                        hidden.add(number)
                    yield number, self._cells(element)
                    continue
                first, _, last = element.get("ref").partition(":")
                top, column = coordinate_to_tuple(first)
                merged.append((top, coordinate_to_tuple(last or first)[0], column - 1))

        rows = sorted(filled_rows(listed()), key=lambda row: row.number)
        cells.mark_merged(rows, merged)
        return [row._replace(is_hidden=row.number in hidden) for row in rows]

    def _cells(self, row: Any) -> Iterator[tuple[int, Cell | None]]:
        column = 0
        for element in row:
            if _local(element.tag) == "c":
                column = coordinate_to_tuple(element.get("r"))[1] if element.get("r") else column + 1
                yield column - 1, self._cell(element)

    def _cell(self, element: Any) -> Cell | None:
        parts, kind = {_local(child.tag): child for child in element}, element.get("t") or "n"
        value, style = parts["v"].text if "v" in parts else None, int(element.get("s") or 0)
        number_format = self._formats[style] if style < len(self._formats) else "General"
        if "is" in parts:
            return cells.stored_text(_text_in(parts["is"]), number_format)
        if not value:
            is_unsaved = "f" in parts and not (kind == "str" and "v" in parts)
            return Cell(f"={parts['f'].text or ''}", fault=cells.UNSAVED) if is_unsaved else None
        if "f" in parts and value == "0" and self._is_uncalculated:  # a program that cannot calculate wrote it
            return Cell(f"={parts['f'].text or ''}", fault=cells.UNSAVED)
        if kind == "n":
            return cells.stored_number(value, number_format, self._from_1904)
        if fault := {"b": cells.TRUTH, "d": cells.DATE, "e": cells.ERROR}.get(kind):
            return Cell(value, fault=fault)
        return cells.stored_text(self._strings[int(value)] if kind == "s" else unescape(value), number_format)
