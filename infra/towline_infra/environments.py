"""What differs between one deployment and another. Nothing here needs CDK."""

import re
from typing import Annotated, Any

from pydantic import Field, PositiveInt, ValidationError

from towline.configuration import read_settings
from towline.errors import Invalid, described, explain
from towline.settings import PARTS, Parts, Section, Settings

SETTINGS_PARAMETER = "SettingsJson"
"""The local template takes the settings as a parameter, so that one template serves all."""


class Thresholds(Section):
    """Where an alarm rings. Counts are for one minute."""

    oldest_waiting_seconds: PositiveInt = 900
    stream_lag_seconds: PositiveInt = 300
    silent_vessel_seconds: PositiveInt = 7 * 86400
    silent_relay_seconds: PositiveInt = 900
    auth_failures: PositiveInt = 1
    rejections: PositiveInt = 1
    api_5xx: PositiveInt = 5
    function_errors: PositiveInt = 1
    throttles: PositiveInt = 1


class Vpc(Section):
    subnets: list[Annotated[str, Field(pattern=described(r"^subnet-[0-9a-f]+$", "must be a subnet's ID"))]] = Field(
        min_length=1, max_length=16
    )
    security_groups: list[
        Annotated[str, Field(pattern=described(r"^sg-[0-9a-f]+$", "must be a security group's ID"))]
    ] = Field(min_length=1, max_length=5)


class Domain(Section):
    name: str = Field(
        pattern=described(r"^([a-z0-9-]{1,63}\.)+[a-z]{2,63}$", "must be a name such as towline.example.com")
    )
    certificate_arn: str = Field(pattern=described(r"^arn:[a-z-]+:acm:.+", "must be the ARN of a certificate in ACM"))


class _Choices(Section):
    parts: Annotated[Parts, Field(strict=False)] = PARTS
    domain: Domain | None = None
    requests_per_second: PositiveInt = 100
    tracing: bool = True
    keep_data: bool = True
    api_access_logs: bool = False
    alarm_emails: list[Annotated[str, Field(pattern=described(r"^[^@\s]+@[^@\s]+$", "must be an e-mail address"))]] = (
        Field(default_factory=list)
    )
    alarms: Thresholds = Thresholds()
    vpc: Vpc | None = None


class _Block(_Choices):
    settings: dict[str, Any] = Field(default_factory=dict)


class Environment(_Choices):
    name: str
    is_first_deploy: bool = False
    """The stack does not exist yet. Its protection would keep a failed deploy from being undone and repeated."""

    @property
    def is_protected(self) -> bool:
        return self.keep_data and not self.is_first_deploy

    @property
    def stack_name(self) -> str:
        return f"towline-{self.name}"


LOCAL = Environment(name="local", keep_data=False)


def read_environment(
    name: str | None, blocks: dict[str, Any], option: str = "-c env=NAME"
) -> tuple[Environment, Settings]:
    """Checks the named block of `environments` in cdk.json."""
    if name is None or name not in blocks:
        fault = "No environment is named" if name is None else f"cdk.json has no environment {name!r}"
        raise Invalid(f"{fault}. Pass {option}, with one of: {', '.join(blocks)}.")
    return check_environment(name, blocks[name], f"the {name} block of cdk.json")


def check_environment(name: str, given: Any, origin: str) -> tuple[Environment, Settings]:
    """Checks one environment's block; `origin` says where it came from, for the error."""
    # Alarms are listed by the prefix `<stack>-`, so `dev` would list those of a `dev-2`.
    if not re.fullmatch(r"[a-z][a-z0-9]{0,19}", name):
        raise Invalid(
            f"Rename the environment {name!r}: use up to 20 small letters and digits, and begin with a letter."
        )
    if misplaced := [
        key for key in Settings.model_fields if key != "parts" and isinstance(given, dict) and key in given
    ]:
        raise Invalid(f"Correct {origin}: {misplaced[0]} belongs inside settings.")
    try:
        block = _Block.model_validate(given)
    except ValidationError as error:
        raise Invalid(f"Correct {origin}: {explain(error)}.") from None
    if "parts" in block.settings:
        raise Invalid(f"Correct {origin}: parts belongs beside settings, and not inside them.")
    settings = read_settings(block.settings, origin).model_copy(update={"parts": block.parts})
    if block.domain and not settings.vessel.url:
        vessel = settings.vessel.model_copy(update={"url": f"https://{block.domain.name}"})
        settings = settings.model_copy(update={"vessel": vessel})
    unapproved = [what for what, who in settings.erp.approvals if who is None]
    if name == "prod" and settings.erp.url and unapproved:
        raise Invalid(
            f"prod takes erp.url only once erp.approvals names who approved: {', '.join(unapproved)}. See docs/erp.md."
        )
    return Environment(name=name, **block.model_dump(exclude={"settings"})), settings
