"""Commands for what all tenants share: the suppliers and the closed period."""

from pathlib import Path

import click

from towline_cli.api import connect, path
from towline_cli.options import A_DAY, A_FILE
from towline_cli.output import heading, json_option, say, show, show_list, table


@click.command()
@json_option
def tenants() -> None:
    """List the tenants that have a source."""
    show_list(connect().each("/finance/v1/tenants"), ("tenantId",), "No tenants.")


@click.group()
def supplier() -> None:
    """Keep Finance's copy of the supplier directory."""


@supplier.command("set")
@click.argument("supplier_id")
@click.argument("name")
@click.option("--status", type=click.Choice(["ACTIVE", "DISABLED"], case_sensitive=False), default="ACTIVE")
@click.option("--category")
@json_option
def set_(supplier_id: str, name: str, status: str, category: str | None) -> None:
    """Write a supplier whole. Its sources are held or released at once."""
    body = {"name": name, "status": status, "category": category}
    show(connect().put(path("/finance/v1/suppliers/{}", supplier_id), body))


@supplier.command("import")
@click.argument("file", type=A_FILE)
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--encoding", help="Of a CSV whose headings do not show it, such as gb18030.")
@click.option("--sheet", help="Where several sheets may hold suppliers.")
@json_option
def import_(file: Path, dry_run: bool, encoding: str | None, sheet: str | None) -> None:
    """Add and change suppliers from a CSV, XLSX or XLS file. Those that it lacks stay as they are."""
    options = {"dryRun": dry_run, "encoding": encoding, "sheet": sheet}
    found = connect().post("/finance/v1/supplier-import", file.read_bytes(), **options)
    show(found, lambda: table(found["suppliers"], ("supplierId", "name", "status", "category", "change")))
    if found["leftOut"]:
        say(f"These columns or sheets were left out: {', '.join(found['leftOut'])}.")
    if dry_run:
        say("This was a dry run, and nothing has changed.")


@supplier.command("list")
@json_option
def list_() -> None:
    """List suppliers."""
    show_list(connect().each("/finance/v1/suppliers"), ("supplierId", "name", "status", "category"), "No suppliers.")


@click.group()
def period() -> None:
    """Check and close the accounting period."""


@period.command()
@json_option
def get() -> None:
    """Show the last closed day."""
    show(connect().get("/finance/v1/period"))


@period.command()
@click.argument("through", type=A_DAY)
@click.option("--tenant")
@json_option
def check(through: str, tenant: str | None) -> None:
    """Show what is not yet on a bill, up to a day. A program reads `ready` from --json."""
    found = connect().get("/finance/v1/period/check", through=through, tenantId=tenant)

    def for_people() -> None:
        groups = {heading(name): found[name] for name in ("unbilled", "onItsWay", "refused", "reversals")}
        groups |= {f"held: {hold}": tally for hold, tally in found["held"].items()}
        groups |= {heading(name): found[name] for name in ("billsInProgress", "damaged") if found[name]["count"]}
        rows = [
            {"what": name, "count": tally["count"], "suchAs": tally["examples"][:2]}
            | {
                direction.lower(): [
                    f"{total} {currency}" for currency, total in tally["totals"].get(direction, {}).items()
                ]
                for direction in ("RECEIVABLE", "PAYABLE")
            }
            for name, tally in groups.items()
        ]
        table(rows, ("what", "count", "receivable", "payable", "suchAs"))
        say()
        ready = "Nothing is left in Finance." if found["notes"] else "Nothing is left."
        say(ready if found["ready"] else "Not ready.")
        for note in found["notes"]:
            say(note)

    show(found, for_people)


@period.command()
@click.argument("through", type=A_DAY)
@click.option("--reason", help="Needed to move the day back.")
@json_option
def close(through: str, reason: str | None) -> None:
    """Close business dates through a day that has ended, for all tenants."""
    show(connect().put("/finance/v1/period", {"closedThrough": through, "reason": reason}))
