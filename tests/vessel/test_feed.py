"""The ERP's feed in a large fleet, and across an upgrade."""

import json
import zlib
from contextlib import closing

import pytest

from tests.support.vessels import Voyage, items_read, report
from towline.paging import cursor_text
from towline.store.records import from_item, to_item
from towline.vessel.shore.log_store import LogHead, entries_after


def read(world, cursor=None, limit=1000):
    seen, more = [], True
    while more:
        page = world.api.get("/erp/v1/changes", cursor=cursor, limit=limit)
        seen += [(each["vesselId"], each["id"]) for each in page["items"]]
        cursor, more = page["nextCursor"], page["more"]
    return seen, cursor


def send(voyage, *names):
    voyage.ship.put_many(("report", name, report()) for name in names)
    voyage.sync()
    return [(voyage.id, name) for name in names]


def as_the_release_left_it(world):
    """It had no logs for the feed."""
    table, kept = world.stored("vessel"), {}
    for key, item in table.items.items():
        if item["t"]["S"] == "log":
            item = to_item(from_item(LogHead, item).but(fed_after=None))
        if not key[0].startswith("log#feed"):
            kept[key] = item
    table.restore(kept)


def test_the_cursor_and_an_idle_poll_do_not_grow_with_the_fleet(world, voyage):
    def after_more_vessels(count, cursor):
        sent = []
        for _ in range(count):
            voyage.enrolment = world.api.post("/ops/v1/vessels", {"name": "One more"})
            voyage.id = voyage.enrolment["vesselId"]
            voyage.post(chunks=[voyage.chunk_of(voyage.packet_of([("report", "r", json.dumps(report()))]))])
            sent.append((voyage.id, "r"))
        seen, cursor = read(world, cursor, limit=170)
        assert sorted(seen) == sorted(sent)
        return cursor, items_read(world, lambda: read(world, cursor))

    cursor, small = after_more_vessels(20, None)
    cursor, large = after_more_vessels(480, cursor)
    assert (len(cursor) < 200, large) == (True, small)


@pytest.mark.parametrize("limit", [1, 4, 1000])
@pytest.mark.parametrize("stored", [False, True])
def test_what_came_before_the_upgrade_comes_first_and_a_stored_cursor_goes_on(world, voyage, tmp_path, stored, limit):
    with closing(Voyage(world, tmp_path)) as other, closing(Voyage(world, tmp_path)) as silent:
        read_already, marks = send(voyage, "a", "b") + send(other, "a"), {}
        for each in (voyage, other):
            last = list(entries_after(world.tables["vessel"], each.id, 0))[-1]
            marks[each.id] = [last.position, last.entry.tag, 0]
        marks[voyage.id] = [marks[voyage.id][0] - 1, marks[voyage.id][1], 1]  # in the middle of a packet
        marks |= {f"gone{number}": [1, world.clock.random_id(4), 0] for number in range(1500)}
        expected = [(voyage.id, "b")] if stored else read_already
        expected += send(voyage, "c", "d") + send(other, "b")
        as_the_release_left_it(world)
        expected += send(voyage, "e") + send(silent, "a")
        cursor = cursor_text(zlib.compress(json.dumps(marks).encode())) if stored else None
        seen, cursor = read(world, cursor, limit)
        assert sorted(seen, key=lambda each: each[0]) == sorted(expected)
        assert (len(cursor) < 200, send(other, "c")) == (True, read(world, cursor)[0])


def test_after_a_restore_it_repeats_and_skips_nothing(world, voyage):
    send(voyage, "a")
    earlier = dict(world.stored("vessel").items)
    send(voyage, "b")
    _, cursor = read(world)
    world.stored("vessel").restore(earlier)
    send(voyage, "c")
    assert [name for _, name in read(world, cursor)[0]] == ["a", "b", "c"]
