"""A fleet is upgraded one ship at a time."""

import io
import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.support.fees import Peer
from tests.support.released import released_code, released_ship
from tests.support.vessels import decision, defect, report, requisition, stock_line
from tests.support.world import World
from towline import __version__
from towline.vessel.ship import Ship


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    return released_code(tmp_path_factory.mktemp("released"))


@pytest.fixture
def erp():
    return Peer(httpx.Response(200))


@pytest.fixture
def world(erp):
    return World(peer=erp)


@pytest.fixture
def old(code, voyage, tmp_path):
    with released_ship(code, voyage, tmp_path / "old.db") as run:
        yield run


@pytest.fixture
def upgrade(voyage, tmp_path):
    def opened():
        voyage.ship.close()
        voyage.ship = Ship.open(tmp_path / "old.db", voyage.world.clock)
        return voyage.ship

    yield opened
    voyage.ship.close()


def listed(voyage):
    [vessel] = voyage.api.each("/ops/v1/vessels")
    return vessel["version"], vessel["withheld"]


def test_what_it_cannot_read_is_withheld_until_it_is_upgraded(world, voyage, old, upgrade, tmp_path):
    assert listed(voyage) == (None, 0)
    old("put", "requisition", "q", "-", body=requisition())
    old("sync")
    for name in ("cancelled", "with file", "plain again"):
        voyage.erp_writes("defect", name, defect())
    voyage.erp_cancels("defect", "cancelled")
    voyage.erp_attaches("defect", "with file", "drawing.pdf", b"%PDF")
    voyage.erp_writes("defect", "plain again", defect("Second") | {"extra": {"a": 1}})
    voyage.erp_writes("defect", "plain again", defect("Third"))
    voyage.erp_writes("supply_decision", "plain", decision())
    voyage.erp_writes("supply_decision", "with note", decision({"note": "Next port"}))
    for number in range(250):  # more than one request can ask for
        voyage.erp_writes("item_link", f"{number}", {"localItemId": f"own-{number}", "itemId": "A"})
    items = [{"id": name, "body": {"name": name, "unit": "pcs"}} for name in "ABC"]
    items[2]["body"]["extra"] = {"impa": "591201"}
    world.api.put("/erp/v1/catalogue", {"items": items})
    world.api.post("/erp/v1/catalogue/B/cancel", {"reason": "Superseded"})
    assert (old("sync")["done"], old("sync")["requests"], old("status")["troubles"]) == (True, 1, [])
    aboard = {each["id"]: each["revision"] for each in old("list")["items"]}
    assert aboard == {"q": 1, "cancelled": 1, "with file": 1, "plain again": 3, "plain": 1, "A": 1, "B": 1}
    waiting = voyage.ashore("defect", "cancelled")
    assert (waiting["state"], waiting["withheld"], listed(voyage), world.cases()) == (
        "PACKED",
        True,
        ("0.1.0", 256),
        [],
    )
    old("send-file", late := tmp_path / "late.tl")
    voyage.erp_cancels("supply_decision", "plain")
    answer = voyage.exchange_file(late.read_bytes())

    ship = upgrade()
    voyage.receive_file(answer)
    voyage.exchange_file(voyage.send_file())
    assert voyage.ashore("defect", "cancelled")["state"] == "TRANSFERRED"
    assert (voyage.sync().done, voyage.sync().requests, listed(voyage)) == (True, 1, (__version__, 0))
    assert sorted(each.id for each in ship.documents() if each.cancelled) == ["B", "cancelled", "plain"]
    assert ship.get("defect", "plain again").body == defect("Third")
    assert (ship.get("catalogue_item", "C").body, len(list(ship.documents("item_link")))) == (items[2]["body"], 250)
    ship.read_attachment("defect", "with file", "drawing.pdf", file := io.BytesIO())
    assert (file.getvalue(), voyage.ashore("defect", "cancelled")["state"]) == (b"%PDF", "APPLIED")
    voyage.exchange_file(late.read_bytes())
    assert (listed(voyage), world.cases()) == ((__version__, 0), [])


def test_the_upgrade_first_makes_a_backup_that_the_old_release_opens(voyage, old, upgrade, tmp_path):
    old("put", "report", "r", "-", body=report())
    upgrade().put("report", "later", report())
    upgrade().close()
    [backup] = tmp_path.glob("old.db.before-upgrade-*")
    backup.replace(tmp_path / "old.db")
    assert [each["id"] for each in old("list")["items"]] == ["r"]


def test_without_a_backup_there_is_no_upgrade(old, upgrade, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("towline.vessel.ship.store.Store.copy_to", full)
    with pytest.raises(Exception, match=r"left as it was.*No space"):
        upgrade()
    with closing(sqlite3.connect(tmp_path / "old.db")) as file:
        assert file.execute("PRAGMA user_version").fetchone() == (1,)


def test_it_keeps_its_counted_figure_and_what_it_dated_ahead_is_flagged(voyage, old, upgrade):
    for name, day, quantity in [("typo", "2062-08-01", 99), ("z", "2026-08-02", 11), ("a", "2026-08-02", 10)]:
        old("put", "stock_count", name, "-", body={"countedAt": day, "lines": [stock_line(quantity)]})
    work = {"repairOrderId": "R", "completedAt": "2026-08-03", "text": "Done", "partsUsed": [stock_line(4)]}
    old("put", "work_completion", "w", "-", body=work)
    old("sync")
    [row] = voyage.stock_ashore()
    assert (row["counted"], row["physical"], row["datedAhead"]) == (10, 10, [{"type": "stock_count", "id": "typo"}])
    ship = upgrade()
    voyage.sync()
    assert voyage.stock_ashore() == [row.model_dump() for row in ship.stock()]
    assert (ship.stock()[0].counted, ship.stock()[0].physical) == (10, 6)


def test_a_decision_that_it_received_knows_its_revision_after_the_upgrade(voyage, old, upgrade):
    old("put", "requisition", "q", "-", body=requisition())
    old("sync")
    voyage.erp_writes("supply_decision", "d", decision())
    old("put", "requisition", "q", "-", body={"lines": [{"description": "Rags", "quantity": 1, "unit": "kg"}]})
    old("sync")
    answered = upgrade().get("supply_decision", "d").requisition
    assert (answered.revision, answered.outdated, answered.lines) == (1, True, requisition()["lines"])


def test_the_erp_gets_the_item_before_its_urgent_requisition(world, voyage, old, erp):
    world.configure({"erp": {"url": "https://erp.example.com"}})
    old("put", "local_item", "own", "-", body={"name": "Rags"})
    old("put", "requisition", "q", "-", "--urgent", body={"lines": [stock_line(1, item="own")]})
    old("sync")
    assert [b'"local_item"' in request.content for request in erp.requests] == [True, False]


def test_it_may_attach_the_file_that_is_withheld_from_it(voyage, old, tmp_path):
    voyage.erp_writes("defect", "d", defect())
    voyage.erp_attaches("defect", "d", "drawing.pdf", b"%PDF")
    (file := tmp_path / "by-mail.pdf").write_bytes(b"%PDF")
    old("put", "report", "r", "-", "--attach", file, body=report())
    old("sync", "--wait", 20)
    assert old("get", "report", "r")["attachments"][0]["storedAshore"]
