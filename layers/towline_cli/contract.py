"""Checks another team's service, or one of their events, against the fee contract."""

from typing import IO, Any

import click

from towline import exact_json
from towline.errors import Invalid
from towline_cli.api import Api, known_stacks
from towline_cli.extras import require
from towline_cli.files import read_bytes, read_object
from towline_cli.output import json_option, say, show, table


@click.group()
def contract() -> None:
    """Check a service or an event against the fee contract."""


@contract.command()
@click.option("--finance", metavar="URL", help="Their Finance. Use a test environment: it is sent events.")
@click.option("--firstleg", metavar="URL", help="Their Firstleg. It is only read.")
@click.option("--event", type=click.File("rb"), help="A real event. With a URL, the checks use its fee too.")
@click.option("--snapshot", type=click.File("rb"), help="Judge the event against this snapshot.")
@click.option("--token", envvar="TOWLINE_SERVICE_TOKEN", help="Their service token. Default: $TOWLINE_SERVICE_TOKEN.")
@json_option
def check(
    finance: str | None, firstleg: str | None, event: IO[bytes] | None, snapshot: IO[bytes] | None, token: str | None
) -> None:
    """Print a table of checks that pass or fail. Exits 1 if any fails."""
    if not (finance or firstleg or event):
        raise click.UsageError("Give --finance URL, --firstleg URL or --event FILE.")
    require("aws")
    from towline_cli import conformance

    body = read_bytes(event) if event else None
    rows: list[dict[str, Any]] = []
    if body is not None:
        rows += conformance.of_event(body, exact_json.dumps(read_object(snapshot)) if snapshot else None)
    for url, checks in ((finance, conformance.of_finance), (firstleg, conformance.of_firstleg)):
        if url:
            rows += checks(Api(url, ""), token or _local_service_token(url), body)
    passed, hashed = all(row["result"] != "FAIL" for row in rows), conformance.hashed_bytes(body)

    def for_people() -> None:
        table(rows, ("result", "check", "detail"))
        if hashed:
            say()
            say(f"The bytes that are hashed: {hashed}")

    show({"passed": passed, "items": rows, "hashed": hashed}, for_people)
    click.get_current_context().exit(0 if passed else 1)


def _local_service_token(url: str) -> str:
    for _, known in known_stacks(url):
        if "serviceToken" in known:
            return str(known["serviceToken"])
    raise Invalid("Set TOWLINE_SERVICE_TOKEN to the service token that they want.")
