"""Firstleg's API."""

from towline.firstleg.routes import ROUTES
from towline.firstleg.service import Firstleg
from towline.telemetry import measured
from towline.web.gateway import Gateway
from towline_functions.resources import CLOCK, SETTINGS, guard, table

handler = measured(Gateway(ROUTES, Firstleg(table("FIRSTLEG_TABLE"), SETTINGS.rollout), guard(), CLOCK))
