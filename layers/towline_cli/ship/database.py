"""The commands that make, check, back up and restore the database."""

from pathlib import Path
from typing import IO

import click

from towline.vessel.documents.references import DocumentName
from towline.vessel.ship import Ship, recovery
from towline.vessel.ship.views import DAMAGE, Restored, Unsent
from towline_cli.files import read_object
from towline_cli.options import A_FILE
from towline_cli.output import say, show, table
from towline_cli.ship.group import db_option, db_path, names_a_document, on_board, ship

STATUS_CHECKS_UP_TO_BYTES = 32 * 1024 * 1024


@ship.command()
@click.option("--enrolment", required=True, type=click.File("rb"), help="The file that `towline vessel add` wrote.")
@db_option
def init(enrolment: IO[bytes]) -> None:
    """Make the database. It never overwrites one."""
    with Ship.create(db_path(), read_object(enrolment)) as vessel:
        show(vessel.status().model_dump())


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
@click.argument("file", type=A_FILE)
def backup(vessel: Ship, file: Path) -> None:
    """Make a verified copy, even while the database is in use. It holds the key."""
    vessel.backup(file)
    show({"file": str(file), "bytes": file.stat().st_size})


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
