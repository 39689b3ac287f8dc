"""Finance's retry queue, sweeper and desk."""

from towline.casework.desk import Desk
from towline.casework.worker import Worker
from towline.telemetry import measured
from towline_functions.finance_parts import FINANCE
from towline_functions.resources import queue

_owner = FINANCE.follow_up
handler = measured(Worker(_owner, Desk(_owner), queue("RETRY_QUEUE"), {"firstleg": queue("PEER_QUEUE")}))
