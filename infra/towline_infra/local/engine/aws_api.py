"""ministack's AWS API, open only to the keys of this start."""

import json
import os
import re
import secrets
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from ministack import app
from ministack.core import iam_actions
from ministack.core.iam_evaluator import pin_request_origin
from ministack.core.router import extract_access_key_id
from ministack.services import lambda_svc, sts

from towline_infra.local.engine.deployment import Resource
from towline_infra.local.engine.functions import PAYLOAD_BYTES, THROTTLED, Function
from towline_infra.local.engine.serving import Receive, Scope, Send, respond

_INVOKE = re.compile(r"/2015-03-31/functions/(?P<function>[^/]+)/invocations")
_CONCURRENCY = re.compile(r"/2017-10-31/functions/(?P<function>[^/]+)/concurrency")
_SQS_BATCH = re.compile(r"^(sqs:\w+)Batch$")
_JSON = {"Content-Type": "application/json"}


class AwsApi:
    """Left alone, ministack takes well-known keys for root, and resets itself for anyone who asks."""

    def __init__(self) -> None:
        self._root_key = os.environ["AWS_ACCESS_KEY_ID"]
        # Loopback counts as TLS, for the policies that deny everything else.
        app.pin_request_origin = lambda address, _: pin_request_origin(address, True)
        # IAM has no actions for SQS's batch calls: AWS allows each by the action of its single form.
        action_of = iam_actions.extract_iam_action
        iam_actions.extract_iam_action = lambda *request: _SQS_BATCH.sub(r"\1", action_of(*request) or "") or None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        key = extract_access_key_id({"authorization": authorization}, parse_qs(scope["query_string"].decode("latin-1")))
        if (key == self._root_key or key in sts._sessions) and not scope["path"].startswith("/_"):
            await app.app(scope, receive, send)
        else:
            refusal = {"__type": "UnrecognizedClientException", "message": "This key was not issued by this stack."}
            await respond(send, 403, list(_JSON.items()), json.dumps(refusal).encode())

    def assume_role_of(self, function: Resource) -> dict[str, str]:
        """Issues credentials, as the environment variables that Lambda would set."""
        _, _, _, _, account, path = function.properties["Role"].split(":")
        role = path.rpartition("/")[2]
        key, secret, token = "ASIA" + secrets.token_hex(12).upper(), secrets.token_hex(20), secrets.token_hex(20)
        session = {
            "Arn": f"arn:aws:sts::{account}:assumed-role/{role}/{function.physical_id}",
            "UserId": f"{role}:{function.physical_id}",
            "SecretAccessKey": secret,
            "SessionToken": token,
        }
        sts.register_session(key, session)
        return {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": token}


def route_invocations(functions: Mapping[str, Function]) -> None:
    """Sends the Invoke calls that IAM has allowed to these functions, which are known by name and by ARN.

    A request that pauses a function is answered when its calls have ended, so nobody need wait out its timeout.
    """
    handle = lambda_svc.handle_request

    async def handle_and_drain(method: str, path: str, *request: Any) -> Any:
        reply = await handle(method, path, *request)
        limited = _CONCURRENCY.fullmatch(path)
        function = functions.get(limited["function"]) if limited else None
        if function and function.paused:
            await function.drain()
        return reply

    async def invoke_or_handle(method: str, path: str, headers: dict[str, str], body: bytes, query: Any) -> Any:
        called = _INVOKE.fullmatch(path)
        function = functions.get(called["function"]) if called else None
        if function is None:
            return await handle_and_drain(method, path, headers, body, query)
        if len(body) > PAYLOAD_BYTES:
            refusal = json.dumps({"message": f"Request must be smaller than {PAYLOAD_BYTES} bytes"}).encode()
            return 413, {**_JSON, "X-Amzn-ErrorType": "RequestTooLargeException"}, refusal
        running = function.invoke(body or b"{}")
        if headers.get("x-amz-invocation-type") == "Event":
            return 202, {}, b""
        outcome = await running
        if outcome is THROTTLED:
            reason = {"message": "Rate Exceeded.", "Reason": "ReservedFunctionConcurrentInvocationLimitExceeded"}
            return 429, {**_JSON, "X-Amzn-ErrorType": "TooManyRequestsException"}, json.dumps(reason).encode()
        return 200, {**_JSON, **({"X-Amz-Function-Error": "Unhandled"} if outcome.failed else {})}, outcome.payload

    lambda_svc.handle_request = invoke_or_handle
