import io
from types import SimpleNamespace

import pytest

from tests.support.world import World
from towline.aws.clients import client
from towline.aws.remote import remote
from towline.contract.snapshot import Snapshots
from towline.errors import Unavailable


def test_clients_try_once_and_wait_seconds_not_a_minute():
    config = client("lambda", 8).meta.config
    assert (config.retries["total_max_attempts"], config.connect_timeout, config.read_timeout) == (1, 1, 8)


def test_a_function_that_fails_under_http_200_is_unavailable():
    failed = {"StatusCode": 200, "FunctionError": "Unhandled", "Payload": io.BytesIO(b'{"errorMessage": "boom"}')}
    with pytest.raises(Unavailable, match="snapshot failed"):
        remote(Snapshots, SimpleNamespace(invoke=lambda **_: failed), "snapshot").fetch([])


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
