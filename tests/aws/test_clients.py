import io
from contextlib import suppress
from datetime import timedelta
from types import SimpleNamespace

import boto3
import pytest
from botocore.exceptions import ConnectionClosedError, FlexibleChecksumError, ResponseStreamingError
from urllib3.exceptions import SSLError

from tests.support.fees import outbox, publish
from tests.support.memory_aws import aws_error
from tests.support.wires import Tapped
from tests.support.world import World
from towline.audit.model import AUTOMATIC
from towline.aws.bucket import Bucket
from towline.aws.clients import client, retrying
from towline.aws.rpc import proxy
from towline.aws.secret import Secret
from towline.clock import Clock
from towline.contract.snapshot import Snapshots
from towline.errors import Unavailable
from towline.operations.owners import FeeKeeper


def test_clients_try_once_and_wait_seconds_not_a_minute():
    config = client("lambda", 8).meta.config
    assert (config.retries["total_max_attempts"], config.connect_timeout, config.read_timeout) == (1, 1, 8)


def test_a_function_that_fails_under_http_200_is_unavailable():
    failed = {"StatusCode": 200, "FunctionError": "Unhandled", "Payload": io.BytesIO(b'{"errorMessage": "boom"}')}
    with pytest.raises(Unavailable, match="snapshot failed"):
        proxy(Snapshots, SimpleNamespace(invoke=lambda **_: failed), "snapshot", Clock()).fetch([])


THROTTLE, DROPPED = aws_error("TooManyRequestsException", 429), ConnectionClosedError(endpoint_url="loopback")


@pytest.mark.parametrize("fault", [THROTTLE, DROPPED])
def test_an_invocation_that_only_reads_is_made_again(world, fault):
    publish(world.api)
    world.tap.fail("invoke", fault)
    world.run()
    assert (world.tap.calls.count("invoke"), outbox(world.api)) == (2, [("DELIVERED", 1, "200")])


@pytest.mark.parametrize(("fault", "invocations"), [(THROTTLE, 2), (DROPPED, 1)])
def test_an_invocation_that_writes_is_made_again_only_after_a_throttle(world, fault, invocations):
    world.tap.fail("invoke", fault)
    with suppress(Unavailable):
        world.platform.function(FeeKeeper, "finance").resend([], AUTOMATIC)
    assert world.tap.calls.count("invoke") == invocations


def test_a_queue_sends_hides_and_deletes_more_than_one_batch(clients):
    queue = World(clients=clients).queues["fees-dlq"]
    queue.send([(str(number), 0) for number in range(12)])
    first = queue.receive(60)
    assert queue.depth() == 12
    queue.hide((message, 0) for message in first)
    again = queue.receive(60) + queue.receive(60)
    assert sorted(int(message.body) for message in again) == list(range(12))
    queue.delete(again)
    assert queue.depth() == 0


@pytest.mark.parametrize("code", ["Throttling", "RequestTimeout", "OperationAborted", "RequestThrottled"])
def test_each_services_word_for_a_transient_fault_is_retried(world, code):
    world.tap.fail("call", aws_error(code))
    assert retrying(world.clock, lambda: world.tap.call("call", lambda: "answer", {})) == "answer"


@pytest.mark.parametrize("error", [ResponseStreamingError(error=""), FlexibleChecksumError(error_msg=""), SSLError()])
def test_an_object_whose_body_breaks_off_is_read_again(world, error):
    def read():
        raise error

    world.bucket.put("key", b"whole")
    world.tap.once("get_object", lambda proceed, request: {"Body": SimpleNamespace(read=read)})
    assert world.bucket.get("key") == b"whole"


def test_a_download_url_names_the_buckets_region(world, monkeypatch):
    """Signing sends nothing."""
    monkeypatch.delenv("AWS_ENDPOINT_URL", raising=False)
    monkeypatch.setattr("boto3.DEFAULT_SESSION", boto3.Session(region_name="eu-central-2"))
    url = Bucket(client.__wrapped__("s3"), "ships", world.clock).download_url("key", "a.pdf")
    assert url.startswith("https://ships.s3.eu-central-2.amazonaws.com/key?")
    assert "X-Amz-Expires=300&" in url


def test_only_the_entries_that_a_batch_call_refused_are_sent_again(world):
    def refuse_the_first(proceed, request):
        first, *rest = request["Entries"]
        return proceed(**request | {"Entries": rest}) | {"Failed": [{"Id": first["Id"], "SenderFault": False}]}

    world.tap.once("send_message_batch", refuse_the_first)
    world.queues["finance"].send([("a", 0), ("b", 0)])
    assert [message["Body"] for message in world.messages("finance").values()] == ["b", "a"]


@pytest.fixture
def secret(world):
    return Secret(Tapped(world.clients["secretsmanager"], world.tap), "erp", world.clock)


def test_a_throttled_secret_is_read_again_and_a_denied_one_is_not(world, secret):
    world.tap.fail("get_secret_value", aws_error("ThrottlingException"))
    assert secret.read() == {"token": "erp-token-of-the-tests"}
    world.tap.fail("get_secret_value", aws_error("AccessDeniedException"))
    with pytest.raises(Unavailable, match="Secrets Manager"):
        secret.read(fresh=True)


def test_a_secret_is_cached_for_a_minute(world, secret, monkeypatch):
    def read_after(seconds):
        later = SimpleNamespace(now=lambda: start + timedelta(seconds=seconds))
        monkeypatch.setattr("aws_lambda_powertools.utilities.parameters.base.datetime", later)
        secret.read()
        return world.tap.calls.count("get_secret_value")

    start = world.clock.now()
    assert [read_after(seconds) for seconds in (0, 59, 61)] == [1, 1, 2]
