"""The local API's replies."""

import json
from pathlib import Path
from typing import Any

from flask import Response, request
from werkzeug.exceptions import HTTPException

from towline import exact_json
from towline.errors import (
    Invalid,
    NoSuchResource,
    TooLarge,
    TooManyAttempts,
    TowlineError,
    Unauthenticated,
    Unavailable,
)
from towline.vessel.crew.guard import LOCKED_SECONDS

STATIC = Path(__file__).with_name("static")
LANGUAGES = ("ru", "en")
_LIMITS = "The limit is 5 MB for a document, 10 MB for a sheet, and 100 MB for an attachment."


def reply(data: Any, code: str = "200", message: str = "OK", status: int = 200, **more: Any) -> Response:
    text = exact_json.dumps({"code": code, "message": message, "data": data} | more)
    return Response(text.encode(errors="replace"), status, {"Cache-Control": "no-store"}, "application/json")


def failure(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        kind = {404: NoSuchResource, 413: TooLarge}.get(error.code or 0, Invalid)
        return reply(None, kind.code, _LIMITS if kind is TooLarge else f"{error.name}.", error.code or 400, problems=[])
    if not isinstance(error, TowlineError):
        error = Unavailable(f"This computer could not do it ({error}). Check its free space, and try again.")
    problems = [each.as_json() for each in error.problems]
    response = reply(error.data, error.code, str(error), error.http_status, problems=problems)
    if request.path == "/":  # a person reads this, and the page that would translate it has not loaded
        response = Response(_in_every_language(error.code), error.http_status, content_type="text/plain; charset=utf-8")
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = 'Basic realm="Towline", charset="UTF-8"'
    if isinstance(error, TooManyAttempts):
        response.headers["Retry-After"] = str(LOCKED_SECONDS)
    return response


def _in_every_language(code: str) -> str:
    catalogues = (json.loads((STATIC / f"{each}.json").read_bytes()) for each in LANGUAGES)
    return "\n\n".join(words.get(f"code.{code}", words["code.FAILED"]) for words in catalogues)
