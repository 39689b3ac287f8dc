"""Finance's API."""

from towline import bootstrap
from towline_functions import on_lambda

handler = on_lambda(bootstrap.finance)
