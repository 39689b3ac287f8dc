"""The fleet's office reads what its ships sent, and only that."""

import io
import random
import re
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pytest
from openpyxl import load_workbook

from tests.support.vessels import Voyage, decision, defect, items_read, report, requisition, stock_line
from tests.support.world import World
from towline.errors import Forbidden, Invalid, Unavailable
from towline_infra.contracts.openapi import ALL_ROUTES

LISTS = ("listing", "awaiting", "rejections", "supply", "decided", "upgrade")


@pytest.fixture
def voyage(tmp_path):
    with closing(Voyage(World({"erp": {"confirms": True}}), tmp_path)) as voyage:
        voyage.own = f"/fleet/v1/vessels/{voyage.id}"
        voyage.office = voyage.world.as_role("fleet")
        yield voyage


def send(voyage, *documents):
    voyage.ship.put_many(documents)
    voyage.sync(wait=0)


def judge(voyage, kind, name, state, revision=1):
    verdict = {"revision": revision, "state": state, "message": "Checked"}
    voyage.api.put(voyage.document_path(kind, name) + "/receipt", verdict)


def listed(voyage, **query):
    return [each["id"] for each in voyage.office.each(f"{voyage.own}/documents", limit=2, **query)]


def attention(voyage):
    [state] = voyage.office.each("/fleet/v1/vessels")
    return state["rejected"], state["pendingAttachments"], state["pendingBytes"]


def open_requisitions(api):
    return [(each["id"], each["openLines"]) for each in api.each("/fleet/v1/requisitions", limit=1)]


def forget_the_lists(world):
    table = world.stored("vessel")
    table.restore({key: item for key, item in table.items.items() if item["t"]["S"] not in LISTS})


@pytest.mark.parametrize("upgraded", [False, True])
def test_documents_are_listed_by_type_date_and_state(voyage, upgraded):
    days = {"a": "2020-03-02T23:30:00-05:00", "b": "2020-03-01", "c": "2020-03-03T00:30:00+08:00"}
    send(voyage, *(("report", name, report(reportedAt=day)) for name, day in days.items()))
    voyage.erp_writes("defect", "d", defect())
    judge(voyage, "report", "a", "REJECTED")
    judge(voyage, "report", "b", "APPLIED")
    if upgraded:
        forget_the_lists(voyage.world)
    assert (listed(voyage), listed(voyage, type="report")) == (list("dcab"), list("cab"))
    assert listed(voyage, **{"from": "2020-03-02", "to": "2020-03-02"}) == ["a"]
    states = ("REJECTED", "APPLIED", "RECEIVED", "PACKED", "CANCELLED")
    assert [listed(voyage, state=each) for each in states] == [["a"], ["b"], ["c"], ["d"], []]
    assert attention(voyage) == (1, 0, 0)
    send(voyage, ("report", "a", report("Corrected")))
    assert (attention(voyage), listed(voyage, state="REJECTED")) == ((0, 0, 0), [])
    history = voyage.office.get(f"{voyage.own}/documents/report/a")["document"]["history"]
    assert [each["receipt"] for each in history] == [{"state": "REJECTED", "message": "Checked"}, None]


def test_an_attachment_is_pending_until_its_last_byte_is_ashore(voyage, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(random.Random(1).randbytes(300_000))
    voyage.ship.put("report", "r", report(), attach=[photo])
    voyage.sync(wait=0, max_bytes=100_000)
    _, files, left = attention(voyage)
    [shown] = voyage.office.get(f"{voyage.own}/documents/report/r")["attachments"]
    assert (files, 200_000 <= left < 300_000, listed(voyage, pending=True)) == (1, True, ["r"])
    assert (shown["ashore"], shown["pendingBytes"]) == (False, left)
    voyage.sync(wait=5)
    assert (attention(voyage), listed(voyage, pending=True)) == ((0, 0, 0), [])
    voyage.world.sweep()
    assert not [item for item in voyage.world.stored("vessel").items.values() if item["t"]["S"] == "awaiting"]


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_requisition_is_open_while_a_line_has_no_decision(voyage, upgraded):
    def now_open():
        if upgraded:
            forget_the_lists(voyage.world)
        return open_requisitions(voyage.office)

    lines = [{"description": name, "quantity": 1, "unit": "pcs"} for name in ("Seal", "Rope")]
    send(voyage, ("requisition", "q", requisition(lines=lines)))
    voyage.world.clock.skip(60)
    send(voyage, ("requisition", "urgent", requisition(priority="Urgent")))
    assert now_open() == [("urgent", 1), ("q", 2)]
    judge(voyage, "requisition", "urgent", "REJECTED")
    voyage.erp_writes("supply_decision", "first", decision())
    assert now_open() == [("q", 1)]
    voyage.erp_writes("supply_decision", "second", decision({"line": 2}))
    assert now_open() == []
    send(voyage, ("requisition", "q", requisition(lines=[lines[0], lines[1] | {"quantity": 5}])))
    assert now_open() == [("q", 1)]
    voyage.erp_writes("supply_decision", "first", decision(requisitionId="urgent"))
    assert now_open() == [("q", 2)]
    voyage.ship.cancel("requisition", "q", "Found on board")
    voyage.sync(wait=0)
    assert now_open() == []


def test_lists_that_an_upgrade_has_not_finished_are_never_shown_as_whole(voyage, monkeypatch):
    send(voyage, *(("report", f"r{number}", report()) for number in range(9)))
    forget_the_lists(voyage.world)
    monkeypatch.setattr("towline.store.upgrade.ITEMS_PER_STEP", 2)
    voyage.world.tap.meanwhile("scan", lambda: voyage.world.clock.skip(6))
    assert attention(voyage) == (None, None, None)
    voyage.world.tap.meanwhile("scan", lambda: voyage.world.clock.skip(6))
    with pytest.raises(Unavailable, match="still being indexed"):
        listed(voyage)
    assert len(listed(voyage)) == 9


def test_a_page_costs_the_same_with_ten_times_the_documents(voyage):
    def cost():
        return items_read(voyage.world, lambda: voyage.office.get(f"{voyage.own}/documents", limit=10))

    send(voyage, *(("report", f"r{number}", report()) for number in range(30)))
    listed(voyage)
    few = cost()
    send(voyage, *(("report", f"more{number}", report()) for number in range(300)))
    assert cost() == few


def test_a_fleet_token_only_reads_and_only_its_own_vessels(voyage, tmp_path):
    world = voyage.world
    send(voyage, ("requisition", "q", requisition()))
    other = world.api.post("/ops/v1/vessels", {"name": "Other"})["vesselId"]
    token = {"name": "superintendent", "role": "fleet", "vesselIds": [other]}
    limited = world.client(world.api.post("/ops/v1/tokens", token)["token"])
    assert [each["vesselId"] for each in limited.each("/fleet/v1/vessels")] == [other]
    assert (open_requisitions(limited), open_requisitions(world.as_role("operator"))) == ([], [("q", 1)])
    for route in (each for each in ALL_ROUTES if each.access not in ("anyone", "service", "token")):
        target = re.sub(r"{\w+}", "1", route.path.replace("{vesselId}", voyage.id))
        if route.access != "fleet" or voyage.id in target:
            with pytest.raises(Forbidden):
                limited.request(route.method, target)
        assert route.access != "fleet" or route.method == "GET"
    with pytest.raises(Invalid, match="only a token of the role fleet"):
        world.api.post("/ops/v1/tokens", token | {"role": "operator"})


def test_reports_and_stock_are_exported_with_exact_numbers_and_text_as_text(voyage):
    count = {"countedAt": "2026-08-10", "lines": [stock_line(Decimal("2.125"), "l", "Store")]}
    first = report("=1+1", reportedAt="2026-08-09", values={"Fuel": Decimal("12.345")})
    send(
        voyage, ("report", "007", first), ("report", "b", report(values={"Speed": "11.0"})), ("stock_count", "c", count)
    )

    def sheet(name):
        return load_workbook(io.BytesIO(voyage.office.download(f"{voyage.own}/{name}/export"))).active

    header, one, two = (reports := sheet("reports")).values
    assert (header[-2:], one[:2], one[-3:-1], two[-1]) == (
        ("Fuel", "Speed"),
        ("007", datetime.fromisoformat("2026-08-09")),
        ("=1+1", 12.345),
        11,
    )
    assert (reports["G2"].data_type, reports["H2"].number_format) == ("s", "General")
    assert list(sheet("stock").values)[1][:5] == ("oil", None, "l", 2.125, 2.125)


def test_a_requisition_shows_each_lines_decision_and_outlasts_a_rejected_correction(voyage):
    voyage.api.put("/erp/v1/catalogue/SEAL", {"name": "Shaft seal", "unit": "pcs"})
    lines = [{"description": name, "quantity": 1, "unit": "pcs"} for name in ("Seal", "Rope")]
    send(voyage, ("requisition", "q", requisition(lines=lines)))
    judge(voyage, "requisition", "q", "APPLIED")
    voyage.erp_writes("supply_decision", "d", decision())
    found = voyage.office.get(f"{voyage.own}/documents/requisition/q")
    supply = [(line["open"], [each["decisionId"] for each in line["decisions"]]) for line in found["supply"]]
    assert (supply, found["itemNames"]) == ([(False, ["d"]), (True, [])], {"SEAL": "Shaft seal"})
    send(voyage, ("requisition", "q", requisition()))
    judge(voyage, "requisition", "q", "REJECTED", revision=2)
    assert open_requisitions(voyage.office) == [("q", 1)]


def test_stock_is_found_by_name_and_its_export_keeps_the_warnings(voyage):
    voyage.api.put("/erp/v1/catalogue/b", {"name": "Масло", "unit": "l"})
    count = {"countedAt": "2026-08-09", "lines": [stock_line(1, "l", item=each) for each in "abc"]}
    delivery = {"receivedAt": "2026-08-10", "lines": [stock_line(1, "kg", item="b")]}
    send(voyage, ("stock_count", "c", count), ("delivery", "in-kg", delivery))
    assert [row["itemId"] for row in voyage.office.each(f"{voyage.own}/stock", search="МАСЛ", limit=1)] == ["b"]
    sheet = load_workbook(io.BytesIO(voyage.office.download(f"{voyage.own}/stock/export"))).active
    assert (sheet["B3"].value, sheet["H3"].value) == ("Масло", "UNCLEAR_UNIT: delivery in-kg")
