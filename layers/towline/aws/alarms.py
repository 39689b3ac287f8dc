"""The state of a stack's CloudWatch alarms."""

from typing import Any

from towline.aws.clients import retrying
from towline.clock import Clock
from towline.model import Model


class Alarm(Model):
    name: str
    state: str
    description: str


class Alarms:
    def __init__(self, client: Any, stack: str, clock: Clock) -> None:
        self._client, self._prefix, self._clock = client, f"{stack}-", clock

    def read(self) -> list[Alarm]:
        pages = self._client.get_paginator("describe_alarms").paginate(AlarmNamePrefix=self._prefix)
        return [
            Alarm(
                name=alarm["AlarmName"].removeprefix(self._prefix),
                state=alarm["StateValue"],
                description=alarm.get("AlarmDescription", ""),
            )
            for page in retrying(self._clock, lambda: list(pages))
            for alarm in page["MetricAlarms"]
        ]
