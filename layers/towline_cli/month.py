"""A clerk's commands for the month as a whole: the bill run, balances, refused fees, and the export for the books."""

import secrets
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from towline.errors import Refused, TowlineError
from towline_cli.api import Api, connect, path
from towline_cli.billing import must_confirm, say_held
from towline_cli.exports import save
from towline_cli.options import A_DAY, A_FILE, Command, tenant_of, tenant_option
from towline_cli.output import json_option, progress, say, show, show_list, table, wants_json
from towline_cli.payments import bill as bill

MAX_BILLS = 1000
POLL_SECONDS = 0.5
PLAN_COLUMNS = ("direction", "counterpartyId", "counterpartyName", "lineCount", "total")


def posting_days(command: Command) -> Command:
    first = click.option("--from", "first", type=A_DAY, required=True, help="The earliest posting date.")
    last = click.option("--to", "last", type=A_DAY, required=True, help="The latest posting date.")
    return first(last(tenant_option(json_option(command))))


@bill.command()
@posting_days
@click.option("--dry-run", is_flag=True, help="Only show the bills.")
@click.option("--yes", is_flag=True, help="Issue without asking.")
def run(tenant: str | None, first: str, last: str, dry_run: bool, yes: bool) -> None:
    """Bill every counterparty for a range of dates, after a look at the bills."""
    api, days = connect(), {"from": first, "to": last}
    tenant = tenant_of(api, tenant)
    planned = list(api.each("/finance/v1/bill-plan", tenantId=tenant, **days))
    if not wants_json():
        table(planned, PLAN_COLUMNS, "Nothing is billable on those days.")
    for direction in sorted({each["direction"] for each in planned}):
        totals = [Decimal(each["total"]) for each in planned if each["direction"] == direction]
        say(f"{direction.title()}: {sum(totals)} CNY. Bills: {len(totals)}.")
    say_held(api, tenant, **days)
    if dry_run or not planned:
        return show({"bills": planned}, lambda: None)
    must_confirm("Issue these bills?", yes)
    done = []
    for start in range(0, len(planned), MAX_BILLS):
        done += _issued(api, tenant, days | {"tenantId": tenant, "bills": planned[start : start + MAX_BILLS]})
    skipped = sum(each["status"] != "ISSUED" for each in done)
    if not (skipped and wants_json()):
        show({"bills": done}, lambda: table(done, ("billId", "status", *PLAN_COLUMNS, "whySkipped")))
    if skipped:
        raise Refused(f"{skipped} of {len(done)} bills were not issued. Run this again for them.", data={"bills": done})
    return None


def _issued(api: Api, tenant: str, request: dict[str, Any]) -> list[dict[str, Any]]:
    target = path("/finance/v1/bill-runs/{}", f"R-{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(4)}")
    state = api.put(target, request)
    say(f"The run {state['runId']} has begun. It goes on if this command ends.")
    with progress("Issuing") as report:
        while state["status"] == "RUNNING":
            report(sum(each["status"] not in ("WAITING", "BUILDING") for each in state["bills"]), len(state["bills"]))
            time.sleep(POLL_SECONDS)
            state = api.get(target, tenantId=tenant)
    if state["status"] == "FAILED":
        raise TowlineError("The run stopped, and its bills so far stand. `towline cases list` says why.", data=state)
    return list(state["bills"])


@click.command()
@tenant_option
@json_option
def balances(tenant: str | None) -> None:
    """Show what is outstanding for each counterparty."""
    api = connect()
    found = api.get("/finance/v1/balances", tenantId=tenant_of(api, tenant))
    columns = ("direction", "counterpartyId", "counterpartyName", "openBills", "outstanding")
    show(found, lambda: table(found["items"], columns, "No open bill was found."))
    if found["capped"]:
        say("Time ran out before the oldest bills were read, so these totals are a part.")


@click.command()
@click.option("--through", type=A_DAY, help="Leave out fees that are known to be of a later day.")
@click.option("--tenant", envvar="TOWLINE_TENANT")
@json_option
def refused(tenant: str | None, through: str | None) -> None:
    """List the fees that Finance has refused, and whose cases are open."""
    found = connect().each("/finance/v1/refused", tenantId=tenant, through=through)
    show_list(found, ("eventId", "code", "cause", "nextStep"), "No refused fee is open.")


@click.command()
@click.argument("out", type=A_FILE)
@posting_days
def accounting(out: Path, tenant: str | None, first: str, last: str) -> None:
    """Write a period's bills, payments and refunds to OUT, a .csv or .xlsx file."""
    api = connect()
    query = {"tenantId": tenant_of(api, tenant), "from": first, "to": last}
    save(out, lambda kind: api.download("/finance/v1/accounting/export", format=kind, **query))
