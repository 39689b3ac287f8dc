"""Every audit entry reaches the journal, and a verification names whatever was done to one."""

import gzip
import json

import pytest

from tests.support.billing import close, fill, issue, settle
from tests.support.fees import adjust, event, publish, void
from tests.support.refusals import refused
from tests.support.wires import WRITES, Crash
from tests.support.world import World
from towline.audit import export
from towline.audit.model import AuditEntry
from towline.store.records import from_item, key_of, to_item
from towline_cli.audit import exported, verified
from towline_cli.operations import reconciled
from towline_infra.contracts.openapi import ALL_ROUTES

JOURNAL_WRITES = (*WRITES, "put_object", "batch_write_item")


@pytest.fixture
def world():
    world = World()
    issue(world.api, fill(world, 2))
    world.sweep()
    settle(world.api, 5)
    world.as_role("operator")
    world.api.post("/ops/v1/vessels", {"name": "Alfa"})
    world.sweep()
    return world


def entries(world, table):
    return [from_item(AuditEntry, item) for item in world.stored(table).items.values() if item["t"]["S"] == "audit"]


def store(world, table, entry, without=()):
    item = {name: value for name, value in to_item(entry.but(etag="x")).items() if name not in without}
    world.stored(table).set(key_of(entry), item)


def kinds(found):
    return [each["kind"] for each in found["differences"]]


def journaled(world):
    segments = (json.loads(gzip.decompress(body)) for body in world.clients["s3"].objects.values())
    return sorted(entry["entryId"] for segment in segments for entry in segment["entries"])


def listed(world):
    return sorted(each["entryId"] for each in world.api.each("/ops/v1/audit"))


def test_approvals_and_adjustments_are_in_the_audit_with_their_reasons(world):
    adjust(world.api, "f0000", reason="Reweighed", totalAmount="7")
    lines = {(each["action"], each["reason"], each["detail"]) for each in world.api.each("/ops/v1/audit")}
    assert lines >= {("APPROVED", None, "Version 1: 600.00 CNY"), ("ADJUSTED", "Reweighed", "Version 2: 7.00 CNY")}


def test_one_sweep_copies_every_tables_entries_on_both_emulators(clients):
    world = World(clients=clients)
    publish(world.api)
    world.as_role("operator")
    world.send(event())
    issue(world.api, ["INBOUND:789:1"])
    found = verified(world.api)
    assert (found["sound"], found["entries"], len(listed(world))) == (True, 3, 3)


def test_an_accepted_publication_and_an_idle_sweep_write_nothing_for_the_journal(world):
    publish(world.api, "new")
    before, world.tap.calls = len(entries(world, "finance")), []
    world.run()
    assert (len(entries(world, "finance")), {"get_object", "put_object"} & set(world.tap.calls)) == (before, set())
    world.sweep()
    world.tap.calls = []
    world.sweep()
    assert set(JOURNAL_WRITES) & set(world.tap.calls) == set()


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("step", range(4))
def test_a_crash_at_any_step_neither_loses_an_entry_nor_looks_like_a_restore(world, step, after):
    settle(world.api, 5, "second")
    for _ in range(step):
        world.tap.once(JOURNAL_WRITES, lambda proceed, request: proceed(**request))
    world.tap.fail(JOURNAL_WRITES, Crash(), after)
    with pytest.raises(Crash):
        world.invoke("finance_worker", {"sweep": {}})
    settle(world.api, 5, "third")
    world.sweep()
    assert (journaled(world), verified(world.api)["sound"], world.cases()) == (listed(world), True, [])


@pytest.mark.parametrize("at", ["put_item", "put_object", "batch_write_item", "get_object"])
def test_two_sweeps_at_once_copy_each_entry_once(world, at):
    settle(world.api, 5, "second")
    world.tap.meanwhile(at, lambda: (settle(world.api, 5, "third"), world.invoke("finance_worker", {"sweep": {}})))
    world.invoke("finance_worker", {"sweep": {}})
    assert (journaled(world), verified(world.api)["sound"], world.cases()) == (listed(world), True, [])


def test_a_backlog_takes_several_segments_and_pages(world, monkeypatch):
    for name in ("journal.MAX_SEGMENT_ENTRIES", "verification.ITEMS_PER_READ", "verification.SEGMENTS_PER_READ"):
        monkeypatch.setattr(f"towline.audit.{name}", 3)
    monkeypatch.setattr("towline.cases.journals.JOURNAL_REQUEST_SECONDS", 0)
    for number in range(20):
        publish(world.api, str(number))
    world.sweep()
    assert verified(world.api)["entries"] == len(listed(world)) == len(journaled(world)) == 26
    for entry in entries(world, "firstleg"):
        store(world, "firstleg", entry.but(entry_id=entry.entry_id + "0"))
    assert kinds(verified(world.api)) == ["AUDIT_ADDED"] * 22


TAMPERINGS = {
    "a new actor": ("AUDIT_CHANGED", lambda put, entry: put(entry.but(actor="nobody"))),
    "new facts": ("AUDIT_CHANGED", lambda put, entry: put(entry.but(facts="{}"))),
    "hidden from the list": ("AUDIT_CHANGED", lambda put, entry: put(entry, ("shelf", "place"))),
    "a copy": ("AUDIT_ADDED", lambda put, entry: put(entry.but(entry_id="forged"))),
    "a copy in no segment": ("AUDIT_ADDED", lambda put, entry: put(entry.but(entry_id="forged", segment=None))),
    "a copy in a later segment": ("AUDIT_ADDED", lambda put, entry: put(entry.but(entry_id="forged", segment=99))),
    "an unlisted copy": ("AUDIT_ADDED", lambda put, entry: put(entry.but(entry_id="forged"), ("shelf", "place"))),
    "a backdated new one": (
        "AUDIT_ADDED",
        lambda put, entry: put(
            entry.but(entry_id="forged", at=entry.at.replace(year=2025), segment=None, waiting=True)
        ),
    ),
    "a removal": ("AUDIT_REMOVED", None),
}


@pytest.mark.parametrize("table", ["firstleg", "finance", "access", "fleet"])
@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_tampering_is_named_and_a_repair_leaves_it_on_record(world, table, tampering):
    (kind, tamper), entry = TAMPERINGS[tampering], entries(world, table)[-1]
    if tamper:
        tamper(lambda changed, without=(): store(world, table, changed, without), entry)
    else:
        world.stored(table).set(key_of(entry), None)
    for found in (verified(world.api), reconciled(world.api)):
        [difference] = found["differences"]
        assert (difference["kind"], difference["subject"]) == (kind, entry.subject)
        assert ("forged" if kind == "AUDIT_ADDED" else entry.entry_id) in difference["detail"]
    assert reconciled(world.api, repair=True)["agree"]
    assert (verified(world.api)["sound"], [case["code"] for case in world.cases()]) == (True, ["AUDIT-TAMPERED"])
    assert [each.action for each in entries(world, table)].count("AUDIT_MENDED") == 1


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("how", ["removed", "rewritten", "garbled"])
def test_a_changed_journal_is_named(world, number, how):
    objects, key = world.clients["s3"].objects, ("journal", f"finance/{number:010}.json.gz")
    body = objects.pop(key)
    if how != "removed":
        objects[key] = gzip.compress(gzip.decompress(body).replace(b"admin", b"other")) if how == "rewritten" else b"x"
    assert "JOURNAL_BROKEN" in kinds(verified(world.api))
    assert export.check(b"".join(exported(world.api)).splitlines()).faults


def test_entries_of_the_release_before_are_taken_in_also_while_it_still_runs():
    world = World()
    older = AuditEntry(entry_id="0", at=world.clock.now(), subject="B", action="BILL_ISSUED", actor="clerk")
    for number in range(700):
        store(world, "finance", older.but(entry_id=str(number)))
    world.clock.skip(3600)
    world.sweep()
    store(world, "finance", older.but(entry_id="during the upgrade", at=world.clock.now()))
    store(world, "finance", older.but(entry_id="forged", at=older.at.replace(year=2025)))
    found = verified(world.api)
    assert (found["entries"], kinds(found), "forged" in found["differences"][0]["detail"]) == (
        701,
        ["AUDIT_ADDED"],
        True,
    )
    world.clock.skip(3600)
    world.sweep()
    store(world, "finance", older.but(entry_id="after it", at=world.clock.now()))
    assert kinds(verified(world.api)) == ["AUDIT_ADDED"] * 2


def test_an_export_is_verified_offline_and_shows_any_edit(world):
    close(world, "2026-08-31")
    void(world.api, "f0001")
    lines = b"".join(exported(world.as_role("auditor"))).splitlines(keepends=True)
    checked = export.check(lines)
    assert (checked.faults, checked.entries) == ([], len(listed(world)))
    assert [head.model_dump() for head in checked.heads] == verified(world.api)["heads"]
    assert export.check(line.replace(b"\n", b"\r\n") for line in lines).faults == []
    for at in range(len(lines)):
        before, line, after = lines[:at], lines[at], lines[at + 1 :]
        edited = line.replace(b"admin", b"other").replace(b'"digest":"', b'"digest":"0')
        for changed in ([*before, *after], [*before, edited, *after], [*before, line, line, *after], before):
            assert export.check(changed).faults


def test_an_auditor_reads_everything_and_changes_nothing(world):
    auditor = world.as_role("auditor")
    for route in ALL_ROUTES:
        if route.access not in ("anyone", "service", "token"):
            status = auditor.raw(route.method, route.path.replace("{", "").replace("}", "")).status
            assert (status != 403) == (route.method == "GET" and route.access != "admin"), route.path
    assert auditor.get("/finance/v1/bills/B")["total"] == "1200.00"
    with refused("FORBIDDEN"):
        verified(world.as_role("auditor", "123"))
