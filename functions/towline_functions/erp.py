"""The ERP's API, and the operator's routes for the fleet."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.erp)
