"""Crashes, races, disorder, and events that wait."""

import itertools

import httpx
import pytest

from tests.support.fees import VOIDED, as_asked, event, inbox_record, snapshot, sources, statuses
from tests.support.memory_aws import cancelled
from tests.support.wires import WRITES, Crash
from tests.support.world import World


@pytest.mark.parametrize("committed", [False, True])
def test_a_crash_around_the_commit_leaves_one_source_and_no_lock(world, committed):
    world.tap.fail(WRITES, Crash(), after=committed)
    with pytest.raises(Crash):
        world.send(event())
    reply = world.send(event())
    assert (reply["consumerStatus"], "replay" in reply, statuses(world.api)) == (
        "ACCEPTED",
        committed,
        {1: "AVAILABLE"},
    )


def test_a_cancelled_transaction_is_retried_and_never_taken_for_a_duplicate(world):
    world.tap.fail(WRITES, cancelled("None", "TransactionConflict"))
    world.tap.fail(WRITES, cancelled("ThrottlingError", "None"))
    reply = world.send(event())
    assert (reply["consumerStatus"], "replay" in reply, world.tap.unspent, world.cases()) == ("ACCEPTED", False, 0, [])


@pytest.mark.parametrize(
    ("rival", "status", "after"),
    [(event(1), "ACCEPTED", {1: "AVAILABLE"}), (event(2), "STALE", {2: "AVAILABLE"})],
)
def test_an_overlapping_delivery_is_seen_at_the_commit(world, rival, status, after):
    world.tap.meanwhile(WRITES, lambda: world.send(rival))
    assert (world.send(event(1))["consumerStatus"], statuses(world.api)) == (status, after)


def test_in_any_order_only_the_latest_version_is_billable(firstleg, settings):
    def answer(request):
        version = int(request.url.params["feeVersion"])
        return snapshot(version, publicationStatus="VOIDED" if version == 2 else "PUBLISHED")

    firstleg.answer = answer
    for order in itertools.permutations([event(1), event(2), event(2, VOIDED), event(3)]):
        world = World(settings, peer=firstleg)
        for each in (*order, *order):
            world.send(each)
        assert [source["feeVersion"] for source in sources(world.api) if source["billable"]] == [3]
        assert world.cases() == []


def test_a_refused_version_still_takes_the_earlier_one_out_of_the_pool(world, firstleg):
    world.send(event(1))
    firstleg.answer = snapshot(2, totalAmount="1.001")
    assert (world.send(event(2))["code"], statuses(world.api)) == ("FIN-SRC-005", {1: "SUPERSEDED"})


def test_a_voided_source_stays_voided_when_the_fee_is_adjusted_again(world, firstleg):
    world.send(event(1))
    firstleg.answer = snapshot(publicationStatus="VOIDED")
    world.send(event(1, VOIDED))
    firstleg.answer = as_asked()
    world.send(event(2))
    assert statuses(world.api) == {1: "VOIDED", 2: "AVAILABLE"}


@pytest.mark.parametrize("hold", [False, True])
def test_a_gap_is_recorded_and_holds_billing_only_by_setting(world, settings, hold):
    world.configure(settings | {"billing": {"hold_on_gap": hold}})
    world.send(event(3))
    [source] = sources(world.api)
    assert (source["versionGap"], source["billable"], source["holds"]) == (True, not hold, ["VERSION_GAP"] * hold)


def state(world):
    record = inbox_record(world.api, event()["eventId"])
    return record["consumerStatus"], record["attempts"]


def test_finance_retries_a_waiting_event_past_the_relays_limit_on_one_message(world, firstleg):
    firstleg.answer = httpx.Response(404)
    world.send(event())
    for number, delay in enumerate([10, 30, 120, 600, *[1800] * 12], 1):
        world.run(after=delay - 2)
        assert state(world) == ("PENDING_SOURCE", number)
        firstleg.answer = httpx.Response(404 if number % 2 else 500)
        world.run(after=4)
    assert len(world.messages("finance")) == 1
    firstleg.answer = snapshot()
    world.run(after=1802)
    assert (state(world), statuses(world.api), world.messages("finance")) == (("ACCEPTED", 18), {1: "AVAILABLE"}, {})


def test_a_waiting_event_becomes_a_case_after_the_retention_even_without_its_message(world, firstleg):
    firstleg.answer = httpx.Response(404)
    world.send(event())
    world.messages("finance").clear()
    world.clock.skip(86_401)
    world.sweep()
    assert state(world) == ("SOURCE_UNAVAILABLE", 2)
    assert [(case["kind"], case["code"]) for case in world.cases()] == [("SOURCE_UNAVAILABLE", "FIN-SRC-001")]
    assert world.send(event())["replay"] == "FIN-EVT-001"


def test_a_damaged_copy_that_had_to_wait_gives_its_id_back(world, firstleg):
    firstleg.answer = httpx.Response(404)
    world.send(event(tenantId="damaged"))
    firstleg.answer = snapshot()
    world.run(after=11)
    assert (state(world), [case["code"] for case in world.cases()]) == (("REJECTED", 2), ["FIN-SRC-003"])
    assert world.send(event())["consumerStatus"] == "ACCEPTED"


def test_sources_page_through_every_status_once(world):
    for fee, version in itertools.product("abc", (1, 2)):
        world.send(event(version, fee=fee))
    listed = [source["sourceId"] for source in world.api.each("/finance/v1/sources", tenantId="123", limit=2)]
    assert listed == [f"INBOUND:{fee}:{version}" for fee in "abc" for version in (1, 2)]
    assert len(list(world.api.each("/finance/v1/sources", tenantId="123", feeId="a", limit=1))) == 2
    assert sources(world.api, "a", tenant="999") == []
    assert world.api.get("/finance/v1/sources", tenantId="123", sourceType="CONTAINER")["items"] == []
