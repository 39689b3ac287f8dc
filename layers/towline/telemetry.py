"""Logs and metrics of the functions. No metric has a tenant or an ID as a dimension."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit

from towline.errors import Internal, TowlineError

LambdaHandler = Callable[[dict[str, Any], Any], Any]
Duration = Literal["SnapshotLatency", "EventToPoolLatency", "PacketLatency"]

logger = Logger()
metrics = Metrics(namespace="Towline")


def count(name: str, value: int = 1) -> None:
    metrics.add_metric(name, MetricUnit.Count, value)


def duration(name: Duration, seconds: float) -> None:
    metrics.add_metric(name, MetricUnit.Seconds, max(seconds, 0))


def gauges(levels: Mapping[str, float]) -> None:
    for name, value in levels.items():
        metrics.add_metric(name, MetricUnit.Seconds if name.endswith("Seconds") else MetricUnit.Count, value)


def explained(error: Exception, **about: object) -> TowlineError:
    """The error as a caller or a case may show it. A bug's details go to the log only."""
    if isinstance(error, TowlineError):
        return error
    count("InternalErrors")
    logger.error("failed", exc_info=error, extra=about)
    return Internal(f"Towline failed ({type(error).__name__}). Its log has the cause, and it is safe to try again.")


def observed(handler: LambdaHandler) -> LambdaHandler:
    """Puts the Lambda context on every log line, and publishes what an invocation counted, however it ended."""

    def invoke(event: dict[str, Any], context: Any) -> Any:
        try:
            return handler(event, context)
        finally:
            if metrics.metric_set:
                metrics.flush_metrics()

    return logger.inject_lambda_context(invoke, log_event=False)  # an event holds tokens
