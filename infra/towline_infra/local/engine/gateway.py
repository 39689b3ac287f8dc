"""The template's REST API at `/`, with the events and replies of API Gateway's Lambda proxy integration."""

import asyncio
import json
import time
import uuid
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from towline_infra.local.engine.deployment import Deployment
from towline_infra.local.engine.functions import PAYLOAD_BYTES, Function
from towline_infra.local.engine.metrics import record
from towline_infra.local.engine.serving import Receive, Scope, Send, respond

INTEGRATION_SECONDS = 29
_GREEDY = "{proxy+}"

Reply = tuple[int, list[tuple[str, str]], bytes]


@dataclass(frozen=True)
class _Route:
    resource: str
    method: str
    function: Function

    def parameters(self, method: str, path: str) -> dict[str, str] | None:
        """The path's parameters, if the request is for this route."""
        if self.method not in ("ANY", method):
            return None
        prefix = self.resource.removesuffix(_GREEDY)
        if prefix == self.resource:
            return {} if path == prefix else None
        return {"proxy": path.removeprefix(prefix)} if path.startswith(prefix) and path != prefix else None


class Gateway:
    def __init__(self, deployment: Deployment, functions: Mapping[str, Function]) -> None:
        (self._api,) = deployment.of_kind("ApiGateway::RestApi")
        self._stage = deployment.of_kind("ApiGateway::Stage")[0].properties["StageName"]
        self._errors = {
            response.properties["ResponseType"]: response.properties
            for response in deployment.of_kind("ApiGateway::GatewayResponse")
        }
        parts = {part.physical_id: part.properties for part in deployment.of_kind("ApiGateway::Resource")}

        def path_of(part: str) -> str:
            return f"{path_of(parts[part]['ParentId'])}/{parts[part]['PathPart']}" if part in parts else ""

        routes = [
            _Route(
                path_of(method.properties["ResourceId"]) or "/",
                method.properties["HttpMethod"],
                functions[method.properties["Integration"]["Uri"].split("/")[-2]],
            )
            for method in deployment.of_kind("ApiGateway::Method")
        ]
        self._routes = sorted(routes, key=lambda route: (route.resource.endswith(_GREEDY), -len(route.resource)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await _read_body(receive)
        if body is None:
            return
        status, headers, answer = await self._answer(scope, body, str(uuid.uuid4()))
        if status >= 400:
            record("AWS/ApiGateway", f"{status // 100}XXError", 1, {"ApiName": self._api.properties["Name"]})
        await respond(send, status, headers, answer)

    async def _answer(self, scope: Scope, body: bytes, request_id: str) -> Reply:
        path = scope["raw_path"].decode("latin-1")
        for route in self._routes:
            if (parameters := route.parameters(scope["method"], path)) is not None:
                break
        else:
            return self._error("MISSING_AUTHENTICATION_TOKEN", 403, "No such route", request_id)
        event = json.dumps(self._event(scope, path, route, parameters, body, request_id)).encode()
        if len(event) > PAYLOAD_BYTES:
            return self._error("REQUEST_TOO_LARGE", 413, "Request Too Long", request_id)
        try:
            outcome = await asyncio.wait_for(route.function.invoke(event), INTEGRATION_SECONDS)
        except TimeoutError:
            return self._error("INTEGRATION_TIMEOUT", 504, "Endpoint request timed out", request_id)
        reply = None if outcome.failed else _reply(outcome.payload)
        return reply or self._error("DEFAULT_5XX", 502, "Internal server error", request_id)

    def _event(
        self, scope: Scope, path: str, route: _Route, parameters: dict[str, str], body: bytes, request_id: str
    ) -> dict[str, Any]:
        headers: dict[str, list[str]] = {}
        for name, value in scope["headers"]:
            headers.setdefault(name.decode("latin-1"), []).append(value.decode("latin-1"))
        query = parse_qs(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        return {
            "resource": route.resource,
            "path": path,
            "httpMethod": scope["method"],
            "headers": _last_values(headers),
            "multiValueHeaders": headers or None,
            "queryStringParameters": _last_values(query),
            "multiValueQueryStringParameters": query or None,
            "pathParameters": parameters or None,
            "stageVariables": None,
            "requestContext": {
                "apiId": self._api.physical_id,
                "stage": self._stage,
                "requestId": request_id,
                "requestTimeEpoch": int(time.time() * 1000),
                "resourcePath": route.resource,
                "httpMethod": scope["method"],
                "path": path,
                "protocol": "HTTP/1.1",
                "identity": {"sourceIp": scope["client"][0]},
            },
            "body": b64encode(body).decode() or None,
            "isBase64Encoded": bool(body),
        }

    def _error(self, kind: str, status: int, message: str, request_id: str) -> Reply:
        """The gateway's own answer, as the template words it."""
        response = self._errors.get(kind) or self._errors[f"DEFAULT_{status // 100}XX"]
        body = response["ResponseTemplates"]["application/json"]
        body = body.replace("$context.error.messageString", json.dumps(message))
        body = body.replace("$context.requestId", request_id)
        return int(response.get("StatusCode", status)), [("Content-Type", "application/json")], body.encode()


async def _read_body(receive: Receive) -> bytes | None:
    """None if the client left. What is beyond the limit is read and dropped, so that the client hears the refusal."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        if len(body) <= PAYLOAD_BYTES:
            body += message["body"]
        if not message["more_body"]:
            return bytes(body)
    return None


def _last_values(values: dict[str, list[str]]) -> dict[str, str] | None:
    return {name: several[-1] for name, several in values.items()} or None


def _reply(payload: bytes) -> Reply | None:
    """None if the function did not answer in the form of a proxy integration."""
    try:
        reply = json.loads(payload)
        headers = {name: [value] for name, value in (reply.get("headers") or {}).items()}
        headers.update(reply.get("multiValueHeaders") or {})
        lines = [(name, str(value)) for name, values in headers.items() for value in values]
        body = reply.get("body") or ""
        return int(reply["statusCode"]), lines, b64decode(body) if reply.get("isBase64Encoded") else body.encode()
    except ValueError, KeyError, TypeError, AttributeError:
        return None
