"""What each release stored opens whole, and its unfinished work finishes."""

import gzip
import hashlib
import json
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest

from tests.formats.record import TEXT, readings
from tests.support.billing import bill_of, issue, reissue, settle, void_bill
from tests.support.fees import event, publish, statuses
from tests.support.refusals import refused
from tests.support.restores import repair
from tests.support.vessels import Voyage
from tests.support.world import World
from towline import bootstrap, exact_json
from towline.budgets import FUNCTION_SECONDS
from towline.store.records import KINDS, from_item, to_item
from towline.vessel.protocol import compression
from towline.vessel.ship import Ship
from towline_cli.lost import enter_all
from towline_cli.operations import reconciled

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def voyage(request, tmp_path):
    world, stored = World(), json.loads((request.param / "shore.json").read_bytes())
    world.clock.random_id(100_000)  # past the IDs that the tables hold
    world.clock.skip(3600)
    with closing(Voyage(world, tmp_path)) as voyage:
        for name, items in stored["tables"].items():
            items = [item | ({"z": {"B": b64decode(item["z"]["B"])}} if "z" in item else {}) for item in items]
            world.stored(name).restore({(item["pk"]["S"], item["sk"]["S"]): item for item in items})
        for key, body in stored["objects"].items():
            world.bucket.put(key, b64decode(body))
        (tmp_path / "old.db").write_bytes(gzip.decompress((request.param / "ship.db.gz").read_bytes()))
        voyage.enrolment, voyage.id, voyage.fixtures = (
            stored["enrolment"],
            stored["enrolment"]["vesselId"],
            request.param,
        )
        with Ship.open(tmp_path / "old.db", world.clock) as voyage.ship:
            yield voyage


def trimmed(now, then):
    """A later release may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: trimmed(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(trimmed, now, then, strict=True))
    return now


def test_everything_reads_as_it_did(voyage):
    then = exact_json.loads((voyage.fixtures / "readings.json").read_bytes())
    now = exact_json.loads(exact_json.dumps(readings(voyage.api, voyage.id) | {"ship": list(voyage.ship.documents())}))
    assert trimmed(now, then) == then


def test_every_item_opens_under_the_keys_that_it_has(voyage):
    for function in FUNCTION_SECONDS:  # loads every subject
        getattr(bootstrap, function)(voyage.world.platform)
    items = [item for name in voyage.world.tables for item in voyage.world.stored(name).items.values()]
    for item in items:
        again = to_item(from_item(KINDS[item["t"]["S"]], item))
        assert [again.get(name) for name in ("pk", "sk", "shelf", "place")] == [
            item.get(name) for name in ("pk", "sk", "shelf", "place")
        ]
    assert len({item["t"]["S"] for item in items}) >= 30


def test_unfinished_work_finishes_and_duplicates_are_still_known(voyage):
    world = voyage.world
    voyage.receive_file(voyage.exchange_file((voyage.fixtures / "exchange.tl").read_bytes()))
    assert voyage.ashore("report", "closed")["body"]["text"] == TEXT + "Sent as a difference."
    world.sweep(restart=True)
    assert (voyage.sync().open, len(voyage.attachment("report", "stored", "photo"))) == (0, 6000)
    assert (statuses(world.api, "unsent"), world.send(event())["replay"]) == ({1: "AVAILABLE"}, "FIN-EVT-001")
    assert reconciled(world.api)["differences"] == []


def test_the_dictionary_of_format_1_never_changes():
    assert (
        hashlib.sha256(Path(compression.__file__).with_name("dictionary-1.txt").read_bytes()).hexdigest()[:16]
        == "6b577f40a73b2178"
    )


def test_a_stored_bill_and_its_settlement_keep_their_ids_and_go_on(voyage):
    world, api = voyage.world, voyage.api
    for fee, tenant in (("ours", "123"), ("theirs", "2")):
        publish(api, fee, tenantId=tenant)
    world.run()
    with refused("FIN-BILL-002", "ISSUED"):
        issue(api, ["INBOUND:ours:1"])
    issue(api, ["INBOUND:ours:1"], "next")
    with refused("FIN-BILL-002", "entered already, on B"):
        settle(api, 1, bill="next")
    assert (settle(api, 1)["outstanding"], api.get("/finance/v1/payments/S", tenantId="123")["amount"]) == (
        "599.00",
        "1.00",
    )
    issue(api, ["INBOUND:theirs:1"], tenant="2")
    clerk = world.as_role("finance", "123")
    assert (reissue(clerk)["outstanding"], bill_of(api, tenantId="2")["total"]) == ("6.00", "600.00")
    clerk.post("/finance/v1/bills/B/settlements/S/reverse", {"reason": "A slip"})
    assert void_bill(clerk)["status"] == "VOIDED"
    assert [each for each in reconciled(api)["differences"] if each["kind"] == "BILL"] == []


def test_a_restore_to_before_a_stored_bill_and_close_loses_neither(voyage):
    world, api = voyage.world, voyage.api
    before = bill_of(api), api.get("/finance/v1/bills/B/settlements"), api.get("/finance/v1/period")
    world.sweep()
    world.stored("finance").restore({})
    repair(world)
    assert enter_all(api)[1] == []
    assert (bill_of(api), api.get("/finance/v1/bills/B/settlements"), api.get("/finance/v1/period")) == before
    assert api.get("/finance/v1/suppliers/S-1")["name"] == "港口"
