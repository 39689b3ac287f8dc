"""What every construct of one stack shares."""

from dataclasses import dataclass
from typing import cast

from aws_cdk import CfnResource, RemovalPolicy
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from constructs import Construct

from towline_infra.environments import Environment, Tuning

METRICS_NAMESPACE = "Towline"


@dataclass(frozen=True)
class Site:
    environment: Environment
    tuning: Tuning
    code: lambda_.Code
    layer: lambda_.ILayerVersion
    alarm_topic: sns.ITopic

    @property
    def removal_policy(self) -> RemovalPolicy:
        return RemovalPolicy.RETAIN if self.environment.keep_data else RemovalPolicy.DESTROY


def pin_logical_id(resource: Construct) -> None:
    """Makes the construct's own ID its logical ID. A changed logical ID would replace the resource, and its data."""
    cast(CfnResource, resource.node.default_child).override_logical_id(resource.node.id)
