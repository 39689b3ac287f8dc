"""One environment, whole."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from aws_cdk import App, CfnParameter, DefaultStackSynthesizer, Stack
from aws_cdk import aws_lambda as lambda_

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
from towline_infra.cloud.operations import Operations
from towline_infra.cloud.vessels import Vessels
from towline_infra.environments import Environment, Tuning, parameter_name
from towline_infra.packages import Packages

# Here and not in cdk.json, so that the local stack, which reads no cdk.json, gets the same template.
_FEATURE_FLAGS = {
    "@aws-cdk/aws-iam:minimizePolicies": True,
    "@aws-cdk/aws-lambda:createNewPoliciesWithAddToRolePolicy": False,
    "@aws-cdk/aws-s3:serverAccessLogsUseBucketPolicy": True,
}


def new_app(output: Path | None = None) -> App:
    return App(outdir=str(output) if output else None, context=_FEATURE_FLAGS, analytics_reporting=False)


class TowlineStack(Stack):
    def __init__(self, app: App, environment: Environment, packages: Packages, tuning: Tuning | None) -> None:
        """Without `tuning` the template is the local stack's: it takes parameters, and needs no bootstrap."""
        super().__init__(
            app,
            environment.stack_name,
            description=f"Towline ({environment.name})",
            termination_protection=environment.keep_data,
            synthesizer=DefaultStackSynthesizer(generate_bootstrap_version_rule=tuning is not None),
        )
        layer = lambda_.LayerVersion(
            self,
            "Library",
            layer_version_name=environment.stack_name,
            code=lambda_.Code.from_asset(str(packages.layer)),
            compatible_runtimes=[RUNTIME],
            compatible_architectures=[ARCHITECTURE],
        )
        tuning = tuning and tuning.beside(packages.code)
        code = lambda_.Code.from_asset(str(packages.code))
        site = Site(environment, tuning or self._parameters(), code, layer, alarm_topic(self, environment))

        api = Api(self, site)
        access = Access(self, site)
        queues = FeeQueues(self, site)
        firstleg = Firstleg(self, site, api, access, queues)
        finance = Finance(self, site, api, access, queues, firstleg.snapshot)
        vessels = Vessels(self, site, api, access)
        desks = {"FIRSTLEG": firstleg.relay, "FINANCE": finance.worker, "VESSEL": vessels.worker}
        Operations(self, site, api, access, {"FEES": queues.dead_letters, "VESSEL": vessels.dead_letters}, desks)
        functions = [each for each in self.node.find_all() if isinstance(each, Function)]
        Alarms(self, site, api.faults, functions)
        dashboard(self, site, [api.requests, api.faults], functions)

    def _parameters(self) -> Tuning:
        values: dict[str, Any] = {}
        for field in fields(Tuning):
            numeric = field.type is int
            parameter = CfnParameter(self, parameter_name(field.name), type="Number" if numeric else "String")
            values[field.name] = parameter.value_as_number if numeric else parameter.value_as_string
        return Tuning(**values)
