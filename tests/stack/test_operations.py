import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.support.fees import event, inbox_record, publish
from tests.support.stack import local_stack, loopback_server, towline
from towline.contract.delivery import EVENT_PATH
from towline_cli.checks import until
from towline_cli.demo.link import Link


def dead_letters(api):
    status = api.get("/ops/v1/status")
    [alarm] = (each for each in status["alarms"] if each["name"] == "fees-dead-letters")
    return status["deadLetters"]["fees"], alarm["state"]


def test_an_outage_of_200_events_is_one_cause_and_one_replay(tmp_path):
    with (
        Link() as link,
        local_stack(tmp_path, {"finance": {"url": link.url}, "retry": {"delays": [0], "max_attempts": 2}}) as stack,
    ):
        link.target, link.down, run = stack.url, True, partial(towline, env=stack.environment)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: publish(stack.api, str(number), str(number % 20)), range(200)))
        until("the alarm", lambda: dead_letters(stack.api), lambda found: found == (200, "ALARM"), 120)
        [cause] = run("status", "--json")["causes"]
        assert (cause["count"], cause["code"]) == (200, "NO-CONNECTION")
        assert "towline cases replay --kind OUTBOX_FAILED" in run("cases")
        assert len(run("reconcile", "--json", code=1)["differences"]) == 200
        case = run("cases", "--json")["items"][0]
        assert "OPEN" in run("cases", "replay", case["caseId"], "--reason", "Too early", code=1)

        link.down = False
        assert "200 cases match" in run("cases", "replay", "--code", "NO-CONNECTION", "--dry-run")
        assert "200 of 200" in run("cases", "replay", "--code", "NO-CONNECTION", "--reason", "Finance is back")
        until("the alarm to clear", lambda: dead_letters(stack.api), lambda found: found == (0, "OK"), 120)
        assert run("reconcile", "--json") == {
            "agree": True,
            "checked": 200,
            "differences": [],
            "accepted": [],
            "notes": [],
        }
        assert "Finance is back" in run("trace", case["subject"]) and "Too early" in run("audit", case["subject"])


def test_the_contract_check_passes_our_own_services_and_fails_one_that_accepts_anything(tmp_path):
    def yes(request):
        request.rfile.read(int(request.headers.get("Content-Length", 0)))
        request.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"code": "200"}')

    with local_stack(tmp_path) as stack, loopback_server(yes) as careless:
        event_id = publish(stack.api)
        until("delivery", lambda: stack.api.get("/ops/v1/status")["pending"] == 0)
        real = json.dumps(inbox_record(stack.api, event_id)["envelope"])
        check = partial(
            towline, "contract", "check", "--event", "-", "--json", env={"TOWLINE_SERVICE_TOKEN": stack.service_token}
        )
        for side in ("--finance", "--firstleg"):
            assert [row["result"] for row in check(side, stack.url, stdin=real)["items"]].count("SKIP") == 1
            assert [row["result"] for row in check(side, careless, stdin=real, code=1)["items"]].count("FAIL") >= 5
    printed = towline("contract", "check", "--event", "-", stdin=json.dumps(event(payloadHash="0")), code=1)
    assert "FIN-SRC-004" in printed and '{"containerId":null,"feeId":"789","feeVersion":1,"inboundId":"456"}' in printed


def test_the_metrics_count_conflicts(tmp_path):
    with local_stack(tmp_path) as stack:
        publish(stack.api)
        until("delivery", lambda: stack.api.get("/ops/v1/status")["pending"] == 0)
        other = json.dumps(event(extra={"note": "x"})).encode()
        stack.api.raw("POST", EVENT_PATH, other, {"X-Internal-Service-Token": stack.service_token})

        def counted():
            series = stack.api.get("/ops/v1/metrics")["series"]
            return {each["name"]: max((value for _, value in each["points"]), default=0) for each in series}

        until("the counts", counted, lambda found: found["Conflicts"] == found["OpenConflicts"] == 1)
