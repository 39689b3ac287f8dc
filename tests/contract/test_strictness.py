"""What new input must be, and what is stored need not be."""

import pytest

from tests.support.billing import bill_of, issue, settle
from tests.support.fees import (
    DRAFT,
    Peer,
    adjust,
    as_asked,
    event,
    fee_path,
    inbox_record,
    publish,
    snapshot,
    statuses,
    void,
)
from tests.support.refusals import refused
from tests.support.world import SERVICE, World
from towline.model import lenient_time
from towline_cli.api import path

UNSEEN_IN_AN_ID = [
    "C-1 ",
    " C-1",
    "C-1\u00a0",
    "C-1\u3000",
    "\ufeffC-1",
    "C\u200b-1",
    "Cafe\u0301",
    "C-1\ufe0f",
    "C-1\u3164",
]
BAD_FIELDS = [
    *(("customerId", each) for each in UNSEEN_IN_AN_ID),
    ("supplierId", "S-1 "),
    ("customerName", "深圳\0"),
    ("feeItemName", "a\x1bb"),
]


@pytest.fixture
def foreign():
    return World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=Peer(as_asked()))


@pytest.mark.parametrize(("name", "value"), BAD_FIELDS)
def test_text_that_cannot_be_seen_is_refused_by_name_wherever_a_fee_comes_in(world, foreign, name, value):
    with refused("FL-FEE-001", name):
        publish(world.api, **{name: value})
    world.api.put(fee_path(), DRAFT)
    with refused("FL-FEE-001", name):
        world.api.put(fee_path(), DRAFT | {name: value})
    publish(world.api)
    with refused("FL-FEE-001", name):
        adjust(world.api, **{name: value})
    foreign.peer.answer = snapshot(**{name: value})
    reply = foreign.send(event())
    assert (reply["code"], name in reply["message"]) == ("FIN-SRC-005", True)


def test_so_are_other_ids_and_texts(world):
    api = world.api
    publish(api, customerId="ООО Ромашка 深圳", customerName="Two\nlines ")
    world.run()
    for naming, request in [
        ("feeId", lambda: publish(api, "790 ")),
        ("inboundId", lambda: publish(api, "790", " 456")),
        ("tenantId", lambda: publish(api, "790", tenantId="123 ")),
        ("reason", lambda: void(api, reason="a\0")),
    ]:
        with refused("FL-FEE-001", naming):
            request()
    issue(api, ["INBOUND:789:1"])
    for naming, request in [
        ("billId", lambda: issue(api, ["INBOUND:789:1"], "B%20")),
        ("reference", lambda: settle(api, 1, reference="a\0")),
        ("supplierId", lambda: api.put("/finance/v1/suppliers/S%20", {"name": "Port", "status": "ACTIVE"})),
        ("tenantId", lambda: world.as_role("finance", "123 ")),
    ]:
        with refused("INVALID", naming):
            request()


def test_a_fee_that_was_stored_with_such_text_is_read_billed_exported_and_mended(world, monkeypatch):
    with monkeypatch.context() as patch:
        for module in ("firstleg", "finance"):
            patch.setattr(f"towline.{module}.rules.must_be_plain", lambda *_: None)
        publish(world.api, "789 ", customerId="C-1 ", customerName="a\0b")
        world.run()
    assert publish(world.api, "789 ", customerId="C-1 ", customerName="a\0b")
    issue(world.api, ["INBOUND:789 :1"])
    exported = world.api.raw("GET", "/finance/v1/bills/B/export?format=csv").body.decode()
    assert (bill_of(world.api)["counterpartyId"], "a\ufffdb" in exported) == ("C-1 ", True)
    adjust(world.api, "789 ", customerId="C-1", customerName="ab")
    world.run()
    assert statuses(world.api, "789 ") == {1: "SUPERSEDED", 2: "AVAILABLE"}


def test_the_publication_needs_no_tenant(world):
    publish(world.api)
    answer = world.api.raw("GET", f"/internal{fee_path()}/publication", headers=SERVICE)
    assert answer.json_object()["data"]["publicationStatus"] == "PUBLISHED"


@pytest.mark.parametrize(
    ("arrivals", "late"),
    [
        ([(1, 1), (2, 2)], [False, False]),
        ([(2, 2), (1, 1)], [False, True]),
        ([(1, 9), (2, 5), (3, 7)], [False, True, True]),
        ([(3, 3), (1, 9), (2, 5)], [False, False, True]),
    ],
)
def test_an_event_that_came_after_a_higher_sequence_is_marked_and_decided_as_usual(foreign, arrivals, late):
    sent = [event(version, sequence=sequence) for version, sequence in arrivals]
    for each in (event(fee="other", sequence=99), *sent, *sent):
        foreign.send(each)
    traces = [foreign.api.get(path("/ops/v1/trace/{}", each["eventId"]))["steps"] for each in sent]
    assert [inbox_record(foreign.api, each["eventId"])["outOfOrder"] for each in sent] == late
    assert [any(step["what"] == "OUT_OF_ORDER" for step in steps) for steps in traces] == late
    assert statuses(foreign.api)[max(arrivals)[0]] == "AVAILABLE"


@pytest.mark.parametrize(
    ("time", "taken"),
    [
        *((each, True) for each in ("2026-08-10t10:20:30z", "2016-12-31T23:59:60Z", "2016-12-31T15:59:60.123-08:00")),
        *((each, True) for each in ("2026-08-10T10:20+08:00", "2026-08-10T10:20:30+0800", "2026-08-10T10:20:30-00:59")),
        *(
            (each, False)
            for each in ("2026-08-10T10:20:30+10:60", "2026-08-10T10:20:30-1099", "2026-08-10T10:20:30+24:00")
        ),
        *((each, False) for each in ("2016-12-31T23:58:60Z", "2016-12-31T22:59:60Z", "2016-12-31T23:59:61Z")),
    ],
)
def test_times_follow_rfc_3339(foreign, time, taken):
    reply = foreign.send(event(occurredAt=time))
    assert (reply["code"], "occurredAt" in reply["message"]) == (("200", False) if taken else ("FIN-EVT-004", True))
    filtered = foreign.api.raw("POST", "/ops/v1/bulk", f'{{"since": "{time}", "reason": "x", "dryRun": true}}'.encode())
    assert filtered.json_object()["code"] == ("200" if taken else "INVALID")


@pytest.mark.parametrize(
    ("time", "as_released"),
    [
        ("10:20:30+10:60", "10:20:30+11:00"),
        ("10:20:30-1099", "10:20:30-11:39"),
        ("10:20:30.Z", "10:20:30+00:00"),
        ("10:20.5Z", "10:20:00.500000+00:00"),
        ("10:20:30:123+08:00", "10:20:30.123000+08:00"),
    ],
)
def test_an_event_that_was_stored_with_a_misspelt_time_goes_on(foreign, monkeypatch, time, as_released):
    assert lenient_time(f"2026-08-10T{time}").isoformat() == f"2026-08-10T{as_released}"
    sent, foreign.peer.answer = event(occurredAt=f"2026-08-10T{time}"), {"code": "404"}
    with monkeypatch.context() as patch:
        patch.setattr("towline.contract.envelope.is_misspelt_time", lambda _: False)
        foreign.send(sent)
    foreign.peer.answer = snapshot()
    foreign.run(after=11)
    assert (statuses(foreign.api), foreign.send(sent)["replay"]) == ({1: "AVAILABLE"}, "FIN-EVT-001")


def test_a_fee_that_was_stored_with_an_unclean_id_keeps_its_source_when_it_is_adjusted(world, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr("towline.contract.plain._fault", lambda *_: None)
        publish(world.api, customerId="C-1 ", customerName="a\0")
        world.run()
    adjust(world.api, totalAmount="7")
    world.run()
    assert (statuses(world.api), world.cases()) == ({1: "SUPERSEDED", 2: "AVAILABLE"}, [])


@pytest.mark.parametrize("name", ["admin ", "ad\u200bmin"])
def test_no_token_can_pass_for_another_actor(world, name):
    with refused("INVALID", "name"):
        world.as_role("finance", name=name)
