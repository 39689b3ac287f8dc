"""Takes outbox items to Finance, and gives Firstleg's answers to operations."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.relay)
