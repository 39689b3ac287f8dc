"""What counts as a valid envelope, the same content, and a valid snapshot."""

import json
import random
from decimal import Decimal

import httpx
import pytest

from tests.support.fees import DRAFT, event, hashed, inbox_record, snapshot, sources
from tests.support.wires import WRITES
from tests.support.world import SERVICE, SERVICE_TOKEN
from towline import exact_json
from towline.contract.delivery import BATCH_PATH


def with_payload(**changes):
    return event(extra=changes)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        *[({k: v for k, v in event().items() if k != field}, field) for field in event()],
        (event(eventId=1), "eventId"),
        (event(eventId="я" * 257), "eventId"),
        (event(tenantId="海" * 43), "tenantId"),
        (event(tenantId="a\nb"), "tenantId"),
        (event(eventType="OTHER"), "eventType"),
        (event(eventVersion="1"), "eventVersion"),
        (event(eventVersion=True), "eventVersion"),
        (event(occurredAt="2026-08-10T10:20:30"), "occurredAt"),
        (event(occurredAt=1786000000), "occurredAt"),
        (event(aggregateId="457"), "aggregateId"),
        (event(aggregateType="CONTAINER"), "containerId"),
        (event(sequence="1"), "sequence"),
        (with_payload(feeId=789), "payload.feeId"),
        *[(with_payload(feeVersion=bad), "payload.feeVersion") for bad in (0, 2**31, "1", 1.0, True, None)],
        ({"event_id" if k == "eventId" else k: v for k, v in event().items()}, "eventId"),
        (b"", "empty"),
        (b"[]", "JSON object"),
        (b'{"eventId": "\xff"}', "UTF-8"),
        (b'{"a": NaN}', "not valid JSON"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b'{"eventId": "\\ud800"}', "surrogate"),
        (b"[" * 100_000, "nested"),
        (b'{"a":' * 33 + b"1" + b"}" * 33, "nested"),
        (b'{"a": 1e99999999999999999999}', "out of range"),
        (json.dumps(with_payload(n=1)).replace('"n": 1', '"n": 1e999').encode(), "payload"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_envelope_is_refused_by_name_and_kept_byte_for_byte(world, body, named):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    reply = world.send(body)
    assert (reply["http"], reply["code"], reply["consumerStatus"]) == (200, "FIN-EVT-004", "REJECTED")
    assert named in reply["message"]
    assert world.case_store("finance").bodies(list(world.case_store("finance").listed())) == [body]


def test_a_body_at_the_limit_is_kept_and_one_past_it_is_refused_unread(world):
    noise = random.Random(1).randbytes(256 * 1024)
    assert world.send(noise + b" ")["http"] == 413
    assert not set(world.tap.calls) & set(WRITES)
    assert world.send(noise)["code"] == "FIN-EVT-004"
    assert world.case_store("finance").bodies(list(world.case_store("finance").listed())) == [noise]


@pytest.mark.parametrize(
    "copy",
    [
        json.dumps(dict(reversed(event().items())), indent=3).encode(),
        b"\xef\xbb\xbf" + json.dumps(event()).encode(),
        event(payloadHash="SHA256:" + event()["payloadHash"].upper()),
        event(occurredAt="2026-08-10T02:20:30.123Z"),
        event(eventType="FIRSTLEG_FEE_SENT"),
        event(sourceHash="only this copy has one"),
    ],
)
def test_spelling_is_not_content(world, copy):
    world.send(event())
    assert world.send(copy)["replay"] == "FIN-EVT-001"


def test_a_restored_firstleg_that_reuses_a_version_is_a_conflict(world):
    world.send(event(sourceHash="600"))
    assert world.send(event(sourceHash="700"))["code"] == "FIN-EVT-002"


def test_unknown_fields_are_kept_with_their_exact_numbers(world, firstleg):
    exact = Decimal("0.12345678901234567890123")
    firstleg.answer = snapshot(theirs={"rate": exact})
    world.send(event(later=exact))
    assert inbox_record(world.api, event()["eventId"])["envelope"]["later"] == exact
    assert sources(world.api)[0]["snapshot"]["theirs"] == {"rate": exact}


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        *[(amount, "CNY", "600.00") for amount in (600, "600", Decimal("600.0000"), Decimal("6E+2"), "6e2")],
        (Decimal("9999999999999999.99"), "CNY", "9999999999999999.99"),
        ("600.0", "JPY", "600"),
        ("1.005", "KWD", "1.005"),
    ],
)
def test_an_amount_keeps_its_value_and_gets_its_currencys_decimals(world, firstleg, amount, currency, shown):
    firstleg.answer = snapshot(totalAmount=amount, currency=currency)
    world.send(event())
    [source] = sources(world.api)
    assert (source["totalAmount"], source["holds"]) == (shown, [] if currency == "CNY" else ["CURRENCY"])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("totalAmount", bad) for bad in ("0.001", "1e16", "1e-999999", "NaN", "1_0", "６", " 6", True, [], None)],
        *[("currency", bad) for bad in ("RMB", "cny", "CN", "CNYY", "XXX", 156)],
        *[("businessDate", bad) for bad in ("2026-02-30", "10/08/2026", "2026-08-10T00:00:00", 20260810)],
        ("direction", "IN"),
        ("feeId", 789),
        ("inboundId", 456),
        ("feeVersion", "1"),
        *[(field, None) for field in (*DRAFT, "sourceType", "feeId", "inboundId", "reviewStatus", "sourceHash")],
    ],
)
def test_a_bad_snapshot_field_is_refused_by_name(world, firstleg, field, value):
    firstleg.answer = snapshot(**{field: value})
    reply = world.send(event())
    assert (reply["code"], sources(world.api)) == ("FIN-SRC-005", [])
    assert field in reply["message"]


def test_a_snapshot_past_its_limit_is_refused(world, firstleg):
    firstleg.answer = snapshot(notes="x" * 200_000)
    assert "larger than" in world.send(event())["message"]


def test_customers_are_compared_only_where_they_are_the_tenants(world, settings):
    world.configure(settings | {"source": {"tenant_is_customer": True}})
    assert "customerId differs" in world.send(event())["message"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ({"code": "200", "data": snapshot()}, "200"),
        ({"code": 200, "data": snapshot()}, "200"),
        (snapshot(code="a field of theirs"), "200"),
        *[({"code": code}, "FIN-SRC-001") for code in ("404", "FIN-SRC-001")],
        *[({"code": code}, "FIN-AUTH-001") for code in ("401", "403", "FIN-AUTH-001")],
        ({"code": "FIN-SRC-003"}, "FIN-SRC-003"),
        ({"code": "500"}, "UNAVAILABLE"),
        ({"code": "200", "data": None}, "UNAVAILABLE"),
        (httpx.Response(400), "UNAVAILABLE"),
        (httpx.Response(200, text="<html>Sign in</html>"), "UNAVAILABLE"),
        (httpx.Response(302, headers={"Location": "https://elsewhere.example.com/"}), "UNAVAILABLE"),
    ],
)
def test_another_teams_answer_counts_as_the_status_that_it_stands_for(world, firstleg, answer, code):
    firstleg.answer = answer
    assert world.send(event())["code"] == code
    assert len(firstleg.requests) == 1


def test_the_snapshot_is_asked_for_by_escaped_ids_with_the_token_and_trace(world, firstleg, settings):
    world.configure({"firstleg": settings["firstleg"] | {"container_snapshot_path": "/c/{containerId}/{feeId}/s"}})
    payload = {"containerId": "a/б?", "feeId": "..", "feeVersion": 3}
    container = event(aggregateType="CONTAINER", aggregateId="a/б?", payload=payload, payloadHash=hashed(payload))
    world.send(container, SERVICE | {"X-Trace-Id": "t-1"})
    [request] = firstleg.requests
    assert request.url.raw_path == b"/base/c/a%2F%D0%B1%3F/%2E%2E/s?feeVersion=3"
    assert (request.headers["X-Internal-Service-Token"], request.headers["X-Trace-Id"]) == (SERVICE_TOKEN, "t-1")


def test_a_token_imported_for_firstleg_is_used_for_calls_out_only(world, firstleg):
    world.api.put("/ops/v1/service-tokens/firstleg", {"token": "theirs"})
    assert world.send(event())["code"] == "200"
    assert firstleg.requests[0].headers["X-Internal-Service-Token"] == "theirs"
    assert world.send(event(), {"X-Internal-Service-Token": "theirs"})["http"] == 401


def send_batch(world, events):
    body = exact_json.dumps({"events": [{"body": exact_json.dumps(each)} for each in events]}).encode()
    return world.api.data(world.api.raw("POST", BATCH_PATH, body, SERVICE))["items"]


def test_a_batch_answers_each_event_as_the_single_route_would_in_three_calls(world):
    events = [event(1), event(2), event(1), event(fee="b"), event(2, tenantId="9"), event(fee="c", sequence=None)]
    singly = type(world)({"firstleg": {"url": world.settings.firstleg.url}}, peer=world.peer)
    wanted = [(reply["code"], reply["data"], reply.get("replay")) for reply in map(singly.send, events)]
    assert [(reply["code"], reply["data"], reply["replay"]) for reply in send_batch(world, events)] == wanted
    world.tap.calls.clear()
    send_batch(world, [event(fee=str(number)) for number in range(25)])
    calls = [call for call in world.tap.calls if call != "get_snapshot"]
    assert calls == ["request", "batch_get_item", "invoke", "transact_write_items"]


def test_a_batch_too_large_for_one_transaction_is_stored_whole(world, firstleg):
    firstleg.answer = lambda request: snapshot(fee=request.url.path.split("/")[-2], reviewStatus="NO")
    replies = send_batch(world, [event(fee=str(number)) for number in range(25)])
    assert {reply["code"] for reply in replies} == {"FIN-SRC-002"}
    assert (len(world.cases()), len(firstleg.requests)) == (25, 25)


def test_log_lines_carry_the_contracts_fields_and_no_secret(world, log_lines):
    world.send(event(), SERVICE | {"X-Trace-Id": "t-1", "X-Attempt": "4"})
    world.send(b"{")
    good, bad = map(json.loads, log_lines())
    wanted = {"eventId": event()["eventId"], "traceId": "t-1", "tenantId": "123", "aggregateId": "456"}
    wanted |= {"sourceFeeId": "789", "sourceFeeVersion": 1, "attempt": 4, "consumerStatus": "ACCEPTED"}
    assert good.items() >= wanted.items()
    assert bad.keys() >= wanted.keys()
    assert not any(secret in json.dumps([good, bad], ensure_ascii=False) for secret in (SERVICE_TOKEN, "深圳"))
