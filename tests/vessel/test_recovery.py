"""The work in a file that a restore kept: it is not forgotten, and what can be read comes over."""

import io
import random
import shutil
from pathlib import Path

import pytest

from tests.support.refusals import refused
from tests.support.vessels import flip, report, zero_page
from tests.vessel.test_restores import LONG, kinds, names, texts, texts_ashore, write
from towline.vessel.ship import Ship


@pytest.fixture
def photo(tmp_path):
    (file := tmp_path / "photo").write_bytes(random.Random(1).randbytes(50_000))
    return file


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


@pytest.mark.parametrize("shore_is_restored", [False, True])
@pytest.mark.parametrize("sync_first", [False, True])
@pytest.mark.parametrize("replaced", [False, True])
def test_what_was_confirmed_comes_over_and_is_sent_only_if_the_shore_lost_it(
    world, voyage, ship, backup, photo, replaced, sync_first, shore_is_restored
):
    write(voyage, ship, "g1", "edited")
    ship.backup(backup)
    write(voyage, ship, "edited", text="second")
    earlier = dict(world.stored("vessel").items)
    for text in ("third", "fourth"):
        write(voyage, ship, "edited", text=text)
    ship.put("report", "g2", report(LONG), attach=[photo])
    assert voyage.sync().open == 0
    if shore_is_restored:
        world.stored("vessel").restore(earlier)
    if replaced:
        voyage.replace()
        old, ship = ship.db.path, voyage.new_database()
    else:
        old = Ship.restore(ship.db.path, backup).kept
    assert ship.status().alerts == []
    if sync_first:
        voyage.sync(ship)
        assert ship.status().alerts == ["NOT_RECOVERED"] * (shore_is_restored and not replaced)
        assert names(ship.recover(old).unsent) == ["edited", "g2"] * shore_is_restored
    else:
        assert names(ship.recover(old).confirmed) == ["edited", *["g1"] * replaced, "g2"]
    result, expected = voyage.sync(ship), {"g1": LONG, "g2": LONG, "edited": "fourth"}
    assert (result.done, result.open, result.conflicts, ship.status().alerts) == (True, 0, 0, [])
    assert (texts(ship), texts_ashore(voyage)) == (expected, expected)
    assert voyage.attachment("report", "g2", "photo") == photo.read_bytes()
    assert (len(set(voyage.feed())), set(kinds(world)) - {"SHIP_RESTORED"}) == (len(voyage.feed()), set())
    assert shore_is_restored or not any(voyage.opened(frame).chunks for frame in voyage.frames[-result.requests :])


@pytest.mark.parametrize("ended_by", ["recover", "deleting"])
def test_unsent_work_is_named_by_every_restore_and_alerts_until_it_is_dealt_with(voyage, ship, backup, ended_by):
    ship.backup(backup)
    ship.put("report", "r", report())
    kept = Ship.restore(ship.db.path, backup).kept
    again = Ship.restore(ship.db.path, backup)
    assert (again.unsent, {file: names(left.unsent) for file, left in again.earlier.items()}) == ([], {kept: ["r"]})
    voyage.sync()
    ship.recover(again.kept)
    assert (ship.status().alerts, f'recover "{kept}"' in ship.status().troubles[0]) == (["NOT_RECOVERED"], True)
    ship.recover(kept) if ended_by == "recover" else Path(kept).unlink()
    assert ship.status().alerts == []


def test_the_alert_ends_once_a_file_that_was_on_its_way_has_brought_the_work_ashore(voyage, ship, backup):
    ship.backup(backup)
    ship.put("report", "r", report())
    in_the_post = voyage.send_file()
    Ship.restore(ship.db.path, backup)
    assert (voyage.sync().done, ship.status().alerts) == (True, ["NOT_RECOVERED"])
    voyage.exchange_file(in_the_post)
    assert (voyage.sync().done, ship.status().alerts, list(texts(ship))) == (True, [], ["r"])


@pytest.mark.parametrize("ended_by", ["recover", "attaching"])
def test_a_sync_is_not_done_while_an_attachment_is_whole_at_neither_end(voyage, ship, backup, photo, ended_by):
    ship.backup(backup)
    ship.put("report", "r", report(), attach=[photo])
    voyage.sync(max_bytes=9000)
    kept = Ship.restore(ship.db.path, backup).kept
    assert (voyage.sync().done, ship.status().alerts) == (False, ["NOT_RECOVERED", "COPY_LOST"])
    if ended_by == "recover":
        ship.recover(kept)
    else:
        Path(kept).unlink()
        assert "photo of report r" in voyage.sync().cause
        ship.put("report", "r", report(), attach=[photo])
    assert (voyage.sync().done, ship.status().alerts) == (True, [])
    assert voyage.attachment("report", "r", "photo") == photo.read_bytes()


def test_whichever_page_is_zeroed_recover_saves_the_intact_and_names_only_what_is_lost(voyage, ship, backup, tmp_path):
    def put(prefix, count):
        ship.put_many(("report", f"{prefix}{number}", report(f"{LONG}{prefix}{number}.")) for number in range(count))

    put("sent", 12)
    voyage.sync()
    put("backed up", 8)
    ship.backup(backup)
    put("packed", 8)
    voyage.send_file()
    (note := tmp_path / "note").write_bytes(random.Random(1).randbytes(5000))
    put("recorded", 8)
    ship.put("report", "recorded0", report(f"{LONG}recorded0."), attach=[note])
    ship.backup(whole := tmp_path / "whole.db")
    expected, pages_with_losses = texts(ship), 0
    for page in range(1, whole.stat().st_size // 4096 + 1):
        zero_page(Ship.open(old := shutil.copy(whole, tmp_path / f"old-{page}.db")), page)
        left = old.read_bytes()
        with Ship.open(shutil.copy(backup, tmp_path / f"new-{page}.db")) as new:
            found = new.recover(old)
            lost = sorted(expected.keys() - texts(new).keys())
            assert (texts(new).items() <= expected.items(), new.conflicts()) == (True, []), page
            assert all(name.startswith("recorded") for name in lost), page
            assert all(left.count(f"{name}.".encode()) <= (name == "recorded0") for name in lost), page
            if names(found.unreadable) == lost and "recorded0" not in lost:
                new.read_attachment("report", "recorded0", "note", io.BytesIO())
            else:
                assert names(found.unreadable) == sorted({*lost, "recorded0"}), page
            is_of_the_schema = page == 1 or b"CREATE " in whole.read_bytes()[(page - 1) * 4096 : page * 4096]
            assert found.complete != is_of_the_schema, page
            pages_with_losses += bool(found.unreadable)
    assert 0 < pages_with_losses < 8


def test_writes_that_are_only_in_the_log_of_a_file_without_its_first_page_come_over(voyage, ship, backup, tmp_path):
    ship.backup(backup)
    ship.put("report", "r", report())
    (path := tmp_path / "crashed.db").write_bytes(bytes(4096) + backup.read_bytes()[4096:])
    shutil.copy(f"{ship.db.path}-wal", f"{path}-wal")
    restored = Ship.restore(path, backup)
    with Ship.open(path) as new:
        assert names(restored.unsent) == names(new.recover(restored.kept).unsent) == ["r"]


def test_a_document_with_a_damaged_attachment_is_brought_over_once(voyage, ship, backup, photo):
    ship.backup(backup)
    ship.put("report", "r", report(), attach=[photo])
    flip(ship, "chunks", "data", "true")
    kept = Ship.restore(ship.db.path, backup).kept
    runs = [ship.recover(kept) for _ in range(2)]
    assert [(names(each.unsent), names(each.unreadable)) for each in runs] == [(["r"], ["r"]), ([], ["r"])]
    assert (voyage.sync().done, ship.status().alerts) == (False, ["COPY_LOST"])


def test_a_later_restore_names_recovered_work_again_and_not_the_damage_that_was_reported(ship, backup):
    ship.backup(backup)
    for name in ("sound", "flipped"):
        ship.put("report", name, report())
    flip(ship, "revisions", "body", "id = 'flipped'")
    ship.recover(first := Ship.restore(ship.db.path, backup).kept)
    second = Ship.restore(ship.db.path, backup)
    assert (names(second.earlier[first].unsent), second.earlier[first].unreadable) == (["sound"], [])
    ship.recover(second.kept)
    assert ship.status().alerts == []


def test_restore_names_damage_in_the_backup_and_recover_mends_it(voyage, ship, backup, photo):
    ship.put("report", "r", report(), attach=[photo])
    ship.put("report", "s", report())
    ship.backup(backup)
    with Ship.open(backup) as rotting:
        flip(rotting, "chunks", "data", "true")
        flip(rotting, "revisions", "body", "id = 's'")
    restored = Ship.restore(ship.db.path, backup)
    assert [each.partition(":")[0] for each in restored.troubles] == ["report s", "Attachment photo of report r"]
    assert names(ship.recover(restored.kept).unsent) == ["r", "s"]
    assert (voyage.sync().done, ship.status().alerts, len(texts_ashore(voyage))) == (True, [], 2)
    assert voyage.attachment("report", "r", "photo") == photo.read_bytes()


@pytest.mark.parametrize("code", ["VSL-KEY-001", "VSL-DB-001"])
def test_a_refusal_is_in_the_status_until_it_is_put_right(voyage, ship, code):
    voyage.sync()
    if code == "VSL-DB-001":
        ship = voyage.new_database()
    else:
        voyage.replace()
    with refused(code):
        voyage.sync(ship)
    assert (ship.status().alerts, code in ship.status().troubles[0]) == (["SHORE_REFUSES"], True)
    voyage.replace()
    ship.rekey(voyage.enrolment)
    assert (voyage.sync(ship).done, ship.status().alerts) == (True, [])
