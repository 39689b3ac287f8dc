"""One thin module for each Lambda function. `towline.bootstrap` does the wiring."""

from collections.abc import Callable
from pathlib import Path

from towline.bootstrap import Platform
from towline.telemetry import LambdaHandler, observed


def on_lambda(build: Callable[[Platform], LambdaHandler]) -> LambdaHandler:
    return observed(build(Platform.on_lambda(Path(__file__).with_name("settings.json"))))
