import json

import pytest

from tests.support.fees import DRAFT, event, fee_path, inbox_record, publish, sources
from tests.support.refusals import refused
from tests.support.world import ADMIN_TOKEN
from towline.configuration import read_settings
from towline_infra.contracts.samples import api_event


def test_health_needs_no_token_and_an_unknown_route_gets_the_envelope(world):
    assert world.client("").get("/health") == {"status": "ok"}
    answer = world.api.raw("DELETE", "/finance/v1/nothing")
    assert (answer.status, answer.json_object().keys()) == (404, {"code", "message", "data", "traceId"})


@pytest.mark.parametrize(
    ("resource", "path", "proxy"),
    [("/ops/{proxy+}", "/ops/v1/status", "v1/status"), ("/{proxy+}", "/ops/v1/status", "ops/v1/status")],
)
def test_the_api_need_not_be_at_the_root_and_headers_keep_any_case(world, resource, path, proxy):
    request = api_event("GET", f"/base{path}", headers={"authoriZation": f"bearer {ADMIN_TOKEN}"})
    reply = world.invoke("operations", request | {"resource": resource, "pathParameters": {"proxy": proxy}})
    assert json.loads(reply["body"])["code"] == "200"


def test_an_empty_secret_never_authenticates(world):
    for name in ("service", "admin"):
        world.clients["secretsmanager"].values[name] = '{"token": ""}'
    assert world.send(event(), {"X-Internal-Service-Token": ""})["http"] == 401
    with refused("UNAUTHENTICATED"):
        world.client("").get("/ops/v1/status")


def test_a_token_is_stored_only_as_a_hash_and_works_for_its_role(world):
    token = world.api.post("/ops/v1/tokens", {"name": "clerk", "role": "finance"})["token"]
    assert token not in str(world.stored("access").items)
    assert sources(world.client(token)) == []
    with refused("FORBIDDEN", "operator"):
        world.client(token).get("/ops/v1/status")
    with refused("UNAUTHENTICATED"):
        sources(world.client(token + "x"))


def test_a_tenants_token_sees_nothing_of_another_tenant(world):
    event_id = publish(world.api)
    world.run()
    world.send(event(extra={"note": "x"}))
    world.send(event(2, tenantId="999"))
    world.send(b"{")
    own, other = world.as_role("admin", "123"), world.as_role("admin", "999")
    assert [case["code"] for case in own.each("/ops/v1/cases")] == ["FIN-EVT-002"]
    assert list(other.each("/ops/v1/cases")) == []
    for read in (lambda api: api.get(fee_path()), lambda api: inbox_record(api, event_id)):
        assert read(own)
        with refused("NOT-FOUND"):
            read(other)
    for act in (
        lambda: sources(other),
        lambda: other.put(fee_path("new"), DRAFT),
        lambda: other.put(fee_path(), DRAFT | {"tenantId": "999"}),
        lambda: own.get("/ops/v1/status"),
        lambda: own.post("/ops/v1/tokens", {"name": "wider", "role": "admin"}),
    ):
        with refused("FORBIDDEN"):
            act()


@pytest.mark.parametrize("query", [{"limit": 0}, {"limit": "x"}, {"cursor": "x"}, {"cursor": "я"}, {"stauts": "OPEN"}])
def test_a_bad_query_is_refused_by_name(world, query):
    with refused("INVALID", next(iter(query))):
        world.api.get("/ops/v1/cases", **query)


def test_cases_of_several_owners_page_as_one_list(world):
    for number in range(3):
        world.send(f"{number}".encode())
        world.case_store("firstleg").report_bad_message(f"{number}")
    listed = list(world.api.each("/ops/v1/cases", limit=2))
    assert [case["code"] for case in listed] == ["FIN-EVT-004", "BAD-MESSAGE"] * 3
    assert list(world.api.each("/ops/v1/cases", limit=1, code="BAD-MESSAGE")) == listed[1::2]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"retry": {"delay": [1]}}, "retry.delay: unknown field"),
        ({"retry": {"delays": []}}, "retry.delays"),
        ({"retry": {"max_attempts": "12"}}, "retry.max_attempts"),
        ({"finance": {"url": "http://finance.example.com"}}, "loopback only"),
        ({"finance": {"url": "http://127.0.0.1.example.com"}}, "loopback only"),
        ({"firstleg": {"url": "firstleg.example.com"}}, "firstleg.url"),
        ({"firstleg": {"container_snapshot_path": "/{id}"}}, "container_snapshot_path"),
    ],
)
def test_a_bad_setting_is_refused_by_name(values, named):
    with refused("INVALID", named):
        read_settings(values, "a file")
