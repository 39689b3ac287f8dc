"""Alarms, and the topic that they notify."""

from aws_cdk import Aws, Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from constructs import Construct

from towline_infra.cloud.blocks.site import METRICS_NAMESPACE, Site
from towline_infra.environments import Environment

PERIOD = Duration.minutes(1)


def alarm_topic(scope: Construct, environment: Environment) -> sns.Topic:
    topic = sns.Topic(scope, "AlarmTopic", enforce_ssl=True)
    # A topic with a policy of its own loses the default one, which is what lets CloudWatch publish.
    topic.add_to_resource_policy(
        iam.PolicyStatement(
            principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
            actions=["sns:Publish"],
            resources=[topic.topic_arn],
            conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
        )
    )
    for address in environment.alarm_emails:
        topic.add_subscription(subscriptions.EmailSubscription(address))
    return topic


def own_metric(site: Site, name: str, statistic: str = "Sum") -> cloudwatch.Metric:
    """A metric that the functions publish through their logs."""
    return cloudwatch.Metric(
        namespace=METRICS_NAMESPACE,
        metric_name=name,
        dimensions_map={"service": site.environment.stack_name},
        statistic=statistic,
        period=PERIOD,
    )


def alarm(
    scope: Construct,
    site: Site,
    section: str,
    meaning: str,
    metric: cloudwatch.Metric,
    *,
    of: str = "",
    threshold: float = 1,
    silent_minutes: int = 0,
    is_a_level: bool = False,
) -> None:
    """Rings when one minute reaches the threshold or, given `silent_minutes`, when so many in a row do not.

    It is named after its `section` of the runbook. `of` tells apart the alarms that share one. An alarm on
    a level keeps its state while no data comes, so that a sweep which fails does not turn it green.
    """
    slug = f"{section}-{of}" if of else section
    compare, missing = cloudwatch.ComparisonOperator, cloudwatch.TreatMissingData
    without_data = missing.IGNORE if is_a_level else missing.NOT_BREACHING
    made = cloudwatch.Alarm(
        scope,
        slug,
        alarm_name=f"{site.environment.stack_name}-{slug}",
        alarm_description=f"{meaning} See docs/runbook.md#{section}",
        metric=metric,
        threshold=threshold,
        evaluation_periods=silent_minutes or 1,
        comparison_operator=compare.LESS_THAN_THRESHOLD
        if silent_minutes
        else compare.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
        treat_missing_data=missing.BREACHING if silent_minutes else without_data,
    )
    made.add_alarm_action(actions.SnsAction(site.alarm_topic))
    made.add_ok_action(actions.SnsAction(site.alarm_topic))
