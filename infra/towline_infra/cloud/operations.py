"""Operations: cases, status and tokens. It reads no subject's table, and asks each subject's function instead."""

from constructs import Construct

from towline_infra.cloud.access import Access
from towline_infra.cloud.api import API_TIMEOUT_SECONDS, Api
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site
from towline_infra.cloud.fee_queues import FeeQueues


class Operations(Construct):
    def __init__(
        self, scope: Construct, site: Site, api: Api, access: Access, queues: FeeQueues, desks: dict[str, Function]
    ) -> None:
        """`desks` maps an environment variable to the function that answers for one subject's cases."""
        super().__init__(scope, "Operations")
        self.function = (
            Function(self, site, "operations", timeout_seconds=API_TIMEOUT_SECONDS)
            .sweeps()
            .writes("ACCESS_TABLE", access.table)
            .tends("FEES_DEAD_LETTER_QUEUE", queues.dead_letters)
            .may(["secretsmanager:PutSecretValue"], access.service_secret.secret_arn)
            .may(["cloudwatch:DescribeAlarms"], "*")  # a listing by prefix names no one alarm
        )
        for variable, desk in desks.items():
            self.function.invokes(variable, desk)
        access.guard(self.function)
        api.route_the_rest(self.function)
