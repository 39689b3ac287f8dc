"""A timeline is whole, or says what it leaves out."""

import json
from contextlib import closing

import httpx
import pytest

from tests.support.billing import issue
from tests.support.fees import DRAFT, Peer, as_asked, event, fee_path, publish
from tests.support.vessels import Voyage, report, requisition
from tests.support.world import SERVICE, World
from towline.errors import NotFound
from towline_cli.api import path

FOREIGN = {"firstleg": {"url": "https://firstleg.example.com"}}


def trace(api, identifier, **query):
    return api.get(path("/ops/v1/trace/{}", identifier), **query)


def told(api, identifier):
    return [" ".join((step["what"], step["subject"], step["detail"])) for step in trace(api, identifier)["steps"]]


def has(lines, *parts):
    return any(all(part in line for part in parts) for line in lines)


def as_stored_by_an_earlier_release(world):
    for name in ("firstleg", "finance"):
        table = world.stored(name)
        table.restore({key: item for key, item in table.items.items() if item["t"]["S"] not in ("link", "upgrade")})


@pytest.fixture(params=["new", "upgraded"])
def settled(request):
    def settle(world):
        world.run()
        if request.param == "upgraded":
            as_stored_by_an_earlier_release(world)
        world.sweep()

    return settle


def test_a_fee_has_every_version_who_changed_it_and_its_voided_bill(world, settled):
    publish(world.api)
    publish(world.api, "other")
    world.run()
    issue(world.api, ["INBOUND:789:1", "INBOUND:other:1"])
    world.api.post("/finance/v1/bills/B/void", {"reason": "Wrong customer"})
    clerk = world.as_role("firstleg", name="day shift")
    for version in range(1, 15):
        change = {"fromVersion": version, "reason": f"Weighed {version}", "changes": {"totalAmount": str(version)}}
        clerk.post(f"{fee_path()}/adjust", change)
    settled(world)
    lines = told(world.api, "789")
    assert sum(line.startswith("STORED") for line in lines) == 15
    assert has(lines, "WRITTEN", "day shift (Weighed 1)") and has(lines, "BILL_VOIDED", "Wrong customer")
    assert (has(lines, "other"), trace(world.api, "789")["omitted"], len(set(lines))) == (False, [], len(lines))
    assert has(bill := told(world.api, "B"), "LINE INBOUND:other:1") and has(bill, "STORED INBOUND:789:1")


def test_an_inbound_a_draft_and_a_trace_id_are_found_by_their_own_tenant_only(world, settled):
    world.api.put(fee_path("draft"), DRAFT)
    world.api.put(fee_path("sent"), DRAFT)
    trace_id = world.api.raw("POST", f"{fee_path('sent')}/approve").json_object()["traceId"]
    settled(world)
    assert has(told(world.api, "draft"), "SAVED by admin", "not approved")
    assert has(told(world.api, trace_id), "STORED INBOUND:sent:1")
    assert has(inbound := told(world.api, "456"), "SAVED", "draft") and has(inbound, "STORED INBOUND:sent:1")
    for identifier in ("draft", trace_id, "456"):
        with pytest.raises(NotFound):
            trace(world.as_role("operator", "other"), identifier)


@pytest.mark.parametrize(
    ("answer", "changes", "what"),
    [
        (httpx.Response(404), {}, "PENDING_SOURCE"),
        (as_asked(totalAmount="0"), {}, "REJECTED"),
        (as_asked(), {"payloadHash": "0" * 64}, "REJECTED"),
        (as_asked(), {"sequence": "first"}, "REJECTED"),
        (as_asked(), {}, "ACCEPTED"),
    ],
)
def test_another_teams_fee_is_found_by_its_id_whatever_became_of_it(answer, changes, what, settled):
    world = World(FOREIGN, peer=Peer(answer))
    world.send(json.dumps(event() | changes).encode(), SERVICE | {"X-Trace-Id": "theirs"})
    settled(world)
    for identifier in ["789"] if changes else ["789", "456", "theirs"]:
        assert has(lines := told(world.api, identifier), what)
        assert all(has(lines, "CASE_OPENED", case["caseId"]) for case in world.cases())


def test_what_is_left_out_is_named(world, monkeypatch):
    monkeypatch.setattr("towline.operations.timeline.MAX_FOLLOWED", 2)
    for fee in "abc":
        publish(world.api, fee)
    world.run()
    assert "earlier release" in trace(world.api, "a")["omitted"][0]
    world.sweep()
    found = trace(world.api, "456")
    assert (found["omitted"], found["notFollowed"]) == (["Only the first 2 of its 3 fees are followed."], ["c"])
    world.tap.meanwhile("invoke", lambda: world.clock.skip(11))
    assert "limit of 10 seconds" in trace(world.api, "a")["omitted"][0]


def test_a_packet_has_its_documents_and_each_verdict_at_its_own_time(tmp_path):
    world = World({"erp": {"confirms": True}})
    with closing(Voyage(world, tmp_path)) as voyage:
        voyage.ship.put_many([("report", "r", report()), ("requisition", "q", requisition())])
        voyage.sync(wait=0)
        world.clock.skip(3600)
        verdict = {"revision": 1, "state": "REJECTED", "message": "No such pump"}
        packet = voyage.api.put(voyage.document_path("requisition", "q") + "/receipt", verdict)["packetId"]
        world.api.put("/erp/v1/catalogue/seal", {"name": "Seal", "unit": "pcs"})
        world.api.put("/erp/v1/catalogue/seal", {"name": "Shaft seal", "unit": "pcs"})
        voyage.sync(wait=0)
        voyage.sync(wait=0)
    world.sweep()
    assert has(told(world.api, packet), "CARRIED", "report:r")
    for identifier in (packet, "q"):
        first, *_, last = trace(world.api, identifier)["steps"]
        assert (last["what"][:8], "No such pump" in last["detail"], last["at"] > first["at"]) == (
            "REJECTED",
            True,
            True,
        )
    assert has(told(world.api, "seal"), "Revision 2; 1 of 1 vessels have it")
    assert "the 1 before it" in trace(world.api, "seal")["omitted"][0]
