"""The entry point for any CDK app. See docs/deploy.md."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aws_cdk import Stage

from towline_infra.cloud.stack import TowlineStack
from towline_infra.environments import check_environment
from towline_infra.packages import build_packages


def add_towline(scope: Stage, name: str, block: Mapping[str, Any] | None = None, **properties: Any) -> TowlineStack:
    """Adds the stack `towline-NAME` to an App or a Stage, and gives it, with `api_url`, `alarm_topic` and `tables`.

    `block` has the keys of an environment in cdk.json, `settings` among them. `properties` are a Stack's, as `env`.
    """
    environment, settings = check_environment(name, dict(block or {}), f"the block of {name}")
    with TemporaryDirectory() as folder:  # CDK copies an asset as soon as a construct uses it
        return TowlineStack(scope, environment, build_packages(Path(folder)), settings, **properties)
