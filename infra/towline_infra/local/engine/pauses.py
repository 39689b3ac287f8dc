"""Keeps paused functions and disabled event sources so across a start, as AWS would."""

import sqlite3
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ministack.services import eventbridge, lambda_svc

from towline_infra.local.engine.deployment import Deployment, Resource
from towline_infra.local.engine.state import saving

# For each kind of resource: its record in ministack, and what that holds while it is paused.
_SWITCHES: dict[str, tuple[Callable[[str], dict[str, Any]], dict[str, Any]]] = {
    "AWS::Lambda::Function": (lambda name: lambda_svc._functions[name], {"concurrency": 0}),
    "AWS::Lambda::EventSourceMapping": (lambda uuid: lambda_svc._esms[uuid], {"State": "Disabled", "Enabled": False}),
    "AWS::Events::Rule": (lambda name: eventbridge._rules[f"default|{name}"], {"State": "DISABLED"}),
}


def is_paused(resource: Resource) -> bool:
    find, paused = _SWITCHES[resource.kind]
    return paused.items() <= find(resource.physical_id).items()


class DurablePauses:
    def __init__(self, state: sqlite3.Connection, deployment: Deployment) -> None:
        self._state = state
        self._resources = [resource for resource in deployment.resources if resource.kind in _SWITCHES]
        self.paused = {name for (name,) in state.execute("SELECT resource FROM paused")}
        for resource in self._resources:
            if resource.logical_id in self.paused:
                find, paused = _SWITCHES[resource.kind]
                find(resource.physical_id).update(paused)
        self._save()
        for service in (lambda_svc, eventbridge):
            service.handle_request = partial(self._handle_and_save, service.handle_request)

    async def _handle_and_save(self, handle: Callable[..., Awaitable[Any]], *request: Any) -> Any:
        try:
            return await handle(*request)
        finally:
            self._save()

    def _save(self) -> None:
        paused = {resource.logical_id for resource in self._resources if is_paused(resource)}
        if paused != self.paused:
            with saving(self._state):
                self._state.execute("DELETE FROM paused")
                self._state.executemany("INSERT INTO paused VALUES (?)", [(name,) for name in paused])
            self.paused = paused
