"""Routes as data: one declaration gives a route its checks, its handler and its OpenAPI entry."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_type_hints

from towline.access.caller import Role

MAX_BODY_BYTES = 256 * 1024

Access = Role | Literal["service", "token", "anyone"]


@dataclass(frozen=True)
class Trace:
    id: str
    attempt: int | None = None


@dataclass(frozen=True)
class HttpReply:
    """For a handler that sets more of the reply than `data`."""

    data: Any = None
    code: str = "200"
    message: str = "ok"
    http_status: int = 200
    beside: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Content:
    """A reply that is not the JSON envelope."""

    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/octet-stream"})


@dataclass(frozen=True)
class Route:
    """A handler asks by name for what it needs: `service`, `caller`, `trace`, `params` (a model of the path
    and the query) and `body` (a model, or bytes)."""

    method: str
    path: str
    handler: Callable[..., Any]
    access: Access
    shared: bool = False
    """It touches what all tenants share, so a tenant's token is refused."""
    is_page: bool = False
    """Its links are relative, so its address with a closing slash leads to the one without."""
    invalid_code: str | None = None
    max_body_bytes: int = MAX_BODY_BYTES
    fixed: dict[str, str] = field(default_factory=dict)
    """Values of `params` that the path's fixed text stands for."""
    takes: Any = None
    gives: Any = None
    """The documented body and `data`, where the handler's own types are `bytes` and `HttpReply`."""

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)


class Routes(list[Route]):
    def add[F: Callable[..., Any]](self, method: str, path: str, access: Access, **options: Any) -> Callable[[F], F]:
        def register(handler: F) -> F:
            self.append(Route(method, path, handler, access, **options))
            return handler

        return register
