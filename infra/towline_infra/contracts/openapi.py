"""The OpenAPI description of every route."""

import inspect
import re
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from towline import __version__
from towline.billing.export_routes import ROUTES as EXPORTS
from towline.billing.lost_routes import ROUTES as LOST
from towline.billing.payment_routes import ROUTES as PAYMENTS
from towline.billing.routes import ROUTES as BILLING
from towline.contract.delivery import SERVICE_TOKEN_HEADER
from towline.finance.inbox_routes import ROUTES as INBOX
from towline.finance.routes import ROUTES as FINANCE
from towline.firstleg.routes import ROUTES as FIRSTLEG
from towline.operations.routes import ROUTES as OPERATIONS
from towline.operations.token_routes import ROUTES as TOKENS
from towline.vessel.shore.office_routes import ROUTES as OFFICE
from towline.vessel.shore.routes import ROUTES as SHORE
from towline.vessel.shore.routes import SHIP_ROUTES
from towline.web.routes import Content, Route

ALL_ROUTES = [
    *FIRSTLEG,
    *INBOX,
    *FINANCE,
    *BILLING,
    *PAYMENTS,
    *EXPORTS,
    *LOST,
    *OPERATIONS,
    *TOKENS,
    *SHIP_ROUTES,
    *SHORE,
    *OFFICE,
]

_FAILURES = {
    "401": "No valid credential",
    "403": "Wrong role, tenant or vessel",
    "404": "No such route or snapshot",
    "413": "Over the route's size limit",
    "503": "Try again; the request is safe to repeat",
}


def _reply(data: dict[str, Any]) -> dict[str, Any]:
    text = {"type": "string"}
    properties = {"code": text, "message": text, "data": data, "traceId": text}
    return {"type": "object", "required": list(properties), "properties": properties}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def _types(route: Route) -> dict[JsonSchemaMode, Any]:
    """Those that are JSON."""
    types: dict[JsonSchemaMode, Any] = {
        "serialization": route.gives or route.hints["return"],
        "validation": route.takes or route.hints.get("body"),
    }
    return {mode: kind for mode, kind in types.items() if kind not in (None, bytes, Content)}


def _parameters(route: Route) -> list[dict[str, Any]]:
    if "params" not in route.hints:
        return []
    schema, in_path = route.hints["params"].model_json_schema(), re.findall(r"{(\w+)}", route.path)
    return [
        {
            "name": name,
            "in": "path" if name in in_path else "query",
            "required": name in schema.get("required", ()),
            "schema": next((each for each in field.get("anyOf", ()) if each != {"type": "null"}), field),
        }
        for name, field in schema["properties"].items()
        if name not in route.fixed
    ]


def _operation(route: Route, schemas: dict[JsonSchemaMode, dict[str, Any]]) -> dict[str, Any]:
    refusal = {"not": {"properties": {"code": {"const": "200"}}}}
    answers = {"anyOf": [_reply(schemas.get("serialization", {})), _reply({}) | refusal]}
    content: dict[str, Any] = _json(answers) | ({} if "serialization" in schemas else {"*/*": {}})
    done = {"description": 'Done where `code` is "200", and otherwise refused', "content": content}
    tag = route.path.removeprefix("/internal").split("/")[1]
    scheme = {"anyone": None, "service": "serviceToken"}.get(route.access, "bearer")
    roles = [] if route.access in ("service", "token") else [route.access]
    operation: dict[str, Any] = {
        "operationId": "_".join([tag, route.handler.__name__, *map(str.lower, route.fixed.values())]),
        "tags": [tag],
        "description": inspect.getdoc(route.handler),
        "security": [{scheme: roles}] if scheme else [],
        "parameters": _parameters(route),
        "responses": {"200": done} | {status: {"$ref": f"#/components/responses/{status}"} for status in _FAILURES},
    }
    if "body" in route.hints:
        binary = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
        operation["requestBody"] = {
            "required": True,
            "content": _json(schemas["validation"]) if "validation" in schemas else binary,
        }
    return operation


def openapi() -> dict[str, Any]:
    wanted = [
        (n, mode, TypeAdapter(kind)) for n, route in enumerate(ALL_ROUTES) for mode, kind in _types(route).items()
    ]
    schemas, shared = TypeAdapter.json_schemas(wanted, ref_template="#/components/schemas/{model}")
    paths: dict[str, dict[str, Any]] = {}
    for number, route in enumerate(ALL_ROUTES):
        own = {mode: schemas[number, mode] for mode in _types(route)}
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, own)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Towline", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "responses": {
                status: {"description": why, "content": _json(_reply({}))} for status, why in _FAILURES.items()
            },
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "serviceToken": {"type": "apiKey", "in": "header", "name": SERVICE_TOKEN_HEADER},
            },
        },
    }
