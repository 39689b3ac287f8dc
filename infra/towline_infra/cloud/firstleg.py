"""Firstleg: fees and their outbox, the relay that delivers it, and the snapshots that Finance reads."""

from constructs import Construct

from towline_infra.cloud.access import Access
from towline_infra.cloud.api import API_TIMEOUT_SECONDS, Api
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.queues import WORKER_TIMEOUT_SECONDS
from towline_infra.cloud.blocks.site import Site
from towline_infra.cloud.blocks.tables import table
from towline_infra.cloud.fee_queues import FeeQueues

SNAPSHOT_TIMEOUT_SECONDS = 9  # Finance answers within 10


class Firstleg(Construct):
    def __init__(self, scope: Construct, site: Site, api: Api, access: Access, queues: FeeQueues) -> None:
        super().__init__(scope, "Firstleg")
        fees = table(self, site, "FirstlegTable", stream=True)

        routes = Function(self, site, "firstleg", timeout_seconds=API_TIMEOUT_SECONDS).writes("FIRSTLEG_TABLE", fees)
        access.guard(routes)
        api.route(routes, "/firstleg", "/internal/firstleg")

        self.relay = (
            Function(self, site, "relay", timeout_seconds=WORKER_TIMEOUT_SECONDS)
            .follows(fees, new_items_under="outbox#")
            .consumes(queues.firstleg)
            .sweeps()
            .calls_out()
            .knows("API_URL", api.url)
            .writes("FIRSTLEG_TABLE", fees)
            .reads_secret("SERVICE_SECRET", access.service_secret)
            .sends("RETRY_QUEUE", queues.firstleg)
            .sends("PEER_QUEUE", queues.finance)
            .sends("DEAD_LETTER_QUEUE", queues.dead_letters)
        )
        self.snapshot = (
            Function(self, site, "snapshot", timeout_seconds=SNAPSHOT_TIMEOUT_SECONDS)
            .calls_out()
            .reads("FIRSTLEG_TABLE", fees)
            .reads_secret("SERVICE_SECRET", access.service_secret)
        )
