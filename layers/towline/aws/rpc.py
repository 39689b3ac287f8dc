"""Typed calls from one function to another. A protocol's annotated methods are the interface."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any, cast, get_type_hints

from pydantic import TypeAdapter

from towline import exact_json
from towline.aws.clients import Throttled, retrying
from towline.budgets import RPC_RETRY_SECONDS
from towline.clock import Clock
from towline.errors import TowlineError, TransientError, Unavailable, error_from_reply


@cache
def _signature(interface: type, method: str) -> tuple[list[TypeAdapter[Any]], TypeAdapter[Any]]:
    hints = get_type_hints(getattr(interface, method), include_extras=True)
    result = TypeAdapter[Any](hints.pop("return"))
    return [TypeAdapter(hint) for hint in hints.values()], result


def serve(
    targets: Mapping[type, object],
    event: dict[str, Any],
    around: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> dict[str, Any]:
    """Answers a call from the target whose interface has the method. A result travels as text, so that the
    runtime's JSON cannot round its numbers."""
    method, given = event["call"], json.loads(event["arguments"])
    [interface] = [each for each in targets if hasattr(each, method)]
    parameters, _ = _signature(interface, method)
    arguments = [adapter.validate_python(value) for adapter, value in zip(parameters, given, strict=True)]
    try:
        with around():
            return {"result": exact_json.dumps(getattr(targets[interface], method)(*arguments))}
    except TowlineError as error:
        return {"error": [error.http_status, error.code, str(error)]}


class _Proxy:
    def __init__(self, interface: type, client: Any, function: str, clock: Clock) -> None:
        self._interface, self._client, self._function, self._clock = interface, client, function, clock

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        request = json.dumps({"call": method, "arguments": exact_json.dumps(arguments)}).encode()
        only_reads = getattr(getattr(self._interface, method), "only_reads", False)
        repeatable = TransientError if only_reads else Throttled  # after any other fault the callee may have acted
        answer = retrying(self._clock, partial(self._invoke, request), repeatable, RPC_RETRY_SECONDS)
        if "error" in answer:
            raise error_from_reply(*answer["error"])
        result = exact_json.loads(answer["result"], max_depth=2 * exact_json.MAX_DEPTH)
        return _signature(self._interface, method)[1].validate_python(result)

    def _invoke(self, request: bytes) -> Any:
        reply = self._client.invoke(FunctionName=self._function, Payload=request)
        payload = reply["Payload"].read()
        if reply.get("FunctionError"):  # Invoke answers 200 even then
            raise Unavailable(f"The function {self._function} failed; its log has the cause. Try again.")
        return json.loads(payload)


def proxy[T](interface: Callable[..., T], client: Any, function: str, clock: Clock) -> T:
    """An object with the interface's methods, each of which invokes the function."""
    return cast(T, _Proxy(cast(type, interface), client, function, clock))
