"""The operator's sweeper: gauges, dead-letter queues, the daily reconciliation and bulk actions."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.operations_worker)
