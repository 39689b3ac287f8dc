"""Every error says whose fault it is, and carries its reply code, HTTP status and exit code."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ValidationError

_FORMS: dict[str, str] = {}


def described(pattern: str, words: str) -> str:
    """Returns the pattern. A value that does not match it is refused in these words."""
    _FORMS[pattern] = words
    return pattern


NOT_BLANK = described(r"\S", "must not be blank")
MAX_FAULTS_READ = 10_000  # pydantic can only list them all at once, at half a kilobyte each


class Problem(NamedTuple):
    """An error in a form that a page can put into its reader's words. Each catalogue has `problem.KIND`."""

    kind: str
    details: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind} | self.details


class Fault(ValueError):
    """What is wrong with one value. Its message goes after the value's name."""

    def __init__(self, kind: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.problem = Problem(kind, details)


class TowlineError(Exception):
    """A refusal or failure whose message names the cause and the next step."""

    code = "FAILED"
    http_status: ClassVar[int] = 200
    exit_code: ClassVar[int] = 1

    def __init__(
        self, message: str, *, code: str | None = None, data: Any = None, problems: Iterable[Problem] = ()
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.data = data
        self.problems = list(problems)

    def because(self, kind: str, /, **details: Any) -> Self:
        self.problems.append(Problem(kind, details))
        return self


class Invalid(TowlineError):
    """The caller's input is wrong; sending it again will not help."""

    code = "INVALID"


class Refused(TowlineError):
    """The input is well formed, but a business rule forbids it."""

    code = "REFUSED"


class NotApplicable(TowlineError):
    """A stack is set up so that a check cannot be made."""


class NotFound(TowlineError):
    code = "NOT-FOUND"


class NoSuchResource(NotFound):
    """No such route or snapshot: the two absences that the contract reports as HTTP 404."""

    http_status = 404


class Unauthenticated(TowlineError):
    code = "UNAUTHENTICATED"
    http_status = 401


class Forbidden(TowlineError):
    code = "FORBIDDEN"
    http_status = 403


class TooLarge(TowlineError):
    code = "TOO-LARGE"
    http_status = 413


class TooManyAttempts(TowlineError):
    code = "TOO-MANY"
    http_status = 429


class Unavailable(TowlineError):
    """Nobody's fault. The outcome is unknown, and the same request is safe to send again."""

    code = "UNAVAILABLE"
    http_status = 503
    exit_code = 3


class TransientError(Unavailable):
    """A fault of AWS that trying again may cure: a throttle, a timeout, or an error inside it."""


class Internal(TowlineError):
    """A bug, or a missing permission."""

    code = "INTERNAL"
    http_status = 500


class Damaged(Internal):
    """Something stored is damaged, or was written by a later release."""

    code = "BAD-ITEM"


def error_from_reply(http_status: int, code: str, message: str, data: Any = None) -> TowlineError:
    """The error that another process raised, rebuilt from its reply."""
    by_status = {kind.http_status: kind for kind in (NoSuchResource, Unauthenticated, Forbidden, TooLarge, Unavailable)}
    by_code: dict[str, type[TowlineError]] = {kind.code: kind for kind in (Invalid, NotFound, Internal, Damaged)}
    return (by_status.get(http_status) or by_code.get(code, Refused))(message, code=code, data=data)


def explain(error: ValidationError, most: int = 8) -> str:
    """Names each wrong field and its fault. Values are left out: they may be a customer's details."""
    if error.error_count() > MAX_FAULTS_READ:
        return f"{error.error_count():,} fields are wrong or unknown; send a small part to have them named"
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:most]:
        field = ".".join(str(part)[:64] for part in fault["loc"])
        cause = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        if pattern := fault.get("ctx", {}).get("pattern"):
            cause = _FORMS.get(pattern, "is not as Towline wrote it; pass it on unchanged")
        faults.append(f"{field}: {cause}" if field else cause)
    more = error.error_count() - len(faults)
    return "; ".join(faults) + (f"; and {more} more" if more else "")


def problems_in(error: ValidationError, most: int = 8) -> list[Problem]:
    """The faults that `explain` names, each with the `path` of its field."""
    problems = []
    for fault in (
        error.errors(include_url=False, include_input=False)[:most] if error.error_count() <= MAX_FAULTS_READ else ()
    ):
        context = fault.get("ctx", {})
        if isinstance(cause := context.get("error"), Fault):
            kind, details = cause.problem
        elif fault["type"] == "string_too_long":
            kind, details = Problem("tooLong", {"most": context["max_length"]})
        elif fault["type"] in ("missing", "too_short", "string_too_short") or context.get("pattern") == NOT_BLANK:
            kind, details = Problem("required", {})
        else:
            kind, details = Problem("invalid", {})
        problems.append(Problem(kind, details | {"path": [str(part)[:64] for part in fault["loc"]]}))
    return problems + more_fields(error.error_count() - len(problems)) if problems else []


def more_fields(count: int) -> list[Problem]:
    return [Problem("moreFields", {"count": count})] if count > 0 else []
