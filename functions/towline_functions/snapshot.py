"""Reads fee snapshots for Finance, which may not read Firstleg's table itself."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.snapshot)
