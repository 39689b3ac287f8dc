"""What differs between one deployment and another. Nothing here needs CDK."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from pydantic import Field, ValidationError

from towline.errors import Invalid, explain
from towline.settings import Section, Settings, read_settings

MOST_RECEIVES = 1000  # SQS allows no higher maxReceiveCount


@dataclass(frozen=True)
class Tuning:
    """All that the template takes from the settings. Locally each field is a parameter, so one template serves all."""

    settings_json: str
    retry_receives: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        # The table counts attempts. SQS also counts receives that spend none, so its limit leaves room for those.
        return cls(settings.model_dump_json(), min(MOST_RECEIVES, 2 * settings.retry.max_attempts + 3))

    def as_parameters(self) -> dict[str, str]:
        return {parameter_name(field): str(value) for field, value in asdict(self).items()}


def parameter_name(field: str) -> str:
    return field.title().replace("_", "")


@dataclass(frozen=True)
class Environment:
    name: str
    keep_data: bool = False
    alarm_emails: tuple[str, ...] = ()

    @property
    def stack_name(self) -> str:
        return f"towline-{self.name}"


LOCAL = Environment("local")


class _Block(Section):
    keep_data: bool = True
    alarm_emails: list[str] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)


def read_environment(name: str | None, blocks: dict[str, Any]) -> tuple[Environment, Settings]:
    """Checks the named block of `environments` in cdk.json."""
    if name is None or name not in blocks:
        fault = "No environment is named" if name is None else f"cdk.json has no environment {name!r}"
        raise Invalid(f"{fault}. Pass -c env=NAME, with one of: {', '.join(blocks)}.")
    origin = f"the {name} block of cdk.json"
    try:
        block = _Block.model_validate(blocks[name])
    except ValidationError as error:
        raise Invalid(f"Correct {origin}: {explain(error)}.") from None
    return Environment(name, block.keep_data, tuple(block.alarm_emails)), read_settings(block.settings, origin)
