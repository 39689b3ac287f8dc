"""Metrics, and the alarms on them. ministack's own evaluation ignores dimensions and missing data."""

import json
import operator
import time
from contextlib import suppress
from itertools import takewhile
from typing import Any

from ministack.services import cloudwatch, sqs

KEPT_SECONDS = 3600

_COMPARISONS = {
    "GreaterThanOrEqualToThreshold": operator.ge,
    "GreaterThanThreshold": operator.gt,
    "LessThanOrEqualToThreshold": operator.le,
    "LessThanThreshold": operator.lt,
}
_STARTED_AT = time.time()


def record(namespace: str, name: str, value: float, dimensions: dict[str, str]) -> None:
    cloudwatch.record_metric(namespace, name, value, dimensions=dimensions)


def record_embedded(line: str) -> bool:
    """Records a log line in CloudWatch's embedded metric format, and tells whether it was one."""
    if '"CloudWatchMetrics"' not in line:
        return False
    with suppress(ValueError, KeyError, TypeError):
        entry = json.loads(line)
        for directive in entry["_aws"]["CloudWatchMetrics"]:
            for names in directive["Dimensions"]:
                dimensions = {name: entry[name] for name in names}
                for metric in directive["Metrics"]:
                    values = entry[metric["Name"]]
                    for value in values if isinstance(values, list) else [values]:
                        record(directive["Namespace"], metric["Name"], value, dimensions)
        return True
    return False


def watch() -> None:
    """Publishes the depth of each queue, and brings each alarm up to date."""
    now = time.time()
    for queue in sqs._queues.values():
        visible = sum(message["visible_at"] <= now for message in queue["messages"])
        record("AWS/SQS", "ApproximateNumberOfMessagesVisible", visible, {"QueueName": queue["name"]})
    for alarm in cloudwatch._alarms.values():
        state, reason = _judge(alarm, now)
        if state != alarm["StateValue"]:
            change = {"AlarmName": alarm["AlarmName"], "StateValue": state, "StateReason": reason}
            cloudwatch._set_alarm_state({}, change, is_cbor=False, is_json=True)


def forget_old_points() -> None:
    oldest = time.time() - KEPT_SECONDS
    for points in cloudwatch._metrics.values():
        points[:-1] = [point for point in points[:-1] if point["Timestamp"] >= oldest]


def _judge(alarm: dict[str, Any], now: float) -> tuple[str, str]:
    """A count is judged over the alarm's whole window. A level is judged by its newest value, so it clears at once."""
    since = now - alarm["Period"] * alarm["EvaluationPeriods"]
    dimensions = cloudwatch._dims_key(cloudwatch._dims_from_list(alarm["Dimensions"]))
    points = cloudwatch._metrics.get((alarm["Namespace"], alarm["MetricName"], dimensions), [])
    recent = list(takewhile(lambda point: point["Timestamp"] >= since, reversed(points)))
    if not recent:
        silent = "ALARM" if since > _STARTED_AT else "INSUFFICIENT_DATA"
        states = {"notBreaching": "OK", "breaching": silent, "ignore": alarm["StateValue"]}
        return states.get(alarm["TreatMissingData"], "INSUFFICIENT_DATA"), "No data in the alarm's period."
    statistic = alarm["Statistic"]
    value = cloudwatch._calc_stats(recent if statistic in ("Sum", "SampleCount") else recent[:1])[statistic]
    breached = _COMPARISONS[alarm["ComparisonOperator"]](value, alarm["Threshold"])
    return "ALARM" if breached else "OK", f"{statistic} is {value:g}, and the threshold is {alarm['Threshold']:g}."
