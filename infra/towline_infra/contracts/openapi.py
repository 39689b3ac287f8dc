"""The OpenAPI description of every route."""

import inspect
import json
import re
from collections.abc import Iterator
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
from towline.firstleg.batch_routes import ROUTES as BATCHES
from towline.firstleg.routes import ROUTES as FIRSTLEG
from towline.operations.routes import ROUTES as OPERATIONS
from towline.operations.token_routes import ROUTES as TOKENS
from towline.vessel.shore.office_routes import ROUTES as OFFICE
from towline.vessel.shore.routes import ROUTES as SHORE
from towline.vessel.shore.routes import SHIP_ROUTES
from towline.web.routes import Content, Route
from towline_infra.contracts.naming import REFERENCE, capitalized, name_inner_types, readable, reference

ALL_ROUTES = [
    *FIRSTLEG,
    *BATCHES,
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


_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def _reply(data: dict[str, Any], code: dict[str, Any]) -> dict[str, Any]:
    text = {"type": "string"}
    properties = {"code": text | code, "message": dict(text), "data": data, "traceId": dict(text)}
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


def _operation(
    route: Route, schemas: dict[JsonSchemaMode, dict[str, Any]], components: dict[str, Any]
) -> dict[str, Any]:
    """Adds the type of its reply to the components."""
    content: dict[str, Any] = _BINARY | _json(reference("Refusal")) | {"*/*": {}}
    if data := schemas.get("serialization"):
        model = next(each["$ref"] for each in (data, *data.get("anyOf", ())) if "$ref" in each)
        name = f"{model.removeprefix(REFERENCE)}Reply"
        components[name] = _reply(data, {"const": "200"})
        content = _json({"anyOf": [reference(name), reference("Refusal")]})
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
        operation["requestBody"] = {
            "required": True,
            "content": _json(schemas["validation"]) if "validation" in schemas else _BINARY,
        }
    return operation


def _renamed(schema: dict[str, Any]) -> Any:
    return json.loads(re.sub(rf'(?<={REFERENCE})[^"]+', lambda found: readable(found[0]), json.dumps(schema)))


def _fields(components: dict[str, Any], paths: dict[str, dict[str, Any]]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for owner, model in components.items():
        yield from ((owner, name, schema) for name, schema in model.get("properties", {}).items())
    for operation in (each for path in paths.values() for each in path.values()):
        owner = capitalized(operation["operationId"].partition("_")[2])
        yield from ((owner, each["name"], each["schema"]) for each in operation["parameters"])
        if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            yield owner, "body", body["schema"]


def openapi() -> dict[str, Any]:
    wanted = [
        (n, mode, TypeAdapter(kind)) for n, route in enumerate(ALL_ROUTES) for mode, kind in _types(route).items()
    ]
    schemas, shared = TypeAdapter.json_schemas(wanted, ref_template="#/components/schemas/{model}")
    components = {readable(name): _renamed(each) | {"title": readable(name)} for name, each in shared["$defs"].items()}
    components["Refusal"] = _reply({}, {"not": {"const": "200"}})
    paths: dict[str, dict[str, Any]] = {}
    for number, route in enumerate(ALL_ROUTES):
        own = {mode: _renamed(schemas[number, mode]) for mode in _types(route)}
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, own, components)
    name_inner_types(list(_fields(components, paths)), components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Towline", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.items())),
            "responses": {
                status: {"description": why, "content": _json(reference("Refusal"))}
                for status, why in _FAILURES.items()
            },
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "serviceToken": {"type": "apiKey", "in": "header", "name": SERVICE_TOKEN_HEADER},
            },
        },
    }
