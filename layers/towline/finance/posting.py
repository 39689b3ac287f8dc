"""Posts nothing into a closed period, however a close and a posting race.

A posting commits on condition that the period is as it was read. So that the period is no hot key, a close writes
many copies of it at once, and each transaction depends on one of them.
"""

import zlib
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

from towline.audit.model import AuditLine
from towline.audit.store import entries_about
from towline.finance.model import Period, PeriodCopy
from towline.finance.store import PERIOD, PERIOD_COPIES, period_copy_key
from towline.store.records import Key
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

EARLIEST_MIDNIGHT = timedelta(hours=15)
"""No time zone is over 14 hours ahead of UTC, and no function runs for another hour."""


def period_keys(work: UnitOfWork) -> tuple[Key, Key]:
    return period_copy_key(zlib.crc32(work.etag.encode()) % PERIOD_COPIES), PERIOD


def read_period(work: UnitOfWork) -> Period:
    """A period that 0.1.0 closed has no copies."""
    work.load(keys := period_keys(work))
    return work.get(PeriodCopy, keys[0]) or work.get(Period, PERIOD) or Period()


def post_on(work: UnitOfWork, day: date) -> date:
    """The day itself if it is open, and otherwise the first open one. It is still open when the work commits."""
    posting_date = read_period(work).posting_date(day)
    if posting_date < (work.clock.now() + EARLIEST_MIDNIGHT).date():  # only a day that has ended can be closed
        work.guard(period_keys(work)[0])
    return posting_date


def write_period(work: UnitOfWork, **changes: Any) -> Period:
    work.load([PERIOD, *map(period_copy_key, range(PERIOD_COPIES))])
    period = work.put((work.get(Period, PERIOD) or Period()).but(**changes))
    for number in range(PERIOD_COPIES):
        work.put(PeriodCopy(**dict(period), number=number))
    return period


def period_history(table: Table) -> Callable[[datetime], Period]:
    """The period at any time, as the audit tells it."""
    changes = [each for each in entries_about(table, "period") if each.action.startswith("PERIOD_")]
    return lambda instant: next((period_after(each) for each in reversed(changes) if each.at <= instant), Period())


def period_at(table: Table, instant: datetime) -> Period:
    return period_history(table)(instant)


def period_after(change: AuditLine) -> Period:
    """Every release has ended the entry's detail in the day that it closed."""
    day = str(change.detail).rpartition(" ")[2]
    return Period(closed_through=None if day == "None" else date.fromisoformat(day))
