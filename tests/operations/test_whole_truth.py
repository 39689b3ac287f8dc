"""What on call is told is all of it, and what they confirm is what is done."""

import httpx
import pytest

from tests.support.fees import Peer, event, publish
from tests.support.world import World
from towline.cases import service
from towline.errors import NotFound, Refused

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
