"""The operator's API, and the sweep of the dead-letter queues."""

import os
from typing import Any

from towline.aws.alarms import Alarms
from towline.aws.clients import client
from towline.casework.desk import Desk
from towline.operations.routes import ROUTES
from towline.operations.service import OWNERS_BY_QUEUE, Operations
from towline.telemetry import measured
from towline.web.gateway import Gateway
from towline_functions.resources import CLOCK, function, guard, queue

DESK_WAIT_SECONDS = 25

_operations = Operations(
    desks={
        owner: function(Desk, f"{owner.upper()}_DESK", DESK_WAIT_SECONDS)
        for owners in OWNERS_BY_QUEUE.values()
        for owner in owners
    },
    dead_letters={name: queue(f"{name.upper()}_DEAD_LETTER_QUEUE") for name in OWNERS_BY_QUEUE},
    alarms=Alarms(client("cloudwatch"), os.environ["TOWLINE_STACK"], CLOCK),
    guard=guard(),
    clock=CLOCK,
)
_gateway = Gateway(ROUTES, _operations, _operations.guard, CLOCK)


@measured
def handler(event: dict[str, Any], context: Any) -> Any:
    return _operations.sweep() if "sweep" in event else _gateway(event, context)
