"""Nothing is posted into a closed period, and "ready" is true."""

from datetime import datetime

import httpx
import pytest

from tests.support.billing import bill_of, close, fill, issue, pool, reissue, settle, void_bill
from tests.support.fees import Peer, adjust, as_asked, event, publish, sources, void
from tests.support.refusals import refused
from tests.support.wires import WRITES, Crash
from tests.support.world import World
from towline.configuration import read_settings
from towline.finance.model import Period
from towline.firstleg.model import Version
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.store import version_key
from towline.store.records import from_item, key_of, to_item

PAYABLE = {"direction": "PAYABLE", "supplierId": "S-1", "supplierName": "Port"}


def check(api, **query):
    return api.get("/finance/v1/period/check", through="2026-08-31", **query)


def supplier(api, status="ACTIVE"):
    api.put("/finance/v1/suppliers/S-1", {"name": "Port", "status": status})


def posting_dates(api, fee="789"):
    return [each["postingDate"] for each in sources(api, fee)]


@pytest.mark.parametrize("lag", [0, 1, 600])
def test_an_event_that_is_delivered_at_any_point_of_the_check_is_not_missed(lag):
    for step in range(60):
        world = World()
        publish(world.api)
        world.clients["dynamodb"].index_lag = lambda: lag
        for _ in range(step):
            world.tap.once("query", lambda proceed, request: proceed(**request))
        world.tap.meanwhile("query", world.run)
        assert not check(world.api)["ready"]


def test_a_fee_that_the_index_does_not_show_yet_is_waited_for_or_the_answer_says_so(world):
    world.clients["dynamodb"].index_lag = lambda: 1
    publish(world.api)
    assert check(world.api)["onItsWay"]["count"] == 1
    world.run()
    issue(world.api, ["INBOUND:789:1"])
    assert check(world.api)["ready"]
    world.clients["dynamodb"].index_lag = lambda: 600
    found = check(world.api)
    assert (found["ready"], found["capped"], "behind" in found["notes"][0]) == (False, True, True)


def september_backlog(world, count, tenant="123"):
    publish(world.api, "september", businessDate="2026-09-05", tenantId=tenant)
    table, [image] = world.stored("firstleg"), world.stream_records()
    item = from_item(OutboxItem, image)
    version = from_item(Version, table.items[version_key(item.fee)])
    for number in range(count):
        fee = item.fee.but(fee_id=f"waiting-{number}")
        for copy in (item.but(event_id=str(number), fee=fee), version.but(fee=fee)):
            table.set(key_of(copy), to_item(copy))


def test_an_august_event_is_found_behind_5000_of_september(world):
    september_backlog(world, 5000)
    assert check(world.api)["ready"]
    august = publish(world.api)
    found = check(world.api)
    assert (found["ready"], found["capped"], found["onItsWay"]["examples"]) == (False, False, [august])


@pytest.mark.parametrize("slow", ["batch_get_item", "query"])
def test_a_check_that_is_cut_short_is_never_ready(world, slow):
    for tenant in range(8):
        publish(world.api, f"of-{tenant}", tenantId=f"t{tenant}", businessDate="2026-09-05")
    world.run()
    september_backlog(world, 2500)
    original = getattr(world.clients["dynamodb"], slow)
    setattr(
        world.clients["dynamodb"],
        slow,
        lambda **request: (world.clock.skip(0.7 if slow != "query" else 0.35), original(**request))[1],
    )
    found = check(world.api)
    assert (found["ready"], found["capped"], found["unbilled"]["count"], len(found["notes"])) == (False, True, 0, 1)


def test_a_tenants_failed_event_is_found_behind_another_tenants():
    world = World(
        {"retry": {"max_attempts": 1}, "finance": {"url": "https://finance.example.com"}},
        peer=Peer(httpx.Response(503)),
    )
    for number in range(250):
        publish(world.api, str(number), tenantId="other")
    own = publish(world.api)
    world.run()
    found = check(world.as_role("finance", "123"))
    assert (found["ready"], found["onItsWay"]["examples"]) == (False, [own])
    assert check(world.api, tenantId="third")["ready"]


def test_an_adjustment_counts_only_where_its_fee_touches_the_period(world):
    publish(world.api, businessDate="2026-09-05")
    adjust(world.api, totalAmount="7")
    assert check(world.api)["ready"]
    adjust(world.api, version=2, businessDate="2026-08-05")
    adjust(world.api, version=3, businessDate="2026-09-06")
    assert check(world.api)["onItsWay"]["count"] == 2


def test_the_two_directions_are_added_apart(world):
    supplier(world.api)
    publish(world.api, "in", totalAmount="788.77")
    publish(world.api, "out", totalAmount="55.00", **PAYABLE)
    world.run()
    both = {"RECEIVABLE": {"CNY": "788.77"}, "PAYABLE": {"CNY": "55.00"}}
    assert check(world.api)["unbilled"]["totals"] == both
    for fee in ("in", "out"):
        issue(world.api, [f"INBOUND:{fee}:1"], fee)
        void(world.api, fee)
    world.run()
    assert check(world.api)["reversals"]["totals"] == both


def test_a_half_built_bill_is_not_ready(world):
    source_ids = fill(world, 120)
    issue(world.api, source_ids)
    world.tap.fail(WRITES, Crash(), after=True)
    with pytest.raises(Crash):
        void_bill(world.api)
    assert check(world.api)["billsInProgress"]["examples"] == ["B"]


@pytest.mark.parametrize(("table", "pk"), [("finance", "fee#INBOUND#789"), ("firstleg", "outbox#")])
def test_a_damaged_item_keeps_every_tenant_from_ready_and_is_not_named_to_one(world, table, pk):
    publish(world.api)
    if table == "finance":
        world.run()
    stored = world.stored(table)
    key = next(key for key in stored.items if key[0].startswith(pk))
    stored.set(key, stored.items[key] | {"d": {"S": "{"}})
    world.clock.skip(60)
    world.sweep()
    found = check(world.as_role("finance", "123"))
    assert (found["ready"], found["damaged"]) == (False, {"count": 1, "totals": {}, "examples": []})


def test_the_check_says_that_it_cannot_see_another_teams_outbox():
    world = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked()))
    assert "outbox was not seen" in check(world.api)["notes"][0]


@pytest.mark.parametrize("at", ["invoke", "transact_write_items"])
def test_an_event_that_is_under_way_during_a_close_does_not_post_into_it(world, at):
    publish(world.api)
    world.run()
    world.clock.instant = datetime.fromisoformat("2026-09-02T00:00Z")
    adjust(world.api, totalAmount="7")
    publish(world.api, "new")
    world.tap.meanwhile(at, lambda: close(world, "2026-08-31"))
    world.run()
    assert (posting_dates(world.api), posting_dates(world.api, "new")) == (["2026-08-10", "2026-09-01"], [])
    assert [case["code"] for case in world.cases()] == ["FIN-TIME-001"]


def test_events_spread_their_condition_over_copies_and_todays_need_none():
    world, checked = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked())), []

    def note(proceed, request):
        checked.extend(
            one["ConditionCheck"]["Key"]["pk"]["S"] for one in request["TransactItems"] if "ConditionCheck" in one
        )
        return proceed(**request)

    for number in range(101):
        world.tap.once("transact_write_items", note)
        world.send(event(fee=str(number)))
        world.clock.skip(0 if number else 86400)
    assert (len(checked), len(set(checked)) > 25, "period" in checked) == (100, True, False)


@pytest.mark.parametrize(
    ("settings", "first_moment"), [({}, "2026-08-31T16:00Z"), ({"time_zone": "America/New_York"}, "2026-09-01T04:00Z")]
)
def test_only_a_day_that_has_ended_can_be_closed(world, settings, first_moment):
    world.configure({"billing": settings})
    world.clock.instant = datetime.fromisoformat(first_moment)
    world.clock.skip(-5)
    for day in ("2062-08-31", "2026-08-31", "9999-12-31"):
        with refused("INVALID", f"{day} has not ended"):
            world.api.put("/finance/v1/period", {"closedThrough": day})
    world.clock.skip(5)
    assert world.api.put("/finance/v1/period", {"closedThrough": "2026-08-31"}) == {"closedThrough": "2026-08-31"}


@pytest.mark.parametrize("name", ["Beijing", "", "../etc", "Asia"])
def test_an_unknown_time_zone_is_refused(name):
    with refused("INVALID", "time_zone"):
        read_settings({"billing": {"time_zone": name}}, "a file")


@pytest.mark.parametrize("size", [2, 120])
def test_a_bill_that_is_voided_after_the_close_returns_its_fees_on_the_first_open_day(world, size):
    issue(world.api, source_ids := fill(world, size))
    close(world, "2026-08-31")
    void_bill(world.api)
    assert (check(world.api)["ready"], pool(world.api, **{"from": "2026-09-01"})) == (True, source_ids)
    assert {line["postingDate"] for line in bill_of(world.api)["lines"]} == {"2026-08-10"}
    assert {line["postingDate"] for line in issue(world.api, source_ids, "again")["lines"]} == {"2026-09-01"}
    adjust(world.api, "f0000", totalAmount="7")
    world.run()
    assert posting_dates(world.api, "f0000") == ["2026-09-01", "2026-09-01"]


def test_a_bill_that_is_voided_before_the_close_returns_its_fees_on_their_own_day(world):
    issue(world.api, fill(world, 1))
    void_bill(world.api)
    assert posting_dates(world.api, "f0000") == ["2026-08-10"]


def test_whatever_else_happens_after_the_close_leaves_it_ready(world):
    supplier(world.api)
    issue(world.api, fill(world, 3, **PAYABLE))
    before = settle(world.api, 5, "before", paidOn="2026-08-10")
    close(world, "2026-08-31")
    adjust(world.api, "f0000", totalAmount="7")
    void(world.api, "f0001")
    world.run()
    assert {task["postingDate"] for task in world.api.each("/finance/v1/reversals", tenantId="123")} == {"2026-09-01"}
    assert check(world.api)["ready"]
    late = settle(world.api, 5, "late", paidOn="2026-08-20")
    undone = world.api.post("/finance/v1/bills/B/settlements/before/reverse", {"reason": "A slip"})
    assert (before["postingDate"], late["paidOn"], late["postingDate"]) == ("2026-08-10", "2026-08-20", "2026-09-01")
    assert (undone["postingDate"], undone["reversalPostingDate"]) == ("2026-08-10", "2026-09-01")
    supplier(world.api, "DISABLED")
    reissue(world.api)
    assert (check(world.api)["ready"], posting_dates(world.api, "f0002")) == (True, ["2026-09-01"])


def test_the_check_names_a_tenant_that_finance_does_not_know(world):
    fill(world, 1)
    assert "never accepted a fee of the tenant 132" in check(world.api, tenantId="132")["notes"][0]


def test_a_stored_close_of_a_day_that_has_not_ended_is_never_ready(world):
    world.tables["finance"].change(lambda work: work.put(Period(closed_through="2062-08-31")))
    found = check(world.api)
    assert (found["ready"], "2062-08-31, which has not ended" in found["notes"][0]) == (False, True)
