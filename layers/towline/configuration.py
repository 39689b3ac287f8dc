"""Reads settings as a person wrote them, and checks all that can be checked before they are deployed."""

from typing import Any

from pydantic import ValidationError

from towline import exact_json
from towline.errors import Invalid, explain
from towline.settings import Settings
from towline.vessel.documents.fleet_types import must_be_usable


def read_settings(values: Any, origin: str) -> Settings:
    """Checks parsed JSON; `origin` says where it came from, for the error."""
    try:
        settings = Settings.model_validate_json(exact_json.dumps(values))
    except ValidationError as error:
        raise Invalid(f"The settings in {origin} are not valid: {explain(error)}.") from None
    must_be_usable(settings.vessel.types, origin)
    return settings
