"""Reads one cell as a quantity, an identifier or text. A `Fault` gives the cause and the fix."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from unicodedata import normalize

from towline.errors import Fault, Invalid, Problem
from towline.sheets.grid import EXCEL_DIGITS, Cell, quoted

MOST_FAULTS = 5
DECIMAL_MARKS = (".", ",")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}([ '’{other}])[0-9]{{3}}(?:\1[0-9]{{3}})*)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+|[0-9](?:[{mark}][0-9]+)?[eE][+-]?[0-9]{{1,2}})"
    )
    for mark, other in (".,", ",.")
}
_ERROR = re.compile(r"#(?:N/A|Н/Д|ИМЯ\?|NAME\?|[A-ZА-Я/0]{3,8}!|#{2,})")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|янв|фев|мар|апр|май|июн|июл|авг|сен|окт|ноя|дек)"
_DAY, _YEAR = "[0-3]?[0-9]", "(?:19|20)[0-9]{2}"
_DATE = re.compile(
    rf"{_DAY}[-.]{_MONTH}(?:[-.][0-9]{{2,4}})?|{_MONTH}[-.][0-9]{{2}}"
    rf"|(?:{_DAY}([./]){_DAY}\1{_YEAR}|{_YEAR}-[01][0-9]-[0-3][0-9])(?: [0-9:]+)?",
    re.IGNORECASE,
)
_DITTO = re.compile(r'[-—– ]*(?://|〃|«|»)[-—– ]*|[-—–] ?" ?[-—–]|то ?же|ditto|同上', re.IGNORECASE)
_NONE = re.compile(r"[-—–]+|б/н|нет|n/a|none|无", re.IGNORECASE)
_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]+", re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r"=\"([^\"]*)\"|'([0-9=+@-][^']*)")


def read(cell: Cell, field: str, reader: Callable[[Cell], object]) -> object:
    """A fault becomes a refusal that names the field and the value."""
    try:
        return reader(cell)
    except Fault as fault:
        kind, details = fault.problem
        problem = Problem(kind, details | {"path": [field], "value": cell.text[:60]})
        raise Invalid(f"the {field} {quoted(cell.text)} {fault}", problems=[problem]) from None


def refusal(faults: list[tuple[int, Invalid]]) -> Invalid:
    """Of a whole file, from the number and the fault of each wrong row."""
    named, more = faults[:MOST_FAULTS], len(faults) - MOST_FAULTS
    message = " ".join(f"Row {number}: {error}." for number, error in named)
    problems = [Problem(kind, details | {"row": number}) for number, error in named for kind, details in error.problems]
    if more > 0:
        return Invalid(f"{message} And {more} more.", problems=problems).because("moreRows", count=more)
    return Invalid(message, problems=problems)


def text(cell: Cell) -> str:
    if cell.fault:
        raise cell.fault.with_traceback(None)
    if _ERROR.fullmatch(cell.text):
        raise Fault("cellError", "is a spreadsheet's error. Mend the formula, or type the value")
    kept = _KEPT_AS_TEXT.fullmatch(cell.text)
    return (kept[1] or kept[2] or "") if kept else cell.text


def own_text(cell: Cell) -> str:
    if _DITTO.fullmatch(cell.text):
        raise Fault("ditto", "is a ditto mark. Write the value itself")
    return text(cell)


def says_none(cell: Cell) -> bool:
    return bool(_NONE.fullmatch(cell.text))


def unit(cell: Cell) -> str:
    if cell.text.isdigit():
        raise Fault(
            "unitIsNumber", "is a number, not a unit. If it is the end of a quantity with a comma, put that in quotes"
        )
    return own_text(cell)


def identifier(cell: Cell) -> str:
    value = own_text(cell)
    fix = f'Format the column as Text and type the ID again; if it is right as it is, write ="{cell.text[:60]}"'
    if _EXPONENT.fullmatch(cell.text) or (cell.number is not None and cell.number.adjusted() >= EXCEL_DIGITS):
        raise Fault("idRounded", f"is a number that Excel has rounded. {fix}")
    if cell.number is not None and cell.number != cell.number.to_integral_value():
        raise Fault("idFraction", f"is stored as a fraction, which drops zeros. {fix}")
    if not cell.is_as_shown:
        raise Fault("idFormat", f"is shown in another way, through a number format. {fix}")
    if _DATE.fullmatch(cell.text):
        raise Fault("idDate", f"looks like an ID that Excel has turned into a date. {fix}")
    return value


def _readings(written: str) -> dict[str, Decimal]:
    """The value under each decimal mark that gives one."""
    written = normalize("NFKC", written).replace("−", "-") if not re.search("[⁰¹²³⁴-⁹]", written) else written
    return {
        mark: Decimal(format(Decimal(re.sub(rf"[^0-9eE+\-{mark}]", "", written).replace(mark, ".")), "f"))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(written)
    }


def possible_numbers(cell: Cell) -> list[Decimal]:
    if cell.number is not None:
        return [cell.number] if cell.number.is_finite() else []
    return [] if cell.fault else list(_readings(cell.text).values())


def settled_mark(cells: Iterable[Cell]) -> str | None:
    """The decimal mark, if the quantities that were typed as text show one and only one."""
    readings = (_readings(cell.text) for cell in cells if cell.number is None)
    marks = {mark for each in readings if len(each) == 1 for mark in each}
    return marks.pop() if len(marks) == 1 else None


def quantity(cell: Cell, mark: str | None) -> int | Decimal:
    written = text(cell)
    number = cell.number if cell.number is not None else typed_number(written, mark)
    if not number.is_finite() or number.adjusted() >= 100:
        raise Fault("tooLarge", "is too large")
    return int(number) if number == int(number) else Decimal(f"{number:f}".rstrip("0"))


def typed_number(written: str, mark: str | None = None) -> Decimal:
    """As a person wrote it, in a file or a form."""
    readings = _readings(written.strip())
    if not readings:
        raise Fault("notANumber", "is not a number. Write it as 12 or 2.5, with the unit in its own column")
    if mark:
        if mark not in readings:
            message = f"is not a number with the decimal mark {mark!r}. Correct it, or the --decimal option"
            raise Fault("otherMark", message)
        return readings[mark]
    low, high = min(readings.values()), max(readings.values())
    if low != high:
        raise Fault(
            "whichNumber",
            f"may mean {low} or {high}. Name the decimal mark with --decimal point or --decimal comma, "
            "or write thousands without a separator",
            choices=[{"mark": each, "number": f"{number:f}"} for each, number in readings.items()],
        )
    return low
