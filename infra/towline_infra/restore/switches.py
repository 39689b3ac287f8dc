"""Pauses and starts a stack's functions and event sources.

Each has a limit: 0 while it is paused, None while it runs freely, or a function's reserved concurrency.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from towline_infra.deployed import Deployed

PAUSED = 0
CHANGING = -1
SWITCH_SECONDS = 600
WORKERS = ("operations_worker", "relay", "finance_worker", "shore_worker", "snapshot")  # each before those it invokes


class Switch(Protocol):
    def limit(self) -> int | None: ...

    def set(self, limit: int | None) -> None: ...


@dataclass(frozen=True)
class _Function:
    client: Any
    name: str

    def limit(self) -> int | None:
        reply: dict[str, int] = self.client.get_function_concurrency(FunctionName=self.name)
        return reply.get("ReservedConcurrentExecutions")

    def set(self, limit: int | None) -> None:
        with suppress(self.client.exceptions.ResourceConflictException):  # it is being updated, and is asked again
            if limit is None:
                self.client.delete_function_concurrency(FunctionName=self.name)
            else:
                self.client.put_function_concurrency(FunctionName=self.name, ReservedConcurrentExecutions=limit)


@dataclass(frozen=True)
class _Mapping:
    client: Any
    uuid: str

    def limit(self) -> int | None:
        state = self.client.get_event_source_mapping(UUID=self.uuid)["State"]
        return {"Enabled": None, "Disabled": PAUSED}.get(state, CHANGING)

    def set(self, limit: int | None) -> None:
        with suppress(self.client.exceptions.ResourceInUseException):
            self.client.update_event_source_mapping(UUID=self.uuid, Enabled=limit != PAUSED)


@dataclass(frozen=True)
class _Rule:
    client: Any
    name: str

    def limit(self) -> int | None:
        return PAUSED if self.client.describe_rule(Name=self.name)["State"] == "DISABLED" else None

    def set(self, limit: int | None) -> None:
        (self.client.disable_rule if limit == PAUSED else self.client.enable_rule)(Name=self.name)


class Switches:
    """Each goes by its logical ID."""

    def __init__(self, stack: Deployed) -> None:
        self._stack, lambda_ = stack, stack.client("lambda")
        self._switches: dict[str, Switch] = {}
        for logical_id, name in stack.resources("Events::Rule").items():
            self._switches[logical_id] = _Rule(stack.client("events"), name)
        for logical_id, uuid in stack.resources("Lambda::EventSourceMapping").items():
            self._switches[logical_id] = _Mapping(lambda_, uuid)
        self._sources = list(self._switches)

        by_module = {}
        self.function_names: dict[str, str] = {}  # by module
        for logical_id, name in stack.resources("Lambda::Function").items():
            package, _, handler = (
                lambda_.get_function_configuration(FunctionName=name).get("Handler", "").partition(".")
            )
            if package == "towline_functions":
                module = handler.removesuffix(".handler")
                by_module[module], self.function_names[module] = logical_id, name
                self._switches[logical_id] = _Function(lambda_, name)
        self._workers = [by_module.pop(module) for module in WORKERS if module in by_module]
        self._api = list(by_module.values())

    def limits(self) -> dict[str, int]:
        """Of those that have one."""
        found = {name: switch.limit() for name, switch in self._switches.items()}
        return {name: limit for name, limit in found.items() if limit is not None and limit != CHANGING}

    def running(self) -> list[str]:
        return [name for name, switch in self._switches.items() if switch.limit() != PAUSED]

    def pause(self, check: Callable[[], None]) -> None:
        """Event sources go first, so that none spends its retries on a paused function."""
        for names in (self._sources, self._api + self._workers):
            self._set(names, dict.fromkeys(names, PAUSED), check)

    def start(self, limits: Mapping[str, int], check: Callable[[], None], between: Callable[[], None]) -> None:
        """`between` runs when the workers can be invoked, and nothing else invokes them yet."""
        self._set(self._workers, limits, check)
        between()
        self._set(self._api, limits, check)
        self._set(self._sources, limits, check)

    def _set(self, names: Sequence[str], limits: Mapping[str, int], check: Callable[[], None]) -> None:
        """Returns once AWS shows each with its limit. `check` runs before every change, and may forbid it."""

        def settled(name: str) -> bool:
            switch, wanted = self._switches[name], limits.get(name)
            if (found := switch.limit()) in (wanted, CHANGING):
                return found == wanted
            check()
            switch.set(wanted)
            return switch.limit() == wanted

        def all_settled() -> bool:
            waiting = [name for name in names if not settled(name)]
            return not waiting

        self._stack.wait_for("AWS to switch the functions and event sources", all_settled, SWITCH_SECONDS)
