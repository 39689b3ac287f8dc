"""What the template must say for AWS to behave as the code expects."""

import json
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from tests.aws.scenario import recorded_calls
from towline.errors import Invalid
from towline.settings import Retry, Settings
from towline_infra.environments import read_environment
from towline_infra.packages import empty_packages, layer_requirements

ROOT = Path(__file__).parents[2]
BLOCKS = json.loads((ROOT / "cdk.json").read_text())["context"]["environments"]
TUNED = {
    "alarm_emails": ["on-call@example.com"],
    "alarms": {"stream_lag_seconds": 7, "silent_vessel_seconds": 3600},
    "vpc": {"subnets": ["subnet-0123abcd"], "security_groups": ["sg-0123abcd"]},
    "domain": {"name": "towline.example.com", "certificate_arn": "arn:aws:acm:eu-central-1:111111111111:certificate/1"},
}
ONE_PART = {"fees": {"parts": ["fees"]}, "vessels": {"parts": ["vessels"]}}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The environments of cdk.json, and one that uses every option."""
    from towline_infra.cloud.stack import TowlineStack, new_app  # starts Node, which collecting tests should not

    app, packages = new_app(tmp_path_factory.mktemp("assembly")), empty_packages(tmp_path_factory.mktemp("packages"))
    blocks = BLOCKS | {"tuned": TUNED} | ONE_PART
    for name in blocks:
        environment, settings = read_environment(name, blocks)
        TowlineStack(app, environment, packages, settings)
    app.synth()
    return app


@pytest.fixture(scope="module")
def templates(app):
    return {name: json.loads(template_file(app, name).read_text()) for name in [*BLOCKS, "tuned", *ONE_PART]}


def template_file(app, name):
    return Path(app.outdir, f"towline-{name}.template.json")


@pytest.fixture
def prod(templates):
    return templates["prod"]


def of_kind(template, kind):
    return {name: one.get("Properties") for name, one in template["Resources"].items() if one["Type"] == f"AWS::{kind}"}


def listed(value):
    return value if isinstance(value, list) else [value]


def functions(template):
    return {one["Handler"].split(".")[1]: one for one in of_kind(template, "Lambda::Function").values()}


def alarms_of(template):
    return {one["AlarmName"].split("-", 2)[2]: one for one in of_kind(template, "CloudWatch::Alarm").values()}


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
    assert set(BLOCKS) == {"dev", "staging", "prod"}
    for name, template in templates.items():
        assert not any("Export" in output for output in template["Outputs"].values())
        assert not of_kind(template, "ApiGateway::Account")
        for resource in template["Resources"].values():
            for key, value in resource.get("Properties", {}).items():
                if (
                    key.endswith("Name")
                    and isinstance(value, str)
                    and key not in ("PolicyName", "MetricName", "DomainName")
                ):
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
        *(
            "VesselTable",
            "FleetTable",
            "VesselBucket",
            "VesselJobs",
            "ErpPosts",
            "VesselDlq",
            "AccessLogBucket",
            "JournalBucket",
        ),
        *("FeesDlq", "FinanceRetry", "FirstlegRetry"),
        *("AdminSecret", "ErpSecret", "ServiceSecret"),
    }


@pytest.mark.parametrize(("name", "kept"), [("dev", False), ("staging", True), ("prod", True)])
def test_tables_are_on_demand_and_kept_outside_dev(templates, name, kept):
    for logical_id, table in of_kind(templates[name], "DynamoDB::Table").items():
        assert table["BillingMode"] == "PAY_PER_REQUEST"
        assert table["DeletionProtectionEnabled"] is kept
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"] is kept
        assert templates[name]["Resources"][logical_id]["DeletionPolicy"] == (
            "RetainExceptOnCreate" if kept else "Delete"
        )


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
        "operations_worker": {"AccessTable"},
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
                assert set(listed(statement["Action"])) <= {
                    "dynamodb:ListStreams",
                    "cloudwatch:DescribeAlarms",
                    "cloudwatch:GetMetricData",
                    "xray:PutTelemetryRecords",
                    "xray:PutTraceSegments",
                }


def test_no_function_can_overwrite_or_delete_a_segment_or_reach_anothers(prod):
    writers = {}
    for module, function in functions(prod).items():
        for statement in (each for each in statements(prod, function) if "JournalBucket" in json.dumps(each)):
            actions = set(listed(statement["Action"]))
            if actions - {"s3:GetObject", "s3:ListBucket"} - {each for each in actions if not each.startswith("s3")}:
                assert (actions, statement["Condition"]) == ({"s3:PutObject"}, {"Null": {"s3:if-none-match": "false"}})
                writers[module] = {resource_name(prod, arn).split("/")[1] for arn in listed(statement["Resource"])}
    assert writers == {
        "relay": {"firstleg"},
        "finance_worker": {"finance"},
        "shore_worker": {"vessel", "fleet"},
        "operations": {"access"},
        "operations_worker": {"access"},
    }
    assert of_kind(prod, "S3::Bucket")["JournalBucket"]["VersioningConfiguration"] == {"Status": "Enabled"}


def needs(call):
    """Each action that IAM checks for a call, with its resource as `resource_name` spells it."""
    _, service, method, request = call
    verb = {"list_objects_v2": "list_bucket", "delete_objects": "delete_object", "invoke": "invoke_function"}
    action = f"{service}:{verb.get(method, method).removesuffix('_batch').title().replace('_', '')}"
    match request:
        case {"TransactItems": parts}:
            return {
                (f"dynamodb:{kind}Item", f"{part['TableName'].title()}Table")
                for one in parts
                for kind, part in one.items()
            }
        case {"RequestItems": tables}:
            resources = [f"{name.title()}Table" for name in tables]
        case {"TableName": name}:
            resources = [f"{name.title()}Table" + (f"/index/{request['IndexName']}" if "IndexName" in request else "")]
        case {"QueueUrl": name}:
            queues = {"firstleg": "FirstlegRetry", "finance": "FinanceRetry", "vessel": "VesselJobs", "erp": "ErpPosts"}
            resources = [queues.get(name, name.title().replace("-", ""))]
        case {"SecretId": name}:
            resources = [f"{name.title()}Secret"]
        case {"FunctionName": name}:
            resources = [name]
        case {"MetricDataQueries": _}:
            resources = ["*"]
        case {"Bucket": "journal", "Key": key}:
            resources = [f"JournalBucket/{key}"]
        case {"Prefix": _}:
            resources = ["VesselBucket"]
        case _:
            resources = [f"VesselBucket/{one['Key']}" for one in request.get("Delete", {}).get("Objects", [request])]
    return {(action, resource) for resource in resources}


def resource_name(template, arn):
    """A logical ID, or a function's module, and what follows it in the ARN."""
    match arn:
        case {"Fn::Join": [_, parts]}:
            return "".join(resource_name(template, part) for part in parts)
        case {"Fn::GetAtt": [name, _]} | {"Ref": name}:
            function = of_kind(template, "Lambda::Function").get(name)
            return function["Handler"].split(".")[1] if function else name
    return arn


def test_each_role_allows_every_call_that_its_function_makes(prod, tmp_path):
    needed = {(call.function, *need) for call in recorded_calls(tmp_path) for need in needs(call)}
    allowed = {
        (module, action, resource_name(prod, arn))
        for module, function in functions(prod).items()
        for statement in statements(prod, function)
        for action in listed(statement["Action"])
        for arn in listed(statement["Resource"])
    }
    denied = {
        need for need in needed if not any(need[:2] == one[:2] and fnmatchcase(need[2], one[2]) for one in allowed)
    }
    assert ({need[0] for need in needed}, denied) == (set(functions(prod)), set())


def test_each_queues_consumer_has_an_alarm_on_dropped_invocations(prod):
    alarms = [alarm for alarm in alarms_of(prod).values() if alarm["MetricName"] == "RecursiveInvocationsDropped"]
    watched = {alarm["Dimensions"][0]["Value"]["Ref"] for alarm in alarms}
    assert watched == {mapping["FunctionName"]["Ref"] for mapping in mappings(prod, "Arn")}


def test_the_age_of_waiting_work_is_our_own_metric(prod):
    alarm = alarms_of(prod)["oldest-waiting"]
    assert (alarm["Namespace"], alarm["MetricName"]) == ("Towline", "OldestWaitingSeconds")


def test_functions_run_python_315_on_arm_with_no_reserved_concurrency(prod):
    for function in functions(prod).values():
        assert (function["Runtime"], function["Architectures"]) == ("python3.15", ["arm64"])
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
    assert queues["FirstlegRetry"]["RedrivePolicy"] == {"deadLetterTargetArn": target, "maxReceiveCount": 1000}
    assert queues["FinanceRetry"]["RedrivePolicy"] == {"deadLetterTargetArn": target, "maxReceiveCount": 1000}
    assert queues["FeesDlq"]["MessageRetentionPeriod"] == 14 * 86400


def test_posts_to_the_erp_have_consumers_of_their_own(prod):
    queues = [mapping["EventSourceArn"]["Fn::GetAtt"][0] for mapping in mappings(prod, "Arn")]
    assert sorted(queues) == ["ErpPosts", "FinanceRetry", "FirstlegRetry", "VesselJobs"]


def test_dead_letter_alarm_counts_visible_messages(prod):
    alarm = alarms_of(prod)["fees-dead-letters"]
    assert (alarm["MetricName"], alarm["TreatMissingData"]) == ("ApproximateNumberOfMessagesVisible", "notBreaching")
    assert alarm["Dimensions"] == [{"Name": "QueueName", "Value": {"Fn::GetAtt": ["FeesDlq", "QueueName"]}}]


def test_each_alarm_notifies_the_topic_and_names_its_runbook_section(prod):
    (topic,) = of_kind(prod, "SNS::Topic")
    named = set()
    for name, alarm in alarms_of(prod).items():
        section = alarm["AlarmDescription"].partition("docs/runbook.md#")[2]
        assert alarm["AlarmActions"] == [{"Ref": topic}]
        assert name.startswith(section)
        named.add(section)
    assert named == set(re.findall(r"(?m)^## (\S+)$", (ROOT / "docs/runbook.md").read_text()))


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


def test_cdk_nag_finds_only_what_is_waived(app, tmp_path):
    from aws_cdk import Stack, aws_sqs
    from cdk_nag import AwsSolutionsChecks

    from towline_infra.cloud.stack import new_app

    def findings(scope):
        violations = AwsSolutionsChecks(scope).validate_scope(scope).violations
        return [(one.rule_name, where.construct_path) for one in violations for where in one.violating_resources]

    careless = new_app(tmp_path)
    aws_sqs.Queue(Stack(careless, "careless"), "Queue")
    assert findings(careless)
    assert findings(app) == []


def test_cfn_lint_passes(app, templates):
    ignored = "W3005"  # CDK names a function's role in DependsOn as well as in Role, which is redundant and harmless
    files = [template_file(app, name) for name in templates]
    command = [Path(sys.executable).with_name("cfn-lint"), "--ignore-checks", ignored, "--template", *files]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_each_schedule_has_an_alarm_that_rings_on_silence(prod):
    silent = [alarm for name, alarm in alarms_of(prod).items() if name.startswith("silent-sweeper")]
    assert len(silent) == len(of_kind(prod, "Events::Rule")) == 4
    assert {(one["ComparisonOperator"], one["TreatMissingData"]) for one in silent} == {
        ("LessThanThreshold", "breaching")
    }


def test_the_one_dashboard_shows_every_alarm(prod):
    (dashboard,) = of_kind(prod, "CloudWatch::Dashboard").values()
    assert all(f'"{alarm}"' in json.dumps(dashboard) for alarm in of_kind(prod, "CloudWatch::Alarm"))


def test_a_block_sets_thresholds_and_recipients(templates):
    alarms = alarms_of(templates["tuned"])
    assert (alarms["stream-lag-relay"]["Threshold"], alarms["silent-vessel"]["Threshold"]) == (7000, 3600)
    assert [one["Endpoint"] for one in of_kind(templates["tuned"], "SNS::Subscription").values()] == TUNED[
        "alarm_emails"
    ]


def test_only_functions_that_call_out_join_the_vpc(templates):
    tuned = templates["tuned"]
    for module, function in functions(tuned).items():
        joins = module in ("relay", "snapshot", "shore_worker")
        wanted = {"SubnetIds": ["subnet-0123abcd"], "SecurityGroupIds": ["sg-0123abcd"]}
        assert function.get("VpcConfig") == (wanted if joins else None)
        assert ("ec2:CreateNetworkInterface" in json.dumps(statements(tuned, function))) is joins


def test_a_name_whose_alarms_another_environment_would_list_is_refused():
    with pytest.raises(Invalid, match="Rename the environment 'dev-2'"):
        read_environment("dev-2", {"dev": {}, "dev-2": {}})


def test_settings_of_any_size_travel_with_the_code_and_leave_lambdas_environment_small(prod, tmp_path):
    from towline_infra.cloud.stack import TowlineStack, new_app

    settings, packages = Settings(retry=Retry(delays=[1000.5] * 3000)), empty_packages(tmp_path / "packages")
    TowlineStack(new_app(tmp_path / "assembly"), read_environment("prod", BLOCKS)[0], packages, settings)
    assert Settings.model_validate_json((packages.code / "towline_functions/settings.json").read_bytes()) == settings
    longest_reference = "x" * 160  # a queue's URL, with a name of 80 characters
    for function in functions(prod).values():
        variables = function["Environment"]["Variables"]
        resolved = {name: value if isinstance(value, str) else longest_reference for name, value in variables.items()}
        assert (variables["TOWLINE_SETTINGS"], len(json.dumps(resolved)) <= 4096) == ("", True)


def test_a_part_brings_its_own_tables_functions_and_alarms_and_no_others(templates, prod):
    for kind in ("DynamoDB::Table", "Lambda::Function", "CloudWatch::Alarm", "SQS::Queue"):
        fees, vessels, both = (set(of_kind(each, kind)) for each in (templates["fees"], templates["vessels"], prod))
        assert (fees | vessels, fees < both, vessels < both) == (both, True, True)
    assert ("rejections" in alarms_of(templates["vessels"]), "silent-vessel" in alarms_of(templates["fees"])) == (
        False,
        False,
    )


def test_ships_are_given_the_domain_and_the_relay_does_not_wait_for_its_dns(templates):
    assert read_environment("tuned", {"tuned": TUNED})[1].vessel.url == "https://towline.example.com"
    assert "execute-api" in json.dumps(functions(templates["tuned"])["relay"]["Environment"]["Variables"]["API_URL"])
    assert len(of_kind(templates["tuned"], "ApiGateway::BasePathMapping")) == 1


def test_the_stage_is_throttled_traced_and_logs_each_path(prod):
    (stage,) = of_kind(prod, "ApiGateway::Stage").values()
    assert (stage["MethodSettings"][0]["ThrottlingRateLimit"], stage["TracingEnabled"]) == (100, True)
    assert json.loads(stage["AccessLogSetting"]["Format"])["path"] == "$context.path"
    traced = {module for module, function in functions(prod).items() if "TracingConfig" in function}
    assert traced == {"firstleg", "finance", "operations", "shore", "erp"}


def test_no_level_turns_green_for_lack_of_data_and_bugs_and_throttles_ring(prod):
    alarms = alarms_of(prod)
    levels = [each for each in alarms.values() if (each["Namespace"], each["Statistic"]) == ("Towline", "Maximum")]
    assert [each["TreatMissingData"] for each in levels] == ["ignore"] * 6
    assert [alarms[name]["Threshold"] for name in ("internal-errors", "throttles")] == [1, 1]
