"""One environment, whole."""

from pathlib import Path
from typing import Any

from aws_cdk import App, CfnOutput, CfnParameter, DefaultStackSynthesizer, Stack, Stage
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs

from towline.settings import Settings
from towline_infra.cloud.access import Access
from towline_infra.cloud.alarms import Alarms
from towline_infra.cloud.api import Api
from towline_infra.cloud.blocks.alarms import alarm_topic
from towline_infra.cloud.blocks.functions import ARCHITECTURE, RUNTIME, Function
from towline_infra.cloud.blocks.site import Site
from towline_infra.cloud.dashboard import dashboard
from towline_infra.cloud.fee_queues import FeeQueues
from towline_infra.cloud.finance import Finance
from towline_infra.cloud.firstleg import Firstleg
from towline_infra.cloud.journal import Journal
from towline_infra.cloud.operations import Operations
from towline_infra.cloud.vessels import Vessels
from towline_infra.environments import SETTINGS_PARAMETER, Environment
from towline_infra.packages import Packages

# Here and not in cdk.json, so that the local stack and someone else's app get the same template.
_FEATURE_FLAGS = {
    "@aws-cdk/aws-iam:minimizePolicies": True,
    "@aws-cdk/aws-lambda:createNewPoliciesWithAddToRolePolicy": False,
    "@aws-cdk/aws-s3:serverAccessLogsUseBucketPolicy": True,
}


def new_app(output: Path | None = None) -> App:
    return App(outdir=str(output) if output else None, analytics_reporting=False)


class TowlineStack(Stack):
    api_url: str
    alarm_topic: sns.ITopic
    tables: dict[str, dynamodb.Table]  # by logical ID

    def __init__(
        self, scope: Stage, environment: Environment, packages: Packages, settings: Settings | None, **properties: Any
    ) -> None:
        """Without `settings` it is the local stack's template, which takes them later and needs no bootstrap."""
        defaults: dict[str, Any] = {
            "description": f"Towline ({environment.name})",
            "termination_protection": environment.is_protected,
            "synthesizer": None if settings else DefaultStackSynthesizer(generate_bootstrap_version_rule=False),
        }
        # Named outright, because a Stage would put its own name first, and `towline login` looks for this one.
        super().__init__(scope, environment.stack_name, stack_name=environment.stack_name, **(defaults | properties))
        for flag, value in _FEATURE_FLAGS.items():
            self.node.set_context(flag, value)
        layer = lambda_.LayerVersion(
            self,
            "Library",
            layer_version_name=environment.stack_name,
            code=lambda_.Code.from_asset(str(packages.layer)),
            compatible_runtimes=[RUNTIME],
            compatible_architectures=[ARCHITECTURE],
        )
        if settings:  # in a file, since a fleet's schemas outgrow Lambda's 4 KB of environment
            (folder := packages.code / "towline_functions").mkdir(exist_ok=True)
            (folder / "settings.json").write_text(settings.model_dump_json(), encoding="utf-8")
        settings_json = "" if settings else CfnParameter(self, SETTINGS_PARAMETER).value_as_string
        code = lambda_.Code.from_asset(str(packages.code))
        site = Site(environment, settings_json, code, layer, alarm_topic(self, environment), packages.version)
        CfnOutput(self, "Version", value=packages.version)
        CfnOutput(self, "Parts", value=",".join(environment.parts))

        api = Api(self, site)
        access = Access(self, site)
        journal = Journal(self, site)
        owners, dead_letters = dict[str, Function](), dict[str, sqs.IQueue]()
        if "fees" in environment.parts:
            queues = FeeQueues(self, site)
            firstleg = Firstleg(self, site, api, access, queues, journal)
            finance = Finance(self, site, api, access, queues, firstleg.snapshot, journal)
            owners |= {"FIRSTLEG": firstleg.relay, "FINANCE": finance.worker}
            dead_letters["FEES"] = queues.dead_letters
        if "vessels" in environment.parts:
            vessels = Vessels(self, site, api, access, journal)
            owners["VESSEL"], dead_letters["VESSEL"] = vessels.worker, vessels.dead_letters
        Operations(self, site, api, access, journal, dead_letters, owners)
        constructs = self.node.find_all()
        functions = [each for each in constructs if isinstance(each, Function)]
        for schedule in filter(None, (each.schedule for each in functions)):
            schedule.node.add_dependency(api.stage)  # a bucket that a sweep has written to cannot be rolled back
        Alarms(self, site, api.faults, functions)
        dashboard(self, site, [api.requests, api.faults], functions)

        self.api_url = api.url
        self.alarm_topic = site.alarm_topic
        self.tables = {each.node.id: each for each in constructs if isinstance(each, dynamodb.Table)}
