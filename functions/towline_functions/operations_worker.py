"""The operator's sweeper: gauges, dead-letter queues, bulk actions and the daily reconciliation."""

from towline.operations.sweeper import Sweeper
from towline.telemetry import measured
from towline_functions.operations_parts import OPERATIONS

_watch = Sweeper(OPERATIONS, OPERATIONS.table)
handler = measured(lambda event, context: _watch.sweep())
