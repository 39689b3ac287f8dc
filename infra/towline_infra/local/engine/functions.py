"""Invokes the template's functions, each under its own role and timeout."""

import asyncio
import json
import os
import signal
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from towline.errors import TowlineError
from towline_infra.local.engine.deployment import Resource
from towline_infra.local.engine.logs import FunctionLog
from towline_infra.local.engine.metrics import record
from towline_infra.local.engine.pauses import is_paused
from towline_infra.local.engine.runtime import HEADER, frame

PAYLOAD_BYTES = 6 * 1024 * 1024  # Lambda's limit, each way
USUAL_WORKERS = 2
MOST_WORKERS = 32
STALL_SECONDS = 0.25
IDLE_WORKER_SECONDS = 60
LOG_LINE_BYTES = 256 * 1024


@dataclass(frozen=True)
class Outcome:
    payload: bytes
    failed: bool = False

    @classmethod
    def failure(cls, kind: str, message: str) -> Self:
        return cls(json.dumps({"errorType": kind, "errorMessage": message}).encode(), failed=True)


THROTTLED = Outcome.failure("TooManyRequestsException", "Rate Exceeded.")


class _Output(asyncio.Protocol):
    """Hands on a process's output line by line."""

    def __init__(self, take: Callable[[str], None]) -> None:
        self._take = take
        self._rest = b""

    def data_received(self, data: bytes) -> None:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[:LOG_LINE_BYTES]
        for line in lines:
            self._take(line.decode(errors="replace"))


@dataclass
class _Worker:
    pid: int
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    used_at: float = 0

    async def ask(self, context: bytes, event: bytes) -> Outcome:
        self.writer.write(frame(context) + frame(event))
        failed, length = HEADER.unpack(await self.reader.readexactly(HEADER.size))
        return Outcome(await self.reader.readexactly(length), bool(failed))

    def end(self) -> None:
        if not self.reader.at_eof():
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        self.writer.close()


class Function:
    """Calls queue for a few workers, since more would only share the same cores.

    When no call has finished for STALL_SECONDS, the workers are waiting for something, perhaps for a queued call.
    Then their number doubles.
    """

    def __init__(self, resource: Resource, environment: dict[str, str], log: FunctionLog) -> None:
        self.name = resource.physical_id
        self._resource = resource
        self._environment = environment
        self._log = log
        self._timeout_seconds = int(resource.properties["Timeout"])
        self._idle: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()
        self._calls: set[asyncio.Task[Outcome]] = set()
        self._workers = 0
        self._allowed = USUAL_WORKERS
        self._progress_at = 0.0

    async def load(self, nursery: socket.socket) -> None:
        """Imports the handler, in the process that its workers are forked from."""
        handler = self._resource.properties["Handler"]
        loop = asyncio.get_running_loop()
        self._parent = await self._fork(nursery)
        order = json.dumps({"handler": handler, "environment": self._environment})
        await loop.sock_sendall(self._parent, frame(order.encode()))
        if not await loop.sock_recv(self._parent, HEADER.size):
            await asyncio.sleep(STALL_SECONDS)  # lets its traceback reach the log
            raise TowlineError(f"The function {handler} could not be loaded. {self._log.path} says why.")

    @property
    def paused(self) -> bool:
        """Its reserved concurrency is zero, so that every new call is throttled."""
        return is_paused(self._resource)

    async def drain(self) -> None:
        """Waits for the calls that have begun."""
        if self._calls:
            await asyncio.wait(self._calls)

    def invoke(self, event: bytes) -> asyncio.Future[Outcome]:
        """The call runs to its end, as on Lambda, even if the caller stops waiting."""
        if self.paused:
            refused: asyncio.Future[Outcome] = asyncio.Future()
            refused.set_result(THROTTLED)
            return refused
        call = asyncio.create_task(self._run(event))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return asyncio.shield(call)

    async def _run(self, event: bytes) -> Outcome:
        worker = await self._take_worker()
        context = {
            "function_name": self.name,
            "invoked_function_arn": self._resource.arn,
            "memory_limit_in_mb": str(self._resource.properties["MemorySize"]),
            "aws_request_id": str(uuid.uuid4()),
            "deadline": time.time() + self._timeout_seconds,
        }
        try:
            async with asyncio.timeout(self._timeout_seconds):
                outcome = await worker.ask(json.dumps(context).encode(), event)
        except TimeoutError:
            outcome = self._lose(worker, "Sandbox.Timedout", f"Task timed out after {self._timeout_seconds} seconds")
        except asyncio.IncompleteReadError, ConnectionError:
            outcome = self._lose(worker, "Runtime.ExitError", "Runtime exited without providing a reason")
        else:
            worker.used_at = self._progress_at = time.monotonic()
            self._idle.put_nowait(worker)
        if len(outcome.payload) > PAYLOAD_BYTES:
            outcome = Outcome.failure("Function.ResponseSizeTooLarge", f"The reply exceeds {PAYLOAD_BYTES} bytes")
        if outcome.failed:
            record("AWS/Lambda", "Errors", 1, {"FunctionName": self.name})
        return outcome

    def retire_idle_workers(self) -> None:
        idle = [self._idle.get_nowait() for _ in range(self._idle.qsize())]
        for rank, worker in reversed(list(enumerate(idle))):
            if rank == 0 or time.monotonic() - worker.used_at < IDLE_WORKER_SECONDS:
                self._idle.put_nowait(worker)
            else:
                self._retire(worker)

    async def _take_worker(self) -> _Worker:
        while True:
            if self._idle.empty() and self._workers < self._allowed:
                return await self._new_worker()
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    worker = await self._idle.get()
            except TimeoutError:
                if time.monotonic() - self._progress_at >= STALL_SECONDS:
                    self._allowed = min(MOST_WORKERS, max(USUAL_WORKERS, 2 * self._workers))
                    self._progress_at = time.monotonic()
                continue
            if not worker.reader.at_eof():
                return worker
            self._retire(worker)

    async def _new_worker(self) -> _Worker:
        self._workers += 1
        reader, writer = await asyncio.open_connection(sock=await self._fork(self._parent))
        pid, _ = HEADER.unpack(await reader.readexactly(HEADER.size))
        return _Worker(pid, reader, writer)

    async def _fork(self, parent: socket.socket) -> socket.socket:
        (orders, their_orders), (output, their_output) = socket.socketpair(), socket.socketpair()
        with their_orders, their_output:
            socket.send_fds(parent, [b"f"], [their_orders.fileno(), their_output.fileno()])
        await asyncio.get_running_loop().create_connection(lambda: _Output(self._say), sock=output)
        orders.setblocking(False)
        return orders

    def _say(self, line: str) -> None:
        self._log.write(self._resource.properties["Handler"].split(".")[-2], line)

    def _lose(self, worker: _Worker, kind: str, message: str) -> Outcome:
        self._retire(worker)
        self._say(message)
        return Outcome.failure(kind, message)

    def _retire(self, worker: _Worker) -> None:
        self._workers -= 1
        self._allowed = max(USUAL_WORKERS, self._workers)
        worker.end()
