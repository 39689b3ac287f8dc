"""Reads the rows of CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator

from towline.errors import Invalid
from towline.sheets.grid import Cell, Row, filled_rows, quoted, text_cell

DELIMITERS = ",;\t"
_SEP_LINE = re.compile(r'"?sep=([^\r\n" ])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_ENCODING_FIX = (
    'Save it in Excel as "CSV UTF-8" or XLSX, or name its encoding: --encoding cp1251 or --encoding utf-16, say.'
)


def decode(data: bytes, encoding: str | None) -> str:
    name = encoding or "UTF-8"
    try:
        text = data.decode(name)
    except LookupError:
        raise Invalid(f"There is no text encoding {quoted(name)}. {_ENCODING_FIX}") from None
    except ValueError:
        raise Invalid(f"The file is not {name} text. {_ENCODING_FIX}") from None
    if "\0" in text:
        raise Invalid(f"The file is not {name} text: it holds zero bytes. {_ENCODING_FIX}")
    return text.removeprefix("\ufeff")


def split_sep_line(text: str) -> tuple[str, str]:
    """The possible delimiters, and the text without Excel's `sep=` line, which Excel does not count as a row."""
    declared = _SEP_LINE.match(text)
    return (declared[1], text[declared.end() :]) if declared else (DELIMITERS, text)


def read_rows(text: str, delimiter: str, strict: bool = True) -> list[Row]:
    def records() -> Iterator[list[Cell | None]]:
        done = 0
        try:
            for record in csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
            ):
                yield [text_cell(each) for each in record]
                done += 1
        except csv.Error as error:
            raise Invalid(
                f"Row {done + 1} cannot be read as CSV ({error}). Check that its quotes are closed, "
                "and that a quote inside a quoted value is doubled."
            ) from None

    return filled_rows(records())
