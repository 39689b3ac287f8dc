"""The routes of the local HTTP API, and the page's files."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Literal

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from towline import assets, exact_json
from towline.errors import Invalid, NoSuchResource, TooLarge, TowlineError, Unauthenticated, Unavailable
from towline.model import Input, Name
from towline.vessel.crew import attachments, queries
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.crew.guard import admit
from towline.vessel.documents.bodies import Cancellation
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES, MAX_DOCUMENT_BYTES
from towline.vessel.ship import Ship

STATIC = Path(__file__).with_name("static")
DOCUMENT = "<kind>/<path:name>"

View = Callable[..., Any]


class Writing(Input):
    urgent: bool = False
    confirm_date: bool = False
    keep_extra: bool = False
    """For the page, which cannot edit a fleet's own fields."""


class Attached(Input):
    name: Name


class Choice(Input):
    keep: Name


class LinesOf(Input):
    type: Literal["requisition", "stock_count", "delivery"]


def reply(data: Any, code: str = "200", message: str = "OK", status: int = 200) -> Response:
    text = exact_json.dumps({"code": code, "message": message, "data": data})
    return Response(text.encode(errors="replace"), status, {"Cache-Control": "no-store"}, "application/json")


def failure(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        kind = {404: NoSuchResource, 413: TooLarge}.get(error.code or 0, Invalid)
        limits = "The limit is 5 MB for a document or a sheet, and 100 MB for an attachment."
        return reply(None, kind.code, limits if kind is TooLarge else f"{error.name}.", error.code or 400)
    if not isinstance(error, TowlineError):
        error = Unavailable(f"This computer could not do it ({error}). Check its free space, and try again.")
    response = reply(error.data, error.code, str(error), error.http_status)
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = 'Basic realm="Towline", charset="UTF-8"'
    return response


def create_app(path: Path, sync: BackgroundSync, password: str | None = None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    app.config["MAX_CONTENT_LENGTH"] = MAX_DOCUMENT_BYTES
    app.before_request(lambda: admit(request, password))
    for kind in (TowlineError, HTTPException, OSError):
        app.register_error_handler(kind, failure)

    def route(method: str, rule: str, wakes: bool = False) -> Callable[[View], None]:
        """Each request has a `Ship` of its own."""

        def decorate(view: View) -> None:
            @wraps(view)
            def answer(**parts: str) -> Response:
                with Ship.open(path) as ship, ship.db.noting_damage():
                    result = view(ship, **parts)
                if wakes:
                    sync.wake()
                response = result if isinstance(result, Response) else reply(result)
                response.headers["X-Content-Type-Options"] = "nosniff"
                return response

            app.add_url_rule(f"/api/v1/{rule}", view_func=answer, methods=[method])

        return decorate

    @app.get("/")
    @app.get("/static/<name>")
    def page_file(name: str = "index.html") -> Response:
        asset = assets.read(name, STATIC) or assets.read(name) or abort(404)
        return Response(asset.body, headers=asset.headers)

    @route("GET", "status")
    def status(ship: Ship) -> Any:
        return ship.status().model_dump() | {"link": sync.link}

    @route("POST", "sync", wakes=True)
    def sync_now(_: Ship) -> Any:
        return sync.link

    @route("GET", "documents")
    def documents(ship: Ship) -> Any:
        page = queries.page(ship, queries.Listing.read(request.args.to_dict()))
        answers = queries.answers(ship, page.items)
        shown = [*page.items, *(each for some in answers.values() for each in some)]
        bodies = [[each.body, each.requisition and each.requisition.lines] for each in shown]
        return page.model_dump() | {"answers": answers, "names": queries.names(ship, bodies)}

    @route("GET", f"documents/{DOCUMENT}")
    def get(ship: Ship, kind: str, name: str) -> Any:
        return ship.get(kind, name)

    @route("PUT", f"documents/{DOCUMENT}", wakes=True)
    def put(ship: Ship, kind: str, name: str) -> Any:
        how, body = Writing.read(request.args.to_dict()), exact_json.loads(request.get_data())
        if how.keep_extra and isinstance(body, dict):
            body |= queries.extra_of(ship, kind, name)
        return ship.put(kind, name, body, urgent=how.urgent, confirm_date=how.confirm_date)

    @route("POST", f"cancel/{DOCUMENT}", wakes=True)
    def cancel(ship: Ship, kind: str, name: str) -> Any:
        return ship.cancel(kind, name, Cancellation.read(exact_json.loads(request.get_data())).reason)

    @route("POST", f"resend/{DOCUMENT}", wakes=True)
    def resend(ship: Ship, kind: str, name: str) -> Any:
        return ship.resend(kind, name)

    @route("POST", f"fetch/{DOCUMENT}", wakes=True)
    def fetch(ship: Ship, kind: str, name: str) -> Any:
        return ship.fetch(kind, name, _file_name())

    @route("PUT", f"attachments/{DOCUMENT}", wakes=True)
    def attach(ship: Ship, kind: str, name: str) -> Any:
        request.max_content_length = MAX_ATTACHMENT_BYTES + 1  # the read that finds the end must be within it
        return attachments.change(ship, kind, name, _file_name(), request.stream)

    @route("DELETE", f"attachments/{DOCUMENT}", wakes=True)
    def detach(ship: Ship, kind: str, name: str) -> Any:
        return attachments.change(ship, kind, name, _file_name(), None)

    @route("GET", f"attachments/{DOCUMENT}")
    def download(ship: Ship, kind: str, name: str) -> Any:
        file = attachments.opened(ship, kind, name, _file_name())
        saved_as = "".join(filter(str.isprintable, _file_name()))
        return send_file(file, "application/octet-stream", as_attachment=True, download_name=saved_as)

    @route("GET", "catalogue")
    def catalogue(ship: Ship) -> Any:
        return queries.search(ship, queries.Search.read(request.args.to_dict()))

    @route("GET", "stock")
    def stock(ship: Ship) -> Any:
        rows = [each.model_dump() for each in ship.stock()]
        return {"items": rows, "names": queries.names(ship, rows)}

    @route("GET", "conflicts")
    def conflicts(ship: Ship) -> Any:
        found = ship.conflicts()
        return {"items": found, "names": queries.names(ship, (one.body for each in found for one in each.versions))}

    @route("POST", f"conflicts/{DOCUMENT}", wakes=True)
    def resolve(ship: Ship, kind: str, name: str) -> Any:
        return ship.resolve(kind, name, Choice.read(exact_json.loads(request.get_data())).keep)

    @route("POST", "lines")
    def lines(ship: Ship) -> Any:
        from towline.sheets.lines import read_lines  # the spreadsheet library is slow to load

        found = read_lines(request.get_data(), LinesOf.read(request.args.to_dict()).type)
        return {"items": found, "names": queries.names(ship, found)}

    return app


def _file_name() -> str:
    return Attached.read(request.args.to_dict()).name
