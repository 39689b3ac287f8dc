"""The three services on every event's path, called with botocore's signer and connection pool but not its client.

Their requests are plain JSON. A boto3 client spends more CPU on walking their shapes, resolving the endpoint and
building a user agent than Towline spends on the event, and loading the clients is a large part of a cold start.
"""

import io
import json
import os
import socket
import zlib
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self
from urllib.parse import quote

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import EnvProvider
from botocore.exceptions import ClientError, HTTPClientError
from botocore.httpsession import URLLib3Session

from towline.aws.clients import CONNECT_SECONDS, READ_SECONDS

# As boto3 sets them. Without the first, a request's body waits some 40 ms behind its headers.
_SOCKET_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
_encode = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=lambda data: b64encode(data).decode()
).encode


@dataclass(frozen=True)
class Account:
    region: str
    credentials: Any
    url_suffix: str = "amazonaws.com"
    emulator: str | None = None

    @classmethod
    def of_this_function(cls) -> Self:
        """Lambda puts the region and the role's keys into the environment, and the template adds the suffix."""
        variables = os.environ
        suffix, emulator = variables["TOWLINE_URL_SUFFIX"], variables.get("AWS_ENDPOINT_URL")
        return cls(variables["AWS_REGION"], EnvProvider().load(), suffix, emulator)

    def url_of(self, service: str) -> str:
        return self.emulator or f"https://{service}.{self.region}.{self.url_suffix}"


class _Direct:
    SERVICE: ClassVar[str]

    def __init__(self, account: Account, read_seconds: float = READ_SECONDS) -> None:
        self._url, self._scope = account.url_of(self.SERVICE), (self.SERVICE, account.region)
        self._credentials = account.credentials
        self._http = URLLib3Session(timeout=(CONNECT_SECONDS, read_seconds), socket_options=_SOCKET_OPTIONS)

    def _post(self, operation: str, path: str, headers: dict[str, str], body: bytes) -> Any:
        request = AWSRequest("POST", self._url + path, headers, body)
        SigV4Auth(self._credentials.get_frozen_credentials(), *self._scope).add_auth(request)
        reply = self._http.send(request.prepare())
        if reply.status_code < 300:
            return reply
        try:
            said = dict(json.loads(reply.content))
        except (ValueError, TypeError):
            said = {}
        kind = reply.headers.get("x-amzn-errortype") or said.get("__type", "")
        error = {
            "Code": kind.partition(":")[0].rpartition("#")[2],
            "Message": said.get("message") or said.get("Message"),
        }
        raise ClientError(said | {"Error": error, "ResponseMetadata": {"HTTPStatusCode": reply.status_code}}, operation)


class _DirectJson(_Direct):
    """Has a boto3 client's methods. Binary values come back in base64, as in a stream record."""

    TARGET: ClassVar[str]
    JSON_VERSION: ClassVar[str]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method.title().replace("_", ""))

    def _call(self, operation: str, /, **request: Any) -> Any:
        headers = {
            "Content-Type": f"application/x-amz-json-{self.JSON_VERSION}",
            "X-Amz-Target": f"{self.TARGET}.{operation}",
        }
        reply = self._post(operation, "/", headers, _encode(request).encode())
        if reply.headers.get("x-amz-crc32") not in (None, str(zlib.crc32(reply.content))):
            raise HTTPClientError(error="the reply fails its checksum")
        return json.loads(reply.content)


class DirectDynamoDb(_DirectJson):
    SERVICE, TARGET, JSON_VERSION = "dynamodb", "DynamoDB_20120810", "1.0"


class DirectSecrets(_DirectJson):
    SERVICE, TARGET, JSON_VERSION = "secretsmanager", "secretsmanager", "1.1"


class DirectLambda(_Direct):
    SERVICE = "lambda"

    def invoke(self, FunctionName: str, Payload: bytes) -> dict[str, Any]:
        reply = self._post("Invoke", f"/2015-03-31/functions/{quote(FunctionName, safe='')}/invocations", {}, Payload)
        return {"Payload": io.BytesIO(reply.content), "FunctionError": reply.headers.get("x-amz-function-error")}
