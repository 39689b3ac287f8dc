"""The commands that exchange by files: on a stick, or through a mail client's folders."""

from pathlib import Path
from typing import IO

import click

from towline.errors import Invalid, TooLarge, Unauthenticated
from towline.vessel.ship import Ship
from towline_cli.files import name_of
from towline_cli.folders import Folders, folder_options, replacing_exchange
from towline_cli.options import A_FILE
from towline_cli.output import show, table
from towline_cli.ship.group import on_board
lazy from towline.vessel.ship.mail import Mail

DEFAULT_MAIL_BYTES = 1_000_000


@on_board("send-file")
@click.argument("out", type=A_FILE)
@click.option(
    "--max-bytes",
    type=click.IntRange(0),
    help="The largest that this file and its answer may be. The next file goes on where this one stops.",
)
@click.option("--split", type=click.IntRange(0), metavar="N", help="Write numbered files of at most N bytes each.")
def send_file(vessel: Ship, out: Path, max_bytes: int | None, split: int | None) -> None:
    """Write everything that the shore has not confirmed to OUT, for `towline vessel exchange` ashore."""
    if split is None:
        with replacing_exchange(out) as file:
            size = vessel.send_file(file, max_bytes)
        show({"file": str(out), "bytes": size})
        return
    if max_bytes is not None:
        raise Invalid("Give --max-bytes for one file, or --split for as many as it takes, and not both.")
    if earlier := next((each for each in out.parent.iterdir() if _is_part_of(each, out)), None):
        raise Invalid(f"{earlier} is left from an earlier run. Send or delete those files, or choose another name.")
    written = {}
    for number, content in enumerate(vessel.send_files(split), 1):
        with replacing_exchange(part := out.with_stem(f"{out.stem}-{number:03}")) as file:
            written[part] = file.write(content)
    rows = [{"file": str(part), "bytes": size} for part, size in written.items()]
    show({"files": rows}, lambda: table(rows, ("file", "bytes")))


def _is_part_of(file: Path, out: Path) -> bool:
    stem, _, number = file.stem.rpartition("-")
    return (stem, file.suffix) == (out.stem, out.suffix) and number.isdigit() and len(number) >= 3


@on_board("receive-file")
@click.argument("files", metavar="IN...", nargs=-1, required=True, type=click.File("rb", lazy=True))
def receive_file(vessel: Ship, files: tuple[IO[bytes], ...]) -> None:
    """Take in the shore's answers. A file may come twice, late or out of order."""
    faults = []
    for file in files:
        try:
            with file:
                vessel.receive_file(file)
        except (Invalid, TooLarge, Unauthenticated) as error:
            faults.append((name_of(file), error))
    if faults:
        others = " The other files were taken in." if len(faults) < len(files) else ""
        raise type(first := faults[0][1])(
            " ".join(f"{name}: {error}" for name, error in faults) + others, code=first.code
        )
    show(vessel.status().model_dump())


@on_board()
@folder_options
@click.option(
    "--split",
    type=click.IntRange(0),
    default=DEFAULT_MAIL_BYTES,
    show_default=True,
    metavar="N",
    help="The most bytes of a file, in either direction.",
)
def watch(vessel: Ship, folders: Folders, split: int) -> None:
    """Exchange by e-mail: write files for a mail client to send, and take in the answers that it saves."""
    mail, vessel_id = Mail(vessel.exchange, split), vessel.db.enrolment.vessel_id

    def write() -> None:
        name = f"{vessel_id}-{vessel.db.clock.now():%Y%m%d-%H%M%S}-{vessel.db.clock.random_id(2)}"
        is_queued = any(folders.outgoing.glob(f"{vessel_id}-*.tl"))
        for number, content in enumerate(mail.files_due(is_queued), 1):
            folders.send(Path(f"{name}-{number:03}.tl"), content)

    folders.watch(lambda _, file: mail.receive(file), write)
