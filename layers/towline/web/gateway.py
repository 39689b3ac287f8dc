"""Serves routes from API Gateway events: credential, size, input, handler, reply, in that order.

Powertools finds the route. Its own validation is not used, because it runs before a credential is checked and reads
amounts as floats.
"""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.exceptions import NotFoundError
from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent

from towline import exact_json, telemetry
from towline.access.caller import TOWLINE, Caller
from towline.access.guard import Guard
from towline.cases.store import CaseStore
from towline.clock import Clock
from towline.contract.delivery import SERVICE_TOKEN_HEADER, TRACE_ID_PATTERN
from towline.errors import Invalid, NoSuchResource, TooLarge, TowlineError
from towline.parts import PATHS, absence
from towline.settings import Part
from towline.telemetry import logger
from towline.web.routes import Content, HttpReply, Route, Routes, Trace

_TRACE_ID = re.compile(TRACE_ID_PATTERN)
_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
MAX_REPLY_BYTES = 6_000_000
_ATTEMPT = re.compile(r"[0-9]{1,9}")
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Gateway:
    def __init__(
        self,
        services: Iterable[tuple[Routes, object]],
        guard: Guard | None,
        clock: Clock,
        cases: CaseStore | None = None,
        before_a_change: Callable[[], object] = lambda: None,
        absent_parts: Iterable[Part] = (),
    ) -> None:
        """`services` are the routes, each list with the service that its handlers call. `cases` learns of damage."""
        self._guard, self._clock, self._before_a_change = guard, clock, before_a_change
        self._absent_parts = tuple(absent_parts)
        self._reporting_damage = cases.reporting_damage if cases else nullcontext
        self._app = APIGatewayRestResolver()
        for routes, service in services:
            for route in routes:
                rule = route.path.replace("{", "<").replace("}", ">")
                self._app.route(rule, route.method)(self._endpoint(route, service))
        self._app.not_found(self._no_route)

    def __call__(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        return self._app.resolve(event | {"path": _own_path(event)}, context)

    def _no_route(self, _: NotFoundError) -> Response[Any]:
        event = self._app.current_event
        absent = (part for part in self._absent_parts if event.path.startswith(PATHS[part]))
        cause = next(map(absence, absent), "No such route. contracts/openapi.json lists the methods and paths.")
        return _response(_refusal(NoSuchResource(cause)), self._trace(event))

    def _endpoint(self, route: Route, service: object) -> Callable[..., Response[Any]]:
        return lambda **path: self._serve(route, service, path)

    def _serve(self, route: Route, service: object, path: dict[str, str]) -> Response[Any]:
        event = self._app.current_event
        if route.is_page and event.path.endswith("/"):
            return Response(308, body=b"", headers={"Location": f"../{route.path.rpartition('/')[2]}"})
        trace = self._trace(event)
        try:
            with self._reporting_damage():
                result = self._run(route, service, event, path, trace)
        except Exception as error:
            about = {"traceId": trace.id, "route": route.path}
            result = _refusal(telemetry.explained(error, **about))
            if isinstance(error, TowlineError) and error.http_status not in (200, 404):
                logger.warning("refused", extra=about | {"code": error.code})
        if isinstance(result, Content):
            return Response(200, body=result.body, headers=dict(result.headers))
        return _response(result if isinstance(result, HttpReply) else HttpReply(result), trace)

    def _run(self, route: Route, service: object, event: BaseProxyEvent, path: dict[str, str], trace: Trace) -> Any:
        given: dict[str, Any] = {
            "service": service,
            "caller": self._admit(route, event),
            "trace": trace,
        }
        body = b64decode(event.body or "") if event.is_base64_encoded else (event.body or "").encode()
        if len(body) > route.max_body_bytes:
            raise TooLarge(f"The body has {len(body):,} bytes, and this route takes {route.max_body_bytes:,}.")
        try:
            if model := route.hints.get("params"):
                query = {name: value for name, value in event.query_string_parameters.items() if value != ""}
                given["params"] = model.read(query | _decoded(path) | route.fixed)
            if model := route.hints.get("body"):
                given["body"] = body if model is bytes else model.read(_json_object(body))
        except Invalid as error:
            raise Invalid(str(error), code=route.invalid_code, problems=error.problems) from None
        if route.method != "GET":
            self._before_a_change()
        return route.handler(**{name: given[name] for name in route.hints if name != "return"})

    def _admit(self, route: Route, event: BaseProxyEvent) -> Caller:
        if route.access == "anyone":
            return TOWLINE
        assert self._guard is not None, "only open routes can be served without a guard"
        if route.access == "service":
            return self._guard.service(event.headers.get(SERVICE_TOKEN_HEADER, ""))
        caller = self._guard.bearer(event.headers.get("Authorization", ""))
        if route.access != "token":
            caller.must_have(route.access, only_reads=route.method == "GET")
        if route.shared:
            caller.must_span_tenants()
        return caller

    def _trace(self, event: BaseProxyEvent) -> Trace:
        trace_id, attempt = event.headers.get("X-Trace-Id", ""), event.headers.get("X-Attempt", "")
        if not trace_id and (parent := _TRACEPARENT.match(event.headers.get("traceparent", ""))):
            trace_id = parent[1]
        return Trace(
            trace_id if _TRACE_ID.fullmatch(trace_id) else self._clock.random_id(),
            int(attempt) if _ATTEMPT.fullmatch(attempt) else None,
        )


def _own_path(event: dict[str, Any]) -> str:
    """The path without a custom domain's base path, which API Gateway leaves in front of it."""
    path, fixed = str(event["path"]), str(event.get("resource") or "").removesuffix("/{proxy+}")
    if fixed.strip("/"):
        return path[max(f"{path}/".find(f"{fixed}/"), 0) :]
    proxy = (event.get("pathParameters") or {}).get("proxy", "")
    return f"/{proxy}" if not fixed and proxy and path.endswith(f"/{proxy}") else path


def _decoded(path: dict[str, str]) -> dict[str, str]:
    try:
        return {name: unquote(value, errors="strict") for name, value in path.items()}
    except UnicodeDecodeError:
        raise Invalid("An ID in the path is not percent-encoded UTF-8.") from None


def _json_object(body: bytes) -> dict[str, Any]:
    value = exact_json.loads(body) if body else {}
    if not isinstance(value, dict):
        raise Invalid("The body must be a JSON object.")
    return value


def _refusal(error: TowlineError) -> HttpReply:
    beside = {"problems": [each.as_json() for each in error.problems]} if error.problems else {}
    return HttpReply(error.data, error.code, str(error), error.http_status, beside)


def _response(reply: HttpReply, trace: Trace) -> Response[Any]:
    """As text, which API Gateway passes on whatever the caller accepts. Only what the runtime's escaping might
    take past Lambda's limit goes as bytes."""
    body = {"code": reply.code, "message": reply.message, "data": reply.data, "traceId": trace.id} | reply.beside
    text = exact_json.dumps(body)
    fits = 12 * len(text) < MAX_REPLY_BYTES or len(json.dumps(text)) < MAX_REPLY_BYTES
    return Response(
        reply.http_status, "application/json; charset=utf-8", text if fits else text.encode(), dict(_HEADERS)
    )
