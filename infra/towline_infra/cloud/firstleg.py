"""Firstleg: fees and their outbox, the relay that delivers it, and the snapshots that Finance reads."""

from constructs import Construct

from towline_infra.cloud.access import Access
from towline_infra.cloud.api import Api
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site
from towline_infra.cloud.blocks.tables import table
from towline_infra.cloud.fee_queues import FeeQueues
from towline_infra.cloud.journal import Journal


class Firstleg(Construct):
    def __init__(
        self, scope: Construct, site: Site, api: Api, access: Access, queues: FeeQueues, journal: Journal
    ) -> None:
        super().__init__(scope, "Firstleg")
        fees = table(self, site, "FirstlegTable", stream=True)

        routes = Function(self, site, "firstleg").writes("FIRSTLEG_TABLE", fees)
        routes.may(["dynamodb:BatchWriteItem"], fees.table_arn)  # the list of fees may have to finish an upgrade
        access.guard(routes)
        api.route(routes, "/firstleg", "/internal/firstleg")

        self.relay = (
            Function(self, site, "relay")
            .follows(fees, new_items_under="outbox#")
            .consumes(queues.firstleg)
            .sweeps()
            .calls_out()
            .knows("API_URL", api.url)
            .writes("FIRSTLEG_TABLE", fees)
            .reads_secret("SERVICE_SECRET", access.service_secret)
            .sends("FIRSTLEG_QUEUE", queues.firstleg)
            .sends("FINANCE_QUEUE", queues.finance)
            .sends("FEES_DEAD_LETTER_QUEUE", queues.dead_letters)
        )
        journal.kept_by(self.relay, firstleg=fees)
        self.snapshot = (
            Function(self, site, "snapshot")
            .calls_out()
            .reads("FIRSTLEG_TABLE", fees)
            .probes(fees)
            .reads_secret("SERVICE_SECRET", access.service_secret)
        )
