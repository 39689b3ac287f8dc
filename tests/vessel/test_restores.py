"""Each row of the table of restores."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.refusals import refused
from tests.support.vessels import Voyage, defect, report
from towline.vessel.ship import Ship

LONG = "Осмотр и регулировка клапанов. " * 10


def kinds(world):
    return sorted({case["kind"] for case in world.cases()})


def texts(ship):
    return {each.id: each.body["text"] for each in ship.documents("report")}


def texts_ashore(voyage):
    return {name: each["body"]["text"] for name, each in voyage.all_ashore("report").items()}


def write(voyage, ship, *names, text=LONG):
    for name in names:
        ship.put("report", name, report(text))
        assert voyage.sync(ship).done


def test_a_restored_ships_new_document_is_no_duplicate_and_it_gets_back_what_it_lost(world, voyage, ship, tmp_path):
    write(voyage, ship, "1", "2", "3")
    restored = voyage.copy()
    (tmp_path / "photo").write_bytes(photo := bytes.fromhex(world.clock.random_id(200_000)))
    ship.put("report", "4", report(LONG), attach=[tmp_path / "photo"])
    voyage.erp_writes("defect", "d", defect())
    write(voyage, ship, "4", "5")
    write(voyage, restored, "new")
    assert texts(restored) == texts_ashore(voyage) == dict.fromkeys([*"12345", "new"], LONG)
    assert ({each.state for each in restored.documents("report")}, restored.get("defect", "d").body) == (
        {"APPLIED"},
        defect(),
    )
    with (tmp_path / "back").open("wb") as file:
        restored.read_attachment("report", "4", "photo", file)
    assert (tmp_path / "back").read_bytes() == photo
    write(voyage, restored, "later")
    assert sorted(case["kind"] for case in world.cases()) == ["PACKET_CONFLICT", "SHIP_RESTORED"]


@pytest.mark.parametrize(("keep", "kept"), [("mine", "after"), ("other", "before")])
def test_where_both_histories_changed_a_document_each_end_shows_its_own_until_a_person_chooses(
    world, voyage, ship, keep, kept
):
    write(voyage, ship, "r", text="common")
    restored = voyage.copy()
    write(voyage, ship, "r", text="before")
    write(voyage, restored, "r", text="after")
    assert (texts(restored), texts_ashore(voyage), voyage.ashore("report", "r")["conflict"]) == (
        {"r": "after"},
        {"r": "before"},
        True,
    )
    [conflict] = restored.conflicts()
    assert [(each.keep, each.body["text"]) for each in conflict.versions] == [("mine", "after"), ("other", "before")]
    [case] = (each for each in world.cases() if each["kind"] == "DOCUMENT_CONFLICT")
    assert world.api.get(f"/ops/v1/cases/{case['caseId']}")["differences"] == [
        {"path": "text", "stored": '"before"', "incoming": '"after"'}
    ]
    with refused("INVALID", "mine, other"):
        restored.resolve("report", "r", "both")
    assert restored.resolve("report", "r", keep).revision == 3
    assert voyage.sync(restored).conflicts == 0
    assert texts(restored) == texts_ashore(voyage) == {"r": kept}
    assert "DOCUMENT_CONFLICT" not in kinds(world)


def test_a_backup_with_an_unsent_revision_that_was_replaced_later_is_no_conflict(world, voyage, ship):
    ship.put("report", "r", report("draft"))
    restored = voyage.copy()
    write(voyage, ship, "r", text="final")
    write(voyage, ship, "r", text="final, corrected")
    assert voyage.sync(restored).conflicts == 0
    assert (texts(restored), texts_ashore(voyage), "DOCUMENT_CONFLICT" in kinds(world)) == (
        {"r": "final, corrected"},
    ) * 2 + (False,)


def test_two_live_copies_lose_nothing_and_raise_the_alarm(world, voyage, ship, counted):
    twin = voyage.copy()
    for turn in range(3):
        write(voyage, ship, f"a{turn}")
        write(voyage, twin, f"b{turn}")
    voyage.sync()
    assert texts(ship) == texts(twin) == texts_ashore(voyage)
    assert (len(texts(ship)), [case["kind"] for case in world.cases()].count("SHIP_RESTORED")) == (6, 1)
    world.sweep()
    assert counted("OpenRestores") > 0


@pytest.mark.parametrize("days", [0, 100])
def test_a_ship_sends_again_what_a_restored_shore_has_lost(world, voyage, ship, days):
    write(voyage, ship, *"1234")
    voyage.erp_writes("defect", "d", defect("old"))
    earlier = dict(world.stored("vessel").items)
    voyage.erp_writes("defect", "d", defect("lost"))
    write(voyage, ship, "5")
    write(voyage, ship, "1", text=LONG + "!")
    world.clock.skip(days * 86400)
    voyage.sync()
    world.stored("vessel").restore(earlier)
    voyage.erp_writes("defect", "other", defect())
    assert voyage.sync().done
    assert (texts_ashore(voyage), ship.status().open, ship.get("defect", "d").body) == (texts(ship), 0, defect("lost"))
    [case] = world.cases()
    assert (case["kind"], "must write again all that it wrote since 2026-08-10" in case["cause"]) == (
        "SHORE_RESTORED",
        True,
    )
    voyage.erp_writes("defect", "d", defect("old"))
    voyage.sync()
    assert (ship.get("defect", "d").body, ship.get("defect", "other").state) == (defect("old"), "RECEIVED")


def test_restoring_the_shore_revives_no_revoked_key_and_the_feed_skips_nothing(world, voyage, ship):
    earlier = dict(world.stored("vessel").items)
    write(voyage, ship, "1", "2")
    cursor = world.api.get("/erp/v1/changes")["nextCursor"]
    world.stored("vessel").restore(earlier)
    write(voyage, ship, "3")
    assert "3" in {each["id"] for each in world.api.get("/erp/v1/changes", cursor=cursor)["items"]}
    world.api.post(f"/ops/v1/vessels/{voyage.id}/revoke")
    world.stored("vessel").restore(earlier)
    with refused("VSL-KEY-001"):
        voyage.sync()


def test_a_replaced_database_is_filled_from_the_shore_and_the_old_one_is_refused(world, voyage, ship):
    write(voyage, ship, "1", "2")
    write(voyage, ship, "1", text=LONG + "!")
    voyage.erp_writes("defect", "d", defect())
    world.api.post(f"/ops/v1/vessels/{voyage.id}/replace", {"reason": "Disk lost"})
    with refused("VSL-DB-001", "replaced"):
        voyage.sync()
    new = voyage.new_database()
    assert voyage.sync(new).open == 0
    assert (texts(new), new.get("defect", "d").state, kinds(world)) == (texts(ship), "RECEIVED", ["OTHER_DATABASE"])
    write(voyage, new, "1", text="from the new disk")
    assert (voyage.ashore("report", "1")["revision"], voyage.ashore("report", "1")["conflict"]) == (3, False)


@pytest.mark.parametrize("state", ["in use", "stale log", "only a stale log", "damaged"])
def test_restore_keeps_the_old_file_and_the_current_key(world, voyage, ship, tmp_path, state):
    ship.put("report", "backed-up", report())
    ship.backup(backup := tmp_path / "backup.db")
    ship.rekey(new := world.api.post(f"/ops/v1/vessels/{voyage.id}/rotate-key"))
    ship.put("report", "never-sent", report())
    path = ship.db.path if state == "in use" else tmp_path / "crashed.db"
    for suffix in {"stale log": ("", "-wal"), "only a stale log": ("-wal",), "damaged": ("-wal",)}.get(state, ()):
        shutil.copy(f"{ship.db.path}{suffix}", f"{path}{suffix}")
    if state == "damaged":
        path.write_bytes(b"noise" * 1000)
    kept = Ship.restore(path, backup).kept
    with Ship.open(path) as restored:
        assert list(texts(restored)) == ["backed-up"]
        assert restored.db.value("PRAGMA integrity_check") == "ok"
        if state in ("in use", "stale log"):
            assert restored.db.enrolment.key == new["key"]
            with Ship.open(kept) as old:
                assert "never-sent" in texts(old)


def test_a_bad_backup_is_refused_and_changes_nothing(world, voyage, ship, tmp_path):
    ship.put("report", "r", report())
    with closing(Voyage(world, tmp_path)) as other:
        other.ship.backup(tmp_path / "theirs.db")
    with closing(sqlite3.connect(tmp_path / "other.db")) as foreign:
        foreign.execute("CREATE TABLE t (a)")
    for source, cause in [
        ("theirs.db", "backup of the vessel"),
        ("other.db", "no ship's database"),
        (ship.db.path, "itself"),
    ]:
        with refused("INVALID", cause):
            Ship.restore(ship.db.path, tmp_path / source)
    assert list(texts(ship)) == ["r"]
