"""The base of every model, and the field types that all subjects share."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone
from hashlib import sha256
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from towline.errors import NOT_BLANK, Fault, Invalid, explain, problems_in

MAX_ID_BYTES = 128
MAX_EVENT_ID_BYTES = 512
MAX_PAGE_ITEMS = 1000

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
UNSEEN_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # all but a tab and a line's end
_LEAP_SECOND = re.compile(r"(.{11}[0-9]{2}:[0-9]{2}:)60(?:\.[0-9]+)?(Z|[+-].*)")
_MISSPELT_TIME = re.compile(
    r"(?P<day>[0-9]{4}-?[0-9]{2}-?[0-9]{2}.)(?P<clock>[0-9]{2}(:?[0-9]{2}){0,2})([.,:](?P<fraction>[0-9]*))? ?"
    r"(?P<zone>Z|(?P<sign>[+-])(?P<hours>[0-9]{2})(:?(?P<minutes>[0-9]{2}))?(:?(?P<seconds>[0-9]{2})(\.[0-9]+)?)?)?"
)
BAD_TIME = "must be a time with a valid offset, such as 2026-08-10T10:20:30+08:00"


class Model(BaseModel):
    """Immutable; snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True, defer_build=True
    )

    @classmethod
    def read(cls, value: Any, code: str | None = None) -> Self:
        """Checks a caller's parsed JSON, and names each wrong field."""
        try:
            return cls.model_validate(value, by_name=False)
        except ValidationError as error:
            raise Invalid(explain(error), code=code, problems=problems_in(error)) from None

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @classmethod
    def part_of(cls, wider: Self) -> Self:
        """An instance of a subclass, without the fields that the subclass adds."""
        return cls(**{name: getattr(wider, name) for name in cls.model_fields})


class Record(Model):
    """A model that is stored. Its subject's `store` says where."""

    etag: str | None = Field(default=None, exclude=True, repr=False)
    """Of the stored state that this was read from."""


class Input(Model):
    """What a caller sends. A misspelled field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


def only_reads[T](method: T) -> T:
    """Marks a protocol's method as one that changes nothing, so that a call to another function may be repeated."""
    vars(method)["only_reads"] = True
    return method


def iso(instant: datetime) -> str:
    """UTC to the millisecond, in one width, so that text order is time order."""
    return instant.astimezone(UTC).isoformat("T", "milliseconds")[:-6] + "Z"


def clipped(text: str, most: int) -> str:
    """For a person, who must see that there was more."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def digest(data: bytes | str, length: int = 64) -> str:
    return sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:length]


def _identifier(most_bytes: int) -> Callable[[str], str]:
    def check(value: str) -> str:
        if value.isascii() and value.isprintable():  # the field's own limit has counted its bytes
            return value
        if len(value.encode()) > most_bytes:
            raise Fault("tooLong", f"must be at most {most_bytes} bytes of UTF-8", most=most_bytes // 2)
        if _CONTROL.search(value):
            raise ValueError("must hold no control character")
        return value

    return check


def _day(value: Any) -> Any:
    if type(value) is date or (isinstance(value, str) and re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value)):
        return value
    raise ValueError("must be a date written as YYYY-MM-DD")


def _iso_time(text: str) -> datetime:
    """ISO 8601, and RFC 3339's lower-case letters and leap second, which counts as the end of the second before."""
    if (leap := _LEAP_SECOND.fullmatch(text := text.upper())) is None:
        return datetime.fromisoformat(text)
    instant = datetime.fromisoformat(f"{leap[1]}59.999{leap[2]}")
    if instant.tzinfo is None or f"{instant.astimezone(UTC):%H:%M}" != "23:59":
        raise ValueError("a leap second ends a day in UTC")
    return instant


def is_misspelt_time(text: str) -> bool:
    """New input may not be, but 0.1.0 took such times as 10:20:30+10:60 and 10:20:30.Z, and may have stored one."""
    try:
        _iso_time(text)
    except ValueError:
        return True
    return False


def lenient_time(text: str) -> datetime:
    """Reads a misspelt time as 0.1.0 did, and any other as ISO 8601."""
    try:
        return _iso_time(text)
    except ValueError:
        if (parts := _MISSPELT_TIME.fullmatch(text.upper())) is None:
            raise
    offset = timedelta(**{unit: int(parts[unit] or 0) for unit in ("hours", "minutes", "seconds")})
    return datetime.fromisoformat(parts["day"] + parts["clock"]).replace(
        microsecond=int((parts["fraction"] or "").ljust(6, "0")[:6]),
        tzinfo=timezone(-offset if parts["sign"] == "-" else offset) if parts["zone"] else None,
    )


def _instant(value: Any, lenient: bool = False) -> datetime:
    try:
        read = lenient_time if lenient else _iso_time
        instant = value if isinstance(value, datetime) else read(value)
        if instant.tzinfo is not None:
            return instant.astimezone(UTC)
    except AttributeError, TypeError, ValueError, OverflowError:
        pass
    raise ValueError(BAD_TIME)


def _reason(text: str) -> str:
    if found := UNSEEN_CONTROL.search(text):
        raise ValueError(f"holds the control character U+{ord(found[0]):04X}")
    return text


_Filled = Annotated[str, StringConstraints(strict=True, min_length=1)]
Id = Annotated[_Filled, Field(max_length=MAX_ID_BYTES), AfterValidator(_identifier(MAX_ID_BYTES))]
EventId = Annotated[_Filled, Field(max_length=MAX_EVENT_ID_BYTES), AfterValidator(_identifier(MAX_EVENT_ID_BYTES))]
Subject = EventId
"""The ID of anything that a person can ask about."""
Text = Annotated[_Filled, Field(pattern=NOT_BLANK)]
Name = Annotated[Text, Field(max_length=256)]
Reason = Annotated[Text, Field(max_length=1000), AfterValidator(_reason)]
Day = Annotated[
    date,
    BeforeValidator(_day),
    PlainSerializer(date.isoformat, return_type=str),
    WithJsonSchema({"type": "string", "format": "date"}),
]
_AnyInstant = Annotated[
    datetime, PlainSerializer(iso, return_type=str), WithJsonSchema({"type": "string", "format": "date-time"})
]
Instant = Annotated[_AnyInstant, BeforeValidator(lambda value: _instant(value))]
LenientInstant = Annotated[_AnyInstant, BeforeValidator(lambda value: _instant(value, lenient=True))]
_T = TypeVar("_T")  # with a `type` statement, each use would get a name of its own in the published schemas
FailFast = Annotated[_T, Field(fail_fast=True)]
"""A collection that may come in megabytes. Its check ends at the first wrong member, since each fault takes memory."""


class Paging(Input):
    limit: int = Field(default=100, ge=1, le=MAX_PAGE_ITEMS)
    cursor: str | None = Field(default=None, max_length=4096)


class Page[T](Model):
    """More may follow even a short or empty page: the end is where `nextCursor` is null."""

    items: list[T]
    next_cursor: str | None = None
