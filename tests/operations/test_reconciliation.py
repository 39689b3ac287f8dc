"""Each kind of planted difference is found, and mended where sending again can mend it."""

import json
from contextlib import closing
from decimal import Decimal

import httpx
import pytest

from tests.support.billing import close, issue, settle
from tests.support.fees import Peer, adjust, as_asked, event, publish, void
from tests.support.memory_aws import aws_error
from tests.support.vessels import Voyage, report
from tests.support.world import World
from towline.billing.model import Bill
from towline.errors import NotFound, Unavailable
from towline.finance.model import Claim, FeeHead
from towline.store.records import from_item, to_item
from towline.telemetry import metrics
from towline_cli.operations import reconciled

WHY = {"reason": "Looked at"}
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
    assert reconciled(world.api) == {"agree": True, "checked": 3, "differences": [], "accepted": [], "notes": []}
    plant(world)
    assert [each["kind"] for each in reconciled(world.api)["differences"]] == [kind]
    assert reconciled(world.api, repair=True)["agree"] == mendable
    assert (reconciled(world.api)["differences"] == []) == mendable


def test_a_young_event_is_no_difference_and_the_daily_run_feeds_the_alarm(world, counted):
    publish(world.api, "young")
    assert reconciled(world.api)["agree"]
    world.run()
    lost_by("finance", adjust)(world)
    world.clock.skip(86400)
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
    assert reconciled(world.api, outbox=outbox) == {
        "agree": True,
        "checked": 2,
        "differences": [],
        "accepted": [],
        "notes": [],
    }


def test_a_document_is_traced_by_its_own_id_through_its_packet_to_its_receipt(world):
    steps = world.api.get("/ops/v1/trace/r")["steps"]
    assert [(step["place"], step["what"]) for step in steps] == [
        ("packet", "STORED"),
        ("register", "RECEIVED"),
        ("receipt", "GIVEN"),
    ]


def alarm_level(world, counted):
    metrics.clear_metrics()
    world.sweep()
    return counted("ReconcileDifferences")


def test_the_alarm_follows_the_last_run_whoever_asked_for_it_and_its_results_are_kept(world, counted):
    lost_by("finance", adjust)(world)
    reconciled(world.api)
    assert alarm_level(world, counted) == 1
    reconciled(world.api, repair=True)
    assert alarm_level(world, counted) == 0
    auditor = world.as_role("auditor")
    last = auditor.get("/ops/v1/reconciliations/latest")["last"]
    [row] = auditor.each(path := f"/ops/v1/reconciliations/{last['runId']}/differences")
    assert (last["left"], last["mended"], row["kind"], row["verdict"]) == (0, 1, "BEHIND", "MENDED")
    world.clock.skip(8 * 86400)
    world.sweep()
    with pytest.raises(NotFound):
        auditor.get(path)
    assert not [item for item in world.stored("access").items.values() if item["t"]["S"] == "differences"]


def test_a_repair_that_fails_says_why_and_what_to_do():
    world = World({"finance": {"url": "https://finance.example"}}, peer=Peer(httpx.Response(503)))
    world.api.put("/ops/v1/service-tokens/finance", {"token": "token-of-the-other-finance"})
    publish(world.api)
    world.run()
    [before], [after] = (reconciled(world.api, repair)["differences"] for repair in (False, True))
    assert (before["verdict"], before["nextStep"], after["verdict"]) == ("OPEN", "Repair it.", "NOT_MENDED")
    assert ("HTTP 503" in after["detail"], "Trace the event" in after["nextStep"]) == (True, True)


def test_a_dismissed_refusal_is_accepted_and_rings_nothing_until_it_is_reopened(world, counted):
    refused_by_finance(world)
    [case] = world.cases()
    world.as_role("operator", name="night shift").post(f"/ops/v1/cases/{case['caseId']}/dismiss", WHY)
    found = reconciled(world.api)
    assert (found["agree"], [each["acceptedBy"] for each in found["accepted"]]) == (True, ["night shift"])
    assert found["accepted"][0]["caseId"] == case["caseId"]
    world.clock.skip(2 * 3600)
    world.tap.calls.clear()
    assert (alarm_level(world, counted), "describe_table" in world.tap.calls) == (0, False)
    world.api.post(f"/ops/v1/cases/{case['caseId']}/reopen", WHY)
    assert not reconciled(world.api)["agree"]


@pytest.mark.parametrize(("status", "accepted"), [(422, True), (503, False)])
def test_only_a_refusal_is_accepted_by_dismissing_it(status, accepted):
    world = World({"finance": {"url": "https://finance.example"}}, peer=Peer(httpx.Response(status)))
    world.api.put("/ops/v1/service-tokens/finance", {"token": "token-of-the-other-finance"})
    publish(world.api)
    for _ in range(20):
        world.run(6 * 3600)
    assert world.api.post("/ops/v1/bulk", WHY | {"action": "dismiss"})["closed"] == 1
    assert reconciled(world.api)["agree"] == accepted


@pytest.fixture
def paged(monkeypatch):
    """Four bills of five fees, whose fees lie all over the pages of several segments."""
    monkeypatch.setattr("towline.cases.inspection.ITEMS_PER_INSPECTION", 4)
    monkeypatch.setattr("towline.operations.run_worker.ITEMS_PER_SEGMENT", 20)
    world = World()
    for number in range(21):
        publish(world.api, f"f{number}")
    world.run()
    for bill in range(4):
        issue(world.api, [f"INBOUND:f{number}:1" for number in range(bill, 20, 4)], f"B{bill}")
    return world


def test_each_bill_is_read_once_and_a_stray_mark_is_still_found(paged, monkeypatch):
    store, keys, segments = paged.clients["dynamodb"], [], set()
    get, scan = store.batch_get_item, store.scan

    def getting(RequestItems):
        keys.extend(key["sk"]["S"] for request in RequestItems.values() for key in request["Keys"])
        return get(RequestItems)

    monkeypatch.setattr(store, "batch_get_item", getting)
    paged.sweep()
    monkeypatch.setattr(store, "scan", lambda **request: (segments.add(request.get("Segment")), scan(**request))[1])
    keys.clear()
    found = reconciled(paged.api)
    assert (found["checked"], found["differences"], len(segments) > 2) == (25, [], True)
    assert sum(key.startswith("lines#") for key in keys) == 4
    stray = Claim(bill_id="B1", fee_version=1)
    edited(FeeHead, ("fee#INBOUND#f20", "head"), lambda head: head.but(claim=stray))(paged)
    assert [each["subject"] for each in reconciled(paged.api)["differences"]] == ["INBOUND:f20:1"]


def test_a_run_shows_its_progress_survives_a_fault_and_ends_without_its_caller(paged):
    paged.sweep()
    paged.tap.meanwhile("scan", lambda: paged.clock.skip(2))
    first = paged.api.post("/ops/v1/reconcile")
    assert (first["run"]["status"], first["run"]["itemsRead"] < first["run"]["itemsExpected"]) == ("RUNNING", True)
    paged.tap.fail("scan", aws_error("AccessDeniedException"))
    with pytest.raises(Unavailable, match="interrupted"):
        paged.api.post("/ops/v1/reconcile", {"cursor": first["nextCursor"]})
    assert paged.api.get("/ops/v1/reconciliations/latest")["unfinished"]["runId"] == first["run"]["runId"]
    paged.clock.skip(600)
    paged.sweep()
    latest = paged.api.get("/ops/v1/reconciliations/latest")
    assert (latest["unfinished"], latest["last"]["checked"], latest["last"]["left"]) == (None, 25, 0)


def test_differences_come_in_pages_and_a_list_that_is_cut_says_so(monkeypatch):
    for module in ("runs", "reconciliation"):
        monkeypatch.setattr(f"towline.operations.{module}.MAX_LISTED", 7)
    monkeypatch.setattr("towline.operations.runs.DIFFERENCES_PER_PAGE", 3)
    monkeypatch.setattr("towline.operations.reconciliation.MAX_PAGE_ITEMS", 2)
    world = World()
    for number in range(9):
        publish(world.api, f"f{number}")
    world.clock.skip(100)
    found = reconciled(world.api)
    assert (found["checked"], len({each["subject"] for each in found["differences"]})) == (9, 7)
    assert found["notes"] == ["Of the 9 differences that are left, only the first 7 are listed."]
