"""Finance's retry queue, sweeper and desk."""

from towline.finance.reconciliation import FinanceDesk
from towline.jobs.worker import Worker
from towline.telemetry import measured
from towline_functions.finance_parts import FINANCE
from towline_functions.resources import queue

handler = measured(
    Worker(FINANCE.follow_up, FinanceDesk(FINANCE), queue("RETRY_QUEUE"), {"firstleg": queue("PEER_QUEUE")})
)
