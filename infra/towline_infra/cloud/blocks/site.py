"""What every construct of one stack shares."""

from dataclasses import dataclass
from typing import cast

from aws_cdk import Acknowledgment, CfnResource, RemovalPolicy, Validations
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sns as sns
from constructs import Construct

from towline_infra.environments import Environment

METRICS_NAMESPACE = "Towline"


@dataclass(frozen=True)
class Site:
    environment: Environment
    settings_json: str
    """Empty where the settings are a file beside the functions' code."""
    code: lambda_.Code
    layer: lambda_.ILayerVersion
    alarm_topic: sns.ITopic
    version: str

    @property
    def removal_policy(self) -> RemovalPolicy:
        """What a failed deploy has just made holds nothing, and is not kept."""
        return RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE if self.environment.keep_data else RemovalPolicy.DESTROY

    def log_group(self, scope: Construct, name: str) -> logs.LogGroup:
        kept = logs.RetentionDays.ONE_YEAR if self.environment.keep_data else logs.RetentionDays.ONE_MONTH
        return logs.LogGroup(scope, name, retention=kept, removal_policy=self.removal_policy)


def waive(scope: Construct, rule: str, reason: str) -> None:
    """Suppresses one of cdk-nag's AwsSolutions rules for this construct and all within it."""
    Validations.of(scope).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def pin_logical_id(resource: Construct) -> None:
    """Makes the construct's own ID its logical ID. A changed logical ID would replace the resource, and its data."""
    cast(CfnResource, resource.node.default_child).override_logical_id(resource.node.id)
