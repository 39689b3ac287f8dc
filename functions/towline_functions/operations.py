"""The operator's API and the console."""

from towline.console.routes import ROUTES as CONSOLE_ROUTES
from towline.operations.routes import ROUTES
from towline.operations.token_routes import ROUTES as TOKEN_ROUTES
from towline.telemetry import measured
from towline.web.gateway import Gateway
from towline_functions.operations_parts import OPERATIONS
from towline_functions.resources import CLOCK, guard

handler = measured(Gateway([*ROUTES, *TOKEN_ROUTES, *CONSOLE_ROUTES], OPERATIONS, guard(), CLOCK))
