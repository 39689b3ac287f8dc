"""Tenants share tables and tokens' secrets, and see nothing of each other."""

import json

import httpx
import pytest

from tests.support.billing import bill_of, issue, settle, void_bill
from tests.support.fees import Peer, event, publish, snapshot, sources
from tests.support.refusals import refused
from tests.support.world import SERVICE_TOKEN, World
from towline.cases.model import Case
from towline.store.records import from_item, to_item
from towline_cli.operations import reconciled

THEIRS = snapshot()["customerName"]


@pytest.fixture
def foreign():
    return World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(snapshot()))


def all_that_is_shown(world, tenant):
    api = world.as_role("operator", tenant)
    return json.dumps(
        [api.get(f"/ops/v1/cases/{case['caseId']}") for case in api.each("/ops/v1/cases")], ensure_ascii=False
    )


@pytest.mark.parametrize("answers", [(snapshot(), httpx.Response(401)), (httpx.Response(401), snapshot())])
def test_a_case_that_opens_again_shows_no_tenant_anothers_snapshot(foreign, answers):
    for foreign.peer.answer in answers:
        foreign.send(event(tenantId="999"))
    assert THEIRS not in all_that_is_shown(foreign, "999")
    [case] = foreign.cases()
    assert [each["label"] for each in foreign.api.get(f"/ops/v1/cases/{case['caseId']}")["evidence"]] == ["body"]


def test_a_snapshot_that_names_no_tenant_is_shown_to_none(foreign):
    foreign.peer.answer = snapshot(without=["tenantId"])
    foreign.send(event(tenantId="999"))
    shown = all_that_is_shown(foreign, "999")
    assert ("FIN-SRC-005" in shown, THEIRS in shown) == (True, False)


def test_a_case_that_was_stored_under_the_wrong_tenant_shows_it_only_its_own(foreign):
    foreign.send(event(tenantId="999"))
    table, key = foreign.stored("finance"), (f"case#{foreign.cases()[0]['caseId']}", "-")
    table.set(key, to_item(from_item(Case, table.items[key]).but(tenant_id="999")))
    shown = all_that_is_shown(foreign, "999")
    assert ("FIRSTLEG_FEE" in shown, THEIRS in shown) == (True, False)


def test_each_tenant_has_its_own_bill_ids(world):
    clerks = {tenant: world.as_role("finance", tenant) for tenant in "12"}
    for tenant in clerks:
        publish(world.api, tenant, tenantId=tenant, totalAmount=f"{tenant}00")
    world.run()
    issue(clerks["1"], ["INBOUND:1:1"], "INV-001", "1")
    with refused("NOT-FOUND"):
        bill_of(clerks["2"], "INV-001")
    assert bill_of(world.api, "INV-001")["total"] == "100.00"
    issue(clerks["2"], ["INBOUND:2:1"], "INV-001", "2")
    settle(clerks["1"], 30, bill="INV-001")
    assert void_bill(clerks["2"], "INV-001")["total"] == "200.00"
    for ambiguous in (lambda: bill_of(world.api, "INV-001"), lambda: world.api.get("/ops/v1/trace/INV-001")):
        with refused("INVALID", "tenantId"):
            ambiguous()
    with refused("FORBIDDEN"):
        bill_of(clerks["2"], "INV-001", tenantId="1")
    assert bill_of(world.api, "INV-001", tenantId="1")["outstanding"] == "70.00"
    for steps in (world.api.get("/ops/v1/trace/1"), world.api.get("/ops/v1/trace/INV-001", tenantId="1")):
        assert [step["what"] for step in steps["steps"] if step["subject"] == "INV-001"] == [
            "BILL_ISSUED by clerk",
            "SETTLED by clerk",
        ]
    assert reconciled(world.api)["differences"] == []


def test_a_tenant_learns_of_suppliers_only_what_its_own_held_source_needs(world):
    world.api.put("/finance/v1/suppliers/S-1", {"name": "Port", "status": "ACTIVE", "category": "SECRET"})
    publish(world.api, direction="PAYABLE", supplierId="S-1", supplierCategory="AIR")
    world.run()
    clerk = world.as_role("finance", "123")
    for path in ("/finance/v1/suppliers", "/finance/v1/suppliers/S-1"):
        with refused("FORBIDDEN"):
            clerk.get(path)
    [held] = sources(clerk)
    assert (held["counterpartyId"], held["supplierCategory"]) == ("S-1", "AIR")
    assert held["holdReasons"] == ["It needs the supplier S-1 to be active, in the category AIR."]


def works(world, token):
    return world.send(b"{}", {"X-Internal-Service-Token": token})["http"] == 200


@pytest.mark.parametrize("first", [0, 1])
def test_an_import_that_overlaps_a_rotation_loses_neither(world, first):
    new = "the-new-service-token"
    changes = [
        lambda: world.api.post("/ops/v1/shared-tokens/service/rotate", {"overlap": 0, "token": new}),
        lambda: world.api.put("/ops/v1/service-tokens/finance", {"token": "theirs"}),
    ]
    world.tap.meanwhile("put_secret_value", changes[first])
    changes[1 - first]()
    world.configure({})
    assert (works(world, new), works(world, SERVICE_TOKEN)) == (True, False)
    assert world.platform.shared_token("service").for_calls_to("finance") == "theirs"


def test_wrong_tokens_cost_no_read_of_a_secret_and_a_rotated_one_still_works_at_once(world):
    assert works(world, SERVICE_TOKEN)
    world.api.get("/ops/v1/me")
    world.tap.calls.clear()
    for number in range(20):
        assert not works(world, f"wrong-{number}")
        with refused("UNAUTHENTICATED"):
            world.client(f"wrong-{number}").get("/ops/v1/me")
    assert "get_secret_value" not in world.tap.calls
    of_another_function = world.platform.shared_token("service")
    world.platform.guard.service_token.rotate = of_another_function.rotate  # so that Finance's copy stays old
    assert works(world, world.api.post("/ops/v1/shared-tokens/service/rotate", {})["token"])
