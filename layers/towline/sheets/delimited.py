"""Reads the rows of CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

lazy from charset_normalizer import from_bytes

from towline.errors import Invalid
from towline.sheets.grid import Cell, Row, filled_rows, quoted, text_cell

DELIMITERS = ",;\t"
_SEP_LINE = re.compile(r'"?sep=([^\r\n" ])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
ENCODINGS = ("utf_8", "utf_16", "cp1251", "gb18030", "cp1252")
SELF_EVIDENT = ("ascii", "utf_8", "utf_16")
"""Bytes that fit one of these are hardly ever meant as anything else."""
ENCODING_FIX = 'Name its encoding, such as --encoding cp1251, or save it in Excel as "CSV UTF-8" or XLSX.'
_SAMPLE = re.compile(r"[^\x00-\x7f][^\r\n,;\t]{0,40}")
SAMPLES = 3


def likely_encoding(data: bytes) -> str:
    """UTF-8 has always needed no option, so it stands wherever it is among the library's answers."""

    found = from_bytes(data, cp_isolation=list(ENCODINGS), threshold=1, preemptive_behaviour=False)
    best = min(found, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    return "utf_8" if best is None or "utf_8" in best.could_be_from_charset else best.encoding


def which_encoding(data: bytes, cause: str) -> Invalid:
    """Each choice has some words of the file as it would read them."""
    choices = []
    for name in ENCODINGS:
        with suppress(ValueError):
            if "\0" not in (text := data.decode(name)):
                words = dict.fromkeys(found[0] for found in islice(_SAMPLE.finditer(text), 10 * SAMPLES))
                choices.append({"encoding": name.replace("_", "-"), "sample": "; ".join(list(words)[:SAMPLES])})
    samples = "".join(f" As {each['encoding']} it has {quoted(each['sample'])}." for each in choices)
    error = Invalid(f"{cause}{samples} {ENCODING_FIX}")
    return error.because("whichEncoding", choices=choices) if choices else error.because("notATable")


def decode(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except LookupError:
        raise which_encoding(data, f"There is no text encoding {quoted(encoding)}.") from None
    except ValueError:
        raise which_encoding(data, f"The file is not {encoding.replace('_', '-')} text.") from None
    if "\0" in text:
        raise which_encoding(data, f"The file is not {encoding.replace('_', '-')} text: it holds zero bytes.")
    return text.removeprefix("\ufeff")


def split_sep_line(text: str) -> tuple[str, str]:
    """The possible delimiters, and the text without Excel's `sep=` line, which Excel does not count as a row."""
    declared = _SEP_LINE.match(text)
    return (declared[1], text[declared.end() :]) if declared else (DELIMITERS, text)


def read_rows(text: str, delimiter: str, strict: bool = True) -> list[Row]:
    swallowed = re.compile(rf"{re.escape(delimiter)}[0-9.]+{re.escape(delimiter)}[^\W\d]")

    def records() -> Iterator[tuple[int, Iterable[tuple[int, Cell | None]]]]:
        done = 0
        try:
            for record in csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
            ):
                if strict and any("\n" in cell and swallowed.search(cell) for cell in record):
                    raise csv.Error("a quoted value holds what look like whole rows")
                done += 1
                yield done, enumerate(map(text_cell, record))
        except csv.Error as error:
            raise Invalid(
                f"Row {done + 1} cannot be read as CSV ({error}). Check that its quotes are closed, "
                "and that a quote inside a quoted value is doubled."
            ).because("badQuotes", row=done + 1) from None

    return filled_rows(records())
