"""The recent course of a stack's own metrics."""

from typing import Any

from towline.aws.clients import retrying
from towline.clock import Clock
from towline.model import Instant, Model
from towline.telemetry import metrics

MOST_POINTS = 240  # in one series; a longer span gets a longer period

_LEVEL, _LATENCY = ("Maximum", "count"), ("Average", "seconds")
_CHARTED = {
    "Pending": _LEVEL,
    "Retrying": _LEVEL,
    "OpenCases": _LEVEL,
    "DeadLetters": _LEVEL,
    "OpenConflicts": _LEVEL,
    "Conflicts": ("Sum", "count"),
    "SnapshotLatency": _LATENCY,
    "EventToPoolLatency": _LATENCY,
    "PacketLatency": _LATENCY,
}


class Series(Model):
    name: str
    unit: str
    points: list[tuple[Instant, float]]


class Charts:
    def __init__(self, client: Any, stack: str, clock: Clock) -> None:
        self._client, self._stack, self._clock = client, stack, clock

    def read(self, minutes: int) -> list[Series]:
        """Each series, oldest point first. A period in which nothing was measured has no point."""
        period = 60 * -(-minutes // MOST_POINTS)
        request = {
            "MetricDataQueries": [self._query(name, statistic, period) for name, (statistic, _) in _CHARTED.items()],
            "StartTime": self._clock.after(-60 * minutes),
            "EndTime": self._clock.after(60),  # the end is exclusive, and the present minute counts
        }
        reply = retrying(self._clock, lambda: self._client.get_metric_data(**request))
        points = {
            result["Id"]: sorted(zip(result["Timestamps"], result["Values"], strict=True))
            for result in reply["MetricDataResults"]
        }
        return [
            Series(name=name, unit=unit, points=points.get(name.lower(), [])) for name, (_, unit) in _CHARTED.items()
        ]

    def _query(self, name: str, statistic: str, period: int) -> dict[str, Any]:
        metric = {
            "Namespace": metrics.namespace,
            "MetricName": name,
            "Dimensions": [{"Name": "service", "Value": self._stack}],
        }
        return {"Id": name.lower(), "MetricStat": {"Metric": metric, "Period": period, "Stat": statistic}}
