"""`towline ship serve`. It loads the web server only when it runs."""

import os
from typing import IO

import click

from towline.errors import Invalid
from towline_cli.output import say, show
from towline_cli.ship.group import db_option, db_path, ship
lazy from towline.vessel.crew.server import CrewServer


def _password(file: IO[bytes] | None) -> str | None:
    if file is None:
        return os.environ.get("TOWLINE_SHIP_PASSWORD") or None
    try:
        password = file.readline(4096).decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise Invalid("The password file is not UTF-8. Save it again as UTF-8.") from None
    if not password:
        raise Invalid("The first line of the password file is empty.")
    return password


@ship.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a password.")
@click.option("--port", type=click.IntRange(0, 65535), default=8650, show_default=True, help="0 takes a free one.")
@click.option("--url", help="The shore's base URL. Default: the enrolment's.")
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 86400),
    metavar="SECONDS",
    help="A fixed pause between checks, whatever they cost. Default: within a monthly allowance, and at most 4 hours.",
)
@click.option("--password-file", type=click.File("rb"), help="Its first line. Default: $TOWLINE_SHIP_PASSWORD.")
@db_option
def serve(host: str, port: int, url: str | None, interval: float | None, password_file: IO[bytes] | None) -> None:
    """Sync and make daily backups in the background, and serve the crew's page and a local HTTP API."""
    with CrewServer(db_path(), host, port, url, interval, _password(password_file)) as server:
        show({"url": server.url}, lambda: say(f"The crew's page is at {server.url}. Ctrl+C stops it."))
        server.run()
