"""When the background sync calls, on a virtual clock."""

from datetime import UTC, datetime

import pytest

from tests.support.tls import TlsFront, https, trusted
from tests.support.vessels import Voyage, report, served
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.crew.schedule import LONGEST_SECONDS, Schedule

START = datetime(2026, 8, 1, tzinfo=UTC)


def month(need, cost, news_every=None):
    """The pauses of 30 days."""
    now, schedule, pauses = START, Schedule(), []
    while (now - START).days < 30:
        schedule = schedule.after_sync(now, need, bool(news_every and len(pauses) % news_every == 0), cost, cost)
        pauses.append(schedule.seconds_left(now))
        now = schedule.due
    return pauses


def test_quiet_checks_are_even_and_come_more_often_where_they_are_cheaper():
    dear, cheap = month("nothing", 5700), month("nothing", 1500)
    assert set(dear) == {LONGEST_SECONDS}
    assert (len(set(cheap)), len(cheap) > 300, len(cheap) * 1500 < 505_000) == (1, True, True)


@pytest.mark.parametrize(
    ("need", "most_bytes"), [("decision", 1_400_000), ("receipt", 1_400_000), ("sending", 4_500_000)]
)
def test_endless_waiting_stays_within_the_allowance(need, most_bytes):
    pauses = month(need, 5700, news_every=3)
    assert (pauses[0] <= 3600, max(pauses) <= LONGEST_SECONDS, len(pauses) * 5700 < most_bytes) == (True, True, True)


def test_a_dead_link_is_tried_often_since_that_is_free():
    assert max(month("sending", 0)) < 300


def test_one_receipt_is_chased_on_one_connection_and_a_restart_keeps_the_schedule(world, tmp_path):
    voyage = Voyage(world, tmp_path)
    voyage.jobs_run = False
    voyage.ship.put("report", "r", report())
    with trusted(), served(voyage) as url, TlsFront(url) as front:
        sync, pauses = BackgroundSync(voyage.ship.db.path, https(front), None, world.clock), []
        assert sync.resume() == 0
        for _ in range(5):
            world.clock.skip(pauses[-1] if pauses else 0)
            pauses.append(sync.attempt())
        sync.close()
    assert (front.handshakes, sync.link.state, pauses[3] < 290 < pauses[4]) == (1, "up", True)
    again = BackgroundSync(voyage.ship.db.path, None, None, world.clock)
    assert again.resume() == pytest.approx(pauses[-1], abs=1)
    assert BackgroundSync(voyage.ship.db.path, None, 900, world.clock).resume() == 0
    world.clock.skip(-400 * 86400)
    assert again.resume() == LONGEST_SECONDS
    voyage.ship.put("report", "new", report())
    assert again.resume() == 0
    voyage.close()
