"""Each row of the table of restores."""

import io
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.refusals import refused
from tests.support.vessels import Voyage, defect, flip, report, requisition, zero_page
from towline.vessel.ship import Ship
from towline.vessel.shore.fleet import Vessel, vessel_key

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
    voyage.replace()
    with refused("VSL-KEY-001", "ship rekey"):
        voyage.sync()
    new = voyage.new_database()
    assert voyage.sync(new).open == 0
    assert (texts(new), new.get("defect", "d").state, kinds(world)) == (texts(ship), "RECEIVED", [])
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


def send_a_difference_from_a_pruned_packet(world, voyage, ship):
    """Returns the shore's table from before all that."""
    earlier = dict(world.stored("vessel").items)
    world.clock.skip(-365 * 86400)
    write(voyage, ship, "r")
    world.clock.skip(365 * 86400)
    voyage.sync()
    assert ship.db.value("SELECT count(*) FROM chunks") == 0
    ship.put("report", "r", report(LONG + "!"))
    ship.put("requisition", "q", requisition())
    assert voyage.sync().open == 0
    return earlier


@pytest.mark.parametrize("by_file", [False, True])
def test_a_wrong_clock_and_a_restored_shore_strand_nothing(world, voyage, ship, by_file):
    world.stored("vessel").restore(send_a_difference_from_a_pruned_packet(world, voyage, ship))
    for _ in range(3 if by_file else 0):
        voyage.receive_file(voyage.exchange_file(voyage.send_file()))
    assert by_file or voyage.sync().done
    assert ([each.state for each in ship.documents()], kinds(world)) == (["APPLIED"] * 2, ["SHORE_RESTORED"])
    assert (texts_ashore(voyage), "q" in voyage.all_ashore()) == ({"r": LONG + "!"}, True)
    assert [each["revision"] for each in voyage.ashore("report", "r")["history"]] == [1, 2]


def strand_as_the_first_release_did(world, voyage, ship, monkeypatch):
    """It sent the difference again as it was, and forgot the base."""
    world.stored("vessel").restore(send_a_difference_from_a_pruned_packet(world, voyage, ship))
    monkeypatch.setattr("towline.vessel.ship.mending._settle", lambda *_: None)
    ship.db.revisions.empty_packet(1)
    voyage.sync(wait=None)
    assert [each.state for each in ship.documents()] == ["TRANSFERRED"] * 2


def test_what_an_earlier_release_stranded_arrives_after_the_upgrade(world, voyage, ship, monkeypatch):
    strand_as_the_first_release_did(world, voyage, ship, monkeypatch)
    monkeypatch.undo()
    assert (voyage.sync().open, texts_ashore(voyage)) == (0, {"r": LONG + "!"})
    voyage.sync()
    world.run(after=3600)
    assert (voyage.sync().rejected, world.status()["retrying"]) == (0, 0)
    voyage.replace()
    new = voyage.new_database()
    assert (voyage.sync(new).open, texts(new), new.status().troubles) == (0, texts(ship), [])


def test_the_shore_says_so_once_a_base_cannot_come_and_not_before(world, voyage, ship, monkeypatch):
    strand_as_the_first_release_did(world, voyage, ship, monkeypatch)
    world.run(after=60)
    assert world.status()["retrying"] == 1
    voyage.sync(wait=None)
    world.run(after=3600)
    [receipt] = voyage.receipts().values()
    assert "save it again" in receipt.refusal


@pytest.mark.parametrize("days", [-365, 365])
def test_setting_the_clock_during_a_sync_does_not_change_how_long_it_waits(world, voyage, ship, days):
    voyage.jobs_run = False
    ship.put("report", "r", report())
    steps, started = [days * 86400], world.clock.now()
    voyage.sync(wait=30, report=lambda *_: world.clock.skip(steps.pop() if steps else 5))
    assert 30 <= (world.clock.now() - started).total_seconds() - days * 86400 < 60


def test_a_replacement_revives_no_revoked_vessel(world, voyage):
    world.api.post(f"/ops/v1/vessels/{voyage.id}/revoke")
    with refused("REFUSED", "rotate-key"):
        voyage.replace()
    assert world.api.get("/ops/v1/vessels")["items"][0]["revoked"]


def test_a_replacement_ends_the_keys_of_a_rotation_too(world, voyage, ship):
    ship.rekey(world.api.post(f"/ops/v1/vessels/{voyage.id}/rotate-key"))
    voyage.replace()
    with refused("VSL-KEY-001"):
        voyage.sync()


@pytest.mark.parametrize("new_database", ["synced", "sent a file", "never used", "gone"])
def test_a_backup_from_before_a_replacement_goes_on(world, voyage, ship, tmp_path, new_database):
    write(voyage, ship, "sent")
    ship.put("report", "packed", report())
    voyage.send_file()
    ship.backup(backup := tmp_path / "backup.db")
    voyage.replace()
    with voyage.new_database() as new:
        if new_database in ("synced", "gone"):
            write(voyage, new, "sent", text="from the new disk")
        if new_database == "sent a file":
            voyage.exchange_file(voyage.send_file(new))
    if new_database == "gone":
        new.db.path.unlink()
    Ship.restore(new.db.path, backup)
    with Ship.open(new.db.path, world.clock) as restored:
        if new_database == "gone":
            with refused("VSL-KEY-001", "ship rekey"):
                voyage.sync(restored)
            voyage.replace()
            restored.rekey(voyage.enrolment)
        write(voyage, restored, "after")
        assert (texts(restored), len(texts(restored))) == (texts_ashore(voyage), 3)


def test_a_backup_keeps_its_identity_over_a_stray_database_and_over_a_replaced_one(world, voyage, ship, tmp_path):
    write(voyage, ship, "1")
    voyage.replace()
    write(voyage, new := voyage.new_database(), "2")
    new.backup(backup := tmp_path / "backup.db")
    voyage.enrolment = world.api.post(f"/ops/v1/vessels/{voyage.id}/rotate-key")
    with refused("VSL-DB-001"):
        voyage.sync(stray := voyage.new_database())
    for path in (stray.db.path, ship.db.path):
        Ship.restore(path, backup)
        with Ship.open(path, world.clock) as restored:
            assert (voyage.sync(restored).done, restored.db.id) == (True, new.db.id)


def names(documents):
    return sorted(each.id for each in documents)


@pytest.mark.parametrize("sync_first", [False, True])
def test_restore_names_what_was_never_sent_and_recover_brings_it_over(world, voyage, ship, tmp_path, sync_first):
    write(voyage, ship, "edited", "disputed")
    ship.put("report", "in the backup", report())
    ship.backup(backup := tmp_path / "backup.db")
    write(voyage, ship, "sent", "edited", text="second")
    (photo := tmp_path / "photo").write_bytes(bytes.fromhex(world.clock.random_id(50_000)))
    ship.put("report", "photo unsent", report(), attach=[photo])
    voyage.sync(max_bytes=5000)
    ship.put("report", "packed", report())
    voyage.send_file()
    for name in ("edited", "disputed", "recorded"):
        ship.put("report", name, report("last"))
    restored = Ship.restore(ship.db.path, backup)
    never_sent = ["disputed", "edited", "packed", "photo unsent", "recorded"]
    assert (names(restored.unsent), restored.unreadable, restored.complete) == (never_sent, [], True)
    ship.put("report", "disputed", report("after the restore"))
    assert not (sync_first and voyage.sync().done)  # the photo is whole at neither end
    assert [names(ship.recover(restored.kept).unsent) for _ in range(2)] == [never_sent, []]
    assert (names(ship.conflicts()), voyage.sync().open) == (["disputed"], 0)
    assert (texts_ashore(voyage)["edited"], len(texts(ship)), texts(ship)) == ("last", 7, texts_ashore(voyage))
    assert voyage.attachment("report", "photo unsent", "photo") == photo.read_bytes()
    ship.read_attachment("report", "photo unsent", "photo", io.BytesIO())


@pytest.mark.parametrize("part", ["settings", "by_document", "unclosed", "log", "chunks"])
def test_what_was_never_sent_comes_out_of_a_damaged_file(voyage, ship, tmp_path, part):
    ship.backup(backup := tmp_path / "backup.db")
    for name in ("sound", "flipped"):
        ship.put("report", name, report())
    flip(ship, "revisions", "body", "id = 'flipped'")
    zero_page(ship, part)
    restored = Ship.restore(ship.db.path, backup)
    with Ship.open(ship.db.path) as ship:
        for found in (restored, ship.recover(restored.kept)):
            assert (names(found.unsent), names(found.unreadable), found.complete) == (["sound"], ["flipped"], True)
        assert (voyage.sync(ship).done, list(texts_ashore(voyage))) == (True, ["sound"])


def test_a_file_that_cannot_be_read_is_not_said_to_hold_nothing_unsent(world, voyage, ship, tmp_path):
    ship.backup(backup := tmp_path / "backup.db")
    (path := tmp_path / "noise.db").write_bytes(b"noise" * 1000)
    assert not Ship.restore(path, backup).complete
    with closing(Voyage(world, tmp_path)) as other:
        for source, cause in [(other.ship.db.path, "file of the vessel"), (ship.db.path, "itself")]:
            with refused("INVALID", cause):
                ship.recover(source)


def test_a_difference_is_not_refused_while_its_base_waits_to_be_applied(world, voyage, ship, monkeypatch):
    earlier = dict(world.stored("vessel").items)
    write(voyage, ship, "r")
    ship.put("report", "r", report(LONG + "!"), urgent=True)  # so that it overtakes its base
    voyage.sync()
    world.stored("vessel").restore(earlier)
    monkeypatch.setattr("towline.vessel.ship.mending._settle", lambda *_: None)
    voyage.jobs_run = False
    for _ in range(2):
        voyage.sync(wait=None)
    _, base = world.messages("vessel").values()
    base["shows"] = world.clock.after(100)
    world.run()
    assert (world.status()["retrying"], voyage.receipts()) == (1, {})
    world.run(after=3600)
    assert (voyage.sync().open, texts_ashore(voyage)) == (0, {"r": LONG + "!"})


def test_a_database_that_the_first_release_replaced_stays_refused(world, voyage, ship):
    def as_it_did(work):
        work.put(work.get(Vessel, vessel_key(voyage.id)).but(replaced_databases=(ship.db.id,)))

    world.case_store("fleet").table.change(as_it_did)
    with refused("VSL-DB-001", "replaced"):
        voyage.sync()
