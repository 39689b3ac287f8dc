"""The operations service that its API and its sweeper share."""

import os

from towline.aws.alarms import Alarms
from towline.aws.clients import client
from towline.aws.metrics import Charts
from towline.cases.service import Desk
from towline.operations.service import OWNERS_BY_QUEUE, Operations
from towline_functions.resources import CLOCK, SETTINGS, function, queue, shared_token, table

DESK_WAIT_SECONDS = 25

_cloudwatch = client("cloudwatch"), os.environ["TOWLINE_STACK"], CLOCK
_owners = [owner for owners in OWNERS_BY_QUEUE.values() for owner in owners]

OPERATIONS = Operations(
    table=table("ACCESS_TABLE"),
    desks={owner: function(Desk, f"{owner.upper()}_DESK", DESK_WAIT_SECONDS) for owner in _owners},
    dead_letters={name: queue(f"{name.upper()}_DEAD_LETTER_QUEUE") for name in OWNERS_BY_QUEUE},
    alarms=Alarms(*_cloudwatch).read,
    charts=Charts(*_cloudwatch).read,
    settings=SETTINGS,
    erp_token=lambda: shared_token("ERP_SECRET"),
)
