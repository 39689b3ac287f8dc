"""Races and crashes at every step of small and large bills."""

import itertools
from contextlib import suppress

import pytest

from tests.support.billing import assert_books_agree, bill_of, fill, issue, pool, reissue, tasks, void_bill
from tests.support.fees import adjust, publish, void
from tests.support.wires import WRITES, Crash
from tests.support.world import World
from towline.errors import Refused, Unavailable
from towline.finance.model import FeeHead
from towline.store.records import from_item, key_of, to_item

LARGE = 200


@pytest.fixture(scope="module")
def filled():
    world = World()
    return fill(world, LARGE, totalAmount="0.07"), {
        name: dict(world.stored(name).items) for name in ("firstleg", "finance")
    }


def at_every_write(filled, prepare, act, interfere):
    """Yields a world for each write of `act`, in which `interfere(world)` has set a fault before that write."""
    source_ids, tables = filled
    for step in itertools.count():
        world = World()
        world.clock.random_id(100_000)  # past the IDs that the tables hold
        for name, items in tables.items():
            world.stored(name).restore(items)
        prepare(world, source_ids)
        for _ in range(step):
            world.tap.once(WRITES, lambda proceed, request: proceed(**request))
        interfere(world)
        with suppress(Crash, Refused, Unavailable):
            act(world, source_ids)
        if world.tap.unspent:
            assert step > 0
            return
        world.clock.skip(60)
        world.sweep()
        assert_books_agree(world.api)
        yield world


def change_fees(world, fees, version=1):
    for index, fee in enumerate(fees):
        void(world.api, fee, version) if index % 2 else adjust(world.api, fee, version, totalAmount="1.01")
    world.run()


def billed_then_changed(world, source_ids):
    issue(world.api, source_ids)
    change_fees(world, [f"f{number:04}" for number in range(0, LARGE, 2)])


def nothing(*_):
    pass


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("prepare", "act", "finished"),
    [
        (nothing, lambda world, ids: issue(world.api, ids), ("ISSUED", 1, "14.00")),
        (billed_then_changed, lambda world, _: reissue(world.api), ("ISSUED", 2, "57.50")),
        (billed_then_changed, lambda world, _: void_bill(world.api), ("VOIDED", 1, "14.00")),
    ],
    ids=["issue", "reissue", "void"],
)
def test_a_crash_at_any_step_is_finished_without_a_person(filled, prepare, act, finished, after):
    worlds = list(at_every_write(filled, prepare, act, lambda world: world.tap.fail(WRITES, Crash(), after)))
    assert len(worlds) >= 3
    for world in worlds[not after :]:
        bill = bill_of(world.api)
        assert ((bill["status"], bill["version"], bill["total"]), world.status()["pending"]) == (finished, 0)


def test_a_crash_while_a_failed_bill_is_undone_still_releases_its_sources(filled):
    def act(world, source_ids):
        issue(world.api, source_ids)

    def half_built_then_spoiled(world, source_ids):
        world.tap.once(WRITES, lambda proceed, request: proceed(**request))
        world.tap.fail(WRITES, Crash(), after=True)
        with pytest.raises(Crash):
            issue(world.api, source_ids)
        change_fees(world, ["f0000", "f0199"])

    for world in at_every_write(filled, half_built_then_spoiled, act, lambda world: world.tap.fail(WRITES, Crash())):
        assert (bill_of(world.api)["status"], len(pool(world.api))) == ("FAILED", LARGE - 1)
        assert tasks(world.api) == [("INBOUND:f0000:1", "DONE", "SUPERSEDED")]


@pytest.mark.parametrize("size", [2, LARGE])
def test_two_clerks_at_once_get_one_bill(filled, size):
    def rival(world):
        with suppress(Refused):
            issue(world.api, filled[0][size // 2 : size][::-1], "rival")

    for world in at_every_write(
        filled,
        nothing,
        lambda world, ids: issue(world.api, ids[:size]),
        lambda world: world.tap.meanwhile(WRITES, lambda: rival(world)),
    ):
        assert len(list(world.api.each("/finance/v1/bills", tenantId="123", status="ISSUED"))) == 1


@pytest.mark.parametrize("fees", [["f0000"], ["f0100"], ["f0001", "f0199"]])
def test_billing_that_races_a_change_is_refused_or_has_an_open_task(filled, fees):
    def interfere(world):
        world.tap.meanwhile(WRITES, lambda: change_fees(world, fees))

    for world in at_every_write(filled, nothing, lambda world, ids: issue(world.api, ids), interfere):
        issued = list(world.api.each("/finance/v1/bills", tenantId="123", status="ISSUED"))
        assert [status for _, status, _ in tasks(world.api)].count("OPEN") == len(fees) * len(issued)


def test_a_reissue_that_races_a_second_change_has_an_open_task(filled):
    def interfere(world):
        world.tap.meanwhile(WRITES, lambda: change_fees(world, ["f0192", "f0196"], version=2))

    for world in at_every_write(filled, billed_then_changed, lambda world, _: reissue(world.api), interfere):
        billed = {line["sourceId"] for line in bill_of(world.api)["lines"]}
        assert ("INBOUND:f0192:2" in billed) == (("INBOUND:f0192:2", "OPEN", "SUPERSEDED") in tasks(world.api))


def pool_of(size):
    """Copies of one stored fee: a third are held by an unknown supplier, and stand before all the others."""
    world = World()
    publish(world.api)
    world.run()
    table = world.stored("finance")
    head = from_item(FeeHead, table.items["fee#INBOUND#789", "head"])
    table.set(key_of(head), None)
    for number in range(size):
        source = head.source.but(
            direction="PAYABLE" if number < size // 3 else "RECEIVABLE", snapshot='{"feeItemCode":"","feeItemName":""}'
        )
        copy = head.but(fee_id=f"{number:06}", source=source)
        table.set(key_of(copy), to_item(copy))
    return world


def test_a_page_of_the_pool_reads_as_many_items_at_100_000_sources_as_at_10_000():
    read = []
    for size in (10_000, 100_000):
        world = pool_of(size)
        world.clients["dynamodb"].items_read = 0
        page = world.api.get("/finance/v1/pool", tenantId="123")
        world.api.get("/finance/v1/pool", tenantId="123", cursor=page["nextCursor"])
        read.append((len(page["items"]), world.clients["dynamodb"].items_read))
    assert read[0] == read[1] < (100, 400)
    bill = issue(world.api, [f"INBOUND:{number:06}:1" for number in range(50_000, 52_000)])
    assert (bill["status"], bill["total"], len(bill["lines"])) == ("ISSUED", "1200000.00", 2000)


def test_a_step_of_a_long_bill_reads_only_the_pages_of_its_own_lines():
    world, pages_read = pool_of(3000), []
    read = world.clients["dynamodb"].batch_get_item

    def counting(RequestItems):
        pages_read.append(sum(key["sk"]["S"].startswith("lines#") for key in RequestItems["finance"]["Keys"]))
        return read(RequestItems)

    world.clients["dynamodb"].batch_get_item = counting
    bill = issue(world.api, [f"INBOUND:{number:06}:1" for number in range(1000, 3000)])
    assert (bill["status"], len(bill["lines"])) == ("ISSUED", 2000)
    assert max(pages_read[:-1]) <= 2  # the last read is for the reply
    assert world.api.get("/finance/v1/pool", tenantId="123")["items"] == []
