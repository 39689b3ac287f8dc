"""The fee exchange on the real template."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tests.support.fees import DRAFT, event, outbox, publish, statuses
from tests.support.stack import local_stack, loopback_server, towline
from towline.contract.delivery import EVENT_PATH
from towline_cli.checks import until
from towline_cli.demo.link import Link


def test_fees_approved_at_once_under_one_parent_all_arrive_once(tmp_path):
    fees = [f"费/{number} #%" for number in range(40)]
    with local_stack(tmp_path) as stack, ThreadPoolExecutor(16) as pool:
        list(pool.map(partial(publish, stack.api), fees))
        until("the outbox to drain", lambda: stack.api.get("/ops/v1/status")["pending"] == 0)
        found = list(stack.api.each("/finance/v1/sources", tenantId="123"))
    assert sorted(source["feeId"] for source in found) == sorted(fees)
    assert sorted(source["sequence"] for source in found) == list(range(1, 41))


def test_two_stacks_are_each_others_other_team(tmp_path):
    with (
        Link() as back,
        local_stack(tmp_path / "finance", {"firstleg": {"url": back.url}}) as finance,
        local_stack(tmp_path / "firstleg", {"finance": {"url": finance.url}}) as firstleg,
    ):
        back.target = firstleg.url
        towline("token", "import", "finance", "-", stdin=finance.service_token, env=firstleg.environment)
        towline("token", "import", "firstleg", "-", stdin=firstleg.service_token, env=finance.environment)
        publish(firstleg.api)
        until("delivery", lambda: outbox(firstleg.api) == [("DELIVERED", 1, "200")])
        assert (statuses(finance.api), statuses(firstleg.api)) == ({1: "AVAILABLE"}, {})


def test_a_snapshot_that_drips_for_ever_gets_503_not_a_wait(tmp_path):
    over = threading.Event()

    def drip(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not over.wait(1):
                request.wfile.write(b"z")

    with loopback_server(drip) as url, local_stack(tmp_path, {"firstleg": {"url": url}}) as stack:
        token = {"X-Internal-Service-Token": stack.service_token}
        answer = stack.api.raw("POST", EVENT_PATH, json.dumps(event()).encode(), token)
        over.set()
    assert (answer.status, answer.json_object()["code"]) == (503, "UNAVAILABLE")


def test_the_commands_take_a_fee_through_its_life_and_exit_as_documented(tmp_path):
    with local_stack(tmp_path / ".towline") as stack:
        run, fee = partial(towline, cwd=tmp_path), ("789", "--inbound", "456")
        run("fee", "draft", *fee, "-", stdin="\ufeff" + json.dumps(DRAFT))
        event_id = run("fee", "approve", *fee, "--json")["eventId"]
        run("fee", "adjust", *fee, "-", "--from-version", 1, "--reason", "Reweighed", stdin='{"totalAmount": 7}')
        assert "FL-FEE-002" in run("fee", "void", *fee, "--version", 1, "--reason", "Late", code=1)
        until("both versions", lambda: statuses(stack.api) == {1: "SUPERSEDED", 2: "AVAILABLE"})
        assert "7.00" in run("sources", "--tenant", "123")
        assert "PUBLISHED" in run("fee", "get", *fee) and "ACCEPTED" in run("event", event_id)
        assert run("status", "--json")["openCases"] == 0
        other = json.dumps(event(extra={"note": "\x1b[2J"})).encode()
        stack.api.raw("POST", EVENT_PATH, other, {"X-Internal-Service-Token": stack.service_token})
        [case] = until("the case", lambda: run("cases", "--json")["items"])
        assert "[2J" in (shown := run("cases", "show", case["caseId"])) and "\x1b" not in shown
        run("fee", "approve", "789", code=2)
        rotated = run("token", "rotate", "admin", "--overlap", 0, "--json")["token"]
        assert json.loads((tmp_path / ".towline/local.json").read_bytes())["adminToken"] == rotated
        run("status")
    assert "not reached" in towline("status", env=stack.environment, code=3)
    assert "retry.delay" in run("up", "--config", "-", stdin='{"retry": {"delay": 1}}', code=1)


def test_an_event_leaves_the_contracts_fields_and_the_lambda_context_in_the_log(tmp_path):
    with local_stack(tmp_path) as stack:
        event_id = publish(stack.api)
        until("delivery", lambda: outbox(stack.api) == [("DELIVERED", 1, "200")])
    lines = (tmp_path / "functions.log").read_text(encoding="utf-8").splitlines()
    logged = [json.loads(line[line.index("{") :]) for line in lines if event_id in line]
    fields = ("tenantId", "aggregateId", "sourceFeeId", "sourceFeeVersion", "attempt", "consumerStatus")
    assert sorted((each["message"], *map(each.get, fields)) for each in logged) == [
        (message, "123", "456", "789", 1, 1, "ACCEPTED") for message in ("received", "relayed")
    ]
    assert [len({each[name] for each in logged}) for name in ("traceId", "function_request_id")] == [1, 2]
