import json

import httpx
import pytest

from tests.support.fees import Peer, adjust, outbox, publish, statuses, void
from tests.support.memory_aws import aws_error
from tests.support.wires import WRITES, Crash
from tests.support.world import SERVICE_TOKEN, World
from towline.firstleg.store import outbox_key

DOWN = httpx.ConnectError("")
FOREIGN = {"finance": {"url": "https://finance.example.com"}}


@pytest.fixture
def finance():
    return Peer({"code": "200"})


@pytest.fixture
def world(finance):
    """Firstleg alone, against another team's Finance."""
    return World(FOREIGN, peer=finance)


def stored(status, code):
    return {"code": code, "data": {"consumerStatus": status}}


@pytest.mark.parametrize(
    ("answer", "status", "code"),
    [
        (stored("ACCEPTED", "200"), "DELIVERED", "200"),
        (stored("REJECTED", "FIN-EVT-010"), "DELIVERED", "FIN-EVT-010"),
        (stored("PENDING_SOURCE", "FIN-SRC-001"), "DELIVERED", "FIN-SRC-001"),
        ({"code": "200"}, "DELIVERED", "200"),
        ({"code": 200, "data": True}, "DELIVERED", "200"),
        ({"code": "FIN-EVT-001"}, "DELIVERED", "FIN-EVT-001"),
        ({"code": "FIN-SRC-001"}, "RETRYING", "FIN-SRC-001"),
        (DOWN, "RETRYING", "NO-CONNECTION"),
        (httpx.ReadTimeout(""), "RETRYING", "TIMEOUT"),
        *[(httpx.Response(status), "RETRYING", f"HTTP-{status}") for status in (204, 307, 408, 429, 500, 503)],
        (httpx.Response(200, text="<html>Sign in</html>"), "RETRYING", "BAD-REPLY"),
        ({"ok": True}, "RETRYING", "BAD-REPLY"),
        ({"code": "200", "data": {"eventId": "another", "consumerStatus": "ACCEPTED"}}, "RETRYING", "BAD-REPLY"),
        (httpx.Response(401, json={"code": "FIN-AUTH-001"}), "REJECTED", "FIN-AUTH-001"),
        *[(httpx.Response(status), "REJECTED", f"HTTP-{status}") for status in (400, 403, 404)],
        ({"code": "FIN-SRC-005"}, "REJECTED", "FIN-SRC-005"),
    ],
)
def test_the_relays_table(world, finance, counted, answer, status, code):
    finance.answer = answer
    publish(world.api)
    assert world.run_stream() == {"batchItemFailures": []}
    assert outbox(world.api) == [(status, 1, code)]
    assert len(world.messages("firstleg")) == (status == "RETRYING")
    assert all(code.removeprefix("HTTP-") in case["cause"] for case in world.cases())
    assert len(world.cases()) == counted("Rejections") == (status == "REJECTED")
    world.run(after=11)
    assert len(finance.requests) == 1 + (status == "RETRYING")


def test_attempts_follow_the_contracts_delays_past_sqs_limit_then_go_to_the_dlq(world, finance):
    finance.answer = DOWN
    event_id = publish(world.api)
    world.run()
    for number, delay in enumerate([10, 30, 120, 600, *[1800] * 7], 1):
        world.run(after=delay - 2)
        world.sweep()
        assert outbox(world.api) == [("RETRYING", number, "NO-CONNECTION")]
        world.run(after=4)
    assert (outbox(world.api), world.messages("firstleg")) == ([("FAILED", 12, "NO-CONNECTION")], {})
    assert [(case["kind"], case["subject"]) for case in world.cases()] == [("OUTBOX_FAILED", event_id)]
    assert world.status()["deadLetters"]["fees"] == 1
    assert [request.headers["X-Attempt"] for request in finance.requests] == [str(n) for n in range(1, 13)]
    assert (
        len({(r.content, r.headers["X-Trace-Id"], r.headers["X-Internal-Service-Token"]) for r in finance.requests})
        == 1
    )
    assert str(finance.requests[0].url) == "https://finance.example.com/internal/finance/v1/fee-source-events"


def test_a_first_delay_longer_than_sqs_allows_is_waited_out(world, finance):
    world.configure(FOREIGN | {"retry": {"delays": [1800]}})
    finance.answer = DOWN
    publish(world.api)
    for seconds, attempts in [(0, 1), (901, 1), (890, 1), (15, 2)]:
        world.run(after=seconds)
        assert len(finance.requests) == attempts


def test_a_late_failure_never_turns_delivered_back(world):
    world.configure(FOREIGN | {"retry": {"max_attempts": 1}})

    def hang(proceed, request):
        world.clock.skip(40)
        world.sweep()
        raise httpx.ReadTimeout("")

    world.tap.once("post_event", hang)
    publish(world.api)
    world.run()
    assert (outbox(world.api), world.cases(), world.messages("fees-dlq")) == ([("DELIVERED", 1, "200")], [], {})


def test_a_late_success_resolves_the_case_of_a_failed_item(world, finance):
    world.configure(FOREIGN | {"retry": {"max_attempts": 1}})

    def slow(proceed, request):
        finance.answer = DOWN
        world.clock.skip(40)
        world.sweep()
        assert len(world.cases()) == 1
        return httpx.Response(200, json={"code": "200"})

    world.tap.once("post_event", slow)
    publish(world.api)
    world.run()
    world.sweep()
    assert (outbox(world.api), world.cases(), world.messages("fees-dlq")) == ([("DELIVERED", 1, "200")], [], {})


def test_the_sweeper_delivers_what_the_stream_lost(world, finance):
    for number in range(20):
        publish(world.api, str(number))
    world.run_stream(world.stream_records()[5:])
    world.sweep()
    assert (len(finance.requests), world.status()["pending"]) == (15, 5)
    assert world.status()["oldest"]["subject"].startswith("FIRSTLEG_FEE:INBOUND:456:0:")
    world.clock.skip(40)
    world.sweep()
    assert (len({request.content for request in finance.requests}), len(finance.requests)) == (20, 20)
    assert world.status()["pending"] == 0


def test_the_queue_and_the_sweeper_never_both_spend_an_attempt(world, finance):
    finance.answer = DOWN
    publish(world.api)
    world.run()
    world.clock.skip(20)
    world.tap.meanwhile(WRITES, world.sweep)
    world.run()
    assert (len(finance.requests), outbox(world.api)[0][1], len(world.messages("firstleg"))) == (2, 2, 1)


@pytest.mark.parametrize("refusals", [1, 100])
def test_one_unreadable_item_and_one_refused_entry_hold_up_no_other(world, finance, refusals):
    event_ids = [publish(world.api, str(number)) for number in range(10)]
    table, key = world.stored("firstleg"), outbox_key(event_ids[3])
    table.set(key, table.items[key] | {"z": {"B": b"damaged"}})
    records = [table.items[outbox_key(event_id)] for event_id in event_ids]

    def refuse_one(proceed, request):
        proceed(**request | {"Entries": request["Entries"][1:]})
        return {"Failed": [{"Id": request["Entries"][0]["Id"], "SenderFault": False}]}

    for _ in range(refusals):
        world.tap.once("send_message_batch", refuse_one)
    finance.answer = DOWN
    assert world.run_stream(records) == {"batchItemFailures": []}
    assert len(world.messages("firstleg")) == (9 if refusals == 1 else 8)
    finance.answer = {"code": "200"}
    world.stream_records()
    world.run(after=40)
    world.sweep()
    assert [(case["kind"], case["subject"]) for case in world.cases()] == [("UNREADABLE", event_ids[3])]
    assert {outbox(world.api, str(number))[0][0] for number in range(10) if number != 3} == {"DELIVERED"}


def test_a_message_that_cannot_be_parsed_becomes_a_case(world):
    world.queues["firstleg"].send([("not JSON", 0)])
    world.run()
    assert ([case["code"] for case in world.cases()], world.messages("firstleg")) == (["BAD-MESSAGE"], {})


def test_a_failing_table_is_reported_to_the_stream_from_its_first_unfinished_record(clients):
    world = World(clients=clients)
    keys = [outbox_key(publish(world.api, fee)) for fee in "ab"]
    records = list(map(world.tables["firstleg"].items(keys).get, keys))

    def then_throttled(proceed, request):
        reply = proceed(**request)
        for _ in range(25):
            world.tap.fail(WRITES, aws_error("ThrottlingException"))
        return reply

    world.tap.once("post_event", then_throttled)
    assert world.run_stream(records) == {"batchItemFailures": [{"itemIdentifier": "1"}]}
    assert world.run_stream(records) == {"batchItemFailures": []}
    assert (outbox(world.api, "a"), statuses(world.api, "a")) == ([("DELIVERED", 1, "200")], {1: "AVAILABLE"})


def test_a_backlog_goes_to_our_own_finance_in_one_post_and_to_another_teams_in_order(finance):
    for world in (World(), World(FOREIGN, peer=finance)):
        publish(world.api)
        adjust(world.api, totalAmount="7")
        void(world.api, version=2)
        world.run()
        assert [status for status, *_ in outbox(world.api)] == ["DELIVERED"] * 3
        assert world.tap.calls.count("post_event") == (3 if world.peer else 1)
    assert [json.loads(request.content)["sequence"] for request in finance.requests] == [1, 2, 3]


def test_a_token_that_changed_behind_the_cache_is_tried_before_giving_up(world, finance):
    finance.answer = lambda r: (
        {"code": "200"} if r.headers["X-Internal-Service-Token"] == "new" else httpx.Response(401)
    )
    assert world.platform.guard.service_token.accepts(SERVICE_TOKEN)
    world.clients["secretsmanager"].values["service"] = json.dumps({"token": "ours", "peers": {"finance": "new"}})
    publish(world.api)
    world.run()
    assert outbox(world.api) == [("DELIVERED", 1, "200")]


def fail_for_good(world, finance):
    world.configure(FOREIGN | {"retry": {"max_attempts": 1}})
    finance.answer = DOWN
    publish(world.api)
    world.run()


def test_a_dead_letter_lost_in_a_crash_or_a_restart_is_sent_again_once(world, finance):
    world.tap.fail("send_message_batch", Crash())
    with pytest.raises(Crash):
        fail_for_good(world, finance)
    for restart in (False, True):
        world.messages("fees-dlq").clear()
        world.sweep(restart)
        world.sweep(restart)
        assert len(world.messages("fees-dlq")) == 1


def move(world, source, target):
    world.queues[target].send([(message["Body"], 0) for message in world.messages(source).values()])
    world.messages(source).clear()


def test_a_message_that_sqs_moves_to_the_dlq_by_itself_costs_no_attempt(world, finance):
    finance.answer = DOWN
    publish(world.api)
    world.run()
    move(world, "firstleg", "fees-dlq")
    finance.answer = {"code": "200"}
    world.clock.skip(20)
    world.sweep()
    assert (outbox(world.api), world.cases(), world.messages("fees-dlq")) == ([("DELIVERED", 2, "200")], [], {})


@pytest.mark.parametrize("queue", ["firstleg", "finance"])
def test_a_redrive_to_either_queue_replays_the_case(world, finance, queue):
    fail_for_good(world, finance)
    for finance.answer, still_open in [(DOWN, 1), ({"code": "200"}, 0)]:
        move(world, "fees-dlq", queue)
        world.run()
        assert len(world.cases()) == len(world.messages("fees-dlq")) == still_open
    assert outbox(world.api) == [("DELIVERED", 3, "200")]
