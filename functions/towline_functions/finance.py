"""Finance's API."""

from towline.billing.routes import ROUTES as BILLING_ROUTES
from towline.finance.routes import ROUTES
from towline.telemetry import measured
from towline.web.gateway import Gateway
from towline_functions.finance_parts import FINANCE
from towline_functions.resources import CLOCK, guard

handler = measured(Gateway([*ROUTES, *BILLING_ROUTES], FINANCE, guard(), CLOCK))
