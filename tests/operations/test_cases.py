import httpx
import pytest

from tests.support.billing import close, issue, reissue
from tests.support.fees import Peer, adjust, as_asked, event, inbox_record, publish, snapshot, sources, statuses
from tests.support.refusals import refused
from tests.support.wires import Crash
from tests.support.world import SERVICE_TOKEN, World
from towline_cli.api import path

FOREIGN = {"firstleg": {"url": "https://firstleg.example.com"}}


@pytest.fixture
def firstleg():
    return Peer(as_asked())


@pytest.fixture
def world(firstleg):
    return World(FOREIGN, peer=firstleg)


def act(world, action, case=None):
    case = case or world.cases()[-1]
    return world.as_role("operator", name="On call").post(
        f"/ops/v1/cases/{case['caseId']}/{action}", {"reason": "Mended"}
    )


def test_a_replay_resolves_the_same_case_only_once_it_works_and_is_audited(world, firstleg):
    firstleg.answer = snapshot(currency="RMB")
    world.send(event())
    [case] = world.cases()
    for firstleg.answer, status in [
        (snapshot(totalAmount=0), "OPEN"),
        (httpx.Response(500), "OPEN"),
        (snapshot(), "RESOLVED"),
    ]:
        assert act(world, "replay", case)["status"] == status
    attempts = act(world, "replay", case)["attempts"]
    assert [each["code"] for each in attempts] == ["FIN-SRC-005", "FIN-EVT-010", "UNAVAILABLE", "200"]
    assert (statuses(world.api), world.cases(), world.send(event())["consumerStatus"]) == (
        {1: "AVAILABLE"},
        [],
        "ACCEPTED",
    )
    lines = [
        (each["action"], each["actor"], each["reason"])
        for each in world.api.each("/ops/v1/audit", subject=case["subject"], limit=2)
    ]
    assert lines == [("REJECTED", "towline", None), *[("REPLAY", "On call", "Mended")] * 3]


@pytest.mark.parametrize("held", [event(extra={"note": "x"}), event(2, eventId=event()["eventId"])])
def test_replaying_a_conflict_never_touches_what_the_first_event_created(world, held):
    world.send(event())
    before = sources(world.api)
    world.send(held)
    assert (act(world, "replay")["status"], sources(world.api)) == ("OPEN", before)
    assert inbox_record(world.api, event()["eventId"])["envelope"] == event()


def test_a_conflict_shows_both_bodies_and_the_held_one_is_taken_where_the_first_created_nothing(world, firstleg):
    firstleg.answer = snapshot(reviewStatus="PENDING")
    world.send(event())
    world.send(held := event(extra={"note": "x"}))
    firstleg.answer = snapshot()
    case = act(world, "replay")
    assert {each["label"] for each in case["evidence"]} == {"body", "stored body"}
    assert {"path": "payload.note", "stored": None, "incoming": '"x"'} in case["differences"]
    assert (case["status"], inbox_record(world.api, held["eventId"])["envelope"]) == ("RESOLVED", held)


def test_dismissing_keeps_the_record_and_empties_the_dead_letter_queue(world):
    world.send(event(eventVersion=2))
    assert "version 1" in act(world, "dismiss")["nextStep"]
    world.send(event(eventVersion=2))
    world.sweep()
    assert (world.cases(), len(world.cases("DISMISSED")), world.status()["deadLetters"]["fees"]) == ([], 1, 0)
    with refused("INVALID", "reason"):
        world.api.post(f"/ops/v1/cases/{world.cases('DISMISSED')[0]['caseId']}/replay", {"reason": " "})


def test_a_bulk_replay_counts_first_keeps_to_its_filter_and_survives_a_crash(world):
    close(world, "2026-08-31")
    for number in range(60):
        world.send(event(fee=str(number)))
    world.send(b"{")
    world.api.put("/finance/v1/period", {"closedThrough": None, "reason": "Too early"})
    assert [(each["code"], each["count"]) for each in world.api.get("/ops/v1/causes")["items"]] == [
        ("FIN-TIME-001", 60),
        ("FIN-EVT-004", 1),
    ]
    assert [each["action"] for each in world.api.get("/ops/v1/causes")["items"]] == ["dismiss", "dismiss"]
    order = {"code": "FIN-TIME-001", "reason": "Reopened"}
    assert (world.api.post("/ops/v1/bulk", order | {"dryRun": True})["total"], len(world.cases())) == (60, 61)
    for _ in range(2):  # the run, and its first list of cases
        world.tap.once("put_item", lambda proceed, request: proceed(**request))
    world.tap.fail("put_item", Crash())
    with pytest.raises(Crash):
        world.api.post("/ops/v1/bulk", order)
    assert len(world.cases()) == 36
    world.clock.skip(60)
    world.sweep()
    assert [case["code"] for case in world.cases()] == ["FIN-EVT-004"]
    assert world.api.post("/ops/v1/bulk", order)["total"] == 0


def test_a_trace_follows_a_fee_from_the_outbox_to_its_bill():
    world = World()
    event_id = publish(world.api)
    world.tap.fail("post_event", httpx.ConnectError(""))
    world.run()
    world.run(after=11)
    issue(world.api, ["INBOUND:789:1"])
    adjust(world.api, totalAmount="7")
    world.run()
    reissue(world.api)
    steps = [step["what"] for step in world.api.get(path("/ops/v1/trace/{}", event_id))["steps"]]
    assert steps[:3] == ["WRITTEN", "APPROVED by admin", "ATTEMPT_FAILED"]
    assert {"ACCEPTED", "STORED", "DELIVERED", "BILL_ISSUED by admin", "REVERSAL_OPENED", "REVERSAL_DONE"} <= set(steps)
    assert len(world.api.get("/ops/v1/trace/789")["steps"]) > len(steps)
    with refused("NOT-FOUND"):
        world.api.get("/ops/v1/trace/nothing")


def test_rotation_keeps_the_old_token_for_its_overlap_and_drops_no_event(world, firstleg):
    knows_only_the_old = as_asked()
    firstleg.answer = lambda r: (
        knows_only_the_old(r) if r.headers["X-Internal-Service-Token"] == SERVICE_TOKEN else httpx.Response(401)
    )
    new = {
        "X-Internal-Service-Token": world.api.post("/ops/v1/shared-tokens/service/rotate", {"overlap": 600})["token"]
    }
    assert (world.send(event())["code"], world.send(event(2), new)["code"]) == ("200", "200")
    world.clock.skip(601)
    assert (world.send(event())["http"], world.send(event(), new)["http"]) == (401, 200)


def test_a_revoked_token_ends_at_once_and_is_listed_without_its_secret(world):
    made = world.api.post("/ops/v1/tokens", {"name": "Clerk", "role": "finance"})
    assert world.client(made["token"]).get("/ops/v1/me") == {
        "parts": ["fees", "vessels"],
        "name": "Clerk",
        "role": "finance",
        "tenantId": None,
        "vesselIds": None,
    }
    world.api.post(f"/ops/v1/tokens/{made['tokenId']}/revoke")
    with refused("UNAUTHENTICATED"):
        world.client(made["token"]).get("/ops/v1/me")
    [listed] = world.api.each("/ops/v1/tokens")
    assert (bool(listed["revokedAt"]), "token" in listed, "tokenHash" in listed) == (True, False, False)
    assert [line["action"] for line in world.api.each("/ops/v1/audit", limit=1)] == ["TOKEN_REVOKED", "TOKEN_CREATED"]
