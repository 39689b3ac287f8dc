"""Typed calls from one function to another. A class's annotated methods are the interface."""

import json
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast, get_type_hints

from pydantic import TypeAdapter

from towline import exact_json
from towline.aws.clients import sorting_faults
from towline.errors import TowlineError, Unavailable, error_from_reply

T = TypeVar("T")


@cache
def _signature(interface: type, method: str) -> tuple[list[TypeAdapter[Any]], TypeAdapter[Any]]:
    hints = get_type_hints(getattr(interface, method), include_extras=True)
    result = TypeAdapter[Any](hints.pop("return"))
    return [TypeAdapter(hint) for hint in hints.values()], result


def serve(interface: type, target: object, event: dict[str, Any]) -> dict[str, Any]:
    """Answers a call. A result travels as text, so that the runtime's JSON cannot round its numbers."""
    parameters, _ = _signature(interface, event["call"])
    given = json.loads(event["arguments"])
    arguments = [adapter.validate_python(value) for adapter, value in zip(parameters, given, strict=True)]
    try:
        return {"result": exact_json.dumps(getattr(target, event["call"])(*arguments))}
    except TowlineError as error:
        return {"error": [error.http_status, error.code, str(error)]}


class _Remote:
    def __init__(self, interface: type, client: Any, function: str) -> None:
        self._interface, self._client, self._function = interface, client, function

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        request = json.dumps({"call": method, "arguments": exact_json.dumps(arguments)})
        with sorting_faults():
            reply = self._client.invoke(FunctionName=self._function, Payload=request.encode())
            payload = reply["Payload"].read()
        if reply.get("FunctionError"):  # Invoke answers 200 even then
            raise Unavailable(f"The function {self._function} failed; its log has the cause. Try again.")
        answer = json.loads(payload)
        if "error" in answer:
            raise error_from_reply(*answer["error"])
        result = exact_json.loads(answer["result"], max_depth=2 * exact_json.MAX_DEPTH)
        return _signature(self._interface, method)[1].validate_python(result)


def remote(interface: Callable[..., T], client: Any, function: str) -> T:
    """An object with the interface's methods, each of which invokes the function once."""
    return cast(T, _Remote(cast(type, interface), client, function))
