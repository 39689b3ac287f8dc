"""The ships' API, which only stores. A frame's seal is its credential, so this function reads no token."""

from towline.telemetry import measured
from towline.vessel.shore.routes import SHIP_ROUTES
from towline.web.gateway import Gateway
from towline_functions.resources import CLOCK
from towline_functions.shore_parts import SHORE

handler = measured(Gateway(SHIP_ROUTES, SHORE, None, CLOCK))
