"""Operations: cases, status and tokens. It reads no subject's table, and asks each subject's function instead."""

from aws_cdk import aws_sqs as sqs
from constructs import Construct

from towline_infra.cloud.access import Access
from towline_infra.cloud.api import API_TIMEOUT_SECONDS, Api
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site


class Operations(Construct):
    def __init__(
        self,
        scope: Construct,
        site: Site,
        api: Api,
        access: Access,
        dead_letters: dict[str, sqs.IQueue],
        desks: dict[str, Function],
    ) -> None:
        """`desks` maps each subject to the function that answers for its cases."""
        super().__init__(scope, "Operations")
        self.function = (
            Function(self, site, "operations", timeout_seconds=API_TIMEOUT_SECONDS)
            .sweeps()
            .writes("ACCESS_TABLE", access.table)
            .may(["secretsmanager:PutSecretValue"], access.service_secret.secret_arn)
            .may(["cloudwatch:DescribeAlarms"], "*")  # a listing by prefix names no one alarm
        )
        for name, queue in dead_letters.items():
            self.function.tends(f"{name}_DEAD_LETTER_QUEUE", queue)
        for name, desk in desks.items():
            self.function.invokes(f"{name}_DESK", desk)
        access.guard(self.function)
        api.route_the_rest(self.function)
        api.route(
            self.function, "/ops", "/ops/v1"
        )  # API Gateway does not back out of a branch that the fleet's routes open
