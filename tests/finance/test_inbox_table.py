"""Each row of the inbox table, on both emulators."""

from datetime import date

import httpx
import pytest

from tests.support.fees import ADJUSTED, VOIDED, event, inbox_record, snapshot, sources, statuses
from tests.support.refusals import refused
from tests.support.wires import WRITES
from tests.support.world import ADMIN_TOKEN, World
from towline.finance.model import Period


@pytest.fixture
def world(clients, firstleg, settings):
    return World(settings, clients, firstleg)


def verdict(reply):
    return reply["http"], reply["code"], reply.get("consumerStatus")


def case_codes(world):
    return [case["code"] for case in world.cases()]


def close_through(world, day):
    world.tables["finance"].change(lambda work: work.put(Period(closed_through=day)))


def assert_held_aside(world, body, code, status="REJECTED"):
    """The body is in one case, however often it comes."""
    for _ in range(2):
        assert verdict(world.send(body)) == (200, code, status)
    [case] = world.case_store("finance").listed()
    assert (case.code, case.subject) == (code, body["eventId"])
    assert httpx.Response(200, content=world.case_store("finance").bodies([case])[0]).json() == body


def test_row_1_a_wrong_token_stores_nothing_and_is_counted(world, counted):
    tokens = [{}, {"X-Internal-Service-Token": ""}, {"X-Internal-Service-Token": ADMIN_TOKEN}]
    for headers in [*tokens, {"Authorization": f"Bearer {ADMIN_TOKEN}"}]:
        assert verdict(world.send(event(), headers)) == (401, "FIN-AUTH-001", None)
    assert counted("AuthFailures") == 4
    assert not set(world.tap.calls) & set(WRITES)


def test_row_2_another_event_version_is_a_case_and_one_dead_letter(world):
    assert_held_aside(world, event(eventVersion=2), "FIN-EVT-003")
    assert world.status()["deadLetters"]["fees"] == 1
    assert verdict(world.send(event())) == (200, "200", "ACCEPTED")


def test_row_3_a_bad_envelope_is_a_case_and_leaves_the_id_free(world):
    assert_held_aside(world, event(tenantId=123), "FIN-EVT-004")
    assert "tenantId" in world.cases()[0]["cause"]
    assert verdict(world.send(event())) == (200, "200", "ACCEPTED")


def test_row_4_other_content_is_a_conflict_and_the_first_stands(world):
    world.send(event())
    before = sources(world.api)
    assert_held_aside(world, event(extra={"note": "x"}), "FIN-EVT-002", "CONFLICT")
    assert sources(world.api) == before
    assert inbox_record(world.api, event()["eventId"])["envelope"] == event()


def test_row_5_a_duplicate_gets_the_first_answer_for_one_read(world):
    first = world.send(event())
    world.tap.calls.clear()
    again = world.send(event())
    assert (again["code"], again["data"], again["replay"]) == ("200", first["data"], "FIN-EVT-001")
    assert "replay" not in first
    assert world.tap.calls == ["request", "batch_get_item"]


def test_row_6_a_wrong_hash_is_refused_and_leaves_the_id_free(world):
    assert_held_aside(world, event(payloadHash="0" * 64), "FIN-SRC-004")
    assert verdict(world.send(event())) == (200, "200", "ACCEPTED")


@pytest.mark.parametrize("stranger", [event(2, tenantId="999"), event(2, parent="457")])
def test_row_7_a_fee_known_under_another_owner_raises_the_security_alarm(world, counted, stranger):
    world.send(event())
    assert_held_aside(world, stranger, "FIN-SRC-003")
    assert counted("TenantMismatches") == 2
    assert world.cases()[0]["tenantId"] is None
    assert statuses(world.api) == {1: "AVAILABLE"}


def test_row_8_a_lower_version_is_stale_while_firstleg_has_the_later_one(world, firstleg):
    world.send(event(2))
    assert verdict(world.send(event(1))) == (200, "200", "STALE")
    assert (len(firstleg.requests), statuses(world.api), world.cases()) == (2, {2: "AVAILABLE"}, [])


def test_row_8_a_void_that_overtakes_its_publication_leaves_nothing_billable(world, firstleg):
    firstleg.answer = snapshot(publicationStatus="VOIDED")
    assert world.send(event(1, VOIDED))["data"]["sourceId"] is None
    firstleg.answer = snapshot()
    assert verdict(world.send(event(1))) == (200, "200", "STALE")
    assert sources(world.api) == []


def test_row_9_an_unreachable_snapshot_is_not_acknowledged(world, firstleg):
    for firstleg.answer in [httpx.ConnectError(""), httpx.ReadTimeout(""), *map(httpx.Response, (408, 429, 500))]:
        assert verdict(world.send(event())) == (503, "UNAVAILABLE", None)
    with refused("NOT-FOUND"):
        inbox_record(world.api, event()["eventId"])


@pytest.mark.parametrize(
    ("answer", "sent", "code"),
    [
        pytest.param(httpx.Response(403), event(), "FIN-AUTH-001", id="row 10"),
        pytest.param(snapshot(), event(1, VOIDED), "FIN-SRC-002", id="row 15"),
        pytest.param(snapshot(publicationStatus="DRAFT"), event(), "FIN-EVT-015", id="row 17"),
        pytest.param(snapshot(without=["customerName"]), event(), "FIN-SRC-005", id="row 20"),
        pytest.param(snapshot(reviewStatus="PENDING"), event(), "FIN-SRC-002", id="row 21"),
        pytest.param(snapshot(totalAmount=0), event(), "FIN-EVT-010", id="row 22, zero"),
        pytest.param(snapshot(totalAmount="-0.01"), event(), "FIN-EVT-010", id="row 22, negative"),
    ],
)
def test_a_refusal_is_stored_with_a_case_and_repeats_as_it_was(world, firstleg, counted, answer, sent, code):
    firstleg.answer = answer
    assert verdict(world.send(sent)) == (200, code, "REJECTED")
    firstleg.answer = snapshot()
    again = world.send(sent)
    assert (*verdict(again), again["replay"]) == (200, code, "REJECTED", "FIN-EVT-001")
    assert (case_codes(world), sources(world.api), counted("Rejections")) == ([code], [], 1)


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(httpx.Response(404), id="row 11, missing"),
        pytest.param(snapshot(1, tenantId="999"), id="row 11, lower"),
        pytest.param(snapshot(3, publicationStatus="DRAFT"), id="row 14"),
    ],
)
def test_an_event_without_its_snapshot_waits_and_a_redelivery_tries_again(world, firstleg, answer):
    firstleg.answer = answer
    assert verdict(world.send(event(2))) == (200, "FIN-SRC-001", "PENDING_SOURCE")
    assert (world.status()["pending"], world.cases()) == (1, [])
    firstleg.answer = snapshot(2)
    assert verdict(world.send(event(2))) == (200, "200", "ACCEPTED")
    assert (world.status()["pending"], inbox_record(world.api, event(2)["eventId"])["attempts"]) == (0, 2)


@pytest.mark.parametrize(
    "other", [{"tenantId": "999"}, {"feeId": "1"}, {"inboundId": "1"}, {"sourceType": "CONTAINER"}]
)
def test_row_12_a_snapshot_of_another_owner_is_refused_and_leaves_the_id_free(world, firstleg, counted, other):
    firstleg.answer = snapshot(**other)
    assert_held_aside(world, event(), "FIN-SRC-003")
    assert counted("TenantMismatches") == 2
    firstleg.answer = snapshot()
    assert verdict(world.send(event())) == (200, "200", "ACCEPTED")


@pytest.mark.parametrize("status", ["PUBLISHED", "VOIDED"])
def test_row_13_a_later_snapshot_makes_the_event_stale(world, firstleg, status):
    firstleg.answer = snapshot(2, publicationStatus=status)
    assert verdict(world.send(event())) == (200, "200", "STALE")
    assert (sources(world.api), world.cases()) == ([], [])


def test_row_16_a_void_marks_the_source_and_keeps_it(world, firstleg):
    world.send(event())
    firstleg.answer = snapshot(publicationStatus="VOIDED")
    reply = world.send(event(1, VOIDED))
    assert (*verdict(reply), reply["sourceId"]) == (200, "200", "ACCEPTED", "INBOUND:789:1")
    [source] = sources(world.api)
    assert (source["status"], source["billable"], source["snapshot"]) == ("VOIDED", False, snapshot())


def test_row_17_a_publication_that_lost_the_race_with_its_void_needs_nobody(world, firstleg):
    firstleg.answer = snapshot(publicationStatus="VOIDED")
    assert verdict(world.send(event())) == (200, "FIN-EVT-015", "REJECTED")
    assert world.cases() == []


@pytest.mark.parametrize(("source_hash", "extra"), [("other", {}), ("hash-1", {"note": "x"})])
def test_row_18_another_hash_for_a_stored_version_is_a_conflict(world, firstleg, source_hash, extra):
    world.send(event())
    firstleg.answer = snapshot(sourceHash=source_hash, totalAmount="1.00")
    assert verdict(world.send(event(eventId="again", extra=extra))) == (200, "FIN-SRC-004", "CONFLICT")
    assert ([source["totalAmount"] for source in sources(world.api)], case_codes(world)) == (
        ["600.00"],
        ["FIN-SRC-004"],
    )


def test_row_19_the_same_version_under_the_older_name_is_the_same_source(world):
    world.send(event(1, "FIRSTLEG_FEE_SENT"))
    reply = world.send(event())
    assert (*verdict(reply), reply["sourceId"]) == (200, "200", "ACCEPTED", "INBOUND:789:1")
    assert len(sources(world.api)) == 1


def test_row_23_a_closed_period_refuses_a_publication_and_takes_its_adjustment(world):
    close_through(world, date(2026, 8, 10))
    assert verdict(world.send(event())) == (200, "FIN-TIME-001", "REJECTED")
    assert verdict(world.send(event(2, ADJUSTED))) == (200, "200", "ACCEPTED")
    [source] = sources(world.api)
    assert (source["postingDate"], source["versionGap"]) == ("2026-08-11", False)


def test_row_24_a_new_event_is_a_source_after_three_calls(world):
    close_through(world, date(2026, 8, 9))
    world.tap.calls.clear()
    assert world.send(event())["data"] == {
        "eventId": event()["eventId"],
        "consumerStatus": "ACCEPTED",
        "sourceId": "INBOUND:789:1",
    }
    calls = [call for call in world.tap.calls if call != "get_secret_value"]  # which is cached
    assert calls == ["request", "batch_get_item", "invoke", "get_snapshot", "transact_write_items"]
    [source] = sources(world.api)
    wanted = {"status": "AVAILABLE", "totalAmount": "600.00", "postingDate": "2026-08-10", "billable": True}
    assert source.items() >= (wanted | {"holds": [], "billId": None, "snapshot": snapshot()}).items()
    assert list(world.api.each("/finance/v1/sources", tenantId="123")) == [source]
