"""The routes of the local HTTP API, and the page's files."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import IO, Any, Literal

from flask import Flask, Response, abort, request, send_file
from pydantic import Field
from werkzeug.exceptions import HTTPException

from towline import assets, exact_json
from towline.errors import TowlineError
from towline.model import Input, Name
from towline.sheets.grid import MAX_FILE_BYTES
from towline.sheets.lines import read_sheet
from towline.vessel.crew import attachments, forms, queries
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.crew.guard import Attempts, admit
from towline.vessel.crew.replies import STATIC, failure, reply
from towline.vessel.crew.uploads import FileId, Uploads
from towline.vessel.documents.bodies import Cancellation
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES, MAX_DOCUMENT_BYTES
from towline.vessel.ship import Ship, health, lookups
from towline.vessel.ship.api import MAX_TROUBLES

DOCUMENT = "<kind>/<path:name>"

View = Callable[..., Any]


class Writing(Input):
    urgent: bool = False
    confirm_date: bool = False


class Attached(Input):
    name: Name


class Choice(Input):
    keep: Name


class Download(Attached):
    revision_id: Name | None = None


class Search(Input):
    q: str = Field(default="", max_length=200)
    limit: int = Field(default=20, ge=1, le=100)


class Choices(Input):
    type: Literal["equipment", "repair_order", "requisition"]


class Discarded(Input):
    upload_id: FileId


class SheetChoices(Input):
    type: Name
    encoding: Name | None = None
    sheet: Name | None = None
    decimal: Name | None = None
    columns: str = Field(default="", pattern=r"^([0-9]{1,5}:[A-Za-z]+(,|$))*$", description="Such as 2:itemId,4:ignore")


def create_app(path: Path, sync: BackgroundSync, password: str | None = None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    app.config["MAX_CONTENT_LENGTH"] = MAX_DOCUMENT_BYTES
    attempts = Attempts()
    app.before_request(lambda: admit(request, password, attempts))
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
        found = ship.status().model_dump()
        with ship.db.transaction(write=False):
            troubles, types = health.troubles(ship.db), ship.db.types
            return found | {
                "link": sync.link,
                "affected": [
                    {"alert": each.alert, "document": each.document, "file": each.file}
                    for each in troubles[:MAX_TROUBLES]
                ],
                "moreAffected": max(len(troubles) - MAX_TROUBLES, 0),
                "rejectedByType": ship.db.revisions.rejected_by_type(),
                "fleetTypes": [name for name in types.names if not types.is_built_in(name)],
            }

    @route("POST", "sync", wakes=True)
    def sync_now(_: Ship) -> Any:
        return sync.link

    @route("GET", "documents")
    def documents(ship: Ship) -> Any:
        page = queries.page(ship, queries.Listing.read(request.args.to_dict()))
        answers = queries.answers(ship, page.items)
        shown = [*page.items, *(each for some in answers.values() for each in some)]
        return page.model_dump() | {"answers": answers, "names": queries.names(ship, shown)}

    @route("GET", f"documents/{DOCUMENT}")
    def get(ship: Ship, kind: str, name: str) -> Any:
        return ship.get(kind, name)

    @route("PUT", f"documents/{DOCUMENT}", wakes=True)
    def put(ship: Ship, kind: str, name: str) -> Any:
        how, body = Writing.read(request.args.to_dict()), exact_json.loads(request.get_data())
        return ship.put(kind, name, body, urgent=how.urgent, confirm_date=how.confirm_date)

    @route("GET", f"forms/{DOCUMENT}")
    def to_edit(ship: Ship, kind: str, name: str) -> Any:
        document = ship.shown(kind, name)
        return {"document": document, "names": queries.names(ship, [document])}

    @route("POST", f"forms/{DOCUMENT}", wakes=True)
    def save(ship: Ship, kind: str, name: str) -> Any:
        return forms.save(ship, kind, name, forms.Form.read(exact_json.loads(request.get_data())))

    @route("POST", "uploads")
    def upload(ship: Ship) -> Any:
        return Uploads(ship.db).add(_file_sent())

    @route("DELETE", "uploads")
    def discard(ship: Ship) -> Any:
        return Uploads(ship.db).drop(Discarded.read(request.args.to_dict()).upload_id)

    @route("POST", f"cancel/{DOCUMENT}", wakes=True)
    def cancel(ship: Ship, kind: str, name: str) -> Any:
        return ship.cancel(kind, name, Cancellation.read(exact_json.loads(request.get_data())).reason)

    @route("POST", f"resend/{DOCUMENT}", wakes=True)
    def resend(ship: Ship, kind: str, name: str) -> Any:
        return ship.resend(kind, name)

    @route("POST", f"fetch/{DOCUMENT}", wakes=True)
    def fetch(ship: Ship, kind: str, name: str) -> Any:
        return ship.fetch(kind, name, _file_name())

    @route("DELETE", f"fetch/{DOCUMENT}")
    def stop_fetching(ship: Ship, kind: str, name: str) -> Any:
        return ship.fetch(kind, name, _file_name(), stop=True)

    @route("PUT", f"attachments/{DOCUMENT}", wakes=True)
    def attach(ship: Ship, kind: str, name: str) -> Any:
        return attachments.change(ship, kind, name, _file_name(), _file_sent())

    @route("DELETE", f"attachments/{DOCUMENT}", wakes=True)
    def detach(ship: Ship, kind: str, name: str) -> Any:
        return attachments.change(ship, kind, name, _file_name(), None)

    @route("GET", f"attachments/{DOCUMENT}")
    def download(ship: Ship, kind: str, name: str) -> Any:
        asked = Download.read(request.args.to_dict())
        file = attachments.opened(ship, kind, name, asked.name, asked.revision_id)
        saved_as = "".join(filter(str.isprintable, asked.name))
        return send_file(file, "application/octet-stream", as_attachment=True, download_name=saved_as)

    @route("GET", "catalogue")
    def catalogue(ship: Ship) -> Any:
        asked = Search.read(request.args.to_dict())
        return lookups.search(ship.db, asked.q, asked.limit)

    @route("GET", "choices")
    def choices(ship: Ship) -> Any:
        return {"items": lookups.choices(ship.db, Choices.read(request.args.to_dict()).type)}

    @route("GET", "places")
    def places(ship: Ship) -> Any:
        return {"items": lookups.places(ship.db)}

    @route("GET", "stock")
    def stock(ship: Ship) -> Any:
        rows = [each.model_dump() for each in ship.stock()]
        return {"items": rows, "names": lookups.names(ship.db, rows)}

    @route("GET", "conflicts")
    def conflicts(ship: Ship) -> Any:
        found = ship.conflicts()
        return {"items": found, "names": queries.names(ship, [one for each in found for one in each.versions])}

    @route("POST", f"conflicts/{DOCUMENT}", wakes=True)
    def resolve(ship: Ship, kind: str, name: str) -> Any:
        return ship.resolve(kind, name, Choice.read(exact_json.loads(request.get_data())).keep)

    @route("POST", "lines")
    def lines(ship: Ship) -> Any:
        request.max_content_length, asked = MAX_FILE_BYTES, SheetChoices.read(request.args.to_dict())
        found = read_sheet(
            request.get_data(),
            asked.type,
            encoding=asked.encoding,
            decimal_mark=asked.decimal,
            sheet=asked.sheet,
            columns=dict(re.findall("([0-9]+):([A-Za-z]+)", asked.columns)),
        )
        known = {
            "names": lookups.names(ship.db, found.lines),
            "unknownItems": lookups.unknown_items(ship.db, found.lines),
        }
        return found.model_dump(exclude={"lines"}) | {"items": found.lines} | known

    return app


def _file_name() -> str:
    return Attached.read(request.args.to_dict()).name


def _file_sent() -> IO[bytes]:
    request.max_content_length = MAX_ATTACHMENT_BYTES + 1  # the read that finds the end must be within it
    return request.stream
