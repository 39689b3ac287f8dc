"""The shore that its three functions share. Each one's role allows only what that function does with it."""

import os

from towline.aws.bucket import Bucket
from towline.aws.clients import client
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.service import Shore
from towline_functions.resources import CLOCK, SETTINGS, casebook, queue, table

S3_WAIT_SECONDS = 20

SHORE = Shore(
    casebook("vessel", "VESSEL_TABLE"),
    Fleet(table("FLEET_TABLE"), os.environ["API_URL"], SETTINGS.vessel.types),
    Bucket(client("s3", S3_WAIT_SECONDS), os.environ["VESSEL_BUCKET"], CLOCK),
    queue("RETRY_QUEUE"),
    SETTINGS,
)
