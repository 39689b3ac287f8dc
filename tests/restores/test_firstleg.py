"""Finance notices a Firstleg that is behind it, and gives back what that has lost."""

import httpx
import pytest

from tests.support.billing import fill, issue, pool
from tests.support.fees import (
    DRAFT,
    VOIDED,
    Peer,
    adjust,
    as_asked,
    event,
    fee_path,
    publish,
    snapshot,
    sources,
    statuses,
    void,
)
from tests.support.refusals import refused
from tests.support.restores import confirm, lost_to_a_restore, repair
from tests.support.world import World
from towline_cli.operations import reconciled

V2, LATER = "INBOUND:789:2", "2026-09-01T00:00:00Z"


def holds(world):
    return sources(world.api)[-1]["holds"]


def of_the_fee(world):
    return [case["code"] for case in world.cases() if case["kind"] != "TABLE_RESTORED"]


@pytest.fixture
def behind(world):
    publish(world.api)
    with lost_to_a_restore(world, "firstleg"):
        adjust(world.api, totalAmount="2000")
    return world


@pytest.fixture
def foreign():
    world = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked()))
    world.send(event())
    world.send(event(2))
    return world


def test_a_void_of_the_version_before_holds_the_fee_and_a_repair_carries_it_out(behind):
    world = behind
    void(world.api)
    world.run()
    assert (holds(world), of_the_fee(world)) == (["FIRSTLEG_BEHIND"], ["FIN-SRC-006"])
    with refused("FIN-BILL-001", "no longer in Firstleg"):
        issue(world.api, [V2])
    repair(world)
    confirm(world)
    assert (statuses(world.api), world.cases()) == ({1: "SUPERSEDED", 2: "VOIDED"}, [])
    assert reconciled(world.api)["differences"] == []


def test_an_adjustment_under_a_used_number_holds_the_fee_and_a_repair_publishes_it_on_top(behind):
    world = behind
    adjust(world.api, totalAmount="900")
    world.run()
    assert (holds(world), of_the_fee(world)) == (["FIRSTLEG_BEHIND"], ["FIN-EVT-002"])
    repair(world)
    assert (pool(world.api), sources(world.api)[-1]["totalAmount"]) == (["INBOUND:789:3"], "900.00")


def test_a_void_that_finance_has_seen_before_still_shows_that_firstleg_is_behind(world):
    publish(world.api)
    with lost_to_a_restore(world, "firstleg"):
        void(world.api)
        world.run()
        adjust(world.api, totalAmount="2000")
    void(world.api)
    world.run()
    assert holds(world) == ["FIRSTLEG_BEHIND"]


@pytest.mark.parametrize("kind", ["AHEAD", "EXTRA"])
@pytest.mark.parametrize("voided", [False, True])
def test_a_reconciliation_holds_what_only_finance_has_and_a_repair_gives_it_back(world, kind, voided):
    if kind == "AHEAD":
        publish(world.api, chargeableQuantity="1.5")
    with lost_to_a_restore(world, "firstleg"):
        publish(world.api, chargeableQuantity="1.5")
        for version in (1, 2):
            world.run()
            adjust(world.api, version=version, totalAmount=f"{version}000")
        world.run()
        if voided:
            void(world.api, version=3)
        before = world.api.get(fee_path())["versions"]
    assert sorted(each["kind"] for each in reconciled(world.api)["differences"]) == [kind, "RESTORED"]
    assert (pool(world.api), holds(world)) == ([], [] if voided else ["FIRSTLEG_BEHIND"])
    assert repair(world) == ["RESTORED"]
    who = {"published": None, "voided": None}
    assert [each | who for each in world.api.get(fee_path())["versions"]] == [each | who for each in before]
    confirm(world)
    assert (pool(world.api), world.cases()) == ([] if voided else ["INBOUND:789:3"], [])
    adjust(world.api, version=3, totalAmount="4")
    world.run()
    assert (pool(world.api), reconciled(world.api)["differences"]) == (["INBOUND:789:4"], [])


@pytest.mark.parametrize("answer", [snapshot(1, publicationStatus="VOIDED"), httpx.Response(404)])
def test_another_teams_firstleg_is_noticed_and_the_hold_ends_with_a_higher_version(foreign, answer):
    foreign.peer.answer = answer
    reply = foreign.send(event(1, VOIDED))
    assert (reply["consumerStatus"], reply["code"], holds(foreign)) == ("CONFLICT", "FIN-SRC-006", ["FIRSTLEG_BEHIND"])
    assert of_the_fee(foreign) == ["FIN-SRC-006"]
    foreign.peer.answer = as_asked()
    foreign.send(event(3))
    assert (pool(foreign.api), foreign.cases()) == (["INBOUND:789:3"], [])


def test_a_person_can_release_the_hold_and_a_reconciliation_respects_that(behind):
    reconciled(behind.api)
    assert behind.api.post(f"/finance/v1/sources/{V2}/release", {"reason": "It is right"})["billable"]
    reconciled(behind.api)
    assert (pool(behind.api), of_the_fee(behind)) == ([V2], [])


@pytest.mark.parametrize("answer", [as_asked(), snapshot(3), httpx.ConnectError(""), httpx.Response(401)])
def test_an_event_that_is_merely_late_stays_stale(foreign, answer):
    foreign.peer.answer = answer
    reply = foreign.send(event(1, VOIDED, occurredAt="2026-08-09T00:00:00Z"))
    assert (reply["consumerStatus"], pool(foreign.api), foreign.cases()) == ("STALE", [V2], [])


def test_a_new_event_of_an_old_version_is_sent_again_while_firstleg_cannot_be_asked(foreign):
    foreign.peer.answer = httpx.ConnectError("")
    assert foreign.send(event(1, VOIDED, occurredAt=LATER))["http"] == 503


def test_a_fee_whose_void_was_lost_before_it_was_sent_comes_to_finance(world):
    publish(world.api)
    before_the_void = dict(world.stored("firstleg").items)
    [publication] = world.stream_records()
    void(world.api)
    world.run_stream([publication])
    world.stored("firstleg").restore(before_the_void)
    world.clock.skip(100)
    assert (repair(world), statuses(world.api)) == ([], {1: "AVAILABLE"})


@pytest.mark.parametrize("table", ["firstleg", "finance"])
def test_a_repair_that_outlasts_a_request_goes_on_in_the_next(world, table):
    with lost_to_a_restore(world, table):
        source_ids = fill(world, 200)
    dynamodb, write = world.clients["dynamodb"], world.clients["dynamodb"].transact_write_items
    seconds = {"firstleg": 0.2, "finance": 1.5}[table]  # the one takes a fee at a time, and the other 25
    dynamodb.transact_write_items = lambda **request: (world.clock.skip(seconds), write(**request))[1]
    found = reconciled(world.api, repair=True)["differences"]
    assert (sum(each["mended"] for each in found), pool(world.api)) == (200, source_ids)


def test_a_change_of_name_since_the_restore_does_not_bring_the_old_amount_back(behind):
    adjust(behind.api, feeItemName="Renamed")
    behind.run()
    repair(behind)
    [source] = behind.api.each("/finance/v1/pool", tenantId="123")
    assert (source["totalAmount"], source["snapshot"]["feeItemName"]) == ("2000.00", "Renamed")
    assert of_the_fee(behind) == ["FIN-EVT-002"]


def test_an_old_draft_that_is_approved_again_does_not_replace_what_finance_has(world):
    world.api.put(fee_path(), DRAFT)
    with lost_to_a_restore(world, "firstleg"):
        publish(world.api, totalAmount="58")
    world.api.post(f"{fee_path()}/approve")
    world.run()
    repair(world)
    assert [each["totalAmount"] for each in world.api.each("/finance/v1/pool", tenantId="123")] == ["58.00"]


def test_an_adjustment_that_does_not_know_of_a_void_is_held(world):
    publish(world.api)
    with lost_to_a_restore(world, "firstleg"):
        void(world.api)
    adjust(world.api, feeItemName="Renamed")
    world.run()
    repair(world)
    assert (holds(world), of_the_fee(world)) == (["LOST_VOID"], ["LOST-VOID"])
    void(world.api, version=2)
    world.run()
    assert of_the_fee(world) == []
