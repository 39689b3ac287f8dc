"""The commands that write and read documents."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import click

from towline.errors import Invalid, Refused, TooLarge
from towline.vessel.documents.stock import places_in_words, warnings_in_words
from towline.vessel.documents.types import MAX_DOCUMENT_BYTES
from towline.vessel.ship import Document, Ship
from towline.vessel.ship.stock import report as stock_report
from towline_cli.document_files import body_options, read_body
from towline_cli.files import json_values, replacing
from towline_cli.options import A_FILE
from towline_cli.output import progress, say, show, show_list, wants_json
from towline_cli.ship.group import db_path, names_a_document, on_board

DOCUMENT_COLUMNS = ("type", "id", "revision", "state", "notes")
STOCK_COLUMNS = ("itemId", "counted", "physical", "book", "difference", "unit", "places", "notes")
MAX_LINE_BYTES = 4 * MAX_DOCUMENT_BYTES  # escapes and spaces make a line longer than its document


def summary(document: Document) -> dict[str, Any]:
    answered, waiting = document.requisition, [each.name for each in document.attachments if not each.stored_aboard]
    notes = (
        document.damaged and "Damaged on board: see `towline ship status`",
        document.cancelled and f"Cancelled: {document.cancel_reason}",
        document.receipt and document.receipt.message,
        document.conflict and "In conflict: see `towline ship conflicts`",
        answered and answered.outdated and f"Outdated: it answers revision {answered.revision} of the requisition",
        waiting and f"Not on board: {', '.join(waiting)}",
    )
    return document.model_dump(include={*DOCUMENT_COLUMNS}) | {"notes": "; ".join(str(each) for each in notes if each)}


def show_written(document: Document) -> None:
    state = f"cancelled, {document.state}" if document.cancelled else document.state
    show(document, lambda: say(f"{document.type} {document.id}: revision {document.revision}, {state}"))


confirm_date_option = click.option(
    "--confirm-date", is_flag=True, help="Take a count or a movement that is dated ahead of this computer's clock."
)


@on_board()
@names_a_document
@click.argument("file", type=click.File("rb"))
@click.option(
    "--attach", multiple=True, type=A_FILE, help="Attach a file of up to 100 MB. It stays with later revisions."
)
@click.option("--detach", multiple=True, metavar="NAME", help="Drop an attachment.")
@click.option("--urgent", is_flag=True, help="Send it before routine documents.")
@confirm_date_option
@body_options
def put(vessel: Ship, document_type: str, document_id: str, file: IO[bytes], **options: Any) -> None:
    """Write a document from the JSON in FILE, or its lines from CSV or a workbook (- is standard input)."""
    how = {name: options.pop(name) for name in ("attach", "detach", "urgent", "confirm_date")}
    body = read_body(vessel, document_type, document_id, file, **options)
    was_cancelled = vessel.db.revisions.is_cancelled(document_type, document_id)
    show_written(vessel.put(document_type, document_id, body, **how))
    if was_cancelled:
        click.echo("It was cancelled, and is now live again.", err=True)


@on_board()
@names_a_document
@click.option("--reason", required=True, help="The office reads it.")
def cancel(vessel: Ship, document_type: str, document_id: str, reason: str) -> None:
    """Cancel a document. It stays readable, and no longer counts."""
    show_written(vessel.cancel(document_type, document_id, reason))


@on_board()
@names_a_document
def resend(vessel: Ship, document_type: str, document_id: str) -> None:
    """Send a rejected document again, unchanged."""
    show_written(vessel.resend(document_type, document_id))


@on_board()
@names_a_document
@click.argument("name")
@click.option("--stop", is_flag=True, help="Call it off. What has come so far is kept.")
def fetch(vessel: Ship, document_type: str, document_id: str, name: str, stop: bool) -> None:
    """Have the next sync bring an attachment of the office's that is over 1 MB."""
    document = vessel.fetch(document_type, document_id, name, stop=stop)
    [file] = (each for each in document.attachments if each.name == name)
    state = "is on board" if file.stored_aboard else "is not being fetched"
    coming = f"The next sync brings {name}: {file.size - file.bytes_aboard:,} bytes."
    show(document, lambda: say(coming if file.requested else f"{name} {state}."))


@on_board("import")
@click.argument("file", type=click.File("rb"))
@confirm_date_option
def import_(vessel: Ship, file: IO[bytes], confirm_date: bool) -> None:
    """Write many documents, all or none, from JSON Lines of {type, id, body}."""
    where = ""

    def documents(report: Callable[[int, int | None], None]) -> Iterator[tuple[str, str, Any]]:
        nonlocal where
        for number, (place, value) in enumerate(json_values(file, MAX_LINE_BYTES), 1):
            where = f"{place}: "
            match value:
                case {"type": str(document_type), "id": str(document_id), "body": body, **rest} if not rest:
                    yield document_type, document_id, body
                case _:
                    raise Invalid('It must be an object with the texts "type" and "id", a "body", and nothing else.')
            where = ""
            report(number, None)

    with progress("Importing") as report:
        try:
            result = vessel.put_many(documents(report), confirm_date=confirm_date)
        except (Invalid, Refused, TooLarge) as error:
            raise Invalid(f"{where}{error} Nothing was imported.", code=error.code) from None
    said = f"{result.written} written, {result.unchanged} unchanged."
    if result.still_cancelled:
        said += f" Of the unchanged, {result.still_cancelled} are cancelled and stay so."
    if result.revived:
        said += f" Of the written, {result.revived} were cancelled and are live again."
    show(result, lambda: say(said))


@on_board()
@names_a_document
@click.option("--attachment", nargs=2, type=(str, A_FILE), metavar="NAME OUT", help="Also save this attachment.")
def get(vessel: Ship, document_type: str, document_id: str, attachment: tuple[str, Path] | None) -> None:
    """Show a document, with its state and receipt."""
    if attachment:
        with replacing(attachment[1], sparing=db_path()) as out:
            vessel.read_attachment(document_type, document_id, attachment[0], out)
    show(vessel.get(document_type, document_id).model_dump())


@on_board("list")
@click.argument("document_type", metavar="[TYPE]", required=False)
def list_(vessel: Ship, document_type: str | None) -> None:
    """List documents."""
    documents = vessel.documents(document_type)
    show_list(map(Document.model_dump if wants_json() else summary, documents), DOCUMENT_COLUMNS, "No documents.")


@on_board()
def stock(vessel: Ship) -> None:
    """Compare physical with book stock."""
    show_stock((row.model_dump() for row in stock_report(vessel.db)), "No stock counts and no book stock.")


def show_stock(rows: Iterable[dict[str, Any]], empty: str, with_names: bool = False) -> None:
    def in_words(row: dict[str, Any]) -> dict[str, Any]:
        return row | {"places": places_in_words(row["places"]), "notes": warnings_in_words(row)}

    columns = (STOCK_COLUMNS[0], "name", *STOCK_COLUMNS[1:]) if with_names else STOCK_COLUMNS
    show_list(rows if wants_json() else map(in_words, rows), columns, empty)
