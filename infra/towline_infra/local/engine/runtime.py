"""The processes that run handlers.

The nursery imports the large libraries once. For each function it forks a parent, which imports the handler, and
that parent forks the function's workers. So a new worker costs a fork, not an interpreter.

A process is asked to fork by being sent two sockets: one for the child's orders, and one for its output.
"""

import gc
import importlib
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO, NoReturn

PRELOADED = (
    "aws_lambda_powertools.event_handler",
    "aws_lambda_powertools.utilities.batch",
    "httpx",
    "pydantic.main",
)
PRELOADED_SERVICES = ("dynamodb", "lambda", "secretsmanager", "sqs")

# Before each message: a number (a process ID, or whether the handler failed), and the length of what follows.
HEADER = struct.Struct("!II")

Handler = Callable[[Any, "Context"], Any]


@dataclass(frozen=True)
class Context:
    """What Lambda gives a handler beside its event."""

    function_name: str
    invoked_function_arn: str
    memory_limit_in_mb: str
    aws_request_id: str
    deadline: float
    function_version: str = "$LATEST"
    log_group_name: str = "local"
    log_stream_name: str = "local"

    def get_remaining_time_in_millis(self) -> int:
        return max(0, int((self.deadline - time.time()) * 1000))


def frame(body: bytes, number: int = 0) -> bytes:
    return HEADER.pack(number, len(body)) + body


def start_nursery() -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen([sys.executable, "-P", "-u", "-m", __name__], stdin=theirs.fileno(), stdout=sys.stderr)
    return ours


def _read(stream: BinaryIO) -> bytes:
    header = stream.read(HEADER.size)
    return stream.read(HEADER.unpack(header)[1]) if header else b""


def _serve_forks(orders: socket.socket, child: Callable[[socket.socket], None]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # children are reaped without a wait
    while descriptors := socket.recv_fds(orders, 1, 2)[1]:
        if os.fork() == 0:
            orders.close()
            _become(child, *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _become(child: Callable[[socket.socket], None], orders: int, output: int) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(output, sys.stdout.fileno())
        os.dup2(output, sys.stderr.fileno())
        os.close(output)
        child(socket.socket(fileno=orders))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _parent(orders: socket.socket) -> None:
    with orders.makefile("rb") as stream:
        function = json.loads(_read(stream))
    os.environ.update(function["environment"])
    module, _, name = function["handler"].rpartition(".")
    handler = getattr(importlib.import_module(module), name)
    orders.sendall(frame(b"", os.getpid()))
    _serve_forks(orders, lambda channel: _work(channel, handler))


def _work(orders: socket.socket, handler: Handler) -> None:
    orders.sendall(frame(b"", os.getpid()))
    stream = orders.makefile("rb")
    while context := _read(stream):
        event = _read(stream)
        try:
            reply = frame(json.dumps(handler(json.loads(event), Context(**json.loads(context)))).encode())
        except Exception as error:
            traceback.print_exc()
            reply = frame(json.dumps({"errorType": type(error).__name__, "errorMessage": str(error)}).encode(), 1)
        orders.sendall(reply)


def _preload() -> None:
    """Leaves boto3 a default session that has read the service models, and has not yet looked for credentials."""
    import boto3
    from botocore.session import Session

    for module in PRELOADED:
        importlib.import_module(module)
    reader, default = Session(), Session()
    for service in PRELOADED_SERVICES:
        reader.create_client(service)
    default.register_component("data_loader", reader.get_component("data_loader"))
    boto3.setup_default_session(botocore_session=default)
    gc.freeze()  # a collection in a worker would copy every page that it shares


def _nursery() -> None:
    try:
        _preload()
        _serve_forks(socket.socket(fileno=os.dup(sys.stdin.fileno())), _parent)
    except Exception:
        traceback.print_exc()
    finally:
        os.killpg(0, signal.SIGKILL)  # the emulator has gone, and a busy worker would not notice


if __name__ == "__main__":
    _nursery()
