"""Posts nothing into a closed period, however a close and a posting race.

A posting commits on condition that the period is as it was read. So that the period is no hot key, a close writes
many copies of it at once, and each transaction depends on one of them.
"""

import zlib
from datetime import date, timedelta

from towline.finance.model import Period, PeriodCopy
from towline.finance.store import PERIOD, PERIOD_COPIES, period_copy_key
from towline.store.records import Key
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


def write_period(work: UnitOfWork, closed_through: date | None) -> None:
    work.load([PERIOD, *map(period_copy_key, range(PERIOD_COPIES))])
    work.put(Period(closed_through=closed_through))
    for number in range(PERIOD_COPIES):
        work.put(PeriodCopy(closed_through=closed_through, number=number))
