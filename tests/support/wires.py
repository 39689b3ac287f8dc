"""What stands between the parts of a world: every call passes one tap, where tests watch it or break it."""

import io
import json
from base64 import b64decode
from functools import partial

import httpx
from botocore.exceptions import ReadTimeoutError

from towline_infra.contracts.samples import api_event

WRITES = ("put_item", "delete_item", "transact_write_items")


class Crash(BaseException):
    """The process dies here. No `except Exception` sees it."""


class TimedOut(Crash):
    """Lambda has stopped the function."""


class Tap:
    def __init__(self):
        self.calls, self._faults = [], []
        self.before_each_call = lambda: None

    def once(self, names, fault):
        """`fault(proceed, request)` takes the place of the next call of that name."""
        self._faults.append(((names,) if isinstance(names, str) else names, fault))

    def fail(self, names, error, after=False):
        def fault(proceed, request):
            if after:
                proceed(**request)
            raise error

        self.once(names, fault)

    def meanwhile(self, names, action):
        """Runs the action just before the next such call."""
        self.once(names, lambda proceed, request: (action(), proceed(**request))[1])

    @property
    def unspent(self):
        return len(self._faults)

    def call(self, name, proceed, request):
        self.before_each_call()
        self.calls.append(name)
        for index, (names, fault) in enumerate(self._faults):
            if name in names:
                del self._faults[index]
                return fault(proceed, request)
        return proceed(**request)


class Tapped:
    def __init__(self, client, tap):
        self._client, self._tap = client, tap

    def __getattr__(self, name):
        method = getattr(self._client, name)
        if name in ("generate_presigned_url", "get_paginator") or not callable(method):
            return method
        return lambda **request: self._tap.call(name, method, request)


class LambdaClient:
    """Over handlers in this process. Events and results pass through JSON, and the caller waits only so long."""

    def __init__(self, world, wait_seconds):
        self._world, self._wait_seconds = world, wait_seconds

    def invoke(self, FunctionName, Payload):
        with self._world.waiting(self._wait_seconds, ReadTimeoutError(endpoint_url="loopback")):
            try:
                return {
                    "Payload": io.BytesIO(json.dumps(self._world.invoke(FunctionName, json.loads(Payload))).encode())
                }
            except Crash:
                return {"FunctionError": "Unhandled", "Payload": io.BytesIO(b"{}")}


def through_gateway(handler, request):
    event = api_event(request.method, request.url.raw_path.decode(), request.read(), dict(request.headers))
    reply = handler(event)
    body = b64decode(reply["body"]) if reply["isBase64Encoded"] else reply["body"].encode()
    headers = [(name, value) for name, values in reply["multiValueHeaders"].items() for value in values]
    return httpx.Response(reply["statusCode"], headers=headers, content=body)


def http_client(tap, name, serve):
    return httpx.Client(transport=httpx.MockTransport(partial(_exchange, tap, name, serve)))


def _exchange(tap, name, serve, request):
    return tap.call(name, serve, {"request": request})
