"""Applies what the transport stored, and writes the receipts. It is also the shore's sweeper and desk."""

from towline.casework.worker import Worker
from towline.telemetry import measured
from towline.vessel.shore.desk import ShoreDesk
from towline_functions.resources import queue
from towline_functions.shore_parts import SHORE

handler = measured(Worker(SHORE.jobs, ShoreDesk(SHORE), queue("RETRY_QUEUE"), {}))
