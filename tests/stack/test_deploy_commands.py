"""`towline login` and `towline smoke`, on the local stack."""

import json
import stat

import pytest

from tests.support.stack import local_stack, towline
from towline.aws.metrics import Charts
from towline.clock import Clock
from towline_cli.checks import until


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with local_stack(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(scope="module")
def smoked(stack):
    return towline("smoke", "--json", env=stack.environment)


@pytest.fixture
def user(stack, tmp_path):
    """Someone whose AWS is the stack's emulator."""
    client = stack.aws("cloudformation")
    keys = client._get_credentials()
    return {
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "AWS_ENDPOINT_URL": client.meta.endpoint_url,
        "AWS_DEFAULT_REGION": client.meta.region_name,
        "AWS_ACCESS_KEY_ID": keys.access_key,
        "AWS_SECRET_ACCESS_KEY": keys.secret_key,
        "NO_PROXY": "127.0.0.1",
    }


def results(report):
    return {row["check"]: row["result"] for row in report["checks"]}


def test_a_new_stack_rings_no_alarm(stack):
    states = {alarm["name"]: alarm["state"] for alarm in stack.api.get("/ops/v1/status")["alarms"]}
    assert "silent-sweeper-operations" in states
    assert "ALARM" not in states.values()


def test_each_level_and_heartbeat_that_an_alarm_watches_is_published(stack):
    cloudwatch = stack.aws("cloudwatch")
    watched = {
        alarm["MetricName"]
        for alarm in cloudwatch.describe_alarms()["MetricAlarms"]
        if alarm["Namespace"] == "Towline"
        and (alarm["Statistic"] == "Maximum" or alarm["TreatMissingData"] == "breaching")
    }

    def missing():
        return sorted(
            watched - {each["MetricName"] for each in cloudwatch.list_metrics(Namespace="Towline")["Metrics"]}
        )

    assert watched
    until("every metric", missing, lambda names: not names)


def test_smoke_passes_and_leaves_nothing_billable_and_no_key(stack, smoked):
    assert [name for name, result in results(smoked).items() if result != "PASS"] == ["TLS sessions"]
    assert [each["status"] for each in stack.api.each("/finance/v1/sources", tenantId="towline-smoke")] == ["VOIDED"]
    assert [each["revoked"] for each in stack.api.each("/ops/v1/vessels")] == [True]
    assert list(stack.api.each("/ops/v1/cases", status="OPEN")) == []


def test_charts_show_the_latency_of_what_passed(stack, smoked):
    def measured():
        series = Charts(stack.aws("cloudwatch"), "towline-local", Clock()).read(10)
        return {each.name for each in series if each.points and each.unit == "seconds"}

    until("the latencies", measured, lambda names: names == {"SnapshotLatency", "EventToPoolLatency", "PacketLatency"})
    assert not any(each.points for each in Charts(stack.aws("cloudwatch"), "towline-other", Clock()).read(10))


def test_smoke_fails_when_the_relay_stands_still_and_still_voids_the_fee(tmp_path):
    with local_stack(tmp_path) as stack:
        functions = stack.aws("lambda")
        [relay] = (each for each in functions.list_functions()["Functions"] if ".relay." in each["Handler"])
        functions.put_function_concurrency(FunctionName=relay["FunctionName"], ReservedConcurrentExecutions=0)
        report = towline("smoke", "--only", "fees", "--wait", 1, "--json", code=1, env=stack.environment)
        [fee_id] = (each["detail"].split()[1] for each in report["checks"] if each["check"] == "fee approved")
        events = stack.api.get(f"/firstleg/v1/inbounds/towline-smoke/fees/{fee_id}")["events"]
    assert results(report)["relay delivers"] == "FAIL"
    assert events[-1]["eventId"].endswith("VOIDED")


def test_login_is_remembered_in_private_and_yields_to_a_local_stack(stack, user, tmp_path):
    printed = towline("login", "--env", "local", cwd=tmp_path, env=user)
    file = tmp_path / "config" / "towline" / "login.json"
    kept = json.loads(file.read_text())
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert (kept["adminToken"], kept["consoleUrl"]) == (stack.admin_token, kept["url"] + "/console")
    assert stack.admin_token not in printed

    file.write_text(json.dumps(kept | {"url": stack.url}))  # the template's own URL is an address on AWS
    assert "Environment: local" in towline("vessel", "list", cwd=tmp_path, env=user)
    elsewhere = user | {"TOWLINE_URL": stack.url + "/elsewhere"}
    assert "TOWLINE_TOKEN is not" in towline("vessel", "list", code=1, cwd=tmp_path, env=elsewhere)

    (tmp_path / ".towline").mkdir()
    (tmp_path / ".towline" / "local.json").write_text(json.dumps({"url": stack.url, "adminToken": stack.admin_token}))
    assert "Environment" not in towline("vessel", "list", cwd=tmp_path, env=user)


@pytest.mark.parametrize("arguments", [("--env", "qa"), ("--env", "local", "--profile", "nobody")])
def test_failed_login_says_what_to_check_and_remembers_nothing(user, tmp_path, arguments):
    assert "Check --env, --profile and --region" in towline("login", *arguments, code=1, env=user)
    assert not (tmp_path / "config").exists()
