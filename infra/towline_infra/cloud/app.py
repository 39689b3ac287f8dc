"""The entry point for any CDK app. See docs/deploy.md."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aws_cdk import Environment, Stage

from towline.errors import TowlineError
from towline_infra.cloud.stack import TowlineStack
from towline_infra.deployed import Deployed
from towline_infra.environments import check_environment
from towline_infra.packages import build_packages

FIRST_DEPLOY = (
    "{} does not exist yet, so it is made without protection from deletion, and a failure can be undone. "
    "Once it is deployed, deploy again to turn the protection on."
)


def add_towline(scope: Stage, name: str, block: Mapping[str, Any] | None = None, **properties: Any) -> TowlineStack:
    """Adds the stack `towline-NAME` to an App or a Stage, and gives it, with `api_url`, `alarm_topic` and `tables`.

    `block` has the keys of an environment in cdk.json, `settings` among them. `properties` are a Stack's, as `env`.
    """
    environment, settings = check_environment(name, dict(block or {}), f"the block of {name}")
    if environment.keep_data and _is_absent(environment.name, properties.get("env"), scope):
        environment = environment.model_copy(update={"is_first_deploy": True})
        print(FIRST_DEPLOY.format(environment.stack_name), file=sys.stderr)
    with TemporaryDirectory() as folder:  # CDK copies an asset as soon as a construct uses it
        return TowlineStack(scope, environment, build_packages(Path(folder)), settings, **properties)


def _is_absent(name: str, where: Environment | None, scope: Stage) -> bool:
    """Only where AWS says so, for the very account that is deployed to. In any doubt the stack is protected."""
    if not (signed_in := os.environ.get("CDK_DEFAULT_ACCOUNT")):  # the cdk command sets it if it has credentials
        return False
    account = (where and where.account) or scope.account or signed_in
    stack = Deployed.on_aws(
        name, None, (where and where.region) or scope.region or os.environ.get("CDK_DEFAULT_REGION")
    )
    try:
        return stack.account == account and not stack.exists
    except TowlineError:
        return False
