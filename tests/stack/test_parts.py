"""A stack with one part, and what reaches a function from a real gateway."""

import json

import pytest

from tests.support.fees import DRAFT, fee_path
from tests.support.stack import local_stack, towline
from tests.support.world import World
from towline.telemetry import metrics

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.mark.parametrize(("part", "lacking"), [("fees", ("vessel", "list")), ("vessels", ("fee", "list"))])
def test_the_commands_follow_a_stacks_parts(tmp_path, part, lacking):
    with local_stack(tmp_path / "stack", {"parts": [part]}) as stack:

        def run(*arguments, **options):
            return towline(*arguments, env=stack.environment, cwd=tmp_path, **options)

        assert "runs without the part" in run(*lacking, code=1)
        assert run("smoke", "--json")["passed"]
        assert run("status", "--json")["deployment"]["parts"] == [part]
        run("reconcile")
        run("audit", "--export", "audit.jsonl")
        run("audit", "--verify")


def test_smoke_leaves_no_case_where_every_service_is_another_teams(tmp_path):
    nobody = {"url": "http://127.0.0.1:1"}
    with local_stack(tmp_path, {"firstleg": nobody, "finance": nobody, "erp": nobody}) as stack:
        checks = towline("smoke", "--json", env=stack.environment)["checks"]
        status = stack.api.get("/ops/v1/status")
    assert {"all 256 bytes", "ship's exchange"} <= {each["check"] for each in checks if each["result"] == "PASS"}
    assert (status["pending"], status["retrying"], status["openCases"]) == (0, 0, 0)


def test_a_traceparent_is_followed_to_another_teams_finance():
    heard = []
    world = World(
        {"finance": {"url": "https://finance.example.com"}}, peer=lambda request: heard.append(request) or 1 / 0
    )
    headers = world.api.authorization | {"traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01"}
    world.api.put(fee_path("f"), DRAFT)
    assert json.loads(world.api.raw("POST", f"{fee_path('f')}/approve", None, headers).body)["traceId"] == TRACE_ID
    world.run()
    assert heard[0].headers["traceparent"].startswith(f"00-{TRACE_ID}-")


def test_one_bug_is_counted(world, counted):
    world.tap.fail(("get_item", "batch_get_item"), ZeroDivisionError())
    assert (world.api.raw("GET", "/ops/v1/reconciliations/latest").status, counted("InternalErrors")) == (500, 1)


def test_a_level_is_sent_until_its_alarm_has_seen_it_fall_and_as_each_day_begins(world):
    def sent(after):
        world.clock.skip(after)
        metrics.clear_metrics()
        world.sweep()
        return metrics.metric_set.get("OpenCases", {}).get("Value")

    assert [sent(3600), sent(3600)] == [[0], None]
    world.send(b"not an event")
    assert [sent(60), sent(3600)] == [[1], [1]]
    world.api.post(f"/ops/v1/cases/{world.cases()[0]['caseId']}/dismiss", {"reason": "Seen"})
    assert [sent(60), sent(60), sent(600)] == [[0], [0], None]
    assert sent(86400 - world.clock.now().timestamp() % 86400) == [0]
