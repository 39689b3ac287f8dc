"""A clerk's commands for the bills and payments that a restore lost."""

from typing import Any

import click

from towline.errors import Invalid, NotFound, Refused
from towline_cli.api import Api, connect, path
from towline_cli.billing import reason_option
from towline_cli.options import tenant_of, tenant_option
from towline_cli.output import json_option, say, show, show_list

COLUMNS = ("kind", "id", "tenantId", "billId", "state", "amount", "changedAt", "changedBy")
KINDS = ("bill", "payment", "refund")
kind_option = click.option("--kind", type=click.Choice(KINDS), help="Needed where a bill and a payment share the ID.")

Name = tuple[str, str, str]


def _waiting(api: Api, tenant: str | None) -> list[Name]:
    """In the order in which they can be entered: bills first, and each kind as it was made."""
    rows = sorted(
        api.each("/finance/v1/lost", tenantId=tenant), key=lambda row: (KINDS.index(row["kind"]), row["madeAt"])
    )
    return list(dict.fromkeys((row["kind"], row["id"], row["tenantId"]) for row in rows))


def _one(api: Api, name: str, kind: str | None, tenant: str | None) -> Name:
    found = [each for each in _waiting(api, tenant) if each[1] == name and kind in (None, each[0])]
    if not found:
        raise NotFound(f"Nothing lost of the ID {name} waits for a decision. `towline audit` shows who made one.")
    if len(found) > 1:
        raise Invalid(f"{len(found)} lost items have this ID. Add --tenant or --kind.")
    return found[0]


def _decide(api: Api, decision: str, name: Name, reason: str | None) -> list[dict[str, Any]]:
    target = path("/finance/v1/lost/{}/{}/", *name[:2]) + decision
    return list(api.post(target, {"reason": reason}, tenantId=name[2])["items"])


def enter_all(api: Api, tenant: str | None = None, reason: str | None = None) -> tuple[list[dict[str, Any]], list[str]]:
    """Gives what was entered, and why the rest was not. One may have to wait for another, so it goes round again."""
    entered = list[dict[str, Any]]()
    while True:
        before, refusals = len(entered), []
        for name in _waiting(api, tenant):
            try:
                entered += _decide(api, "enter", name, reason)
            except NotFound:
                continue  # a colleague was quicker
            except Refused as error:
                refusals.append(f"{name[0]} {name[1]}: {error}")
        if not refusals or len(entered) == before:
            return entered, refusals


@click.group(invoke_without_command=True)
@tenant_option
@json_option
def lost(tenant: str | None) -> None:
    """List the bills and payments that a restore lost. Enter each again, or release it."""
    if click.get_current_context().invoked_subcommand is None:
        show_list(connect().each("/finance/v1/lost", tenantId=tenant), COLUMNS, "Nothing lost waits for a decision.")


@lost.command()
@click.argument("name", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Every one that waits.")
@click.option("--reason", help="For the audit.")
@kind_option
@tenant_option
@json_option
def enter(name: str | None, everything: bool, reason: str | None, kind: str | None, tenant: str | None) -> None:
    """Enter a bill, payment or refund again, exactly as the journal has it."""
    if bool(name) == everything or (everything and kind):
        raise click.UsageError("Give an ID, or --all.")
    api = connect()
    entered, refusals = (
        (_decide(api, "enter", _one(api, name, kind, tenant), reason), []) if name else enter_all(api, tenant, reason)
    )
    show_list(entered, COLUMNS, "Nothing was entered.")
    for line in refusals:
        say(f"Not entered: the {line}")
    if entered:
        say(f"Entered {len(entered):,} again.")
    click.get_current_context().exit(1 if refusals else 0)


@lost.command()
@click.argument("name", metavar="ID")
@reason_option
@kind_option
@tenant_option
@json_option
def release(name: str, reason: str, kind: str | None, tenant: str | None) -> None:
    """Give up what was lost. A bill that was lost whole becomes a voided one, and its fees can be billed."""
    api = connect()
    show_list(_decide(api, "release", _one(api, name, kind, tenant), reason), COLUMNS, "Nothing was released.")
    say("Released.")


@lost.command()
@click.argument("bill_id")
@click.argument("source_ids", nargs=-1, required=True)
@reason_option
@tenant_option
@json_option
def add(bill_id: str, source_ids: list[str], reason: str, tenant: str | None) -> None:
    """Add a bill of the last minute, which the journal lacks. Check its amount, and then enter it."""
    api = connect()
    body = {"tenantId": tenant_of(api, tenant), "sourceIds": source_ids, "reason": reason}
    show(api.put(path("/finance/v1/lost-bills/{}", bill_id), body))
