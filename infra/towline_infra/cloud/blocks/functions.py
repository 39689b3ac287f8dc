"""A function with a role and a log group of its own. Each method names a resource to it and grants the access."""

from collections.abc import Sequence
from typing import Self, cast

from aws_cdk import Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_lambda_event_sources as sources
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from towline.budgets import FUNCTION_MEGABYTES, FUNCTION_SECONDS, SWEEP_EVERY_SECONDS
from towline.store.index_probe import PROBE
from towline.store.records import INDEX
from towline_infra.cloud.blocks.alarms import PERIOD
from towline_infra.cloud.blocks.site import METRICS_NAMESPACE, Site, waive
from towline_infra.packages import LAMBDA_PYTHON

RUNTIME = lambda_.Runtime(f"python{LAMBDA_PYTHON}", lambda_.RuntimeFamily.PYTHON)
ARCHITECTURE = lambda_.Architecture.ARM_64
QUEUE_BATCH_MESSAGES = 10
QUEUE_CONCURRENT_BATCHES = 5
STREAM_BATCH_RECORDS = 25
STREAM_RETRIES = 2  # after these the shard moves on, and the sweeper finds what was left

_NETWORK_ACTIONS = (
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
)


class Function(Construct):
    def __init__(self, scope: Construct, site: Site, module: str) -> None:
        """Runs `towline_functions.<module>.handler`."""
        super().__init__(scope, module.title().replace("_", "") + "Function")
        self.module, self._vpc = module, site.environment.vpc
        self.consumes_a_queue = False
        self.schedule: events.Rule | None = None
        self.stream_lag: cloudwatch.Metric | None = None
        log_group = site.log_group(self, "Logs")
        self.resource = lambda_.Function(
            self,
            "Default",
            runtime=RUNTIME,
            architecture=ARCHITECTURE,
            code=site.code,
            layers=[site.layer],
            handler=f"towline_functions.{module}.handler",
            memory_size=FUNCTION_MEGABYTES[module],
            timeout=Duration.seconds(FUNCTION_SECONDS[module]),
            role=iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com")),
            log_group=log_group,
            environment={
                "TOWLINE_SETTINGS": site.settings_json,
                "POWERTOOLS_LOG_LEVEL": "INFO",
                "TOWLINE_VERSION": site.version,
                "TOWLINE_STACK": site.environment.stack_name,
                "POWERTOOLS_SERVICE_NAME": site.environment.stack_name,
                "POWERTOOLS_METRICS_NAMESPACE": METRICS_NAMESPACE,
            },
        )
        self.may(["logs:CreateLogStream", "logs:PutLogEvents"], log_group.log_group_arn)
        if site.environment.tracing:
            self.may_anywhere(["xray:PutTelemetryRecords", "xray:PutTraceSegments"], "A trace has no ARN.")
        waive(self, "L1", "The runtime is pinned to the Python for which the layer's wheels and bytecode are built.")

    def may(self, actions: Sequence[str], *arns: str) -> Self:
        self.resource.add_to_role_policy(iam.PolicyStatement(actions=list(actions), resources=list(arns)))
        return self

    def may_anywhere(self, actions: Sequence[str], because: str) -> Self:
        waive(self, "IAM5[Resource::*]", because)
        return self.may(actions, "*")

    def calls_out(self) -> Self:
        """Runs in the environment's VPC, if it names one."""
        if self._vpc is None:
            return self
        cast(lambda_.CfnFunction, self.resource.node.default_child).vpc_config = lambda_.CfnFunction.VpcConfigProperty(
            subnet_ids=self._vpc.subnets, security_group_ids=self._vpc.security_groups
        )
        return self.may_anywhere(_NETWORK_ACTIONS, "Lambda requires these actions on every resource to join a VPC.")

    def starts_traces(self) -> Self:
        """The other functions join a trace that reaches them, and start none: a trace for each sweep would be dear."""
        function = cast(lambda_.CfnFunction, self.resource.node.default_child)
        function.tracing_config = lambda_.CfnFunction.TracingConfigProperty(mode="Active")
        return self

    def knows(self, variable: str, value: str) -> Self:
        self.resource.add_environment(variable, value)
        return self

    def reads(self, variable: str, table: dynamodb.ITable) -> Self:
        actions = ("BatchGetItem", "DescribeTable", "GetItem", "Query", "Scan")
        self.may([f"dynamodb:{each}" for each in actions], table.table_arn)
        return self.may(["dynamodb:Query"], f"{table.table_arn}/index/{INDEX}").knows(variable, table.table_name)

    def writes(self, variable: str, table: dynamodb.ITable) -> Self:
        """Reads too. A transaction needs no action of its own, only those of its parts."""
        actions = ["dynamodb:ConditionCheckItem", "dynamodb:DeleteItem", "dynamodb:PutItem"]
        return self.reads(variable, table).may(actions, table.table_arn)

    def probes(self, table: dynamodb.ITable) -> Self:
        """May write the probes that show whether the index has caught up, and no other item."""
        only_probes = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": [f"{PROBE}#*"]}}
        statement = iam.PolicyStatement(
            actions=["dynamodb:PutItem"], resources=[table.table_arn], conditions=only_probes
        )
        self.resource.add_to_role_policy(statement)
        return self

    def reads_secret(self, variable: str, secret: secretsmanager.ISecret) -> Self:
        return self.may(["secretsmanager:GetSecretValue"], secret.secret_arn).knows(variable, secret.secret_arn)

    def invokes(self, variable: str, other: Function) -> Self:
        callee = other.resource
        return self.may(["lambda:InvokeFunction"], callee.function_arn).knows(variable, callee.function_name)

    def sends(self, variable: str, queue: sqs.IQueue) -> Self:
        return self.may(["sqs:SendMessage"], queue.queue_arn).knows(variable, queue.queue_url)

    def counts(self, variable: str, queue: sqs.IQueue) -> Self:
        return self.may(["sqs:GetQueueAttributes"], queue.queue_arn).knows(variable, queue.queue_url)

    def tends(self, variable: str, queue: sqs.IQueue) -> Self:
        """Counts, reads and deletes messages by its own calls, as a sweeper does with dead letters."""
        actions = ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:ReceiveMessage"]
        return self.counts(variable, queue).may(actions, queue.queue_arn)

    def consumes(self, queue: sqs.IQueue) -> Self:
        """Is invoked with the queue's messages, and may change their visibility."""
        self.consumes_a_queue = True
        self.resource.add_event_source(
            sources.SqsEventSource(
                queue,
                batch_size=QUEUE_BATCH_MESSAGES,
                max_concurrency=QUEUE_CONCURRENT_BATCHES,
                report_batch_item_failures=True,
            )
        )
        return self

    def follows(self, table: dynamodb.ITable, *, new_items_under: str) -> Self:
        """Is invoked with each new item whose `pk` has this prefix."""
        self.stream_lag = self.resource.metric("IteratorAge", statistic="Maximum", period=PERIOD)
        waive(self, "IAM5[Resource::*]", "CDK's event source grants dynamodb:ListStreams, which takes no resource.")
        pattern = {"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": new_items_under}]}}}}
        self.resource.add_event_source(
            sources.DynamoEventSource(
                table,
                starting_position=lambda_.StartingPosition.TRIM_HORIZON,
                batch_size=STREAM_BATCH_RECORDS,
                retry_attempts=STREAM_RETRIES,
                report_batch_item_failures=True,
                filters=[lambda_.FilterCriteria.filter(pattern)],
            )
        )
        return self

    def sweeps(self) -> Self:
        """Is invoked on a schedule, with `{"sweep": {}}`."""
        target = targets.LambdaFunction(self.resource, event=events.RuleTargetInput.from_object({"sweep": {}}))
        self.schedule = events.Rule(
            self, "Sweep", schedule=events.Schedule.rate(Duration.minutes(SWEEP_EVERY_SECONDS / 60)), targets=[target]
        )
        return self
