"""boto3 clients that fail fast, and the one retry loop that all callers share."""

import os
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import (
    ClientError,
    ConnectionError,
    FlexibleChecksumError,
    HTTPClientError,
    IncompleteReadError,
)
from urllib3.exceptions import SSLError

from towline.budgets import AWS
from towline.clock import Clock
from towline.errors import TransientError, Unavailable
from towline.telemetry import logger

MAX_TRIES = 25
FIRST_PAUSE_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 0.5

_BUSY_CODES = {
    "ConditionalRequestConflict",
    "OperationAborted",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestTimeout",
    "RequestTimeoutException",
    "ResourceConflictException",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "TransactionConflictException",
    "TransactionInProgressException",
}
# botocore lets the last one through as it is, where it breaks off a streaming body.
_BROKEN_EXCHANGE = (ConnectionError, HTTPClientError, IncompleteReadError, FlexibleChecksumError, SSLError)
_MAKING = threading.Lock()


class Throttled(TransientError):
    """AWS turned the call away, and did nothing."""


@cache
def client(service: str, read_seconds: float = AWS.read_seconds) -> Any:
    """boto3 itself never tries twice: it would wait too long, and would repeat an invocation that timed out."""
    emulated = any(name.startswith("AWS_ENDPOINT_URL") for name in os.environ)
    config = Config(
        connect_timeout=AWS.connect_seconds,
        read_timeout=read_seconds,
        retries={"mode": "standard", "total_max_attempts": 1},
        parameter_validation=False,
        tcp_keepalive=True,
        signature_version="s3v4" if service == "s3" else None,  # a presigned URL would use an older one
        s3=None if emulated else {"addressing_style": "virtual"},  # a presigned URL would name no region
    )
    return boto3.client(service, config=config)


class LazyClient:
    """A client that is made when it is first used, so that a cold start pays only for those that it needs."""

    def __init__(self, service: str, read_seconds: float) -> None:
        self._service, self._read_seconds = service, read_seconds

    def __getattr__(self, name: str) -> Any:
        with _MAKING:  # a boto3 session is not safe to share while it makes a client
            return getattr(client(self._service, self._read_seconds), name)


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


@contextmanager
def sorting_faults() -> Iterator[None]:
    """Raises `TransientError` where trying again may help. Any other fault is a bug or a missing permission."""
    try:
        yield
    except _BROKEN_EXCHANGE as error:
        raise TransientError(f"AWS did not answer ({type(error).__name__}); try again.") from error
    except ClientError as error:
        if error_code(error) in _BUSY_CODES:
            raise Throttled(f"AWS is busy ({error_code(error)}); try again.") from error
        if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500:
            raise TransientError(f"AWS failed ({error_code(error)}); try again.") from error
        raise


def retrying[T](
    clock: Clock, action: Callable[[], T], on: type[Unavailable] = TransientError, seconds: float | None = None
) -> T:
    """Repeats the action, with jitter, while it raises `on`: within so many `seconds` from now, or else for the
    usual time from the first fault."""
    deadline = None if seconds is None else clock.after(seconds)
    for tries in count(1):
        try:
            with sorting_faults():
                return action()
        except on:
            deadline = deadline or clock.after(AWS.total_seconds)
            if tries == MAX_TRIES or clock.now() > deadline:
                raise
            clock.sleep(random.uniform(0, min(LONGEST_PAUSE_SECONDS, FIRST_PAUSE_SECONDS * 2**tries)))
    raise AssertionError("count() has no end")


@contextmanager
def left_to_the_sweeper() -> Iterator[None]:
    """Around a step that the table also records as owed, so that its failure delays work and loses none."""
    try:
        yield
    except Unavailable, ClientError:
        logger.exception("a step failed, and is left to the sweeper")
