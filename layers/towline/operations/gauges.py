"""Publishes levels for the alarms and charts. CloudWatch bills a metric for each hour in which it gets a value, so a
level that stays at zero is left out. Its alarm keeps its state meanwhile."""

from collections.abc import Mapping
from datetime import timedelta

from pydantic import Field

from towline import telemetry
from towline.model import Instant, Record
from towline.store.records import Key, stored_as
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

KEY = Key("gauges")
ZEROS_FOR = timedelta(minutes=5)
"""After a level has fallen to zero. Zeros are also sent as each day begins, which mends any that an alarm missed."""


class Levels(Record):
    zero_since: dict[str, Instant | None] = Field(default_factory=dict)
    """None while the level is above zero."""


stored_as(Levels, "gauges", lambda _: KEY)


def publish(table: Table, levels: Mapping[str, float]) -> None:
    now = table.clock.now()

    def note(work: UnitOfWork) -> Levels:
        known = (None if work.is_damaged(Levels, KEY) else work.get(Levels, KEY)) or Levels()
        since = {name: None if value else known.zero_since.get(name) or now for name, value in levels.items()}
        noted = Levels(zero_since=known.zero_since | since)
        return known if noted.zero_since == known.zero_since else work.put(noted)

    zero_since, midnight = table.change(note).zero_since, now.replace(hour=0, minute=0, second=0)
    telemetry.gauges(
        {name: level for name, level in levels.items() if now - max(zero_since[name] or now, midnight) < ZEROS_FOR}
    )
