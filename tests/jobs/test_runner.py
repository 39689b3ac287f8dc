"""Outages and slow peers, under the functions' real timeouts."""

import json
from collections import Counter
from contextlib import closing
from email.utils import format_datetime

import httpx
import pytest
from botocore.exceptions import ReadTimeoutError

from tests.support.billing import bill_of, fill, issue
from tests.support.fees import Peer, event, outbox, publish
from tests.support.memory_aws import aws_error
from tests.support.vessels import Voyage, report
from tests.support.wires import WRITES, Crash
from tests.support.world import World
from towline import budgets
from towline.billing.claims import Claims

ERP = {"erp": {"url": "https://erp.example.com"}}
FINANCE = {"finance": {"url": "https://finance.example.com"}}
FIRSTLEG = {"firstleg": {"url": "https://firstleg.example.com"}}


@pytest.fixture
def voyage(tmp_path):
    with closing(Voyage(World(ERP, peer=Peer(httpx.Response(503))), tmp_path)) as voyage:
        yield voyage


def write(voyage, count, prefix="r"):
    voyage.ship.put_many(("report", f"{prefix}{number}", report()) for number in range(count))
    voyage.sync(wait=None)


def answering_after(world, seconds, status=503):
    def answer(request):
        world.clock.skip(seconds)
        return httpx.Response(status)

    world.peer.answer, world.peer.requests = answer, []


def posts(world):
    return Counter(json.loads(request.content)["id"] for request in world.peer.requests)


def test_an_event_is_delivered_while_sqs_is_down_and_a_dead_letter_is_owed(world, counted):
    def down(**request):
        raise aws_error("ServiceUnavailable", 503)

    world.clients["sqs"].send_message_batch = down
    world.send(event(eventVersion=2))
    world.configure({"retry": {"max_attempts": 1}})
    publish(world.api, "unlucky")
    world.tap.fail("post_event", httpx.ConnectError(""))
    world.run()
    publish(world.api)
    world.stream_records()
    world.clock.skip(60)
    world.sweep()
    assert (outbox(world.api), counted("FirstlegSweeps")) == ([("DELIVERED", 1, "200")], 0)
    del world.clients["sqs"].send_message_batch
    world.sweep()
    assert (len(world.messages("fees-dlq")), counted("FirstlegSweeps")) == (2, 1)


def thirty_failed_jobs(voyage):
    world = voyage.world
    world.configure(ERP | {"retry": {"max_attempts": 2}})
    write(voyage, 30)
    world.run(after=11)
    assert len(world.cases()) == 30
    return world


def minutes_pass(world, run, minutes=20):
    for _ in range(minutes):
        world.clock.skip(60)
        world.sweep()
    run = world.api.get(f"/ops/v1/bulk/{run['bulkId']}")
    return run["status"], run["done"], run["closed"]


@pytest.mark.parametrize(("seconds", "status", "closed"), [(1.2, 503, 0), (21, 503, 0), (1.2, 200, 30)])
def test_a_bulk_replay_against_a_slow_erp_tries_each_once_and_ends(voyage, seconds, status, closed):
    answering_after(world := thirty_failed_jobs(voyage), seconds, status)
    run = world.api.post("/ops/v1/bulk", {"reason": "It is back"})
    assert (minutes_pass(world, run), list(posts(world).values())) == (("DONE", 30, closed), [1] * 30)


def test_a_bulk_replay_whose_replies_are_lost_still_tries_each_once_and_counts_it(voyage):
    answering_after(world := thirty_failed_jobs(voyage), 1.2, 200)
    run = world.api.post("/ops/v1/bulk", {"reason": "It is back"})

    def lose_the_reply_to_act(proceed, request):
        reply = proceed(**request)
        if b'"act"' in request["Payload"]:
            raise ReadTimeoutError(endpoint_url="loopback")
        world.tap.once("invoke", lose_the_reply_to_act)
        return reply

    world.tap.once("invoke", lose_the_reply_to_act)
    assert (minutes_pass(world, run), list(posts(world).values())) == (("DONE", 30, 30), [1] * 30)
    assert world.tap.unspent == 0


def test_a_cancelled_bulk_replay_stops_and_counts_the_step_that_was_under_way(voyage):
    answering_after(world := thirty_failed_jobs(voyage), 1.2)
    run = world.api.post("/ops/v1/bulk", {"reason": "It is back"})
    cancel = f"/ops/v1/bulk/{run['bulkId']}/cancel"
    world.tap.meanwhile("post_document", lambda: world.api.post(cancel, {"reason": "It is not"}))
    assert (minutes_pass(world, run), len(posts(world))) == (("CANCELLED", 2, 0), 2)
    assert world.api.post(cancel)["status"] == "CANCELLED"
    assert [line["reason"] for line in world.api.each("/ops/v1/audit", subject=run["bulkId"])] == ["It is not"]


def test_two_bulk_actions_are_listed_and_take_turns(voyage):
    answering_after(world := thirty_failed_jobs(voyage), 5)
    for reason in ("One", "Other"):
        world.api.post("/ops/v1/bulk", {"reason": reason})
    for _ in range(2):
        world.clock.skip(60)
        world.sweep()
    assert {run["reason"]: run["done"] > 1 for run in world.api.each("/ops/v1/bulk")} == {"One": True, "Other": True}


def test_a_failed_post_is_logged(voyage, log_lines):
    write(voyage, 1)
    [line] = (json.loads(line) for line in log_lines() if "job failed" in line)
    assert (line["subject"], line["attempt"], line["code"]) == (f"{voyage.id}:report:r0", 1, "HTTP-503")


def test_a_bulk_action_that_keeps_failing_is_given_up_into_a_case(voyage):
    answering_after(world := thirty_failed_jobs(voyage), 1.2)
    run = world.api.post("/ops/v1/bulk", {"reason": "It is back"})
    invoke = world.invoke

    def act_crashes(function, event):
        if event.get("call") == "act":
            raise Crash
        return invoke(function, event)

    world.invoke = act_crashes
    assert minutes_pass(world, run, 5) == ("FAILED", 1, 0)
    assert [case["subject"] for case in world.cases() if case["kind"] == "BULK_FAILED"] == [run["bulkId"]]


def test_with_an_erp_that_hangs_each_document_gets_its_attempts_and_no_receipt_waits(voyage):
    world, voyage.jobs_run = voyage.world, False
    world.configure(ERP | {"retry": {"max_attempts": 3}})
    answering_after(world, budgets.ERP_REPLY_SECONDS + 1)
    write(voyage, 100)
    world.run_queue("vessel")
    world.run_queue("erp")
    write(voyage, 1, "later")
    before = world.clock.now()
    assert (world.run_queue("vessel"), len(voyage.receipts()), -world.clock.until(before) < 1) == (1, 2, True)
    while world.status()["pending"] + world.status()["retrying"]:
        assert len(world.messages("vessel-dlq")) == len(world.cases())
        if not world.run_queue("erp"):
            world.clock.skip(10)
    assert (list(posts(world).values()), Counter(case["code"] for case in world.cases())) == (
        [3] * 101,
        {"TIMEOUT": 101},
    )


def test_a_sweep_with_a_hanging_erp_applies_packets_first_and_ends_in_time(voyage, counted):
    world, voyage.jobs_run = voyage.world, False
    answering_after(world, budgets.ERP_REPLY_SECONDS + 1)
    write(voyage, 20)
    world.run_queue("vessel")
    write(voyage, 1, "later")
    world.clock.skip(60)
    world.sweep()
    assert (len(voyage.receipts()), len(posts(world)), counted("VesselSweeps")) == (2, 2, 1)


def test_a_message_is_dropped_before_sqs_would_take_it_for_a_dead_letter():
    world = World(FINANCE | {"retry": {"delays": [1], "max_attempts": 2000}}, peer=Peer(httpx.Response(503)))
    publish(world.api)
    world.run()
    for _ in range(1100):
        world.run(after=7)
        world.invoke("relay", {"sweep": {}})
    assert (outbox(world.api)[0][:2], world.messages("fees-dlq")) == (("RETRYING", 1101), {})


def to_finance(voyage):
    voyage.world.configure(FINANCE)
    publish(voyage.api)
    voyage.world.run()


def to_firstleg(voyage):
    """The first look for the snapshot is the sender's attempt, so the second is Finance's own."""
    world = voyage.world
    world.configure(FIRSTLEG)
    busy, world.peer.answer = world.peer.answer, httpx.Response(404)
    world.send(event())
    world.peer.answer = busy
    world.run(after=11)


@pytest.mark.parametrize(
    ("start", "backoff"), [(to_finance, 10), (lambda voyage: write(voyage, 1), 10), (to_firstleg, 30)]
)
@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    ("header", "wait"), [("20", 20), ("3", 0), ("9" * 400, 1800), ("date", 90), ("soon", 0), ("-5", 0)]
)
def test_the_next_attempt_waits_the_longer_of_retry_after_and_its_backoff(voyage, start, backoff, status, header, wait):
    world = voyage.world

    def busy(request):
        said = format_datetime(world.clock.after(90.9), usegmt=True) if header == "date" else header
        return httpx.Response(status, headers={"Retry-After": said})

    world.peer.answer = busy
    start(voyage)
    asked = len(world.peer.requests)
    world.run(after=max(wait, backoff) - 4)
    world.sweep()
    assert len(world.peer.requests) == asked
    world.run(after=6)
    assert len(world.peer.requests) == asked + 1


def test_a_half_built_bill_that_meets_a_bug_is_given_up_into_a_case_that_a_replay_finishes(world, monkeypatch):
    world.configure({"retry": {"max_attempts": 2}})
    source_ids = fill(world, 120)
    world.tap.fail(WRITES, Crash(), after=True)
    with pytest.raises(Crash):
        issue(world.api, source_ids)
    with monkeypatch.context() as patch:
        patch.setattr(Claims, "step", None)
        for _ in range(3):
            world.clock.skip(60)
            world.sweep()
    [case] = world.cases()
    assert (case["kind"], case["code"], case["tenantId"]) == ("JOB_FAILED", "INTERNAL", "123")
    assert world.api.post(f"/ops/v1/cases/{case['caseId']}/replay", {"reason": "Mended"})["status"] == "RESOLVED"
    assert (bill_of(world.api)["status"], world.status()["pending"]) == ("ISSUED", 0)
