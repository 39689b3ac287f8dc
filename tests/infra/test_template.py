"""What the template must say for AWS to behave as the code expects."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from towline.errors import Invalid
from towline.settings import Retry, Settings
from towline_infra.environments import Tuning, read_environment
from towline_infra.packages import empty_packages, layer_requirements

BLOCKS = json.loads((Path(__file__).parents[2] / "cdk.json").read_text())["context"]["environments"]


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    from towline_infra.cloud.stack import TowlineStack, new_app  # starts Node, which collecting tests should not

    app, packages = new_app(tmp_path_factory.mktemp("assembly")), empty_packages(tmp_path_factory.mktemp("packages"))
    stacks = {}
    for name in BLOCKS:
        environment, settings = read_environment(name, BLOCKS)
        stacks[name] = TowlineStack(app, environment, packages, Tuning.of(settings))
    assembly = Path(app.synth().directory)
    return {name: json.loads((assembly / stack.template_file).read_text()) for name, stack in stacks.items()}


@pytest.fixture
def prod(templates):
    return templates["prod"]


def of_kind(template, kind):
    return {name: one.get("Properties") for name, one in template["Resources"].items() if one["Type"] == f"AWS::{kind}"}


def listed(value):
    return value if isinstance(value, list) else [value]


def functions(template):
    return {one["Handler"].split(".")[1]: one for one in of_kind(template, "Lambda::Function").values()}


def statements(template, function):
    role = {"Ref": function["Role"]["Fn::GetAtt"][0]}
    policies = [policy for policy in of_kind(template, "IAM::Policy").values() if role in policy["Roles"]]
    return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]


def mappings(template, attribute):
    every = of_kind(template, "Lambda::EventSourceMapping").values()
    found = [mapping for mapping in every if mapping["EventSourceArn"]["Fn::GetAtt"][1] == attribute]
    assert found
    return found


def test_there_are_three_environments_and_they_share_no_name(templates):
    assert set(templates) == {"dev", "staging", "prod"}
    for name, template in templates.items():
        assert not any("Export" in output for output in template["Outputs"].values())
        assert not of_kind(template, "ApiGateway::Account")
        for resource in template["Resources"].values():
            for key, value in resource.get("Properties", {}).items():
                if key.endswith("Name") and isinstance(value, str) and key not in ("PolicyName", "MetricName"):
                    assert value == name or value.startswith(f"towline-{name}")


@pytest.mark.parametrize("context", [{"env": "qa"}, {}])
def test_unknown_or_missing_environment_is_refused_with_the_choices(context, tmp_path):
    environment = {"CDK_CONTEXT_JSON": json.dumps({"environments": BLOCKS, **context}), "CDK_OUTDIR": str(tmp_path)}
    command = [sys.executable, "-m", "towline_infra.cloud"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.endswith("Pass -c env=NAME, with one of: dev, staging, prod.\n")


@pytest.mark.parametrize("block", [{"settings": {"retry": {"tries": 3}}}, {"tries": 3}])
def test_unknown_key_in_a_block_is_refused(block):
    with pytest.raises(Invalid, match=r"dev block of cdk\.json.*tries: unknown field"):
        read_environment("dev", {"dev": block})


def test_logical_ids_of_what_holds_data_are_pinned(prod):
    kinds = ("DynamoDB::Table", "SQS::Queue", "SecretsManager::Secret", "S3::Bucket")
    assert {name for kind in kinds for name in of_kind(prod, kind)} == {
        *("AccessTable", "FinanceTable", "FirstlegTable"),
        *("VesselTable", "FleetTable", "VesselBucket", "VesselJobs", "VesselDlq"),
        *("FeesDlq", "FinanceRetry", "FirstlegRetry"),
        *("AdminSecret", "ServiceSecret"),
    }


@pytest.mark.parametrize(("name", "kept"), [("dev", False), ("staging", True), ("prod", True)])
def test_tables_are_on_demand_and_kept_outside_dev(templates, name, kept):
    for logical_id, table in of_kind(templates[name], "DynamoDB::Table").items():
        assert table["BillingMode"] == "PAY_PER_REQUEST"
        assert table["DeletionProtectionEnabled"] is kept
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"] is kept
        assert templates[name]["Resources"][logical_id]["DeletionPolicy"] == ("Retain" if kept else "Delete")


def test_no_role_reaches_another_subjects_table(prod):
    tables = of_kind(prod, "DynamoDB::Table")
    reached = {
        module: {table for table in tables if f'"{table}"' in json.dumps(statements(prod, function))}
        for module, function in functions(prod).items()
    }
    assert reached == {
        "firstleg": {"FirstlegTable", "AccessTable"},
        "relay": {"FirstlegTable"},
        "snapshot": {"FirstlegTable"},
        "finance": {"FinanceTable", "AccessTable"},
        "finance_worker": {"FinanceTable"},
        "operations": {"AccessTable"},
        "shore": {"VesselTable", "FleetTable"},
        "shore_worker": {"VesselTable", "FleetTable"},
        "erp": {"VesselTable", "FleetTable", "AccessTable"},
    }


def test_roles_name_each_action_and_resource(prod):
    assert not any("ManagedPolicyArns" in role for role in of_kind(prod, "IAM::Role").values())
    for function in functions(prod).values():
        for statement in statements(prod, function):
            assert not any("*" in action for action in listed(statement["Action"]))
            if "*" in listed(statement["Resource"]):
                assert set(listed(statement["Action"])) <= {"dynamodb:ListStreams", "cloudwatch:DescribeAlarms"}


def test_functions_run_python_313_on_arm_with_no_reserved_concurrency(prod):
    for function in functions(prod).values():
        assert (function["Runtime"], function["Architectures"]) == ("python3.13", ["arm64"])
        assert "ReservedConcurrentExecutions" not in function


def test_stream_misses_nothing_and_never_blocks_for_long(prod):
    (mapping,) = mappings(prod, "StreamArn")
    assert mapping["StartingPosition"] == "TRIM_HORIZON"
    assert 0 <= mapping["MaximumRetryAttempts"] <= 5
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert "MaximumBatchingWindowInSeconds" not in mapping


def matches(pattern, value):
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(key in value and matches(pattern[key], value[key]) for key in pattern)
    return any(value.startswith(one["prefix"]) if isinstance(one, dict) else value == one for one in pattern)


@pytest.mark.parametrize(
    ("event_name", "pk", "passes"),
    [("INSERT", "outbox#1", True), ("MODIFY", "outbox#1", False), ("INSERT", "fee#outbox#1", False)],
)
def test_stream_filter_passes_only_new_outbox_items(prod, event_name, pk, passes):
    keys = {"pk": {"S": pk}, "sk": {"S": "-"}}
    record = {
        "eventID": "c4ca4238a0b923820dcc509a6f75849b",
        "eventName": event_name,
        "eventSource": "aws:dynamodb",
        "dynamodb": {"Keys": keys, "NewImage": keys, "SequenceNumber": "111", "StreamViewType": "NEW_IMAGE"},
    }
    (only,) = mappings(prod, "StreamArn")[0]["FilterCriteria"]["Filters"]
    assert matches(json.loads(only["Pattern"]), record) is passes


def test_queues_hide_a_message_for_six_timeouts_and_cap_their_consumers(prod):
    for mapping in mappings(prod, "Arn"):
        queue = of_kind(prod, "SQS::Queue")[mapping["EventSourceArn"]["Fn::GetAtt"][0]]
        function = of_kind(prod, "Lambda::Function")[mapping["FunctionName"]["Ref"]]
        assert queue["VisibilityTimeout"] >= 6 * function["Timeout"]
        assert mapping["ScalingConfig"]["MaximumConcurrency"] >= 2
        assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_both_retry_queues_drain_to_one_dead_letter_queue(prod):
    queues, target = of_kind(prod, "SQS::Queue"), {"Fn::GetAtt": ["FeesDlq", "Arn"]}
    assert queues["FirstlegRetry"]["RedrivePolicy"] == {"deadLetterTargetArn": target, "maxReceiveCount": 27}
    assert queues["FinanceRetry"]["RedrivePolicy"] == {"deadLetterTargetArn": target, "maxReceiveCount": 1000}
    assert queues["FeesDlq"]["MessageRetentionPeriod"] == 14 * 86400


def test_receive_limit_stays_within_what_sqs_allows():
    assert Tuning.of(Settings(retry=Retry(max_attempts=5000))).retry_receives == 1000


def test_dead_letter_alarm_counts_visible_messages(prod):
    alarms = {alarm["AlarmName"]: alarm for alarm in of_kind(prod, "CloudWatch::Alarm").values()}
    alarm = alarms["towline-prod-fees-dead-letters"]
    assert (alarm["MetricName"], alarm["TreatMissingData"]) == ("ApproximateNumberOfMessagesVisible", "notBreaching")
    assert alarm["Dimensions"] == [{"Name": "QueueName", "Value": {"Fn::GetAtt": ["FeesDlq", "QueueName"]}}]


def test_each_alarm_notifies_the_topic_and_names_its_runbook_section(prod):
    (topic,) = of_kind(prod, "SNS::Topic")
    for alarm in of_kind(prod, "CloudWatch::Alarm").values():
        assert alarm["AlarmActions"] == [{"Ref": topic}]
        assert alarm["AlarmDescription"].endswith("docs/runbook.md#" + alarm["AlarmName"].removeprefix("towline-prod-"))


def test_api_passes_every_body_as_binary_and_its_url_holds_the_stage(prod):
    (api,) = of_kind(prod, "ApiGateway::RestApi").values()
    (stage,) = of_kind(prod, "ApiGateway::Stage").values()
    url = functions(prod)["relay"]["Environment"]["Variables"]["API_URL"]
    assert api["BinaryMediaTypes"] == ["*/*"]
    assert url == prod["Outputs"]["ApiUrl"]["Value"]
    assert url["Fn::Join"][1][-1] == f"/{stage['StageName']}"


def test_layer_leaves_out_the_command_lines_packages():
    pins = [line.partition("==")[0] for line in layer_requirements().splitlines() if "==" in line]
    assert {"boto3", "pydantic", "httpx"} <= set(pins)
    assert not {"click", "rich", "pygments"} & set(pins)
