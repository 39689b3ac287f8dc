"""A damaged item is one case, and holds up only what needs it."""

from contextlib import suppress

import pytest

from tests.support.billing import bill_of, fill, issue, pool
from tests.support.fees import adjust, event, outbox, publish, statuses
from tests.support.refusals import refused
from tests.support.wires import WRITES, Crash
from towline.billing.model import OfBill
from towline.billing.store import parts_name
from towline_cli.operations import reconciled


def damage(world, table, key):
    """Returns what mends it."""
    stored = world.stored(table)
    sound = stored.items[key]
    stored.set(key, sound | {"d": {"S": "{"}})
    return lambda: stored.set(key, sound)


def hours_pass(world, hours):
    for _ in range(2 * hours):
        world.run(after=1810)
        world.sweep()


def cases(world):
    return [(case["code"], case["subject"]) for case in world.cases()]


def differences(world):
    return [(each["kind"], each["subject"]) for each in reconciled(world.api)["differences"]]


def test_a_damaged_head_in_a_batch_is_one_case_and_its_event_waits_for_the_mending(world):
    fees = [source_id.split(":")[1] for source_id in fill(world, 25)]
    mend = damage(world, "finance", ("fee#INBOUND#f0007", "head"))
    for fee in fees:
        adjust(world.api, fee, totalAmount="7")
    world.run()
    assert {outbox(world.api, fee)[1][:2] for fee in fees} == {("DELIVERED", 1)}
    assert pool(world.api) == [f"INBOUND:{fee}:2" for fee in fees if fee != "f0007"]
    assert (differences(world), reconciled(world.api)["checked"]) == ([("DAMAGED", "INBOUND:f0007")], 25)
    hours_pass(world, 30)
    assert (cases(world), world.status()["pending"]) == ([("BAD-ITEM", "INBOUND:f0007")], 1)
    mend()
    hours_pass(world, 1)
    assert (statuses(world.api, "f0007"), differences(world)) == ({1: "SUPERSEDED", 2: "AVAILABLE"}, [])


def half_built(world, source_ids, bill):
    world.tap.fail(WRITES, Crash(), after=True)
    with suppress(Crash):
        issue(world.api, source_ids, bill)


@pytest.mark.parametrize("part", [None, "reminder", "lines#0000000001#0000000000"])
def test_a_damaged_half_built_bill_is_one_case_and_the_sweep_goes_on(world, counted, part):
    source_ids = fill(world, 240)
    half_built(world, source_ids[:120], "A")
    half_built(world, source_ids[120:], "B")
    name = parts_name(OfBill(bill_id="A", scope="123"))
    mend = damage(world, "finance", key := (f"bill#{name}", part) if part else ("bill#A", "-#123"))
    subject = key[0].removeprefix("bill#")
    hours_pass(world, 8)
    assert (cases(world), bill_of(world.api)["status"], counted("FinanceSweeps")) == (
        [("BAD-ITEM", subject)],
        "ISSUED",
        16,
    )
    assert differences(world) == [("DAMAGED", subject)]
    mend()
    hours_pass(world, 1)
    assert (bill_of(world.api, "A")["status"], differences(world)) == ("ISSUED", [])


def test_reconciliation_names_any_one_damaged_item_and_goes_on(world):
    issue(world.api, fill(world, 2))
    world.send(event(eventVersion=2))
    for table in ("firstleg", "finance"):
        for key in list(world.stored(table).items):
            mend = damage(world, table, key)
            found = [each for each in reconciled(world.api)["differences"] if each["kind"] != "AUDIT_CHANGED"]
            assert [(each["kind"], f"pk {key[0]} and sk {key[1]} " in each["detail"]) for each in found] == [
                ("DAMAGED", True)
            ]
            mend()


def test_a_list_names_a_damaged_item_once_and_then_goes_on_without_it(world):
    fill(world, 2)
    damage(world, "finance", ("fee#INBOUND#f0000", "head"))
    with refused("BAD-ITEM", "fee#INBOUND#f0000"):
        pool(world.api)
    assert (pool(world.api), cases(world)) == (["INBOUND:f0001:1"], [("BAD-ITEM", "INBOUND:f0000")])


def test_a_lagging_index_that_still_shows_the_damage_does_not_set_a_mended_item_aside(world):
    fill(world, 1)
    mend = damage(world, "finance", ("fee#INBOUND#f0000", "head"))
    world.clients["dynamodb"].index_lag = lambda: 5
    mend()
    with refused("BAD-ITEM"):
        pool(world.api)
    world.clock.skip(5)
    assert (pool(world.api), cases(world)) == (["INBOUND:f0000:1"], [])


def test_a_damaged_snapshot_holds_up_only_its_own_event(world):
    for fee in "abc":
        publish(world.api, fee)
    damage(world, "firstleg", ("fee#INBOUND#b", "version#0000000001"))
    world.run()
    assert pool(world.api) == ["INBOUND:a:1", "INBOUND:c:1"]


@pytest.mark.parametrize("action", ["replay", "dismiss"])
def test_the_case_of_a_damaged_item_closes_only_once_it_is_mended(world, action):
    fill(world, 1)
    mend = damage(world, "finance", ("fee#INBOUND#f0000", "head"))
    assert "DAMAGED" in [step["what"] for step in world.api.get("/ops/v1/trace/f0000")["steps"]]
    request = {"action": action, "reason": "Seen"}
    assert (world.api.post("/ops/v1/bulk", request)["closed"], cases(world)) == (0, [("BAD-ITEM", "INBOUND:f0000")])
    mend()
    assert (world.api.post("/ops/v1/bulk", request)["closed"], cases(world)) == (1, [])


def test_a_damaged_case_hides_neither_itself_nor_the_item_that_it_is_about(world):
    fill(world, 1)
    damage(world, "finance", ("fee#INBOUND#f0000", "head"))
    differences(world)
    damage(world, "finance", (f"case#{world.cases()[0]['caseId']}", "-"))
    with refused("BAD-ITEM"):
        world.status()
    assert ("DAMAGED", "INBOUND:f0000") in differences(world)
    assert ("BAD-ITEM", "INBOUND:f0000") in cases(world)
