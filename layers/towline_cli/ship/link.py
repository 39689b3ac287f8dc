"""The commands that exchange over HTTP."""

import re
from typing import IO

import click

from towline.errors import Invalid, Unavailable
from towline.vessel.ship import Ship
from towline_cli.files import read_object
from towline_cli.output import fields, progress, say, show
from towline_cli.ship.group import on_board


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


@on_board()
@click.option(
    "--enrolment", required=True, type=click.File("rb"), help="From `towline vessel rotate-key` or `replace`."
)
def rekey(vessel: Ship, enrolment: IO[bytes]) -> None:
    """Take a new key."""
    vessel.rekey(read_object(enrolment))
    show(vessel.status().model_dump(), lambda: say("The new key is in use."))


@on_board()
@click.argument("size")
def cap(vessel: Ship, size: str) -> None:
    """Limit what the link may carry in a calendar month, to bytes or to a size such as 5MB. 0 lifts the limit."""
    if not (given := re.fullmatch(r"([0-9]{1,12}) ?([KMG]?)B?", size.strip().upper())):
        raise Invalid("A cap is a whole number of bytes, or a size such as 500KB, 5MB or 1GB.")
    most_bytes = int(given[1]) * {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}[given[2]]
    vessel.set_monthly_cap(most_bytes or None)
    status = vessel.status(check_up_to_bytes=0)
    limit = f"The monthly cap is {most_bytes:,} bytes." if most_bytes else "There is no monthly cap."
    show(status.model_dump(), lambda: say(f"{limit} This month has used {status.bytes_this_month:,}."))
