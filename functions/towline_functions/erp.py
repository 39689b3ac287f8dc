"""The ERP's API, and the operator's routes for the fleet."""

from towline.telemetry import measured
from towline.vessel.shore.routes import ROUTES
from towline.web.gateway import Gateway
from towline_functions.resources import CLOCK, guard
from towline_functions.shore_parts import SHORE

handler = measured(Gateway(ROUTES, SHORE, guard(), CLOCK))
