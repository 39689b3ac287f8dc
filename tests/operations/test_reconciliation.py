"""Each kind of planted difference is found, and mended where sending again can mend it."""

import json
from contextlib import closing
from decimal import Decimal

import pytest

from tests.support.billing import close, issue, settle
from tests.support.fees import Peer, adjust, as_asked, event, publish, void
from tests.support.vessels import Voyage, report
from tests.support.world import World
from towline.billing.model import Bill
from towline.finance.model import FeeHead
from towline.store.records import from_item, to_item
from towline_cli.operations import reconciled

HEAD, BILL = ("fee#INBOUND#789", "head"), ("bill#B", "-#123")


@pytest.fixture
def world(tmp_path):
    world = World()
    with closing(Voyage(world, tmp_path)) as world.voyage:
        publish(world.api)
        world.run()
        issue(world.api, ["INBOUND:789:1"])
        settle(world.api, 1)
        world.voyage.ship.put("report", "r", report())
        world.voyage.sync()
        yield world


def lost_by(side, change):
    def plant(world):
        before = dict(world.stored(side).items)
        change(world.api)
        world.run()
        world.stored(side).restore(before)

    return plant


def edited(kind, key, change):
    def plant(world):
        table = world.stored("finance")
        table.set(key, to_item(change(from_item(kind, table.items[key]))))

    return plant


def deleted(side, kind):
    def plant(world):
        table = world.stored(side)
        table.set(next(key for key, item in table.items.items() if item["t"]["S"] == kind), None)

    return plant


def refused_by_finance(world):
    close(world, "2026-12-31")
    publish(world.api, "late")
    world.run()


@pytest.mark.parametrize(
    ("plant", "kind", "mendable"),
    [
        (lost_by("finance", lambda api: publish(api, "new")), "MISSING", True),
        (lost_by("finance", adjust), "BEHIND", True),
        (lost_by("finance", void), "NOT_VOIDED", True),
        (lost_by("firstleg", lambda api: publish(api, "new")), "EXTRA", True),
        (lost_by("firstleg", adjust), "AHEAD", True),
        (refused_by_finance, "REFUSED", False),
        (edited(FeeHead, HEAD, lambda head: head.but(source=head.source.but(source_hash="other"))), "CONTENT", False),
        (edited(FeeHead, HEAD, lambda head: head.but(parent_id="other")), "OWNER", False),
        (edited(FeeHead, HEAD, lambda head: head.but(claim=None)), "BILL", True),
        (edited(Bill, BILL, lambda bill: bill.but(history=(bill.history[0].but(total="600.01"),))), "BILL", False),
        (edited(Bill, BILL, lambda bill: bill.but(settled=Decimal(2))), "BILL", False),
        (edited(Bill, BILL, lambda bill: bill.but(status="VOIDED")), "BILL", False),
        *[(deleted("vessel", each), "PACKET", True) for each in ("receipt", "revision", "document")],
    ],
)
def test_a_planted_difference(world, plant, kind, mendable):
    assert reconciled(world.api) == {"agree": True, "checked": 3, "differences": [], "notes": []}
    plant(world)
    assert [each["kind"] for each in reconciled(world.api)["differences"]] == [kind]
    assert reconciled(world.api, repair=True)["agree"] == mendable
    assert (reconciled(world.api)["differences"] == []) == mendable


def test_a_young_event_is_no_difference_and_the_daily_run_feeds_the_alarm(world, counted):
    publish(world.api, "young")
    assert reconciled(world.api)["agree"]
    world.run()
    lost_by("finance", adjust)(world)
    world.sweep()
    assert (counted("ReconcileDifferences"), counted("OperationsSweeps"), counted("VesselSweeps")) == (1, 1, 1)


def test_tables_are_walked_in_pages_on_both_emulators(clients, monkeypatch):
    monkeypatch.setattr("towline.cases.inspection.ITEMS_PER_INSPECTION", 4)
    world = World(clients=clients)
    for fee in "abcde":
        publish(world.api, fee)
    world.clock.skip(100)
    found = reconciled(world.api, repair=True)
    assert (found["checked"], [each["mended"] for each in found["differences"]]) == (5, [True] * 5)


def test_another_teams_outbox_is_checked_and_mended_from_a_file():
    world = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked()))
    world.send(event())
    assert "--outbox" in reconciled(world.api)["notes"][0]
    outbox = [json.dumps(event(2)), json.dumps(event(fee="new"))]
    assert [each["kind"] for each in reconciled(world.api, outbox=outbox)["differences"]] == ["BEHIND", "MISSING"]
    assert reconciled(world.api, True, outbox)["agree"]
    assert reconciled(world.api, outbox=outbox) == {"agree": True, "checked": 2, "differences": [], "notes": []}


def test_a_document_is_traced_by_its_own_id_through_its_packet_to_its_receipt(world):
    steps = world.api.get("/ops/v1/trace/r")["steps"]
    assert [(step["place"], step["what"]) for step in steps] == [
        ("packet", "STORED"),
        ("register", "RECEIVED"),
        ("receipt", "GIVEN"),
    ]
