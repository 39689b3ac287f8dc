"""Reads one cell as a day, in any spelling that has one reading."""

import re
from contextlib import suppress
from datetime import date
from unicodedata import normalize

from towline.errors import Fault
from towline.sheets import values
from towline.sheets.grid import Cell

_TIME = r"(?:[ T]+[0-9]{1,2}:[0-9:.]+(?: ?[AP]M)?)?"
_YEAR_FIRST = re.compile(rf"([0-9]{{4}}) ?[-/.年] ?([0-9]{{1,2}}) ?[-/.月] ?([0-9]{{1,2}}) ?[日号]?{_TIME}")
_DIGITS = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})")
_YEAR_LAST = re.compile(rf"([0-9]{{1,2}})([-/.])([0-9]{{1,2}})\2([0-9]{{4}}){_TIME}")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_NAMED = [
    re.compile(rf"{order},?[- ](?P<year>[0-9]{{4}}){_TIME}", re.IGNORECASE)
    for order in (rf"(?P<day>[0-9]{{1,2}})[- ]{_MONTH}", rf"{_MONTH} (?P<day>[0-9]{{1,2}})")
]


def day(cell: Cell) -> date:
    if cell.day:
        return cell.day
    written = normalize("NFKC", cell.text if cell.fault else values.text(cell))
    readings = set[date]()
    for year, month, of_month in _orders(written):
        with suppress(ValueError):
            readings.add(date(int(year), int(month), int(of_month)))
    if len(readings) > 1:
        raise Fault("notADate", f"may mean {min(readings)} or {max(readings)}. Write the year first, as in 2026-08-10")
    if not readings:
        raise Fault("notADate", "is no date with its year. Write it as 2026-08-10")
    return readings.pop()


def _orders(written: str) -> list[tuple[str, ...]]:
    """Each as year, month and day. With dots, the day always comes first."""
    if found := _YEAR_FIRST.fullmatch(written) or _DIGITS.fullmatch(written):
        return [found.groups()]
    if found := _YEAR_LAST.fullmatch(written):
        first, mark, second, year = found.groups()
        return [(year, second, first)] if mark == "." else [(year, second, first), (year, first, second)]
    named = filter(None, (each.fullmatch(written) for each in _NAMED))
    return [(it["year"], str(_MONTHS.index(it["month"].lower()) + 1), it["day"]) for it in named]
