"""Operations: cases, status and tokens. It reads no subject's table, and asks each subject's function instead."""

from aws_cdk import aws_sqs as sqs
from constructs import Construct

from towline_infra.cloud.access import Access
from towline_infra.cloud.api import Api
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site
from towline_infra.cloud.journal import Journal


class Operations(Construct):
    def __init__(
        self,
        scope: Construct,
        site: Site,
        api: Api,
        access: Access,
        journal: Journal,
        dead_letters: dict[str, sqs.IQueue],
        owners: dict[str, Function],
    ) -> None:
        """`owners` maps each subject to the function that answers for its cases."""
        super().__init__(scope, "Operations")
        routes = (
            Function(self, site, "operations")
            .may(["secretsmanager:PutSecretValue"], access.service_secret.secret_arn, access.admin_secret.secret_arn)
            .may_anywhere(["cloudwatch:GetMetricData"], "A metric has no ARN.")
        )
        if secret := access.erp_secret:
            routes.reads_secret("ERP_SECRET", secret).may(["secretsmanager:PutSecretValue"], secret.secret_arn)
        access.guard(routes)
        api.route_the_rest(routes)
        api.route(routes, "/ops", "/ops/v1")  # API Gateway does not back out of a branch that the fleet's routes open

        worker = Function(self, site, "operations_worker").sweeps()
        for name, queue in dead_letters.items():
            routes.counts(f"{name}_DEAD_LETTER_QUEUE", queue)
            worker.tends(f"{name}_DEAD_LETTER_QUEUE", queue)
        for function in (routes, worker):
            function.writes("ACCESS_TABLE", access.table)
            journal.kept_by(function, access=access.table)
            function.may_anywhere(["cloudwatch:DescribeAlarms"], "A listing by prefix names no one alarm.")
            for name, owner in owners.items():
                function.invokes(f"{name}_FUNCTION", owner)
