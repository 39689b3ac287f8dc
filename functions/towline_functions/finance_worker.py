"""Finance's waiting events and half-built bills, and its answers to operations."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.finance_worker)
