"""The eight promises of the exchange."""

import json
from contextlib import closing
from decimal import Decimal

import httpx
import pytest

from tests.support.memory_aws import aws_error
from tests.support.refusals import refused
from tests.support.vessels import LOST, Voyage, defect, report, requisition
from tests.support.wires import WRITES, Crash
from tests.support.world import World
from towline.vessel.protocol.compression import compress
from towline.vessel.protocol.messages import PATH
from towline.vessel.protocol.packet import Revision
from towline.vessel.shore import erp_packets
from towline.vessel.shore.blob_store import BlobStore


def codes(world):
    return [case["code"] for case in world.cases()]


def test_both_directions_work_on_both_emulators(clients, tmp_path):
    with closing(Voyage(World(clients=clients), tmp_path)) as voyage:
        exact = {"values": {"fuel": Decimal("21.10000000000000000001")}}
        (tmp_path / "log.bin").write_bytes(data := bytes.fromhex(voyage.world.clock.random_id(150_000)))
        voyage.ship.put("report", "r", report("я" * 70_000, **exact), attach=[tmp_path / "log.bin"])
        voyage.erp_writes("defect", "d", defect())
        assert voyage.sync().done
        assert voyage.ashore("report", "r")["body"] == report("я" * 70_000, **exact)
        assert voyage.attachment("report", "r", "log.bin") == data
        assert (voyage.ship.get("defect", "d").body, voyage.ashore("defect", "d")["state"]) == (defect(), "APPLIED")


def test_1_a_write_finishes_locally_and_the_same_content_is_no_new_revision(world, ship):
    world.tap.calls.clear()
    first = ship.put("report", "r", report(values={"a": 1, "b": 2}))
    assert ship.put("report", "r", report(values={"b": Decimal("2.0"), "a": 1})) == first
    assert (first.revision, first.state, ship.put("report", "r", report()).revision) == (1, "RECORDED", 2)
    assert world.tap.calls == []
    assert [ship.db.value(f"PRAGMA {name}") for name in ("journal_mode", "synchronous")] == ["wal", 2]


def test_2_a_second_database_is_refused_and_a_name_is_only_a_label(world, voyage, ship, tmp_path):
    assert voyage.sync().done
    second = voyage.new_database()
    second.put("report", "theirs", report())
    with refused("VSL-DB-001", ship.db.id):
        voyage.sync(second)
    world.api.post(f"/ops/v1/vessels/{voyage.id}/rename", {"name": "Аврора"})
    with closing(Voyage(world, tmp_path, "Аврора")) as namesake:
        ship.put("report", "ours", report())
        assert voyage.sync().done
        assert (list(voyage.all_ashore()), namesake.all_ashore()) == (["ours"], {})
    assert (second.status().open, codes(world)) == (1, ["VSL-DB-001"])


def test_3_every_attempt_sends_the_same_packet_and_it_is_applied_once(world, voyage, ship):
    ship.put("report", "r", report())
    for _ in range(3):
        world.tap.fail("exchange", LOST, after=True)
    assert voyage.sync().done
    assert len({voyage.opened(frame).chunks for frame in voyage.frames[:4]}) == 1
    assert (len(voyage.ashore("report", "r")["history"]), voyage.feed(), codes(world)) == (1, [("r", 1)], [])


def test_3_a_number_with_another_checksum_keeps_both_and_opens_a_case(world, voyage):
    for name in "ab":
        voyage.post(chunks=[voyage.chunk_of(voyage.packet_of([("equipment", name, json.dumps({"name": "Насос"}))]))])
    assert codes(world) == ["VSL-PKT-002"]
    assert list(voyage.all_ashore()) == ["a", "b"]


def test_4_the_transport_stores_and_applies_nothing(world, voyage, ship):
    voyage.jobs_run = False
    ship.put("report", "r", report())
    assert (voyage.sync(wait=None).done, voyage.sync(wait=5).done) == (True, False)
    assert (ship.get("report", "r").state, ship.status().open, voyage.all_ashore()) == ("TRANSFERRED", 1, {})
    assert (world.status()["pending"], len(voyage.post().request_id)) == (1, 8)
    world.run()
    assert voyage.sync().done
    assert (ship.get("report", "r").receipt.state, ship.status().open) == ("APPLIED", 0)


def test_5_a_receipt_closes_only_the_revision_that_was_sent(world, voyage, ship):
    ship.put("report", "r", report("first"))
    request = voyage.send_file()
    ship.put("report", "r", report("edited in flight"))
    voyage.exchange_file(request)
    voyage.receive_file(voyage.exchange_file(request))
    document = ship.get("report", "r")
    assert (document.revision, document.state, document.receipt, ship.status().open) == (2, "RECORDED", None, 1)
    assert voyage.sync().done
    assert [each["revision"] for each in voyage.ashore("report", "r")["history"]] == [1, 2]


@pytest.mark.parametrize("step", range(12))
@pytest.mark.parametrize("after", [False, True])
def test_5_a_crash_at_any_write_ashore_applies_nothing_twice(world, voyage, ship, step, after):
    for number in range(60):
        ship.put("report", f"r{number:02}", report())
    voyage.erp_writes("defect", "d", defect())
    for _ in range(step):
        world.tap.once(WRITES, lambda proceed, request: proceed(**request))
    world.tap.fail(WRITES, Crash(), after=after)
    with pytest.raises(Crash):
        for _ in range(6):
            voyage.sync()
    world.clock.skip(70)
    world.sweep()
    assert voyage.sync().done
    assert voyage.feed() == [(f"r{number:02}", 1) for number in range(60)]
    assert (ship.status().open, voyage.ashore("defect", "d")["state"], codes(world)) == (0, "APPLIED", [])


@pytest.mark.parametrize("step", range(2))
@pytest.mark.parametrize("reached_shore", [False, True])
def test_5_a_loss_at_any_exchange_changes_nothing_in_the_end(world, voyage, ship, step, reached_shore):
    ship.put("report", "r", report())
    voyage.erp_writes("defect", "d", defect())
    for _ in range(step):
        world.tap.once("exchange", lambda proceed, request: proceed(**request))
    world.tap.fail("exchange", LOST, after=reached_shore)
    assert (voyage.sync().done, world.tap.unspent) == (True, 0)
    assert (voyage.feed(), ship.get("report", "r").state) == ([("r", 1)], "APPLIED")
    assert (ship.get("defect", "d").state, voyage.ashore("defect", "d")["state"]) == ("RECEIVED", "APPLIED")


def test_6_each_end_refuses_to_write_the_others_type(voyage, ship):
    with refused("VSL-OWN-001", "the ERP"):
        ship.put("defect", "d", defect())
    with refused("VSL-OWN-001", "the ship"):
        voyage.erp_writes("report", "r", report())


def test_6_the_ship_refuses_its_own_type_from_a_shore_that_sends_one(world, voyage, ship):
    ship.put("report", "r", report("ours"))
    documents = [
        (Revision(type=kind, id="r", number=9), json.dumps(body))
        for kind, body in [("report", report()), ("defect", defect())]
    ]
    blob_store = BlobStore(world.case_store("vessel"), world.bucket)
    blob_store.table.change(lambda work: erp_packets.send(work, blob_store, voyage.id, documents, 1))
    assert voyage.sync().done
    assert (ship.get("report", "r").body["text"], ship.get("defect", "r").body) == ("ours", defect())
    assert [(case["kind"], "owner" in case["cause"]) for case in world.cases()] == [("SHIP_REFUSED", True)]
    assert voyage.sync().requests == 1


def test_6_a_late_older_revision_never_replaces_a_newer_one(world, voyage, ship):
    voyage.jobs_run = False
    for text in ("old", "new"):
        ship.put("report", "r", report(text))
        voyage.sync(wait=None)
        world.clock.skip(-3600)
    world.clock.skip(9000)
    world.tap.fail("transact_write_items", aws_error("AccessDeniedException"))
    first, second = world.messages("vessel").values()
    second["shows"] = world.clock.after(1)
    world.run()
    first["shows"] = world.clock.after(100)
    world.run(after=2)
    world.run(after=101)
    ashore = voyage.ashore("report", "r")
    assert (ashore["body"]["text"], ashore["conflict"], len(ashore["history"])) == ("new", False, 2)
    feed = world.api.get("/erp/v1/changes")["items"]
    assert [(each["revision"], each["current"]) for each in feed] == [(2, True), (1, False)]


def test_6_an_older_packet_of_the_erp_that_finishes_later_does_not_win(voyage, ship):
    voyage.erp_writes("defect", "d", defect(voyage.world.clock.random_id(20_000)))
    voyage.erp_writes("defect", "d", defect("new"))
    first = voyage.post()
    ship.exchange.take(first.but(chunks=first.chunks[1:]))
    assert voyage.sync().done
    assert (ship.get("defect", "d").revision, ship.get("defect", "d").body) == (2, defect("new"))


def test_7_ninety_days_offline_is_ordinary(world, voyage, ship):
    for day in range(95):
        ship.put("report", f"day-{day}", report())
        world.tap.fail("exchange", httpx.ConnectError(""))
        assert "is down" in voyage.sync(wait=None).cause
        world.clock.skip(86400)
    result = voyage.sync()
    assert (result.done, result.requests, len(voyage.all_ashore())) == (True, 3, 95)


def test_8_a_bad_document_gets_its_own_result_again_and_again_and_holds_up_no_other(voyage):
    documents = [
        ("defect", "wrong-owner", json.dumps(defect())),
        ("requisition", "priced", json.dumps(requisition(price=1))),
        ("report", "good", json.dumps(report())),
        ("report", "torn", "{"),
        ("report", "deep", "[" * 40 + "]" * 40),
        ("invoice", "unknown", "{}"),
    ]
    chunk = voyage.chunk_of(voyage.packet_of(documents))
    for _ in range(2):
        voyage.post(chunks=[chunk])
        [receipt] = voyage.receipts().values()
        assert receipt.results == "RRARRR"
    for slot, cause in {0: "owner", 1: "price: a financial", 3: "JSON", 4: "nested", 5: "invoice"}.items():
        assert cause in receipt.reasons[slot]
    assert list(voyage.all_ashore()) == ["good"]


def test_8_a_bad_packet_is_kept_with_its_cause_and_holds_up_no_other(world, voyage):
    good = voyage.packet_of([("report", "good", json.dumps(report()))])
    bodies = {
        "noise": b"\x01\x00" + bytes(range(256)),
        "bomb": b"\x01\x00" + compress(bytes(50_000_000)),
        "later": b"\x03" + good[1:],
    }
    chunks = {name: voyage.chunk_of(data, number) for number, (name, data) in enumerate(bodies.items(), 1)}
    flipped = voyage.chunk_of(good[:-1], 4).but(data=good[1:])
    reply = voyage.post(chunks=[*chunks.values(), flipped, voyage.chunk_of(good)])
    assert (reply.damaged, list(voyage.all_ashore())) == ((flipped.checksum,), ["good"])
    receipts = voyage.receipts()
    assert "damaged" in receipts[chunks["noise"].checksum].refusal
    assert "inflates" in receipts[chunks["bomb"].checksum].refusal
    assert chunks["later"].checksum not in receipts
    assert sorted(codes(world)) == ["VSL-DOC-003", "VSL-PKT-001", "VSL-PKT-001", "VSL-PKT-003"]
    assert world.status()["deadLetters"] == {"fees": 0, "vessel": 1}


def test_a_packet_that_rots_on_the_ships_disk_is_packed_anew(world, voyage, ship):
    ship.put("report", "r", report())
    voyage.send_file()
    ship.db.sql("UPDATE chunks SET data = zeroblob(length(data))")
    assert (voyage.sync().done, ship.get("report", "r").state, codes(world)) == (True, "APPLIED", [])


def test_a_key_rotates_with_an_overlap_and_can_be_revoked(world, voyage, ship, counted):
    new = world.api.post(f"/ops/v1/vessels/{voyage.id}/rotate-key")
    world.clock.skip(100 * 86400)
    late = voyage.exchange_file(voyage.send_file())
    assert voyage.sync().done
    world.clock.skip(21 * 86400)
    with refused("VSL-KEY-001"):
        voyage.sync()
    ship.rekey(new)
    voyage.receive_file(late)
    assert voyage.sync().done
    world.api.post(f"/ops/v1/vessels/{voyage.id}/revoke")
    with refused("VSL-KEY-001"):
        voyage.sync()
    assert counted("AuthFailures") == 2


def test_a_key_reaches_only_its_own_vessel(world, voyage, tmp_path):
    with closing(Voyage(world, tmp_path)) as other:
        other.ship.rekey(other.enrolment | {"key": voyage.enrolment["key"]})
        with refused("VSL-KEY-001"):
            other.sync()
        with refused("INVALID", "for the vessel"):
            other.receive_file(voyage.exchange_file(voyage.send_file()))
    assert world.api.raw("POST", PATH, b"{}").json_object()["code"] == "VSL-PKT-001"
