"""What the shore issues to a vessel. It holds the key, so it is a secret."""

from typing import Annotated, Literal

from pydantic import Field

from towline.model import Model
from towline.settings import BaseUrl, FleetType
from towline.vessel.protocol.names import PartyId
from towline.vessel.protocol.packet import FIRST_VERSION


class Enrolment(Model):
    format: Literal[1] = 1
    vessel_id: PartyId
    name: str = ""
    key: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{43}=$", repr=False)]
    url: BaseUrl
    types: dict[str, FleetType] = Field(default_factory=dict)
    reads: int = FIRST_VERSION
    """The latest contract version of packets that the shore reads."""
