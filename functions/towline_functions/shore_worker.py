"""Applies what the transport stored, writes the receipts, and posts to the ERP. It is also the shore's sweeper
and desk."""

from functools import partial

from towline.jobs.worker import Worker
from towline.outbound import direct_client
from towline.telemetry import measured
from towline.vessel.shore.erp_client import ErpClient
from towline.vessel.shore.reconciliation import ShoreDesk
from towline_functions.resources import SETTINGS, queue, shared_token
from towline_functions.shore_parts import SHORE

_credential = partial(shared_token("ERP_SECRET").for_calls_to, "erp", fresh=True)
SHORE.jobs.workers["push"] = ErpClient(SHORE.register, direct_client(), SETTINGS.erp.url, _credential)
handler = measured(Worker(SHORE.jobs, ShoreDesk(SHORE), queue("RETRY_QUEUE"), {}))
