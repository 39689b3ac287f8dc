"""The ship's commands. They load no AWS package, and only `sync` touches the network."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path
from typing import IO, Any

import click

from towline.errors import Invalid, Refused, TooLarge, Unavailable
from towline.vessel.documents.references import DocumentName
from towline.vessel.documents.stock import places_in_words, warnings_in_words
from towline.vessel.documents.types import MAX_DOCUMENT_BYTES
from towline.vessel.ship import Document, Ship, recovery
from towline.vessel.ship.views import DAMAGE, Restored, Unsent
from towline_cli.document_files import body_options, read_body
from towline_cli.files import json_values, read_object, replacing
from towline_cli.options import A_FILE, Command
from towline_cli.output import fields, json_option, progress, say, show, show_list, table, wants_json

DEFAULT_DB = "ship.db"
DOCUMENT_COLUMNS = ("type", "id", "revision", "state", "notes")
STOCK_COLUMNS = ("itemId", "counted", "physical", "book", "difference", "unit", "places", "notes")
STATUS_CHECKS_UP_TO_BYTES = 32 * 1024 * 1024
MAX_LINE_BYTES = 4 * MAX_DOCUMENT_BYTES  # escapes and spaces make a line longer than its document


def db_option(command: Command) -> Command:
    def remember(ctx: click.Context, _: click.Parameter, value: Path | None) -> None:
        ctx.meta["db"] = value or ctx.meta.get("db") or Path(os.environ.get("TOWLINE_DB", DEFAULT_DB))

    text = f"The ship's database. Default: $TOWLINE_DB, or {DEFAULT_DB}."
    return json_option(click.option("--db", type=A_FILE, expose_value=False, callback=remember, help=text)(command))


def db_path() -> Path:
    return Path(click.get_current_context().meta["db"])


@click.group()
@db_option
def ship() -> None:
    """Work with the ship's own database, with or without a link."""


def on_board(name: str | None = None) -> Callable[[Command], click.Command]:
    """Hands the command the open database."""

    def decorate(command: Command) -> click.Command:
        @wraps(command)
        def opened(**options: Any) -> None:
            with Ship.open(db_path()) as vessel:
                command(vessel, **options)

        return ship.command(name)(db_option(opened))

    return decorate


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


def names_a_document(command: Command) -> Command:
    return click.argument("document_type", metavar="TYPE")(click.argument("document_id", metavar="ID")(command))


confirm_date_option = click.option(
    "--confirm-date", is_flag=True, help="Take a count or a movement that is dated ahead of this computer's clock."
)


@ship.command()
@click.option("--enrolment", required=True, type=click.File("rb"), help="The file that `towline vessel add` wrote.")
@db_option
def init(enrolment: IO[bytes]) -> None:
    """Make the database. It never overwrites one."""
    with Ship.create(db_path(), read_object(enrolment)) as vessel:
        show(vessel.status().model_dump())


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
    show_stock((row.model_dump() for row in vessel.stock()), "No stock counts and no book stock.")


@on_board()
def status(vessel: Ship) -> None:
    """Show what is open or damaged, and when the shore last answered."""
    show(vessel.status(STATUS_CHECKS_UP_TO_BYTES).model_dump())


@on_board()
def check(vessel: Ship) -> None:
    """Read the whole database, and mend what can be mended on board. Exits 1 if damage is left."""
    found = vessel.check()
    show(found.model_dump())
    if set(found.alerts) & set(DAMAGE):
        click.get_current_context().exit(1)


@on_board()
@click.option("--url", help="The shore's base URL. Default: the enrolment's.")
@click.option("--wait", type=click.FloatRange(0, 10**8), metavar="SECONDS", help="Go on until every receipt has come.")
@click.option("--max-bytes", type=click.IntRange(0), help="Stop after so many bytes, both directions counted.")
def sync(vessel: Ship, url: str | None, wait: float | None, max_bytes: int | None) -> None:
    """Exchange with the shore. Exits 3 if the link is down or work is left."""
    with progress("Bytes exchanged") as report:
        result = vessel.sync(url, wait=wait, max_bytes=max_bytes, report=report)
    show(result, lambda: fields(result.model_dump(exclude={"cause"})))
    if result.done and "NOT_RECOVERED" in vessel.status(check_up_to_bytes=0).alerts:
        click.echo("A file that a restore kept holds work that is not ashore. See `towline ship status`.", err=True)
    if not result.done:
        click.echo(result.cause, err=True)
        click.get_current_context().exit(Unavailable.exit_code)


@on_board("send-file")
@click.argument("out", type=A_FILE)
@click.option("--max-bytes", type=click.IntRange(0), help="The largest that this file and its answer may be.")
def send_file(vessel: Ship, out: Path, max_bytes: int | None) -> None:
    """Write everything that the shore has not confirmed to OUT, for `towline vessel exchange` ashore."""
    with replacing(out, sparing=db_path()) as file:
        size = vessel.send_file(file, max_bytes)
    show({"file": str(out), "bytes": size})


@on_board("receive-file")
@click.argument("file", metavar="IN", type=click.File("rb"))
def receive_file(vessel: Ship, file: IO[bytes]) -> None:
    """Take in the shore's answer. A file may come twice, late or out of order."""
    vessel.receive_file(file)
    show(vessel.status().model_dump())


@on_board()
@click.argument("file", type=A_FILE)
def backup(vessel: Ship, file: Path) -> None:
    """Make a verified copy, even while the database is in use. It holds the key."""
    vessel.backup(file)
    show({"file": str(file), "bytes": file.stat().st_size})


@on_board()
@click.option(
    "--enrolment", required=True, type=click.File("rb"), help="From `towline vessel rotate-key` or `replace`."
)
def rekey(vessel: Ship, enrolment: IO[bytes]) -> None:
    """Take a new key."""
    vessel.rekey(read_object(enrolment))
    show(vessel.status().model_dump(), lambda: say("The new key is in use."))


@ship.command()
@click.argument("file", type=A_FILE)
@db_option
def restore(file: Path) -> None:
    """Go back to a backup. The present file and key are kept, and the next sync fetches what the shore has."""
    restored = Ship.restore(db_path(), file)
    show(restored, lambda: _say_restored(restored))


def _say_restored(restored: Restored) -> None:
    say(f"Restored. The file before it is now {restored.kept}." if restored.kept else "Restored.")
    if restored.kept:
        _say_left(restored.kept, restored)
    for kept, left in restored.earlier.items():
        say(f"An earlier restore kept {kept}.")
        _say_left(kept, left)
    for trouble in restored.troubles:
        say(f"The backup has damage. {trouble}")
    say("Run `towline ship sync` next.")


def _say_left(kept: str, left: Unsent) -> None:
    _name("These were never sent, and are only in that file:", left.unsent)
    _say_unreadable(left)
    if left.needs_a_person:
        say(f"To bring over what can be read, run: {recovery.command(db_path(), Path(kept))}")


def _say_unreadable(found: Unsent) -> None:
    _name("These are damaged in that file. After a sync, write again what is missing of them:", found.unreadable)
    if not found.complete:
        say("That file is too damaged to tell all that it held. After a sync, write again what is missing.")


def _name(heading: str, documents: list[DocumentName]) -> None:
    if documents:
        say(heading)
    for each in documents:
        say(f"  {each.type} {each.id}")


@on_board()
@click.argument("file", type=A_FILE)
def recover(vessel: Ship, file: Path) -> None:
    """Bring over what the database lacks, from the FILE that `restore` kept. Exits 1 if some of it is damaged."""
    found = vessel.recover(file)

    def for_people() -> None:
        say(f"Documents brought over: {len(found.unsent) + len(found.confirmed)}.")
        _name("The next sync sends these:", found.unsent)
        _name("The shore had confirmed these, and gets them again only if it has lost them:", found.confirmed)
        _say_unreadable(found)

    show(found, for_people)
    if found.unreadable or not found.complete:
        click.get_current_context().exit(1)


@on_board()
def conflicts(vessel: Ship) -> None:
    """Show both versions of each document that two histories changed."""
    found = [conflict.model_dump() for conflict in vessel.conflicts()]
    versions = [version for conflict in found for version in conflict["versions"]]
    versions = [each if each["writtenAtIsKnown"] else each | {"writtenAt": "not known"} for each in versions]
    show(
        {"items": found},
        lambda: table(
            versions, ("type", "id", "keep", "revision", "writtenAt", "shownAshore", "body"), "No conflicts."
        ),
    )


@on_board()
@names_a_document
@click.option("--keep", required=True, metavar="mine|other|REVISION_ID", help="`mine` is the one that this ship shows.")
def resolve(vessel: Ship, document_type: str, document_id: str, keep: str) -> None:
    """End a conflict, by a new revision with the content that you keep."""
    show(vessel.resolve(document_type, document_id, keep).model_dump())


def show_stock(rows: Iterable[dict[str, Any]], empty: str, with_names: bool = False) -> None:
    def in_words(row: dict[str, Any]) -> dict[str, Any]:
        return row | {"places": places_in_words(row["places"]), "notes": warnings_in_words(row)}

    columns = (STOCK_COLUMNS[0], "name", *STOCK_COLUMNS[1:]) if with_names else STOCK_COLUMNS
    show_list(rows if wants_json() else map(in_words, rows), columns, empty)
