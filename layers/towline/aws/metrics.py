"""The recent course of a stack's own metrics."""

from typing import Any

from towline.aws.clients import retrying
from towline.clock import Clock
from towline.model import Instant, Model
from towline.telemetry import metrics

MOST_POINTS = 240  # in one series; a longer span gets a longer period

_SWEEPS = "OperationsSweeps"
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
        """Each series, oldest point first. A period in which nothing was measured has no point. A level is not sent
        while it is zero, so it was zero wherever a sweep ran and sent none."""
        period = 60 * -(-minutes // MOST_POINTS)
        asked = {name: statistic for name, (statistic, _) in _CHARTED.items()} | {_SWEEPS: "Sum"}
        request = {
            "MetricDataQueries": [self._query(name, statistic, period) for name, statistic in asked.items()],
            "StartTime": self._clock.after(-60 * minutes),
            "EndTime": self._clock.after(60),  # the end is exclusive, and the present minute counts
        }
        reply = retrying(self._clock, lambda: self._client.get_metric_data(**request))
        points = {
            result["Id"]: dict(zip(result["Timestamps"], result["Values"], strict=True))
            for result in reply["MetricDataResults"]
        }
        zeros = dict.fromkeys(points.get(_SWEEPS.lower(), ()), 0.0)

        def series(name: str, kind: tuple[str, str]) -> Series:
            own = (zeros if kind == _LEVEL else {}) | points.get(name.lower(), {})
            return Series(name=name, unit=kind[1], points=sorted(own.items()))

        return [series(name, kind) for name, kind in _CHARTED.items()]

    def _query(self, name: str, statistic: str, period: int) -> dict[str, Any]:
        metric = {
            "Namespace": metrics.namespace,
            "MetricName": name,
            "Dimensions": [{"Name": "service", "Value": self._stack}],
        }
        return {"Id": name.lower(), "MetricStat": {"Metric": metric, "Period": period, "Stat": statistic}}
