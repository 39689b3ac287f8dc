"""Commands for fees in Firstleg, and for what Finance made of them."""

from collections.abc import Callable
from functools import wraps
from typing import IO, Any

import click

from towline_cli.api import connect, path
from towline_cli.files import read_object
from towline_cli.options import tenant_of, tenant_option
from towline_cli.output import json_option, say, show, show_list, table

SOURCE_COLUMNS = (
    "sourceId",
    "status",
    "totalAmount",
    "currency",
    "postingDate",
    "billable",
    "billId",
    "holds",
    "holdReasons",
)


@click.group()
def fee() -> None:
    """Draft, approve, adjust and void fees in Firstleg."""


def _fee_command(command: Callable[..., None]) -> click.Command:
    """Hands the command the path of the fee that its arguments name."""

    @fee.command()
    @click.argument("fee_id")
    @click.option("--inbound", help="The inbound that the fee belongs to.")
    @click.option("--container", help="The container that the fee belongs to.")
    @json_option
    @wraps(command)
    def addressed(fee_id: str, inbound: str | None, container: str | None, **options: Any) -> None:
        if bool(inbound) == bool(container):
            raise click.UsageError("Name the fee's parent with either --inbound or --container.")
        parents = "inbounds" if inbound else "containers"
        command(path("/firstleg/v1/{}/{}/fees/{}", parents, inbound or container or "", fee_id), **options)

    return addressed


@_fee_command
@click.argument("file", type=click.File("rb"))
def draft(fee_path: str, file: IO[bytes]) -> None:
    """Save the draft in FILE."""
    show(connect().put(fee_path, read_object(file)))


@_fee_command
def approve(fee_path: str) -> None:
    """Approve the draft, which publishes version 1."""
    show(connect().post(f"{fee_path}/approve"))


@_fee_command
@click.argument("file", type=click.File("rb"))
@click.option("--from-version", type=int, required=True, help="The version that you are changing.")
@click.option("--reason", required=True)
def adjust(fee_path: str, file: IO[bytes], from_version: int, reason: str) -> None:
    """Publish the next version, with the changed fields in FILE."""
    body = {"fromVersion": from_version, "reason": reason, "changes": read_object(file)}
    show(connect().post(f"{fee_path}/adjust", body))


@_fee_command
@click.option("--version", type=int, required=True, help="The current version.")
@click.option("--reason", required=True)
def void(fee_path: str, version: int, reason: str) -> None:
    """Void the current version."""
    show(connect().post(f"{fee_path}/void", {"version": version, "reason": reason}))


@_fee_command
def get(fee_path: str) -> None:
    """Show the fee's versions and events."""
    history = connect().get(fee_path)

    def for_people() -> None:
        columns = ("feeVersion", "publicationStatus", "totalAmount", "currency", "businessDate", "publishedAt")
        table(history["versions"], columns, "The fee is a draft.")
        say()
        table(history["events"], ("eventId", "status", "attempts", "code", "nextAttemptAt"), "No events.")

    show(history, for_people)


@click.command()
@click.argument("event_id")
@json_option
def event(event_id: str) -> None:
    """Show what Finance decided about an event."""
    show(connect().get(path("/finance/v1/events/{}", event_id)))


@click.command()
@tenant_option
@click.option("--fee", "fee_id", help="Only this fee's versions.")
@click.option("--customer", help="A part of a customer's or supplier's name or ID.")
@click.option("--inbound", help="A part of an inbound's code or ID.")
@click.option("--container", help="A part of a container's number or ID.")
@click.option("--hold", type=str.upper, metavar="HOLD", help="Only fees with this hold, or with ANY.")
@json_option
def sources(tenant: str | None, fee_id: str | None, **search: str | None) -> None:
    """List a tenant's sources in Finance. A search finds each fee at its latest version."""
    api, searching = connect(), any(search.values())
    if searching and fee_id:
        raise click.UsageError("Give --fee alone.")
    route = "/finance/v1/fees" if searching else "/finance/v1/sources"
    show_list(api.each(route, tenantId=tenant_of(api, tenant), feeId=fee_id, **search), SOURCE_COLUMNS, "No sources.")
