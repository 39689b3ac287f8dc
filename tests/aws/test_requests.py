"""What AWS refuses and its emulators let pass. The clients do not validate, so these tests do."""

import json
import re
from pathlib import Path

import pytest
from botocore import xform_name
from botocore.session import get_session
from botocore.validate import ParamValidator

from tests.aws.scenario import RecordedWorld, fail_until_dead, recorded_calls
from tests.benchmarks.canned_aws import CONTEXT
from tests.store.test_table import Counter, bump
from towline import exact_json, telemetry
from towline.aws.metrics import Charts
from towline.aws.rpc import serve
from towline.errors import Invalid
from towline.model import Page
from towline.paging import page_of
from towline.store.records import Key, due_index_key
from towline.store.table import KeyRange

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return recorded_calls(tmp_path_factory.mktemp("ships"))


def faults(service, requests):
    model = get_session().get_service_model(service)
    shapes = {xform_name(name): model.operation_model(name).input_shape for name in model.operation_names}
    reports = (ParamValidator().validate(request, shapes[method]) for method, request in requests)
    return {report.generate_report() for report in reports if report.has_errors()}


@pytest.mark.parametrize(
    ("service", "methods"),
    [
        ("dynamodb", "batch_get_item batch_write_item delete_item put_item query scan transact_write_items"),
        ("sqs", "change_message_visibility_batch delete_message_batch receive_message send_message_batch"),
        ("s3", "delete_objects get_object list_objects_v2 put_object"),
        ("secretsmanager", "get_secret_value put_secret_value"),
        ("lambda", "invoke"),
    ],
)
def test_every_request_fits_the_api_description(calls, service, methods):
    requests = [(call.method, call.request) for call in calls if call.service == service]
    assert {method for method, _ in requests} >= set(methods.split())
    for _, request in requests:
        request.pop("ExclusiveStartKey", None)  # the backend's own, in its own form
    assert faults(service, requests) == set()


def test_the_request_for_charts_fits_the_api_description(world):
    class CloudWatch(list):
        def get_metric_data(self, **request):
            self.append(("get_metric_data", request))
            return {"MetricDataResults": []}

    Charts(requests := CloudWatch(), "towline-dev", world.clock).read(14 * 24 * 60)
    assert (len(requests), faults("cloudwatch", requests)) == (1, set())


def test_expressions_use_every_name_and_value_that_they_declare(calls):
    requests = [call.request for call in calls if call.service == "dynamodb"]
    requests += [part for each in requests for action in each.get("TransactItems", ()) for part in action.values()]
    for request in requests:
        text = " ".join(value for name, value in request.items() if name.endswith("Expression"))
        declared = {*request.get("ExpressionAttributeNames", ()), *request.get("ExpressionAttributeValues", ())}
        assert set(re.findall(r"[#:]\w+", text)) == declared
        not_reserved = {"pk", "r", "AND", "BETWEEN", "attribute_not_exists"}
        assert set(re.findall(r"(?<![#:\w])\w+", text)) <= not_reserved


@pytest.mark.parametrize("prefix", ["a" * 1020, "a" * 1021, "a" * 1022, "a" * 1023, "я" * 512, "a" + "я" * 600])
def test_a_querys_bounds_fit_a_sort_key_and_lose_no_row(world, prefix):
    def strict(proceed, request):
        assert all(0 < len(value["S"].encode()) <= 1024 for value in request["ExpressionAttributeValues"].values())
        return proceed(**request)

    table = world.tables["finance"]
    names = [name for name in (prefix[:512], prefix, prefix + "z", prefix + "я") if len(name.encode()) <= 1024]
    bump(table, *names)
    world.tap.once("query", strict)
    found = [counter.name for counter in table.partition(Counter, "counters", KeyRange.under(prefix))]
    assert found == sorted({name for name in names if name.startswith(prefix)})


@pytest.mark.parametrize("pk", ["", "я" * 1025])
def test_a_key_that_dynamodb_would_refuse_is_absent_without_asking(world, pk):
    table = world.tables["finance"]
    assert table.items([Key(pk), Key("a", pk)]) == {}
    assert list(table.partition_items(pk)) == []
    with pytest.raises(Invalid, match="cursor"):
        table.scan(json.dumps([pk, "-"]), 10)
    assert world.tap.calls == []


def test_retries_send_no_chain_of_messages_that_lambda_would_take_for_a_loop():
    world = RecordedWorld()
    fail_until_dead(world)
    sent = [call.request["QueueUrl"] for call in world.recorded if call.method == "send_message_batch"]
    assert sent == ["firstleg", "fees-dlq"]


def test_waiting_work_is_spread_over_partitions(world):
    now = world.clock.now()
    assert len({due_index_key("PENDING", str(number), now, now).partition for number in range(50)}) == 4


def test_the_fullest_page_fits_a_lambda_reply():
    class Pages:
        def page(self) -> Page[str]:
            return page_of(((str(number), '"я' * 5000) for number in range(1000)), 1000)

    reply = serve({Pages: Pages()}, {"call": "page", "arguments": "[]"})
    assert exact_json.loads(reply["result"])["nextCursor"]
    assert len(json.dumps(reply)) < 6 * 1024 * 1024


def test_no_log_line_holds_more_values_than_cloudwatch_takes(counted, capsys):
    telemetry.observed(lambda event, context: [telemetry.count("Rejections") for _ in range(250)])({}, CONTEXT)
    sizes = [len(json.loads(line)["Rejections"]) for line in capsys.readouterr().out.splitlines()]
    assert (sum(sizes), max(sizes) <= 100) == (250, True)


def test_each_test_that_the_page_on_aws_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/contributing/aws.md").read_text()))
    sources = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    assert named
    assert named - set(re.findall(r"def (test_\w+)", sources)) == set()
