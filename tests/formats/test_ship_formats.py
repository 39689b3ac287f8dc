"""A ship's database of each format opens, as the one in use, as a backup and as the file that a restore kept."""

import gzip
import json
import shutil
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest

from tests.formats.record import TEXT
from tests.support.vessels import Voyage, flip
from towline.vessel.ship import Ship

HERE = Path(__file__).parent


def unpacked(folder, target):
    target.write_bytes(gzip.decompress((HERE / folder / "ship.db.gz").read_bytes()))
    return target


def test_format_1_gains_checksums(tmp_path):
    with Ship.open(unpacked("format-1", tmp_path / "ship.db")) as ship:
        assert ship.check().troubles == []
        flip(ship, "revisions", "body", "id = 'recorded'")
        assert ship.check().alerts == ["COPY_LOST"]


def test_a_backup_of_format_1_is_restored_and_left_as_it_is(tmp_path):
    backup = unpacked("format-1", tmp_path / "backup.db")
    before = backup.read_bytes()
    Ship.restore(shutil.copy(backup, tmp_path / "ship.db"), backup)
    with Ship.open(tmp_path / "ship.db") as ship:
        assert (ship.get("report", "recorded").state, backup.read_bytes()) == ("RECORDED", before)


@pytest.mark.parametrize("damaged", [False, True])
def test_what_was_never_sent_is_brought_over_from_format_1(tmp_path, damaged):
    with Ship.open(unpacked("format-1", tmp_path / "opened.db")) as old:
        enrolment = old.db.enrolment
        page = old.db.value("SELECT rootpage FROM sqlite_schema WHERE name = 'by_document'")
    with unpacked("format-1", tmp_path / "kept.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096) if damaged else b"")
    with Ship.create(tmp_path / "ship.db", enrolment) as ship:
        assert [each.id for each in ship.recover(tmp_path / "kept.db").unsent] == ["stored", "closed", "recorded"]


def test_format_2_finishes_its_mending(world, tmp_path):
    world.clock.random_id(100_000)  # past the IDs that the tables hold
    with closing(Voyage(world, tmp_path)) as voyage, Ship.open(unpacked("ship-2", tmp_path / "ship.db")) as ship:
        for name, items in json.loads((HERE / "ship-2" / "shore.json").read_bytes()).items():
            items = [item | ({"z": {"B": b64decode(item["z"]["B"])}} if "z" in item else {}) for item in items]
            world.stored(name).restore({(item["pk"]["S"], item["sk"]["S"]): item for item in items})
        assert (ship.status().alerts, voyage.sync(ship).done) == (["COPY_DAMAGED"], True)
        assert [(each.state, each.body["text"]) for each in ship.documents("report")] == [("APPLIED", TEXT)] * 2
        voyage.id = ship.db.enrolment.vessel_id
        assert voyage.ashore("requisition", "cancelled")["cancelReason"] == TEXT
        assert ship.get("catalogue_item", "oil").body == world.api.get("/erp/v1/catalogue/oil")["body"]
        [row] = voyage.stock_ashore()
        assert (row["book"], row["localItemIds"], [row]) == (1, ["own"], [each.model_dump() for each in ship.stock()])
