"""The fleet's commands, ashore."""

from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import click

from towline import exact_json
from towline.clock import Clock
from towline.errors import Refused
from towline.vessel.protocol import frames
from towline.vessel.protocol.messages import HEADERS, PATH, Request
from towline_cli.api import Api, connect, path
from towline_cli.files import replacing
from towline_cli.folders import Folders, folder_options, replacing_exchange
from towline_cli.options import A_FILE
from towline_cli.output import json_option, progress, say, show, show_list

VESSEL_COLUMNS = (
    "vesselId",
    "name",
    "imo",
    "version",
    "withheld",
    "databaseId",
    "revoked",
    "lastContact",
    "backlog",
    "openAboard",
    "rejected",
    "pendingAttachments",
    "pendingBytes",
)
DAY_SECONDS = 86400

out_option = click.option("--out", type=A_FILE, help="Write the enrolment, which holds the key, to this new file.")
reason_option = click.option("--reason", help="For the audit.")


@click.group()
def vessel() -> None:
    """Manage the fleet, and read what its ships sent."""


def _act(vessel_id: str, action: str, body: dict[str, Any]) -> Any:
    return connect().post(path("/ops/v1/vessels/{}/{}", vessel_id, action), body)


def _enrol(issue: Callable[[], dict[str, Any]], out: Path | None) -> None:
    """The file is opened first, so that no key is issued that cannot be kept."""
    if out is None:
        return click.echo(exact_json.dumps(issue()))
    if out.exists():
        raise Refused(f"{out} exists, and may hold another key. Choose a new name.")
    with replacing(out) as file:
        enrolment = issue()
        file.write(exact_json.dumps(enrolment).encode())
    return show(enrolment, lambda: say(f"Vessel {enrolment['vesselId']}: take {out} aboard, and keep it secret."))


@vessel.command()
@click.argument("name")
@click.option("--imo")
@out_option
@json_option
def add(name: str, imo: str | None, out: Path | None) -> None:
    """Register a vessel, and give out its enrolment for `towline ship init`."""
    _enrol(lambda: connect().post("/ops/v1/vessels", {"name": name, "imo": imo}), out)


@vessel.command("list")
@json_option
def list_() -> None:
    """List the fleet."""
    show_list(connect().each("/fleet/v1/vessels"), VESSEL_COLUMNS, "No vessels.")


@vessel.command()
@click.argument("vessel_id")
@click.argument("name")
@json_option
def rename(vessel_id: str, name: str) -> None:
    """Change a vessel's name. Its ID stays."""
    show(_act(vessel_id, "rename", {"name": name}))


@vessel.command("rotate-key")
@click.argument("vessel_id")
@click.option(
    "--overlap-days", type=click.IntRange(0), default=120, show_default=True, help="How long older keys last."
)
@reason_option
@out_option
@json_option
def rotate_key(vessel_id: str, overlap_days: int, reason: str | None, out: Path | None) -> None:
    """Issue a new key, for `towline ship rekey`."""
    _enrol(lambda: _act(vessel_id, "rotate-key", {"overlap": overlap_days * DAY_SECONDS, "reason": reason}), out)


@vessel.command()
@click.argument("vessel_id")
@reason_option
@json_option
def revoke(vessel_id: str, reason: str | None) -> None:
    """End all of a vessel's keys at once. `rotate-key` lets it back in."""
    show(_act(vessel_id, "revoke", {"reason": reason}))


def _answers(api: Api, file: IO[bytes], report: Callable[[int, int | None], None] | None = None) -> Iterator[bytes]:
    for number, frame in enumerate(frames.read_file(file), 1):
        answer = api.raw("POST", PATH, frame, HEADERS)
        if answer.status != 200 or answer.json_object() is not None:
            api.data(answer)
        yield answer.body
        if report:
            report(number, None)


@vessel.command()
@click.argument("file", metavar="IN", type=click.File("rb"))
@click.argument("out", type=A_FILE)
@json_option
def exchange(file: IO[bytes], out: Path) -> None:
    """Hand a ship's file to the shore, and write the answer to OUT for `towline ship receive-file`."""
    with replacing_exchange(out) as answer, progress("Parts sent") as report:
        size = frames.write_file(answer, _answers(connect(), file, report))
    show({"file": str(out), "bytes": size})


@vessel.command()
@folder_options
def watch(folders: Folders) -> None:
    """Answer the ships' files that a mail client saves. Each answer goes into a folder named by its vessel's ID."""
    api = connect()

    def answer(path: Path, file: IO[bytes]) -> None:
        vessel_id = frames.Frame.of(next(frames.read_file(file)), Request).vessel_id
        file.seek(0)
        frames.write_file(content := BytesIO(), _answers(api, file))
        name = f"{path.stem[:100]}-answer-{Clock().random_id(2)}.tl"  # a mailer may give two files one name
        folders.send(Path(vessel_id, name), content.getvalue())

    folders.watch(answer)


@vessel.command()
@click.argument("vessel_id")
@reason_option
@out_option
@json_option
def replace(vessel_id: str, reason: str | None, out: Path | None) -> None:
    """Issue a new key for the database that takes the place of a lost one. Every earlier key ends at once."""
    _enrol(lambda: _act(vessel_id, "replace", {"reason": reason}), out)
