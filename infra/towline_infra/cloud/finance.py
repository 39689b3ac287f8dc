"""Finance: the inbox with its sources, and the worker that retries what waits for a snapshot."""

from constructs import Construct

from towline_infra.cloud.access import Access
from towline_infra.cloud.api import Api
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site
from towline_infra.cloud.blocks.tables import table
from towline_infra.cloud.fee_queues import FeeQueues
from towline_infra.cloud.journal import Journal


class Finance(Construct):
    def __init__(
        self,
        scope: Construct,
        site: Site,
        api: Api,
        access: Access,
        queues: FeeQueues,
        snapshot: Function,
        journal: Journal,
    ) -> None:
        super().__init__(scope, "Finance")
        records = table(self, site, "FinanceTable")

        routes = Function(self, site, "finance")
        access.guard(routes)
        api.route(routes, "/finance", "/internal/finance")

        self.worker = (
            Function(self, site, "finance_worker")
            .consumes(queues.finance)
            .sweeps()
            .sends("FIRSTLEG_QUEUE", queues.firstleg)
        )
        journal.read_by(routes, "finance")
        journal.kept_by(self.worker, finance=records)
        for function in (routes, self.worker):
            function.writes("FINANCE_TABLE", records).invokes("SNAPSHOT_FUNCTION", snapshot)
            function.sends("FINANCE_QUEUE", queues.finance).sends("FEES_DEAD_LETTER_QUEUE", queues.dead_letters)
