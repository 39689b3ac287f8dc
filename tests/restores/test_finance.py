"""No restore of Finance's table leads to a wrong bill."""

import json

import httpx
import pytest

from tests.support.billing import (
    assert_books_agree,
    bill_of,
    close,
    fill,
    issue,
    pool,
    reissue,
    settle,
    tasks,
    void_bill,
)
from tests.support.fees import VOIDED, Peer, adjust, as_asked, event, publish, sources, statuses, void
from tests.support.refusals import refused
from tests.support.restores import confirm, lost_to_a_restore, repair
from tests.support.wires import WRITES, Crash
from tests.support.world import World
from towline_cli.audit import verified
from towline_cli.lost import enter_all
from towline_cli.operations import reconciled

V1, V2 = "INBOUND:789:1", "INBOUND:789:2"
HEAD = ("fee#INBOUND#789", "head")


def days(world, *fees):
    return {fee: [each["postingDate"] for each in sources(world.api, fee)] for fee in fees}


def holds(world, fee="789"):
    return sources(world.api, fee)[-1]["holds"]


def lost(world):
    return [(each["kind"], each["id"], each["amount"]) for each in world.api.each("/finance/v1/lost")]


def decide(world, decision, kind, name):
    return world.api.post(f"/finance/v1/lost/{kind}/{name}/{decision}", {"reason": "Checked"}, tenantId="123")


def ready(world):
    return world.api.get("/finance/v1/period/check", through="2026-08-31")["ready"]


def codes(world):
    return sorted(case["code"] for case in world.cases())


def test_the_period_stays_closed_and_each_fee_keeps_its_verdict_and_day(world):
    publish(world.api, "adjusted")
    with lost_to_a_restore(world, "finance"):
        publish(world.api, "early")
        publish(world.api, "twice")
        adjust(world.api, "twice", totalAmount="7")
        world.run()
        close(world, "2026-08-31")
        publish(world.api, "late")
        adjust(world.api, "adjusted", totalAmount="7")
        world.run()
        close(world, "2026-09-30")
        adjust(world.api, "twice", 2, totalAmount="8")
        world.run()
        before = days(world, "early", "late", "adjusted", "twice")
    assert before["adjusted"] == ["2026-08-10", "2026-09-01"]
    assert repair(world) == ["REFUSED", "RESTORED"]
    assert (days(world, *before), world.api.get("/finance/v1/period")) == (before, {"closedThrough": "2026-09-30"})
    assert codes(world) == ["FIN-TIME-001", "RESTORED-FINANCE"]


def test_an_event_that_finance_never_had_does_not_slip_into_the_closed_period(world):
    with lost_to_a_restore(world, "finance"):
        publish(world.api)
        world.tap.fail("post_event", httpx.ConnectError(""))
        world.run()
        close(world, "2026-08-31")
        world.invoke("finance_worker", {"sweep": {}})
        for _ in range(2):
            world.tap.fail("post_event", httpx.ConnectError(""))
    repair(world)
    repair(world)
    assert (sources(world.api), "FIN-TIME-001" in codes(world)) == ([], True)


def test_a_refusal_that_a_replay_overturned_stays_overturned(world):
    with lost_to_a_restore(world, "finance"):
        close(world, "2026-08-31")
        publish(world.api)
        world.run()
        close(world, "2026-07-31", reason="Too early")
        world.api.post("/ops/v1/bulk", {"reason": "Reopened"})
        close(world, "2026-08-31")
    repair(world)
    assert days(world, "789") == {"789": ["2026-08-10"]}


def test_another_teams_events_keep_their_verdicts_too():
    world = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked()))
    early, late, adjusted = event(fee="early"), event(fee="late"), event(2)
    with lost_to_a_restore(world, "finance"):
        world.send(early)
        close(world, "2026-08-31")
        world.send(late)
        world.send(adjusted)
    repair(world, list(map(json.dumps, (early, late, adjusted))))
    assert days(world, "early", "late", "789") == {"early": ["2026-08-10"], "late": [], "789": ["2026-09-01"]}


def test_what_comes_before_the_restore_is_noticed_leaves_the_closed_days(world):
    issue(world.api, fill(world, 2))
    with lost_to_a_restore(world, "finance"):
        close(world, "2026-08-31")
    publish(world.api)
    adjust(world.api, "f0000", totalAmount="7")
    world.run()
    world.sweep()
    assert days(world, "789", "f0000") == {"789": ["2026-09-01"], "f0000": ["2026-08-10", "2026-09-01"]}
    assert [task["postingDate"] for task in world.api.each("/finance/v1/reversals", tenantId="123")] == ["2026-09-01"]
    assert (holds(world), codes(world)) == (["CLOSED_DAY"], ["CLOSED-DAY", "RESTORED-FINANCE"])
    assert world.api.post(f"/finance/v1/sources/{V1}/release", {"reason": "Bill it"})["billable"]
    assert codes(world) == ["RESTORED-FINANCE"]


@pytest.fixture(params=["before the fee", "before the bill"])
def restored(world, request):
    """Version 1 was billed and paid, and then adjusted."""
    if request.param == "before the bill":
        publish(world.api)
    with lost_to_a_restore(world, "finance"):
        publish(world.api)
        world.run()
        issue(world.api, [V1])
        settle(world.api, 600)
        adjust(world.api, totalAmount="700")
        world.run()
        world.as_it_was = bill_of(world.api), world.api.get("/finance/v1/bills/B/settlements")
    return world


def test_no_bill_is_issued_until_the_restore_is_repaired_and_answered(restored):
    world = restored
    publish(world.api, "other")
    world.run()
    with refused("UNAVAILABLE", "restored"):
        issue(world.api, ["INBOUND:other:1"], "next")
    assert not ready(world)
    world.sweep()
    with refused("FIN-BILL-005", "reconcile --repair"):
        issue(world.api, ["INBOUND:other:1"], "next")
    assert repair(world) == ["LOST", "LOST", "RESTORED"]
    with refused("FIN-BILL-005", "last minute"):
        issue(world.api, ["INBOUND:other:1"], "next")
    assert not verified(world.api)["sound"]
    confirm(world)
    assert (issue(world.api, ["INBOUND:other:1"], "next")["status"], verified(world.api)["sound"]) == ("ISSUED", True)


def test_a_change_that_meets_the_beginning_of_the_recovery_waits_for_it(restored):
    def begin():
        restored.tap.fail("transact_write_items", Crash(), after=True)
        with pytest.raises(Crash):
            restored.invoke("finance_worker", {"sweep": {}})

    restored.tap.meanwhile("get_object", begin)
    with refused("UNAVAILABLE", "restored"):
        close(restored, "2026-07-31")


def test_the_case_lists_what_was_lost_and_its_fees_are_held(restored):
    world = restored
    repair(world)
    [case] = world.cases()
    assert "The bill B of 600.00" in case["cause"] and "The payment S of 600.00 on the bill B" in case["cause"]
    confirm(world)
    assert (holds(world), pool(world.api), ready(world)) == (["LOST_BILL"], [], False)
    with refused("FIN-BILL-001", "a restore lost"):
        issue(world.api, [V2], "again")
    with refused("FIN-BILL-005", "lost the bill B"):
        issue(world.api, [V2])
    with refused("FIN-BILL-005", "Enter the bill B first"):
        decide(world, "enter", "payment", "S")
    assert list(world.as_role("finance", "other").each("/finance/v1/lost")) == []


@pytest.mark.parametrize("how", ["by the list", "by the same requests"])
def test_a_lost_bill_and_its_payment_are_entered_again_as_they_were(restored, how):
    world = restored
    repair(world)
    for _ in range(2):
        if how == "by the list":
            assert enter_all(world.api)[1] == []
        else:
            issue(world.api, [V1])
            settle(world.api, 600)
    assert (bill_of(world.api), world.api.get("/finance/v1/bills/B/settlements")) == world.as_it_was
    assert (holds(world), tasks(world.api)) == (["EARLIER_VERSION_BILLED"], [(V1, "OPEN", "SUPERSEDED")])
    confirm(world)
    assert (reconciled(world.api)["differences"], reissue(world.api)["outstanding"]) == ([], "100.00")
    assert_books_agree(world.api)


def test_a_released_bill_is_voided_and_frees_its_fees_and_its_payments_id(restored):
    world = restored
    repair(world)
    confirm(world)
    decide(world, "release", "bill", "B")
    with refused("FIN-BILL-005", "was released"):
        decide(world, "enter", "payment", "S")
    issue(world.api, [V2], "again")
    with refused("FIN-BILL-002", "entered already"):
        settle(world.api, 600, bill="again")
    decide(world, "release", "payment", "S")
    assert (settle(world.api, 600, bill="again")["outstanding"], bill_of(world.api)["status"]) == ("100.00", "VOIDED")
    assert reconciled(world.api)["differences"] == []


def test_a_second_restore_keeps_the_decisions_of_the_first(world):
    with lost_to_a_restore(world, "finance"):
        with lost_to_a_restore(world, "finance"):
            issue(world.api, source_ids := fill(world, 1))
            settle(world.api, 600)
        repair(world)
        confirm(world)
        decide(world, "release", "payment", "S")
        decide(world, "release", "bill", "B")
        issue(world.api, source_ids, "again")
    repair(world)
    assert [name for _, name, _ in lost(world)] == ["B", "again"]
    assert enter_all(world.api)[1] == []
    assert [bill_of(world.api, bill)["status"] for bill in ("B", "again")] == ["VOIDED", "ISSUED"]
    assert_books_agree(world.api)


@pytest.mark.parametrize("size", [3, 300])
def test_lost_changes_to_a_bill_that_stayed_come_back(world, size):
    issue(world.api, source_ids := fill(world, size))
    settle(world.api, 600 * size)
    settle_path = "/finance/v1/bills/B/settlements"
    with lost_to_a_restore(world, "finance"):
        void(world.api, "f0000")
        adjust(world.api, "f0001", totalAmount="7")
        world.run()
        reissue(world.api)
        world.api.put("/finance/v1/bills/B/refunds/R", {"amount": 5, "currency": "CNY"})
        world.api.post("/finance/v1/bills/B/refunds/R/reverse", {"reason": "A slip"})
        world.api.post(f"{settle_path}/S/reverse", {"reason": "A slip"})
        close(world, "2026-08-31")
        void_bill(world.api)
        issue(world.api, source_ids[2:], "again")
        before = [bill_of(world.api, version=2), bill_of(world.api, "again"), days(world, "f0001", "f0002")]
    repair(world)
    with refused("FIN-BILL-005", "Enter or release that first"):
        void_bill(world.api)
    with refused("FIN-BILL-005", "is on the bill B"):
        decide(world, "enter", "bill", "again")
    assert enter_all(world.api)[1] == []
    assert [bill_of(world.api, version=2), bill_of(world.api, "again"), days(world, "f0001", "f0002")] == before
    assert repair(world) == ["RESTORED"]


def test_a_released_reissue_leaves_the_version_before_and_can_be_made_anew(world):
    issue(world.api, fill(world, 2))
    with lost_to_a_restore(world, "finance"):
        void(world.api, "f0000")
        world.run()
        reissue(world.api)
    repair(world)
    confirm(world)
    decide(world, "release", "bill", "B")
    assert (bill_of(world.api)["total"], reissue(world.api)["total"]) == ("1200.00", "600.00")
    assert_books_agree(world.api)


def test_a_bill_of_the_last_minute_can_be_added_although_its_version_is_outdated(world):
    publish(world.api)
    with lost_to_a_restore(world, "finance", journaled=False):
        world.api.put("/finance/v1/suppliers/S-1", {"name": "Port", "status": "DISABLED"})
        world.sweep()
        issue(world.api, [V1])
        adjust(world.api, totalAmount="700")
    repair(world)
    assert (lost(world), world.api.get("/finance/v1/suppliers/S-1")["status"]) == ([], "DISABLED")
    late = {"tenantId": "123", "sourceIds": [V1], "reason": "The clerk has its copy"}
    for _ in range(2):
        assert world.api.put("/finance/v1/lost-bills/B", late)["amount"] == "600.00"
    decide(world, "enter", "bill", "B")
    confirm(world)
    assert (holds(world), reconciled(world.api)["differences"]) == (["EARLIER_VERSION_BILLED"], [])
    with refused("FIN-BILL-005", "as usual"):
        world.api.put("/finance/v1/lost-bills/C", late)


@pytest.mark.parametrize("change", [event(2), event(1, VOIDED)])
def test_a_withdrawn_amount_is_held_until_its_event_comes_again(change):
    world = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked()))
    world.send(event())
    world.peer.answer = as_asked(publicationStatus="VOIDED" if change["eventType"] == VOIDED else "PUBLISHED")
    with lost_to_a_restore(world, "finance"):
        world.send(change)
    repair(world)
    confirm(world)
    assert (holds(world), ready(world)) == (["LOST_CHANGE"], False)
    world.send(change)
    assert (holds(world), V1 in pool(world.api)) == ([], False)


def test_a_recovery_survives_a_crash_at_any_write_and_takes_no_event_meanwhile():
    for step in range(30):
        world = World()
        with lost_to_a_restore(world, "finance"):
            issue(world.api, fill(world, 2))
            settle(world.api, 5)
            close(world, "2026-08-31")
        for _ in range(step):
            world.tap.once(WRITES, lambda proceed, request: proceed(**request))
        world.tap.fail(WRITES, Crash(), after=True)
        try:
            world.invoke("finance_worker", {"sweep": {}})
        except Crash:
            publish(world.api, "late")
            world.run()
            assert sources(world.api, "late") == []
        else:
            break
        repair(world)
        assert lost(world) == [("bill", "B", "1200.00"), ("payment", "S", "5.00")]
        assert (holds(world, "f0001"), codes(world).count("RESTORED-FINANCE")) == (["LOST_BILL"], 1)
    assert 3 < step < 29


def test_a_rewind_shows_a_restore_that_the_journal_alone_would_not(world):
    backup = World()
    publish(world.api)
    world.run()
    issue(world.api, [V1])
    world.platform.journal("finance").rewind(backup.tables["finance"])
    table = world.stored("finance")
    table.restore({key: item for key, item in table.items.items() if key[0] == "journal"})
    repair(world)
    assert (lost(world), holds(world)) == ([("bill", "B", "600.00")], ["LOST_BILL"])


@pytest.mark.parametrize("history", ["published", "billed", "billed and adjusted", "voided", "refused"])
def test_a_lost_head_is_mended_and_never_billable_twice(world, history):
    if history == "refused":
        close(world, "2026-08-31")
    publish(world.api)
    world.run()
    if "billed" in history:
        issue(world.api, [V1])
    close(world, "2026-08-31")
    if history in ("billed and adjusted", "voided"):
        (void if history == "voided" else adjust)(world.api)
    world.run()

    def state():
        return statuses(world.api), days(world, "789"), pool(world.api), tasks(world.api)

    before = state()
    world.stored("finance").set(HEAD, None)
    assert "MISSING" in [each["kind"] for each in reconciled(world.api)["differences"]]
    assert repair(world) == (["REFUSED"] if history == "refused" else [])
    assert state() == (({}, {"789": []}, [], []) if history == "voided" else before)


def test_an_adjustment_that_finds_the_head_lost_is_held(world):
    issue(world.api, fill(world, 1))
    world.stored("finance").set(("fee#INBOUND#f0000", "head"), None)
    for version in (1, 2):
        adjust(world.api, "f0000", version, totalAmount=f"{version}00")
        world.run()
        assert (holds(world, "f0000"), codes(world)) == (["LOST_HEAD"], ["LOST-HEAD"])
    repair(world)
    released = world.api.post("/finance/v1/sources/INBOUND:f0000:3/release", {"reason": "Repaired"})
    assert (released["holds"], codes(world), repair(world)) == (["EARLIER_VERSION_BILLED"], [], [])


def test_undoing_a_restore_does_not_count_a_released_payment_twice(world):
    with lost_to_a_restore(world, "finance"):
        issue(world.api, source_ids := fill(world, 1))
        settle(world.api, 600)
        world.sweep()
        before_the_restore = dict(world.stored("finance").items)
    repair(world)
    confirm(world)
    decide(world, "release", "bill", "B")
    decide(world, "release", "payment", "S")
    issue(world.api, source_ids, "again")
    settle(world.api, 600, bill="again")
    world.sweep()
    world.stored("finance").restore(before_the_restore)
    repair(world)
    assert enter_all(world.api)[1] == []
    assert [bill_of(world.api, bill)["outstanding"] for bill in ("B", "again")] == ["0.00", "0.00"]
    assert (world.api.get("/finance/v1/payments/S", tenantId="123")["amount"], repair(world)) == (
        "600.00",
        ["RESTORED"],
    )


def test_a_reversal_task_comes_back_on_its_own_day(world):
    source_ids = fill(world, 2)
    with lost_to_a_restore(world, "finance"):
        issue(world.api, source_ids)
        void(world.api, "f0000")
        world.run()
        close(world, "2026-08-31")
        adjust(world.api, "f0001", totalAmount="7")
    repair(world)
    enter_all(world.api)
    found = {task["sourceId"]: task["postingDate"] for task in world.api.each("/finance/v1/reversals", tenantId="123")}
    assert found == dict(zip(source_ids, ["2026-08-10", "2026-09-01"], strict=True))


def test_what_both_tables_lost_comes_back_from_the_journal(world):
    fill(world, 2)
    with lost_to_a_restore(world, "firstleg", "finance"):
        adjust(world.api, "f0000", totalAmount="60")
        void(world.api, "f0001")
        publish(world.api)
        publish(world.api, "unbilled")
        world.run()
        issue(world.api, ["INBOUND:f0000:2", V1])
    found = {each["subject"] for each in reconciled(world.api)["differences"] if each["kind"] == "LOST"}
    assert found >= {"INBOUND:f0000:2", "INBOUND:f0001:1", "INBOUND:unbilled:1", "B"}
    repair(world)
    assert enter_all(world.api)[1] == []
    confirm(world)
    assert (pool(world.api), reconciled(world.api)["differences"]) == (["INBOUND:unbilled:1"], [])
    assert_books_agree(world.api)


def test_a_fee_of_a_lost_bill_cannot_be_added_to_another(restored):
    repair(restored)
    with refused("FIN-BILL-005", "is on the bill B"):
        restored.api.put("/finance/v1/lost-bills/C", {"tenantId": "123", "sourceIds": [V1], "reason": "A slip"})
