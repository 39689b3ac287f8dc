"""The one settings model, read by the functions and by CDK. Times are in seconds."""

from datetime import date, datetime
from functools import cached_property
from ipaddress import ip_address
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from towline import exact_json
from towline.access.caller import Role
from towline.errors import described
from towline.model import Name

LONGEST_DELAY_SECONDS = 6 * 3600  # SQS hides a message for 12 hours at most

_TYPE_NAME = described(
    r"^[a-z][a-z0-9_]{0,63}$", "must be up to 64 small letters, digits and _, and begin with a letter"
)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def safe_url(url: str) -> str:
    """A URL that may be sent a token: https, or plain http to this machine."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
        raise ValueError("must be a URL such as https://finance.example.com")
    if parts.scheme == "http" and not _is_loopback(parts.hostname):
        raise ValueError("must use https; plain http is allowed for loopback only")
    if parts.username or parts.password or parts.fragment:
        raise ValueError("must hold no user name, password or fragment")
    return url


def base_url(url: str) -> str:
    """A safe URL to which paths can be added."""
    if "?" in safe_url(url):
        raise ValueError("must hold no query, because paths are added to it")
    return url.rstrip("/")


def _container_path(path: str) -> str:
    rest = path.replace("{containerId}", "").replace("{feeId}", "")
    if not path.startswith("/") or "{containerId}" not in path or "{feeId}" not in path or set(rest) & set("{}?#"):
        raise ValueError("must start with / and hold {containerId} and {feeId}, and no other placeholder or query")
    return path


def _issuer(url: str) -> str:
    if "/.well-known/" in safe_url(url):
        raise ValueError("must be the provider's issuer, which is this address without /.well-known/…")
    return url


def _scope(scope: str) -> str:
    if "openid" not in scope.split():
        raise ValueError("must include openid")
    return scope


def _parts(given: tuple[Part, ...]) -> tuple[Part, ...]:
    if not given:
        raise ValueError('must name "fees", "vessels" or both')
    return tuple(sorted(set(given)))


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        raise ValueError("must be the name of a time zone, such as Asia/Shanghai or UTC") from None


Part = Literal["fees", "vessels"]
PARTS: tuple[Part, ...] = get_args(Part)
Parts = Annotated[tuple[Part, ...], AfterValidator(_parts)]
BaseUrl = Annotated[str, AfterValidator(base_url)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Retry(Section):
    delays: list[Annotated[Seconds, Field(le=LONGEST_DELAY_SECONDS)]] = Field([10, 30, 120, 600, 1800], min_length=1)
    max_attempts: int = Field(12, strict=True, ge=1, le=100_000)

    def delay_after(self, attempt: int, asked_seconds: float = 0) -> float:
        """The wait after a failed attempt, counted from 1; the last delay repeats. Where the other side asked for
        more, it gets that, up to the longest delay."""
        backoff = self.delays[min(max(attempt, 1), len(self.delays)) - 1]
        return max(backoff, min(asked_seconds, max(self.delays)))


class Source(Section):
    retention: Seconds = 86400
    tenant_is_customer: bool = False


class Billing(Section):
    hold_on_gap: bool = False
    time_zone: Annotated[str, AfterValidator(_time_zone)] = "Asia/Shanghai"
    letterheads: dict[str, Annotated[str, Field(max_length=1000)]] = Field(default_factory=dict)

    def day_at(self, instant: datetime) -> date:
        return instant.astimezone(ZoneInfo(self.time_zone)).date()


class Firstleg(Section):
    url: BaseUrl | None = None
    container_snapshot_path: Annotated[str, AfterValidator(_container_path)] = (
        "/internal/firstleg/v1/containers/{containerId}/fees/{feeId}/source-snapshot"
    )


class Finance(Section):
    url: BaseUrl | None = None


class Approvals(Section):
    """Who approved each of the things that a company must settle before an ERP goes live."""

    target_objects: Name | None = None
    field_mappings: Name | None = None
    statuses_and_posting: Name | None = None
    reference_links: Name | None = None
    responsible_people: Name | None = None
    pilot_transport: Name | None = None


class Erp(Section):
    url: Annotated[str, AfterValidator(safe_url)] | None = None
    confirms: bool = False
    approvals: Approvals = Approvals()


class FleetType(Section):
    model_config = ConfigDict(serialize_by_alias=True)

    owner: Literal["ship", "erp"]
    json_schema: dict[str, Any] = Field(alias="schema")

    @cached_property
    def schema_text(self) -> str:
        return exact_json.dumps(self.json_schema)


class Vessel(Section):
    url: BaseUrl | None = None
    """Where ships should call. It goes into enrolments, and is told to the ships at sea."""
    types: dict[Annotated[str, Field(pattern=_TYPE_NAME)], FleetType] = Field(default_factory=dict)


class Rollout(Section):
    """The contract's order of roll-out: the older event name first, changes and billing last."""

    legacy_event_name: bool = False
    hold_changes: bool = False
    hold_billing: bool = False


class SignIn(Section):
    """The company's identity provider, and the claims of its ID token."""

    issuer: Annotated[str, AfterValidator(_issuer)]
    client_id: Name
    scope: Annotated[str, AfterValidator(_scope)] = "openid profile email"
    role_claim: str = "towline_role"
    roles: dict[str, Role] = Field(default_factory=dict)
    """By value of that claim, such as a group's name. The first that a person has counts."""
    tenant_claim: str | None = "towline_tenant"
    vessels_claim: str | None = "towline_vessels"
    session: Annotated[Seconds, Field(ge=60, le=7 * 86400)] = 8 * 3600


class Settings(Section):
    parts: Parts = PARTS
    sign_in: SignIn | None = None
    retry: Retry = Retry()
    source: Source = Source()
    billing: Billing = Billing()
    firstleg: Firstleg = Firstleg()
    finance: Finance = Finance()
    erp: Erp = Erp()
    vessel: Vessel = Vessel()
    rollout: Rollout = Rollout()
