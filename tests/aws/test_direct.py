"""The direct clients say what boto3 says, and hear what it hears. The store tests also run on them."""

import json
from datetime import UTC, datetime

import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from tests.support.stack import loopback_server
from towline.aws.clients import TransientError, sorting_faults
from towline.aws.direct import Account, DirectDynamoDb, DirectLambda, DirectSecrets

KEYS = Credentials("testing", "testing", "session")
DIRECT = {each.SERVICE: each for each in (DirectDynamoDb, DirectLambda, DirectSecrets)}
ITEM = {"pk": {"S": "海运"}, "z": {"B": bytes(range(256))}, "v": {"N": "1"}}


@pytest.fixture
def server():
    def handle(request):
        handle.seen.append((request.path, request.headers, request.rfile.read(int(request.headers["Content-Length"]))))
        request.wfile.write(handle.answer)

    handle.seen, handle.answer = [], b"HTTP/1.0 200 OK\r\n\r\n{}"
    with loopback_server(handle) as handle.url:
        yield handle


def both(server, service):
    config = boto3.session.Config(retries={"total_max_attempts": 1}, proxies={})
    client = boto3.client(service, endpoint_url=server.url, config=config)
    return client, DIRECT[service](Account("us-east-1", KEYS, emulator=server.url))


def test_requests_are_boto3s_and_are_signed_as_they_are_sent(server):
    for client in both(server, "dynamodb"):
        client.transact_write_items(TransactItems=[{"Put": {"TableName": "t", "Item": ITEM}}], ClientRequestToken="1")
    for client in both(server, "lambda"):
        client.invoke(FunctionName="arn:aws:lambda:us-east-1:1:function:f", Payload=b"{}")
    for client in both(server, "secretsmanager"):
        client.get_secret_value(SecretId="s")
    said = [
        (path, headers["X-Amz-Target"], headers["Content-Type"], json.loads(body))
        for path, headers, body in server.seen
    ]
    assert said[0::2] == said[1::2]
    for service, (path, headers, body) in zip(DIRECT, server.seen[1::2], strict=True):
        signed = headers["Authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
        request, signer = (
            AWSRequest("POST", server.url + path, {name: headers[name] for name in signed}, body),
            SigV4Auth(KEYS, service, "us-east-1"),
        )
        request.context["timestamp"] = headers["X-Amz-Date"]
        assert headers["Authorization"].endswith(
            signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        )
        assert ("x-amz-security-token" in signed, headers["X-Amz-Date"][:4]) == (True, str(datetime.now(UTC).year))


def test_errors_read_as_boto3s(server):
    body = {
        "__type": "com.amazonaws.dynamodb.v20120810#TransactionCanceledException",
        "CancellationReasons": [{"Code": "None"}],
    }
    server.answer, heard = b"HTTP/1.0 400 Bad\r\n\r\n" + json.dumps(body).encode(), []
    for client in both(server, "dynamodb"):
        with pytest.raises(ClientError) as caught:
            client.transact_write_items(TransactItems=[{}])
        heard.append((caught.value.response["Error"]["Code"], caught.value.response["CancellationReasons"]))
    assert heard[0] == heard[1]
    server.answer = b"HTTP/1.0 200 OK\r\nX-Amz-Function-Error: Unhandled\r\n\r\n{}"
    assert [client.invoke(FunctionName="f", Payload=b"{}")["FunctionError"] for client in both(server, "lambda")] == [
        "Unhandled"
    ] * 2


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.0 429 Slow\r\nX-Amzn-ErrorType: TooManyRequestsException:detail\r\n\r\n{}",
        b"HTTP/1.0 502 Bad\r\n\r\n<html>",
        b"HTTP/1.0 200 OK\r\nx-amz-crc32: 1\r\n\r\n{}",
        b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n{",
        b"",
    ],
)
def test_a_throttle_or_a_broken_reply_passes(server, answer):
    server.answer = answer
    with pytest.raises(TransientError), sorting_faults():
        both(server, "dynamodb")[1].query(TableName="t")


@pytest.mark.parametrize("service", DIRECT)
@pytest.mark.parametrize(("region", "suffix"), [("eu-central-1", "amazonaws.com"), ("cn-north-1", "amazonaws.com.cn")])
def test_the_address_is_the_one_that_boto3_would_use(service, region, suffix):
    assert Account(region, KEYS, suffix).url_of(service) == boto3.client(service, region).meta.endpoint_url


def test_sockets_are_set_up_as_boto3s(server):
    theirs, ours = both(server, "dynamodb")
    assert set(theirs._endpoint.http_session._socket_options) <= set(ours._http._socket_options) != set()
