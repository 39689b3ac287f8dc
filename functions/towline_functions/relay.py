"""Takes outbox items to Finance: from the stream, the retry queue and the sweeper. It is also Firstleg's desk."""

import os
from functools import partial
from typing import Any

from towline.firstleg.finance_client import FinanceClient
from towline.firstleg.reconciliation import FirstlegDesk
from towline.firstleg.relay import Relay
from towline.jobs.worker import Worker
from towline.outbound import direct_client
from towline.telemetry import measured
from towline_functions.resources import SETTINGS, casebook, queue, shared_token

_foreign = SETTINGS.finance.url
_token = partial(shared_token("SERVICE_SECRET").for_calls_to, "finance" if _foreign else None)
_finance_client = FinanceClient(direct_client(), _foreign or os.environ["API_URL"], _token, batches=not _foreign)
_relay = Relay(casebook("firstleg", "FIRSTLEG_TABLE"), _finance_client, queue("RETRY_QUEUE"), SETTINGS)
_worker = Worker(_relay, FirstlegDesk(_relay), queue("RETRY_QUEUE"), {"finance": queue("PEER_QUEUE")})


@measured
def handler(event: dict[str, Any], context: Any) -> Any:
    from_stream = any("dynamodb" in record for record in event.get("Records", ()))
    return _relay.stream(event) if from_stream else _worker(event)
