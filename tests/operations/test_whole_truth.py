"""What on call is told is all of it, and what they confirm is what is done."""

import httpx
import pytest

from tests.support.fees import Peer, event, publish, sources
from tests.support.vessels import items_read
from tests.support.world import World
from towline.cases import service
from towline.errors import Invalid, NotFound, Refused, Unauthenticated
from towline_cli.api import path
from towline_cli.operations import reconciled

WHY = {"reason": "Looked at"}


def refused(world, fee, tenant="123"):
    world.clock.skip(1)
    world.send(sent := event(fee=fee, tenantId=tenant, payloadHash="0" * 64))
    return next(case["caseId"] for case in world.cases() if case["subject"] == sent["eventId"])


def test_cases_behind_the_cap_are_found_and_a_count_that_stopped_says_so(world, monkeypatch):
    monkeypatch.setattr(service, "MAX_COUNTED", 3)
    for number, tenant in enumerate("aaaabb"):
        refused(world, f"f{number}", tenant)
    assert [(each["count"], each["capped"]) for each in world.status()["causes"]] == [(3, True)]
    [own] = world.api.get("/ops/v1/causes", tenantId="b")["items"]
    assert (own["count"], own["capped"]) == (2, False)
    assert world.api.post("/ops/v1/bulk", WHY | {"action": "dismiss", "tenantId": "b"})["closed"] == 2
    assert world.api.post("/ops/v1/bulk", WHY | {"dryRun": True})["capped"]


def test_a_bulk_action_takes_only_what_its_dry_run_showed(world):
    refused(world, "seen")
    order = WHY | {"action": "dismiss"}
    shown = world.api.post("/ops/v1/bulk", order | {"dryRun": True})
    later = refused(world, "later")
    with pytest.raises(Refused, match="2 cases match"):
        world.api.post("/ops/v1/bulk", order | {"atMost": shown["total"]})
    world.api.post("/ops/v1/bulk", order | {"atMost": shown["total"], "until": shown["until"]})
    assert [case["caseId"] for case in world.cases()] == [later]


def test_a_dismissed_case_names_who_closed_it_and_can_be_reopened(world):
    case = f"/ops/v1/cases/{refused(world, 'f')}"
    world.as_role("operator", name="night shift").post(f"{case}/dismiss", WHY)
    with pytest.raises(Refused, match=r"night shift.* has dismissed"):
        world.api.post(f"{case}/replay", WHY)
    with pytest.raises(NotFound):
        world.as_role("operator", "other").post(f"{case}/reopen", WHY)
    assert world.api.post(f"{case}/reopen", WHY)["closedBy"] is None
    assert len(world.cases()) == 1


def test_the_cause_is_told_while_events_retry_and_a_case_has_its_latest():
    world = World({"finance": {"url": "https://finance.example"}}, peer=(finance := Peer(httpx.Response(503))))
    world.api.put("/ops/v1/service-tokens/finance", {"token": "token-of-the-other-finance"})
    publish(world.api)
    world.run()
    assert [each["lastFailure"]["code"] for each in world.status()["waiting"] if each["count"]] == ["HTTP-503"]
    for _ in range(20):
        world.run(6 * 3600)
    finance.answer = httpx.Response(401)
    [case] = world.cases()
    after = world.api.post(f"/ops/v1/cases/{case['caseId']}/replay", WHY)
    assert ("503" in case["cause"], "401" in after["cause"], after["code"]) == (
        True,
        True,
        after["attempts"][-1]["code"],
    )


def test_an_imo_number_is_cleared_only_by_a_null_and_a_revoked_vessel_has_no_backlog(world):
    vessel = f"/ops/v1/vessels/{world.api.post('/ops/v1/vessels', {'name': 'A', 'imo': '9074729'})['vesselId']}"
    assert world.api.post(f"{vessel}/rename", {"name": "B"})["imo"] == "9074729"
    assert world.api.post(f"{vessel}/rename", {"name": "B", "imo": None})["imo"] is None
    world.api.put("/erp/v1/catalogue/seal", {"name": "Seal", "unit": "pcs"})
    assert world.status()["vessels"][0]["backlog"] == 1
    world.api.post(f"{vessel}/revoke", WHY)
    assert world.status()["vessels"][0]["backlog"] == 0


def causes_in(world):
    return [(each["code"], each["count"], each["oldestAt"]) for each in world.status()["causes"]]


def causes_as_read(world):
    found = world.api.get("/ops/v1/causes", since="2000-01-01T00:00Z")["items"]
    return [(each["code"], each["count"], each["oldestAt"]) for each in found]


def test_the_status_costs_the_same_with_many_open_cases_and_stays_exact(world):
    world.sweep()
    cases = [refused(world, f"f{number}") for number in range(40)]
    world.send(b"{}")
    few = items_read(world, world.status)
    for number in range(400):
        world.send(event(fee=f"more{number}", payloadHash="0" * 64))
    assert items_read(world, world.status) == few
    for case_id in cases[:3]:
        world.api.post(f"/ops/v1/cases/{case_id}/dismiss", WHY)
    world.api.post(f"/ops/v1/cases/{cases[1]}/reopen", WHY)
    assert (causes_in(world), world.status()["openCases"]) == (causes_as_read(world), 439)


@pytest.mark.parametrize("lost", [("open-case", "case-counts", "upgrade"), ("case-counts",), ("open-case",)])
def test_counts_that_are_absent_or_wrong_are_made_right(world, lost):
    world.sweep()
    for number in range(30):
        refused(world, f"f{number}")
    table = world.stored("finance")
    table.set(("case#" + world.cases()[0]["caseId"], "-"), None)
    table.restore({key: item for key, item in table.items.items() if item["t"]["S"] not in lost})
    world.sweep() if "upgrade" in lost else reconciled(world.api)
    assert (causes_in(world), world.status()["openCases"]) == (causes_as_read(world), 29)
    assert items_read(world, world.status) < 29


def test_a_case_says_what_it_leaves_out(world, monkeypatch):
    monkeypatch.setattr("towline.cases.views.MAX_DIFFERENCES", 1)
    publish(world.api)
    world.run()
    [source] = sources(world.api, "789")
    envelope = world.api.get(path("/finance/v1/events/{}", source["eventId"]))["envelope"]
    changed = event(extra=envelope["payload"] | {"note": "x" * 900})
    world.send(envelope | {name: changed[name] for name in ("payload", "payloadHash")})
    case = world.api.get(f"/ops/v1/cases/{world.cases()[0]['caseId']}")
    assert (len(case["differences"]), case["moreDifferences"]) == (1, True)


def test_refusals_are_in_a_persons_words(world):
    with pytest.raises(Invalid, match=r"^imo: must be seven digits, such as 9074729$"):
        world.api.post("/ops/v1/vessels", {"name": "A", "imo": "12"})
    with pytest.raises(Invalid, match=r"^token: must be one line of Latin letters"):
        world.api.put("/ops/v1/service-tokens/erp", {"token": "a token with spaces in it"})
    with pytest.raises(Unauthenticated, match=r"^The token is wrong or revoked\. Copy it again"):
        world.client("wrong").get("/ops/v1/status")


def test_a_bulk_action_whose_reply_was_lost_tells_what_it_did(world):
    refused(world, "f")
    order = WHY | {"action": "dismiss", "kind": "rejected", "requestId": "once"}
    assert [world.api.post("/ops/v1/bulk", order)["closed"] for _ in range(2)] == [1, 1]
    with pytest.raises(Invalid, match="after until"):
        world.api.get("/ops/v1/cases", since="2026-08-02T00:00Z", until="2026-08-01T00:00Z")
