"""JSON in which numbers keep their exact value, and which has one reading only."""

import re
from datetime import date
from decimal import Decimal
from typing import Any

import simplejson
from pydantic import BaseModel

from towline.errors import Invalid

MAX_DEPTH = 32
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key[:64]!r} occurs twice")
            seen.add(key)
    return members


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.__pydantic_serializer__.to_python(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} has no JSON form")


_decoder = simplejson.JSONDecoder(parse_float=Decimal, object_pairs_hook=_without_repeats)
_encoder = simplejson.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain, namedtuple_as_object=False)


def nests_deeper(value: Any, levels: int) -> bool:
    layer = [value]
    for _ in range(levels + 1):
        containers = [each for each in layer if isinstance(each, dict | list | tuple)]
        if not containers:
            return False
        layer = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    return True


def loads(data: bytes | str, what: str = "The body", max_depth: int = MAX_DEPTH) -> Any:
    """Parses UTF-8 JSON, with fractions as `Decimal`. `what` names the input in the error."""
    too_deep = f"{what} is nested deeper than {max_depth} levels."
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig")
        if not text.strip():
            raise Invalid(f"{what} is empty; JSON is expected.")
        value = _decoder.decode(text)
        if text.count("{") + text.count("[") > max_depth and nests_deeper(value, max_depth):
            raise Invalid(too_deep)
        if _SURROGATE_ESCAPE.search(text):
            dumps(value).encode()
    except UnicodeDecodeError as error:
        raise Invalid(f"{what} is not UTF-8: see byte {error.start}.") from None
    except UnicodeEncodeError:
        raise Invalid(f"{what} is not valid Unicode: it holds half of a surrogate pair.") from None
    except RecursionError:
        raise Invalid(too_deep) from None
    except ArithmeticError:
        raise Invalid(f"{what} holds a number that is out of range.") from None
    except ValueError as error:
        raise Invalid(f"{what} is not valid JSON: {error}.") from None
    return value


def dumps(value: Any) -> str:
    """Compact JSON of plain values and models."""
    return _encoder.encode(value)
