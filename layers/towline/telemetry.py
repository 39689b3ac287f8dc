"""Logs and metrics of the functions. No metric has a tenant or an ID as a dimension."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Literal

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit

from towline.model import iso

Handler = Callable[[dict[str, Any], Any], Any]

logger = Logger()
metrics = Metrics(namespace="Towline")
_encode = json.JSONEncoder(separators=(",", ":")).encode

Duration = Literal["SnapshotLatency", "EventToPoolLatency", "PacketLatency"]


def log_lines(message: str, lines: Iterable[Mapping[str, Any]]) -> None:
    """For the line that every event gets. `logging` would cost more than deciding the event, so these are written
    at once, as JSON of the same shape."""
    if logger.log_level <= logging.INFO:
        common = {"level": "INFO", "message": message, "timestamp": iso(datetime.now(UTC)), "service": logger.service}
        sys.stdout.write("".join([f"{_encode(common | dict(line))}\n" for line in lines]))


def count(name: str, value: int = 1) -> None:
    metrics.add_metric(name, MetricUnit.Count, value)


def duration(name: Duration, seconds: float) -> None:
    metrics.add_metric(name, MetricUnit.Seconds, max(seconds, 0))


def gauges(levels: Mapping[str, float]) -> None:
    for name, value in levels.items():
        metrics.add_metric(name, MetricUnit.Seconds if name.endswith("Seconds") else MetricUnit.Count, value)


def measured(handler: Handler) -> Handler:
    """Publishes what an invocation counted, however it ended. Most count nothing."""

    @wraps(handler)
    def wrapper(event: dict[str, Any], context: Any) -> Any:
        try:
            return handler(event, context)
        finally:
            if metrics.metric_set:
                metrics.flush_metrics()

    return wrapper
