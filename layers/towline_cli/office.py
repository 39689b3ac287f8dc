"""Commands for the fleet's office: what the ships sent."""

from pathlib import Path
from typing import Any, get_args

import click
import httpx
import simplejson

from towline.errors import Unavailable
from towline.sheets import export
from towline.vessel.shore.office_sheets import stock_sheet
from towline.vessel.shore.office_views import DocumentState
from towline_cli.api import connect, path
from towline_cli.exports import save
from towline_cli.files import replacing
from towline_cli.options import A_DAY, A_FILE, Command
from towline_cli.output import as_text, fields, json_option, say, show, show_list, table
from towline_cli.ship.documents import show_stock
from towline_cli.vessels import vessel

__all__ = ["vessel"]

DOCUMENT_COLUMNS = ("date", "type", "id", "revision", "state", "attachments", "pendingBytes", "summary", "message")
REQUISITION_COLUMNS = ("urgent", "vesselName", "vesselId", "id", "since", "neededBy", "openLines", "lines", "summary")
DOWNLOAD_PAUSE_SECONDS = 60
_DOCUMENT = "/fleet/v1/vessels/{}/documents/{}/{}"

revision_option = click.option("--revision", help="An earlier one, by its number or its ID.")


def filter_options(command: Command) -> Command:
    for flag, name in (("--to", "to"), ("--from", "from")):
        command = click.option(flag, name, type=A_DAY, help="Of the document's date.")(command)
    states = click.Choice(get_args(DocumentState), case_sensitive=False)
    return click.argument("vessel_id")(click.option("--state", type=states)(json_option(command)))


def document_arguments(command: Command) -> Command:
    command = click.argument("kind", metavar="TYPE")(click.argument("document_id")(command))
    return click.argument("vessel_id")(command)


@vessel.command()
@filter_options
@click.option("--type", help="Such as report or requisition.")
@click.option("--pending", is_flag=True, help="Only those with an attachment that is still on board.")
def documents(vessel_id: str, **filters: Any) -> None:
    """List a vessel's documents, the latest date first."""
    rows = connect().each(path("/fleet/v1/vessels/{}/documents", vessel_id), **filters)
    show_list(rows, DOCUMENT_COLUMNS, "No document matches.")


@vessel.command()
@document_arguments
@revision_option
@json_option
def document(vessel_id: str, kind: str, document_id: str, revision: str | None) -> None:
    """Show a document with its content, history, receipts and attachments."""
    api, target = connect(), path(_DOCUMENT, vessel_id, kind, document_id)
    if revision:
        found = api.get(target + path("/revisions/{}", revision))
        return show(found, lambda: _show_content(found))
    found = api.get(target)

    def for_people() -> None:
        fields({"vessel": found["vesselName"], "state": found["state"]})
        _show_content(shown := found["document"])
        for item_id, name in found["itemNames"].items():
            say(f"{item_id} is {name}.")
        if found["supply"]:
            say()
            answers = [line | answer for line in found["supply"] for answer in line["decisions"] or [{}]]
            table(
                answers,
                ("line", "open", "decisionId", "method", "itemId", "quantity", "expectedAt", "note", "outdated"),
            )
        say()
        history = [each | (each["receipt"] or {"message": None}) for each in shown["history"]]
        table(history, ("revision", "at", "state", "message", "cancelReason", "packetId"))
        if not shown["historyComplete"]:
            say("Earlier revisions are not listed. --revision shows one.")
        say()
        table(found["attachments"], ("name", "size", "ashore", "pendingBytes"), "No attachments.")

    return show(found, for_people)


def _show_content(shown: dict[str, Any]) -> None:
    say(f"{shown['type']} {shown['id']}, revision {shown['revision']}:")
    if shown["bodyUrl"]:
        return say(f"It is too large to show. For five minutes it is at {shown['bodyUrl']}")
    lines = simplejson.dumps(shown["body"], indent=2, ensure_ascii=False).split("\n")
    return click.echo("\n".join(map(as_text, lines)))


@vessel.command()
@document_arguments
@click.argument("name")
@click.option("--out", type=A_FILE, required=True)
@revision_option
@json_option
def attachment(vessel_id: str, kind: str, document_id: str, name: str, out: Path, revision: str | None) -> None:
    """Save a document's attachment."""
    found = connect().get(path(_DOCUMENT + "/attachments/{}", vessel_id, kind, document_id, name), revision=revision)
    url = found["url"]
    try:
        download = httpx.stream("GET", url, timeout=DOWNLOAD_PAUSE_SECONDS, trust_env=url.startswith("https:"))
        with download as reply, replacing(out) as file:
            size = sum(map(file.write, reply.raise_for_status().iter_bytes()))
    except httpx.HTTPError as error:
        raise Unavailable(f"The download failed ({type(error).__name__}). Try again.") from None
    show({"file": str(out), "bytes": size})


@vessel.command()
@click.option("--vessel", "vesselId", help="Only this vessel's.")
@json_option
def requisitions(**filters: Any) -> None:
    """List requisitions with a line that no supply decision answers, the urgent ones first."""
    show_list(connect().each("/fleet/v1/requisitions", **filters), REQUISITION_COLUMNS, "No requisition is open.")


@vessel.command()
@filter_options
@click.option("--out", type=A_FILE, required=True, help="An .xlsx or .csv file.")
def reports(vessel_id: str, out: Path, **filters: Any) -> None:
    """Export a vessel's reports, with a column for each reading."""
    target = path("/fleet/v1/vessels/{}/reports/export", vessel_id)
    save(out, lambda kind: connect().download(target, format=kind, **filters))


@vessel.command()
@click.argument("vessel_id")
@click.option("--out", type=A_FILE, help="Export it to an .xlsx or .csv file.")
@click.option("--search", help="A part of an item's ID, name or part number.")
@json_option
def stock(vessel_id: str, out: Path | None, search: str | None) -> None:
    """Compare a vessel's physical with its book stock."""
    rows = connect().each(path("/fleet/v1/vessels/{}/stock", vessel_id), search=search)
    if out:
        save(out, lambda kind: export.as_bytes(stock_sheet(rows), kind))
    else:
        show_stock(rows, "No item matches." if search else "No stock is known.", with_names=True)
