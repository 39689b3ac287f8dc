"""The local stack treats functions as AWS does."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.infra.probing import eventually


@pytest.fixture
def http(probes):
    with httpx.Client(base_url=probes.stack.url, trust_env=False, timeout=30) as client:
        yield client


@pytest.mark.parametrize(
    ("path", "module"),
    [
        ("/firstleg/v1/x", "firstleg"),
        ("/internal/firstleg/v1/x", "firstleg"),
        ("/finance/v1/x", "finance"),
        ("/internal/finance/v1/x", "finance"),
        ("/", "operations"),
        ("/financed/x", "operations"),
        ("/internal/other", "operations"),
        ("/_ministack/health", "operations"),
    ],
)
def test_each_path_reaches_its_function(http, path, module):
    assert http.get(path).json()["module"] == module


def test_path_stays_encoded_and_query_is_decoded(http):
    path = "/firstleg/a%2Fb/%2525/%23%20/%E4%B8%AD"
    event = http.get(f"{path}?id=%E4%B8%AD%2F%26&id=2&empty=", headers={"X-Mixed-case": "v"}).json()["event"]
    assert event["path"] == path
    assert event["multiValueQueryStringParameters"] == {"id": ["中/&", "2"], "empty": [""]}
    assert event["queryStringParameters"]["id"] == "2"
    assert event["headers"]["X-Mixed-case"] == "v"


def test_bodies_pass_byte_for_byte_both_ways(http):
    body = bytes(range(256)) * 4000
    assert http.post("/echo", content=body, headers={"Content-Type": "application/json"}).content == body


def test_body_beyond_lambdas_limit_is_refused_in_the_envelope(http):
    reply = http.post("/echo", content=b"x" * 5_000_000)
    assert (reply.status_code, reply.json()["code"]) == (413, "TOO-LARGE")


def test_crashed_function_is_answered_with_try_again(http):
    reply = http.get("/crash")
    assert (reply.status_code, reply.json()["code"]) == (503, "UNAVAILABLE")


def test_dead_worker_fails_its_call_and_is_replaced(probes):
    assert probes.invoke("snapshot", do="die")["FunctionError"] == "Unhandled"
    assert "FunctionError" not in probes.invoke("snapshot", do="environment")


def test_relay_is_given_the_local_address(probes):
    assert probes.ask("relay", do="environment")["API_URL"] == probes.stack.url


@pytest.mark.parametrize(
    ("module", "operation", "table", "outcome"),
    [
        ("snapshot", "get_item", "FirstlegTable", "done"),
        ("snapshot", "delete_item", "FirstlegTable", "AccessDeniedException"),
        ("finance", "get_item", "FirstlegTable", "AccessDeniedException"),
        ("finance", "delete_item", "FinanceTable", "done"),
        ("operations", "get_item", "FinanceTable", "AccessDeniedException"),
    ],
)
def test_roles_are_enforced(probes, module, operation, table, outcome):
    arguments = {"TableName": probes.stack.resources[table], "Key": {"pk": {"S": "a"}, "sk": {"S": "b"}}}
    assert probes.ask(module, do="call", service="dynamodb", operation=operation, arguments=arguments) == outcome


@pytest.mark.parametrize(
    ("service", "operation", "names", "allowed", "denied"),
    [
        ("secretsmanager", "get_secret_value", {"SecretId": "AdminSecret"}, "firstleg", "relay"),
        ("sqs", "get_queue_attributes", {"QueueUrl": "FeesDlq"}, "operations", "finance"),
        ("cloudwatch", "describe_alarms", {}, "operations", "finance"),
    ],
)
def test_a_grant_opens_a_resource_to_its_holder_only(probes, service, operation, names, allowed, denied):
    arguments = {argument: probes.stack.resources[name] for argument, name in names.items()}
    call = {"do": "call", "service": service, "operation": operation, "arguments": arguments}
    assert probes.ask(allowed, **call) == "done"
    assert "AccessDenied" in probes.ask(denied, **call)


def test_only_a_named_function_may_be_invoked(probes):
    arguments = {"FunctionName": probes.ask("finance", do="environment")["SNAPSHOT_FUNCTION"]}
    call = {"do": "call", "service": "lambda", "operation": "invoke", "arguments": arguments}
    assert probes.ask("finance", **call) == "done"
    assert probes.ask("firstleg", **call) == "AccessDeniedException"


def test_aws_api_refuses_the_emulators_well_known_key(probes):
    headers = {
        "Authorization": "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/dynamodb/aws4_request",
        "X-Amz-Target": "DynamoDB_20120810.ListTables",
    }
    assert httpx.post(probes.dynamodb.meta.endpoint_url, headers=headers, json={}, trust_env=False).status_code == 403


def test_stream_delivers_only_new_outbox_items(probes):
    probes.put("fee#filtered")
    probes.put("outbox#filtered", status="PENDING")
    probes.put("outbox#filtered", status="DELIVERED")
    probes.put("outbox#last-filtered")
    eventually(lambda: "outbox#last-filtered" in probes.streamed())
    assert [pk for pk in probes.streamed() if "filtered" in pk] == ["outbox#filtered", "outbox#last-filtered"]


def test_failing_record_is_given_up_after_its_retries(probes):
    probes.put("outbox#poison", poison="yes")
    eventually(lambda: probes.streamed().count("outbox#poison") == 3)
    probes.put("outbox#after-poison")
    eventually(lambda: "outbox#after-poison" in probes.streamed())
    assert probes.streamed().count("outbox#poison") == 3


def test_only_the_failed_message_returns_and_when_its_visibility_says(probes):
    entries = [{"Id": body, "MessageBody": body} for body in ("fail-once", "succeed")]
    probes.sqs.send_message_batch(QueueUrl=probes.stack.resources["FirstlegRetry"], Entries=entries)

    def receives(body):
        return [record["at"] for record in probes.records("relay") if record.get("body") == body]

    eventually(lambda: len(receives("fail-once")) == 2)
    first, second = receives("fail-once")
    assert second >= first + 1
    counts = probes.sqs.get_queue_attributes
    queue = {"QueueUrl": probes.stack.resources["FirstlegRetry"], "AttributeNames": ["All"]}
    eventually(lambda: counts(**queue)["Attributes"]["ApproximateNumberOfMessagesNotVisible"] == "0")
    assert len(receives("succeed")) == 1


def test_delayed_message_is_not_delivered_early(probes):
    sent = time.time()
    probes.sqs.send_message(QueueUrl=probes.stack.resources["FinanceRetry"], MessageBody="later", DelaySeconds=1)
    (record,) = eventually(lambda: probes.records("finance_worker"))
    assert record["at"] >= sent + 1


def test_schedule_starts_with_a_restart_and_goes_on_with_the_rules_input(probes):
    eventually(lambda: len(probes.calls("operations_worker")) >= 2)
    assert [call["event"] for call in probes.calls("operations_worker")[:2]] == [
        {"sweep": {"restart": True}},
        {"sweep": {}},
    ]


def test_hanging_calls_do_not_block_another(probes, tmp_path):
    gate = tmp_path / "gate"
    with ThreadPoolExecutor(6) as threads:
        try:
            for _ in range(6):
                threads.submit(probes.ask, "relay", do="wait_for", path=str(gate))
            eventually(lambda: probes.log().count(f"waiting for {gate}") == 6)
            assert "API_URL" in probes.ask("relay", do="environment")
        finally:
            gate.touch()


def test_dead_letter_alarm_follows_its_own_queue(probes):
    queue = probes.stack.resources["FeesDlq"]
    assert probes.alarm("fees-dead-letters") == "OK"
    probes.sqs.send_message(QueueUrl=queue, MessageBody="dead")
    eventually(lambda: probes.alarm("fees-dead-letters") == "ALARM")
    probes.sqs.purge_queue(QueueUrl=queue)
    eventually(lambda: probes.alarm("fees-dead-letters") == "OK")


def test_logged_metric_rings_only_the_alarm_with_its_dimensions(probes):
    for metric, service in (("AuthFailures", "another-stack"), ("Rejections", "towline-local")):
        directive = {"Namespace": "Towline", "Dimensions": [["service"]], "Metrics": [{"Name": metric}]}
        line = json.dumps({"_aws": {"CloudWatchMetrics": [directive]}, "service": service, metric: [1.0]})
        probes.ask("finance", do="say", line=line)
    eventually(lambda: probes.alarm("rejections") == "ALARM")
    assert probes.alarm("auth-failures") == "OK"


def test_token_that_a_function_prints_stays_out_of_the_log(probes):
    probes.ask("finance", do="say", line=f"leaked {probes.stack.admin_token} and {probes.stack.service_token}")
    eventually(lambda: "leaked [token] and [token]" in probes.log())


def test_a_secrets_version_is_never_overwritten(probes):
    client, name = probes.stack.aws("secretsmanager"), probes.stack.resources["ErpSecret"]
    version = {"SecretId": name, "ClientRequestToken": "1" * 32}
    client.put_secret_value(SecretString='{"token": "first"}', **version)
    with pytest.raises(client.exceptions.ResourceExistsException):
        client.put_secret_value(SecretString='{"token": "second"}', **version)
