"""Every route, with no token, each wrong role, and another tenant's token."""

import json
import re
from contextlib import closing
from urllib.parse import urlencode

import pytest

from tests.support.billing import issue, settle
from tests.support.fees import DRAFT, adjust, event, publish
from tests.support.vessels import Voyage, report
from tests.support.world import ADMIN_TOKEN, SERVICE_TOKEN, World
from towline.outbound import segment
from towline_infra.contracts.openapi import ALL_ROUTES

SECRET = "Secret Customer"
ROLES = ("firstleg", "finance", "erp", "operator")
GUARDED = [route for route in ALL_ROUTES if route.access != "anyone"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    world = World()
    event_id = publish(world.api, customerName=SECRET)
    world.run()
    issue(world.api, ["INBOUND:789:1"])
    settle(world.api, 1)
    adjust(world.api, totalAmount="7")
    publish(world.api, "unbilled", customerName=SECRET)
    world.run()
    world.send(event(extra={"note": SECRET}))
    world.send(event(3, tenantId="999", note=SECRET))
    with closing(Voyage(world, tmp_path_factory.mktemp("ship"), SECRET)) as voyage:
        voyage.ship.put("report", "r", report(SECRET))
        voyage.sync()
    world.api.get("/firstleg/v1/fees")  # the first list notes that the table needs no upgrade
    values = {"parentId": "456", "feeId": "789", "eventId": event_id, "sourceId": "INBOUND:789:2", "billId": "B"}
    values |= {
        "settlementId": "S",
        "paymentId": "S",
        "caseId": world.cases()[0]["caseId"],
        "vesselId": voyage.id,
        "type": "report",
        "id": event_id,
    }
    values |= {"bulkId": world.api.post("/ops/v1/bulk", {"reason": SECRET})["bulkId"]}
    tokens = {role: world.api.post("/ops/v1/tokens", {"name": role, "role": role})["token"] for role in ROLES}
    tokens["stranger"] = world.api.post("/ops/v1/tokens", {"name": "x", "role": "admin", "tenantId": "999"})["token"]
    return world, values, tokens


def call(scene, route, headers, tenant="123"):
    """With input that would be valid, so that only the credential stands in the way."""
    world, values, _ = scene
    known = DRAFT | {"tenantId": tenant, "through": "2026-12-31", "reason": "Why", "fromVersion": 1, "version": 1}
    known |= {"changes": {}, "sourceIds": ["INBOUND:unbilled:1"], "amount": 1, "bills": [{"billId": "B", "amount": 1}]}

    def valid(name):
        model = route.hints.get(name)
        fields = getattr(model, "model_fields", {}).values()
        return {
            field.alias: known[field.alias]
            for field in fields
            if field.alias in known and (field.is_required() or field.alias == "tenantId")
        }

    target = re.sub(r"{(\w+)}", lambda found: segment(values.get(found[1], "x")), route.path)
    return world.api.raw(
        route.method, f"{target}?{urlencode(valid('params'))}", json.dumps(valid("body")).encode(), headers
    )


def data_of(world):
    return {
        name: {key: item for key, item in world.stored(name).items.items() if item["t"] != {"S": "probe"}}
        for name in ("firstleg", "finance", "vessel", "fleet")
    }


@pytest.mark.parametrize("route", GUARDED, ids=lambda route: f"{route.method} {route.path}")
def test_nothing_leaks_or_changes(scene, route):
    world, _, tokens = scene
    before = data_of(world)

    def bearer(token):
        return {"Authorization": f"Bearer {token}"}

    wrong_kind = bearer(ADMIN_TOKEN) if route.access == "service" else {"X-Internal-Service-Token": SERVICE_TOKEN}
    for headers in ({}, bearer("tl_guess"), bearer(SERVICE_TOKEN), wrong_kind):
        assert call(scene, route, headers).status == 401
    if route.access not in ("service", "token"):
        allowed = ("fleet", "operator", "erp") if route.access == "fleet" else (route.access,)
        assert {call(scene, route, bearer(tokens[role])).status for role in ROLES if role not in allowed} == {403}
        for tenant in ("123", "999"):
            if route.method == "PUT" and tenant == "999" and "containers" in route.path:
                continue  # a fee of the stranger's own
            answer = call(scene, route, bearer(tokens["stranger"]), tenant)
            assert answer.status == 403 if route.shared else answer.status in (200, 403)
            said = answer.body.decode(errors="replace").removeprefix(scene[1]["id"])  # the echo repeats its ID
            assert not re.search(f'{SECRET}|"123"|FIRSTLEG_FEE|600.00', said)
    assert data_of(world) == before


def test_the_walk_reaches_real_data_when_the_token_is_right(scene):
    reads = [route for route in GUARDED if route.method == "GET" and route.access != "service"]
    answers = [call(scene, route, {"Authorization": f"Bearer {ADMIN_TOKEN}"}).body for route in reads]
    assert sum(SECRET.encode() in answer for answer in answers) >= 10
    assert {route.path for route in ALL_ROUTES if route not in GUARDED} == {
        "/health",
        "/vessel/v1/exchange",
        "/ops/v1/sign-in",
    }
