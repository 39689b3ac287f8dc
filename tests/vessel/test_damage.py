"""A disk that zeroes a page or flips a bit, and the backups that guard against it."""

import io
import random
import shutil
from contextlib import suppress

import pytest

from tests.support.refusals import refused
from tests.support.vessels import defect, flip, report, requisition, zero_page
from towline.errors import TowlineError
from towline.vessel.ship import Ship
from towline.vessel.ship.backups import DAY_SECONDS, back_up_if_due, daily_folder
from towline.vessel.ship.store.database import CHECKSUM, Database

LONG = "Осмотр и регулировка клапанов. " * 10
UNIQUE = random.Random(3).randbytes(400).hex()  # so that a difference from it needs every byte


@pytest.fixture
def photo(tmp_path):
    (file := tmp_path / "photo").write_bytes(random.Random(1).randbytes(20_000))
    return file


def prune(world, voyage):
    assert voyage.sync().done
    world.clock.skip(91 * DAY_SECONDS)
    voyage.sync()


def attachment(ship):
    ship.read_attachment("report", "r", "photo", file := io.BytesIO())
    return file.getvalue()


def test_whichever_page_is_zeroed_a_backup_is_sound_or_fails_and_status_agrees(voyage, ship, photo, tmp_path):
    ship.put("report", "r", report(LONG * 40), attach=[photo])
    voyage.sync()
    ship.put("report", "unsent", report(LONG * 40))
    ship.backup(good := tmp_path / "good.db")
    documents, failures, pages = list(ship.documents()), 0, ship.db.value("PRAGMA page_count")
    for page in range(1, pages + 1):
        path, backup = shutil.copy(good, tmp_path / f"{page}.db"), tmp_path / f"{page}.backup"
        zero_page(Ship.open(path), page)
        alerts = ["it does not open"]
        with suppress(TowlineError), Ship.open(path) as damaged:
            with suppress(TowlineError):
                alerts = damaged.status().alerts
            damaged.backup(backup)
        assert backup.exists() != bool(alerts), page
        failures += bool(alerts)
        if backup.exists():
            Ship.restore(path, backup)
            with Ship.open(path) as restored:
                assert (list(restored.documents()), attachment(restored)) == (documents, photo.read_bytes())
    assert failures > pages * 0.8


@pytest.mark.parametrize("found_by", ["backup", "check", "use"])
def test_the_status_of_a_large_file_reads_little_and_shows_what_was_found(ship, photo, tmp_path, found_by):
    photo.write_bytes(random.Random(2).randbytes(5_000_000))
    ship.put("report", "r", report(), attach=[photo])
    zero_page(ship, "chunks")
    with Ship.open(ship.db.path) as ship:
        assert (ship.status().alerts, ship.status().last_check) == ([], None)
        actions = {
            "backup": lambda: ship.backup(tmp_path / "b.db"),
            "check": ship.check,
            "use": lambda: attachment(ship),
        }
        with refused("VSL-DB-002", "ship restore"):
            actions[found_by]()
        assert (ship.status().alerts, (tmp_path / "b.db").exists()) == (["FILE_DAMAGED"], False)


def test_a_copy_that_comes_out_damaged_is_no_backup(ship, tmp_path, monkeypatch):
    ship.put("report", "r", report())
    copy_to = Database.copy_to

    def onto_a_bad_disk(db, target):
        copy_to(db, target)
        with Ship.open(target) as copy:
            flip(copy, "revisions", "body", "id = 'r'")

    monkeypatch.setattr(Database, "copy_to", onto_a_bad_disk)
    with refused("FAILED", "came out damaged"):
        ship.backup(tmp_path / "b.db")
    assert not (tmp_path / "b.db").exists()


def test_a_flipped_attachment_is_not_handed_out_and_is_fetched_again(world, voyage, ship, photo):
    ship.put("report", "r", report(), attach=[photo])
    voyage.sync()
    flip(ship, "chunks", "data", "length(data) = 20000")
    with refused("VSL-DB-003", "next sync"):
        ship.read_attachment("report", "r", "photo", file := io.BytesIO())
    assert (file.getvalue(), ship.status().alerts) == (b"", ["COPY_DAMAGED"])
    assert ship.status().troubles[0].startswith("Attachment photo of report r: ")
    assert voyage.sync().done
    assert (attachment(ship), ship.status().troubles, world.cases()) == (photo.read_bytes(), [], [])


def test_a_flipped_attachment_that_was_never_sent_costs_no_bytes_and_is_not_called_done(voyage, ship, photo):
    ship.put("report", "r", report(), attach=[photo])
    flip(ship, "chunks", "data", "length(data) = 20000")
    result = voyage.sync()
    assert (result.done, "again to report r" in result.cause, result.bytes_sent < 2000) == (False, True, True)
    ship.put("report", "r", report(), detach=["photo"])
    assert (voyage.sync().done, ship.status().troubles) == (True, [])


@pytest.mark.parametrize("has_checksum", [True, False], ids=["after the upgrade", "before it"])
@pytest.mark.parametrize("pruned", [False, True])
def test_a_flipped_report_is_mended_and_spoils_no_later_one(world, voyage, ship, pruned, has_checksum):
    ship.put("report", "r", report(UNIQUE))
    prune(world, voyage) if pruned else voyage.sync()
    flip(ship, "revisions", "body", "id = 'r'")
    if not has_checksum:
        ship.db.sql(f"UPDATE revisions SET checksum = {CHECKSUM}")
    text = ship.db.value("SELECT json_extract(body, '$.text') FROM revisions")  # so that they share the flipped byte
    for name in "12345":
        ship.put("report", name, report(text + name))
    result = voyage.sync()
    assert (result.done, result.open, result.rejected, len(voyage.all_ashore())) == (True, 0, 0, 6)
    assert (ship.get("report", "r").body, ship.status().troubles) == (report(UNIQUE), [])
    assert [case["code"] for case in world.cases()] == ([] if has_checksum else ["VSL-PKT-001"])


@pytest.mark.parametrize("column", ["body", "attachments", "replaces", "revision_id"])
@pytest.mark.parametrize("bit", [0, 7])
def test_a_flipped_document_is_mended_aboard_while_its_packet_is_there(voyage, ship, photo, column, bit):
    ship.put("report", "r", report(LONG), attach=[photo])
    voyage.send_file()
    before = ship.get("report", "r")
    for read in (lambda: ship.get("report", "r"), lambda: next(ship.documents())):
        flip(ship, "revisions", column, "id = 'r'", bit)
        assert read() == before


def test_the_erps_documents_are_fetched_again_and_no_sum_leaves_one_out(world, voyage, ship):
    voyage.erp_writes("defect", "d", defect())
    world.api.put("/erp/v1/catalogue/I", item := {"name": "Болт", "unit": "шт"})
    ship.put("stock_count", "s", {"countedAt": "2026-08-10", "lines": [{"itemId": "I", "quantity": 2, "unit": "шт"}]})
    prune(world, voyage)
    for name in "dIs":
        flip(ship, "revisions", "body", f"id = '{name}'")
    assert [(each.damaged, each.body) for each in ship.documents()] == [(True, {})] * 3
    with refused("VSL-DB-003", "stock_count s"):
        ship.stock()
    assert voyage.sync().done
    assert (ship.get("defect", "d").body, ship.get("catalogue_item", "I").body) == (defect(), item)
    assert (ship.stock()[0].physical, ship.status().troubles, world.cases()) == (2, [], [])


def test_a_flipped_document_with_no_other_copy_is_never_sent_and_holds_up_no_other(voyage, ship, photo, tmp_path):
    ship.put("report", "r", report(LONG), attach=[photo])
    ship.put("requisition", "q", requisition())
    flip(ship, "revisions", "body", "id = 'r'")
    result = voyage.sync()
    assert (result.done, "Write it again" in result.cause, list(voyage.all_ashore())) == (False, True, ["q"])
    for attempt in (lambda: ship.get("report", "r"), lambda: ship.backup(tmp_path / "b.db")):
        with refused("VSL-DB-003", "report r"):
            attempt()
    ship.put("report", "r", report(LONG))
    assert (voyage.sync().done, ship.status().alerts) == (True, [])
    assert voyage.attachment("report", "r", "photo") == photo.read_bytes()


@pytest.mark.parametrize("column", ["type", "id", "revision_id"])
def test_a_document_with_a_flipped_name_is_not_sent_until_it_is_written_again(voyage, ship, column):
    ship.put("report", "g2", report())
    flip(ship, "revisions", column, "true")
    assert (voyage.sync().done, ship.status().alerts, voyage.all_ashore()) == (False, ["COPY_LOST"], {})
    ship.put("report", "g2", report())
    assert (voyage.sync().done, ship.check().alerts, list(voyage.all_ashore())) == (True, [], ["g2"])


@pytest.mark.parametrize("mended_by", ["writing again", "recover"])
def test_an_id_that_is_flipped_in_the_row_and_not_in_the_index(voyage, ship, tmp_path, mended_by):
    ship.backup(backup := tmp_path / "backup.db")
    ship.put("report", "noon-2", report())
    ship.close()
    ship.db.path.write_bytes(ship.db.path.read_bytes().replace(b"reportnoon-2", b"reportnoon-3", 1))
    with Ship.open(ship.db.path) as ship:
        assert (ship.db.revisions.at(1).id, ship.status().alerts) == ("noon-3", ["FILE_DAMAGED"])
        assert (voyage.sync(ship).done, "noon-3" in voyage.all_ashore()) == (False, False)
    kept = Ship.restore(ship.db.path, backup).kept if mended_by != "writing again" else None
    with Ship.open(ship.db.path) as ship:
        ship.recover(kept) if kept else ship.put("report", "noon-2", report())
        assert (ship.check().alerts, voyage.sync(ship).done, list(voyage.all_ashore())) == ([], True, ["noon-2"])


def test_a_flipped_id_is_mended_from_the_packet_and_displaces_nothing_newer(voyage, ship):
    ship.put("report", "r2", report())
    voyage.erp_writes("defect", "d2", defect("old"))
    voyage.sync()
    for name in ("r2", "d2"):
        flip(ship, "revisions", "id", f"id = '{name}'")
    voyage.erp_writes("defect", "d2", defect("new"))
    voyage.sync()
    assert (ship.check().alerts, ship.conflicts()) == ([], [])
    assert [(each.id, each.body) for each in ship.documents()] == [("d2", defect("new")), ("r2", report())]


def test_whichever_page_is_zeroed_status_names_the_alert_and_the_remedy_even_if_it_fails(ship, tmp_path):
    ship.put("report", "r", report())
    ship.backup(good := tmp_path / "good.db")
    for page in range(1, ship.db.value("PRAGMA page_count") + 1):
        zero_page(Ship.open(path := shutil.copy(good, tmp_path / f"{page}.db")), page)
        try:
            with Ship.open(path) as damaged:
                said = damaged.status().troubles[0]
        except TowlineError as error:
            said = str(error)
        assert "FILE_DAMAGED" in said and "ship restore" in said, page


def test_a_flipped_packet_is_packed_anew_in_the_same_file(voyage, ship):
    ship.put("report", "r", report(LONG))
    voyage.send_file()
    flip(ship, "chunks", "data", "true")
    voyage.exchange_file(voyage.send_file())
    assert list(voyage.all_ashore()) == ["r"]


def daily(ship):
    return sorted(file.stem for file in daily_folder(ship.db.path).iterdir())


def test_there_is_one_backup_a_day_and_the_last_three_stay_whatever_the_clock_says(world, ship):
    for days in (0, 0, 1, 3650, -3650, 3650, -7300):
        world.clock.skip(days * DAY_SECONDS)
        back_up_if_due(ship.db, 1800)
    assert daily(ship) == ["00002-20260811", "00003-20360808", "00004-20160813"]
    for _ in range(48):  # the clock stands still
        back_up_if_due(ship.db, 1800)
    assert daily(ship) == ["00003-20360808", "00004-20160813", "00005-20160813"]


def test_a_failed_daily_backup_keeps_the_good_ones_and_shows(world, ship):
    back_up_if_due(ship.db, 0)
    zero_page(ship, "confirmed")
    with Ship.open(ship.db.path, world.clock) as ship:
        for _ in range(4):
            with refused("VSL-DB-002"):
                back_up_if_due(ship.db, DAY_SECONDS)
        assert (daily(ship), ship.status().alerts) == (["00001-20260810"], ["FILE_DAMAGED", "BACKUP_FAILED"])
    Ship.restore(ship.db.path, daily_folder(ship.db.path) / "00001-20260810.db")
    with Ship.open(ship.db.path) as ship:
        assert ship.status().alerts == []


def test_one_damaged_document_neither_stops_the_daily_backups_nor_pushes_out_a_sound_one(world, ship):
    ship.put("report", "r", report())
    for day in range(6):
        back_up_if_due(ship.db, 0)
        world.clock.skip(DAY_SECONDS)
        if day == 0:
            flip(ship, "revisions", "body", "id = 'r'")
    assert daily(ship) == ["00001-20260810", "with-damage-20260815"]
    ship.put("report", "r", report())
    back_up_if_due(ship.db, 0)
    assert daily(ship) == ["00001-20260810", "00002-20260816"]
