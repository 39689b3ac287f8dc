"""Gives every type in the OpenAPI description a name of its own, so that a generated client reads well."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

REFERENCE = "#/components/schemas/"
Schema = dict[str, Any]


def reference(name: str) -> Schema:
    return {"$ref": REFERENCE + name}


def readable(name: str) -> str:
    """Of a model, as pydantic names it."""
    if "__" in name or "-" in name:
        raise ValueError(f"Two models share the name in {name}. Rename one.")
    return re.sub(r"^Page_(\w+)_$", r"\1Page", name)


def capitalized(name: str) -> str:
    return "".join(part[:1].upper() + part[1:] for part in name.split("_"))


def _join_choices(schema: Schema) -> None:
    """A union of fixed texts is one list of them."""
    fixed = [
        each for each in schema.get("anyOf", ()) if each.get("type") == "string" and {"enum", "const"} & each.keys()
    ]
    if len(fixed) > 1:
        texts = [text for each in fixed for text in each.get("enum") or [each["const"]]]
        schema["anyOf"] = [{"type": "string", "enum": texts}, *(each for each in schema["anyOf"] if each not in fixed)]


def _unnamed(schema: Schema, path: str) -> Iterator[tuple[Schema, str]]:
    """The enumerations and maps in a field's schema, the innermost first, each with a name for its place."""
    schema.pop("title", None)
    _join_choices(schema)
    for inner in (*schema.get("anyOf", ()), *schema.get("prefixItems", ()), schema.get("items")):
        if isinstance(inner, dict):
            yield from _unnamed(inner, path)
    for inner in (schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()):
        if isinstance(inner, dict):
            yield from _unnamed(inner, f"{path}Value")
    if "enum" in schema or schema.get("type") == "object":
        yield schema, path


def name_inner_types(fields: list[tuple[str, str, Schema]], components: dict[str, Schema]) -> None:
    """Takes each field's owner, name and schema. A type is named after its field, and its owner where that is taken."""
    found = [(owner, *each) for owner, name, schema in fields for each in _unnamed(schema, capitalized(name))]
    meanings = defaultdict(set)
    for _, schema, name in found:
        meanings[name].add(_shape(schema))
    names = {_shape(_ANY_OBJECT): "JsonObject"}
    for owner, schema, name in found:
        is_free = len(meanings[name]) == 1 and name not in (*components, *_VAGUE) and "enum" in schema
        chosen = names.setdefault(shape := _shape(schema), name if is_free else owner + name)
        if components.setdefault(chosen, json.loads(shape)) != json.loads(shape):
            raise ValueError(f"Two types would be named {chosen}.")
        beside = {key: value for key, value in schema.items() if key in _OF_THE_FIELD}
        schema.clear()
        schema |= reference(chosen) | beside


_ANY_OBJECT = {"type": "object", "additionalProperties": True}
_VAGUE = ("Format", "Kind", "Name", "Reason")
_OF_THE_FIELD = ("description", "default")


def _shape(schema: Schema) -> str:
    return json.dumps({key: value for key, value in schema.items() if key not in _OF_THE_FIELD}, sort_keys=True)
