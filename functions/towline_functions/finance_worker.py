"""Finance's retry queue, sweeper and desk."""

from towline.casework.desk import Desk
from towline.casework.worker import Worker
from towline.finance.follow_up import FollowUp
from towline.telemetry import measured
from towline_functions.finance_inbox import INBOX
from towline_functions.resources import queue

_follow_up = FollowUp(INBOX)
handler = measured(Worker(_follow_up, Desk(_follow_up), queue("RETRY_QUEUE"), {"firstleg": queue("PEER_QUEUE")}))
