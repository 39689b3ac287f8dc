"""A clerk's commands for the pool and for bills."""

import secrets
import sys
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import click

from towline.errors import Invalid, NotFound, Refused
from towline.sheets import export
from towline_cli.api import Api, connect, path
from towline_cli.checks import until
from towline_cli.exports import save
from towline_cli.options import A_DAY, A_FILE, Command, tenant_of, tenant_option
from towline_cli.output import fields, json_option, progress, say, show, show_list, table, wants_json

MAX_LINES = 2000
BUILD_SECONDS = 300
MOST_HELD = 20
POOL_COLUMNS = ("sourceId", "direction", "counterpartyId", "counterpartyName", "postingDate", "totalAmount")
LINE_COLUMNS = ("sourceId", "feeItemName", "postingDate", "totalAmount")
BILL_COLUMNS = ("billId", "version", "status", "counterpartyName", "lineCount", "total", "outstanding", "payment")
REVERSAL_COLUMNS = ("sourceId", "billId", "status", "cause", "totalAmount", "postingDate", "openedAt")

reason_option = click.option("--reason", required=True, help="For the history and the audit.")
direction_option = click.option("--direction", type=click.Choice(["RECEIVABLE", "PAYABLE"], case_sensitive=False))


def pool_options(command: Command) -> Command:
    for option in (
        json_option,
        click.option("--to", "last", type=A_DAY, help="The latest posting date."),
        click.option("--from", "first", type=A_DAY, help="The earliest posting date."),
        direction_option,
        tenant_option,
    ):
        command = option(command)
    return command


def _counterparty(api: Api, tenant: str, wanted: str, direction: str | None) -> dict[str, Any]:
    known = [
        each
        for each in api.each("/finance/v1/counterparties", tenantId=tenant)
        if direction in (None, each["direction"])
    ]
    by_name = [each for each in known if each["counterpartyName"].casefold() == wanted.casefold()]
    match [each for each in known if each["counterpartyId"] == wanted] or by_name:
        case [found]:
            return {"direction": found["direction"], "counterpartyId": found["counterpartyId"]}
        case []:
            return {"direction": direction, "counterpartyId": wanted}
        case several:
            names = ", ".join(f"{each['counterpartyId']} ({each['direction']})" for each in several)
            raise Invalid(f"{wanted} could be {names}. Give the ID, and --direction if it is both.")


def _filter(
    api: Api, tenant: str, counterparty: str | None, direction: str | None, first: str | None, last: str | None
) -> dict[str, Any]:
    party = _counterparty(api, tenant, counterparty, direction) if counterparty else {"direction": direction}
    return party | {"from": first, "to": last}


def say_held(api: Api, tenant: str, **filters: Any) -> None:
    """Those that the filters would have found."""
    held = api.each("/finance/v1/fees", tenantId=tenant, hold="ANY", **filters)
    for number, fee in enumerate(held):
        if number == MOST_HELD:
            return say("More are held. `towline sources --hold ANY` lists them all.")
        why = " ".join(fee["holdReasons"])
        say(f"Held, and left out: {fee['sourceId']}, {fee['totalAmount']} {fee['currency']}. {why}")
    return None


def must_confirm(question: str, yes: bool) -> None:
    suffix = " " if sys.stdin.isatty() else " (--yes skips this) "
    if not (yes or click.confirm(question, err=True, prompt_suffix=suffix)):
        raise Refused("Nothing was billed.")


@click.command()
@click.option("--counterparty", help="A customer's or supplier's ID or name.")
@click.option("--out", type=A_FILE, help="Export to this .csv or .xlsx file.")
@pool_options
def pool(tenant: str | None, out: Path | None, **filters: Any) -> None:
    """List or export what can be billed."""
    api = connect()
    tenant = tenant_of(api, tenant)
    sources = api.each("/finance/v1/pool", tenantId=tenant, **(wanted := _filter(api, tenant, **filters)))
    if out:
        save(out, partial(export.as_bytes, export.pool_sheet(sources)))
    else:
        show_list(sources, POOL_COLUMNS, "Nothing is billable.")
    say_held(api, tenant, **wanted)


@click.command()
@click.argument("source_id")
@reason_option
@json_option
def release(source_id: str, reason: str) -> None:
    """Let a source be billed although an earlier version is missing, or a restore has left it in doubt."""
    source = connect().post(path("/finance/v1/sources/{}/release", source_id), {"reason": reason})
    show(source, lambda: table([source], ("sourceId", "billable", "holds")))


@click.command()
@tenant_option
@click.option("--status", type=click.Choice(["OPEN", "DONE"], case_sensitive=False), default="OPEN", show_default=True)
@json_option
def reversals(tenant: str | None, status: str) -> None:
    """List billed sources that were adjusted or voided afterwards."""
    api = connect()
    show_list(
        api.each("/finance/v1/reversals", tenantId=tenant_of(api, tenant), status=status), REVERSAL_COLUMNS, "No tasks."
    )


@click.group()
def bill() -> None:
    """Issue, void, reissue, pay, refund and export bills."""


def bill_path(bill_id: str, ending: str = "") -> str:
    return path("/finance/v1/bills/{}", bill_id) + ending


def of_a_bill(command: Command) -> Command:
    tenant = click.option("--tenant", envvar="TOWLINE_TENANT", help="Needed where several tenants have this bill ID.")
    return click.argument("bill_id")(tenant(json_option(command)))


def _show_bill(found: dict[str, Any], lines: bool = True) -> None:
    def for_people() -> None:
        fields({name: found[name] for name in (*BILL_COLUMNS, "currency", "tenantId")})
        if lines:
            say()
            table(found["lines"], LINE_COLUMNS, "No lines.")
            say()
            table(found["history"], ("version", "action", "at", "actor", "total", "reason"))
        if found["dropped"]:
            say()
            say(f"Version {found['version']} leaves out these lines of the one before:")
            table(found["dropped"], ("sourceId", "totalAmount", "message"))

    show(found, for_people)


@bill.command()
@click.option("--counterparty", required=True, help="The customer's or supplier's ID or name.")
@click.option("--id", "bill_id", help="The bill's ID. Default: today's date and a random suffix.")
@click.option("--dry-run", is_flag=True, help="Only show the lines.")
@click.option("--yes", is_flag=True, help="Issue without asking.")
@pool_options
def issue(tenant: str | None, bill_id: str | None, dry_run: bool, yes: bool, **filters: Any) -> None:
    """Bill a counterparty for a range of dates, after a look at the lines."""
    api = connect()
    tenant = tenant_of(api, tenant)
    with suppress(NotFound):
        if known := bill_id and api.get(bill_path(bill_id), tenantId=tenant):
            raise Refused(
                f"The bill {bill_id} exists already: {known['status']}, {known['total']}. See `towline bill get`."
            )
    wanted = _filter(api, tenant, **filters)
    found = list(islice(api.each("/finance/v1/pool", tenantId=tenant, **wanted), MAX_LINES + 1))
    say_held(api, tenant, **wanted)
    lines = [each["snapshot"] | each for each in found[:MAX_LINES]]
    if not lines:
        raise Refused("Nothing is billable for that counterparty and those dates. `towline sources` shows the holds.")
    total = sum(Decimal(line["totalAmount"]) for line in lines)
    if not wants_json():
        table(lines, LINE_COLUMNS)
    first = lines[0]
    say(
        f"{len(lines)} line{'s' if len(lines) > 1 else ''} for {first['counterpartyName']}: {total} {first['currency']}"
    )
    if len(found) > MAX_LINES:
        say(f"A bill holds {MAX_LINES:,} lines. Run this again for the rest.")
    if dry_run:
        return show({"total": str(total), "lines": found[:MAX_LINES], "more": len(found) > MAX_LINES}, lambda: None)
    must_confirm("Issue this bill?", yes)
    target = bill_path(bill_id or f"{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}")
    request = {"tenantId": tenant, "sourceIds": [line["sourceId"] for line in lines]}
    with progress("Issuing"):
        issued = until(
            "the bill", lambda: api.put(target, request), lambda now: now["status"] != "BUILDING", BUILD_SECONDS
        )
    return _show_bill(issued, lines=False)


@bill.command("list")
@click.option("--find", help="A part of the bill's ID, or of its counterparty's name or ID.")
@click.option("--unpaid", is_flag=True, help="Only bills with something outstanding.")
@click.option("--from", "first", type=A_DAY, help="The earliest day of issue.")
@click.option("--to", "last", type=A_DAY, help="The latest day of issue.")
@direction_option
@tenant_option
@json_option
def list_(tenant: str | None, find: str | None, first: str | None, last: str | None, **filters: Any) -> None:
    """List bills, newest first."""
    api, days = connect(), {"from": first, "to": last}
    found = api.each("/finance/v1/bills", tenantId=tenant_of(api, tenant), q=find, **days, **filters)
    show_list(found, BILL_COLUMNS, "No bills.")


@bill.command()
@of_a_bill
@click.option("--version", type=int, help="An earlier version.")
def get(bill_id: str, tenant: str | None, version: int | None) -> None:
    """Show a bill, with its lines and history."""
    _show_bill(connect().get(bill_path(bill_id), tenantId=tenant, version=version))


@bill.command("export")
@of_a_bill
@click.argument("out", type=A_FILE)
@click.option("--version", type=int, help="An earlier version.")
@click.option("--layout", type=click.Choice(["flat", "bill"]), default="flat", help="bill has a heading and totals.")
@click.option("--language", type=click.Choice(["en", "zh", "ru"]), default="en", help="Of the layout bill.")
def export_(bill_id: str, tenant: str | None, out: Path, **options: Any) -> None:
    """Write a bill to OUT, a .csv or .xlsx file."""
    save(out, lambda kind: connect().download(bill_path(bill_id, "/export"), tenantId=tenant, format=kind, **options))


@bill.command()
@of_a_bill
@reason_option
def void(bill_id: str, tenant: str | None, reason: str) -> None:
    """Void a bill. Its sources that are still current return to the pool, on an open day."""
    _show_bill(connect().post(bill_path(bill_id, "/void"), {"reason": reason}, tenantId=tenant), lines=False)


@bill.command()
@of_a_bill
@click.option("--from-version", type=int, help="The version that you looked at. Default: the latest.")
@click.option("--reason", help="For the history and the audit. Needed unless it is a dry run.")
@click.option("--dry-run", is_flag=True, help="Only show the new version, and the lines that would drop out.")
def reissue(bill_id: str, tenant: str | None, from_version: int | None, reason: str | None, dry_run: bool) -> None:
    """Make the bill's next version from each fee's current version."""
    if not (reason or dry_run):
        raise click.UsageError("Say why, with --reason.")
    api = connect()
    post, latest = (
        partial(api.post, bill_path(bill_id, "/reissue"), tenantId=tenant),
        api.get(bill_path(bill_id), tenantId=tenant),
    )
    command = {"fromVersion": from_version or latest["version"], "reason": reason, "dryRun": dry_run}
    again = not (dry_run or from_version) and latest["version"] > 1 and latest["history"][-1]["reason"] == reason
    if again and post(command | {"dryRun": True})["lines"] == latest["lines"]:
        _show_bill(latest)
        say("The bill was reissued for this reason already, and nothing has changed since, so no version was made.")
        return
    _show_bill(new := post(command))
    if dry_run:
        say()
        before = {(line["sourceType"], line["feeId"]): line["totalAmount"] for line in latest["lines"]}
        for line in new["lines"]:
            if (was := before[line["sourceType"], line["feeId"]]) != line["totalAmount"]:
                say(f"The fee {line['feeId']} goes from {was} to {line['totalAmount']}.")
        say(f"The total goes from {latest['total']} to {new['total']}.")
        say("This was a dry run, and nothing has changed.")
