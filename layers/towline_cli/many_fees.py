"""Commands for many fees at once: the import of a file, and the list."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import IO, Any, Literal, get_args

import click

from towline.errors import Forbidden, Invalid, NotFound, TooLarge, Unavailable
from towline.firstleg.changes import MAX_CHANGES, FeeChange
from towline.firstleg.views import FeeState
from towline_cli.api import Api, connect
from towline_cli.fees import fee
from towline_cli.files import name_of, read_bytes
from towline_cli.output import as_text, json_option, progress, say, show, show_list
from towline_cli.sheet_options import MARKS, assigned, left_out_notes, meanings_of, sheet_options
lazy from towline.firstleg.fee_file import read_fees

__all__ = ["fee"]

FEE_COLUMNS = (
    "tenantId",
    "sourceType",
    "parentId",
    "feeId",
    "feeVersion",
    "publicationStatus",
    "state",
    "code",
    "businessDate",
    "totalAmount",
    "currency",
    "customerName",
)
MOST_ROWS_NAMED = 100


@fee.command("list")
@click.option("--tenant", "tenantId", envvar="TOWLINE_TENANT")
@click.option("--inbound", "inboundId")
@click.option("--container", "containerId")
@click.option("--customer", "customerId", help="A customer's ID or whole name.")
@click.option("--state", type=click.Choice(get_args(FeeState), case_sensitive=False), help="Of the latest event.")
@json_option
def list_(**filters: Any) -> None:
    """List drafts and published fees, with how far each has got."""
    show_list(connect().each("/firstleg/v1/fees", **filters), FEE_COLUMNS, "No fee matches.")


def _sent(api: Api, fees: Mapping[int, FeeChange], dry_run: bool) -> dict[int, dict[str, Any]]:
    """The result for each row."""
    results, waiting = dict[int, dict[str, Any]](), list(fees)
    with progress("Checking" if dry_run else "Importing") as report:
        while some := waiting[:MAX_CHANGES]:
            body = {"changes": [fees[row].model_dump(exclude_none=True) for row in some], "dryRun": dry_run}
            answers = zip(some, api.post("/firstleg/v1/fee-changes", body)["results"], strict=True)
            results |= {row: result for row, result in answers if result["status"] != "UNTRIED"}
            waiting = [row for row in waiting if row not in results]
            report(len(results), len(fees))
    return results


def _faults_in(results: Mapping[int, dict[str, Any]]) -> dict[int, str]:
    return {row: each["message"] for row, each in results.items() if each["status"] in ("REFUSED", "WAITING")}


def _in_a_closed_period(api: Api, fees: Mapping[int, FeeChange]) -> dict[int, str]:
    """Finance would refuse these. A token of Firstleg's cannot ask, and nor can one where Finance is another team's."""
    try:
        closed = api.get("/finance/v1/period")["closedThrough"] if fees else None
    except Forbidden, NotFound:
        return {}
    late = (row for row, it in fees.items() if closed and it.fee and it.fee.business_date.isoformat() <= closed)
    return dict.fromkeys(late, f"its businessDate is in the period that Finance has closed, through {closed}")


def _refusal(faults: Mapping[int, str], outcome: str) -> Invalid:
    rows = [{"row": row, "message": message} for row, message in sorted(faults.items())]
    for each in rows[:MOST_ROWS_NAMED]:
        click.echo(as_text("Row {row}: {message}".format(**each)), err=True)
    more = f" The first {MOST_ROWS_NAMED} are named, and --json has all." if len(rows) > MOST_ROWS_NAMED else ""
    return Invalid(f"Wrong rows: {len(rows):,}.{more} {outcome}", data={"rows": rows})


def _totals(fees: Mapping[int, FeeChange]) -> dict[str, str]:
    totals = Counter[str]()
    for draft in filter(None, (each.fee for each in fees.values())):
        totals.update({f"{draft.direction} {draft.currency}": draft.total_amount})
    return {name: str(total) for name, total in sorted(totals.items())}


@fee.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--approve", is_flag=True, help="Publish the fees. Without it, they are saved as drafts.")
@click.option("--dry-run", is_flag=True, help="Only check the rows.")
@click.option("--tenant", envvar="TOWLINE_TENANT", help="The tenant of all rows.")
@click.option("--field", multiple=True, metavar="NAME=TEXT", help="A value for all rows, such as currency=CNY.")
@click.option("--hidden-rows", type=click.Choice(["import", "skip"]), help="Needed if a workbook has any.")
@sheet_options
@json_option
def import_(
    file: IO[bytes],
    approve: bool,
    dry_run: bool,
    tenant: str | None,
    field: Sequence[str],
    hidden_rows: Literal["import", "skip"] | None,
    decimal: str | None,
    column: Sequence[str],
    ignore_column: Sequence[str],
    **options: str | None,
) -> None:
    """Import fees from CSV or XLSX. Nothing is imported unless every row is sound, and repeating it is harmless."""
    defaults = ({"tenantId": tenant} if tenant else {}) | assigned(field)
    try:
        read = read_fees(
            read_bytes(file),
            encoding=options["encoding"],
            sheet=options["sheet"],
            decimal_mark=MARKS.get(decimal or ""),
            meanings=meanings_of(column, ignore_column),
            defaults=defaults,
            hidden_rows=hidden_rows,
        )
    except (Invalid, TooLarge) as error:
        raise type(error)(f"{name_of(file)}: {error} Nothing was imported.") from None
    for note in left_out_notes(read.left_out_sheets, read.columns, read.left_out_rows):
        click.echo(as_text(note), err=True)
    if read.skipped_hidden_rows:
        click.echo(f"Left out: hidden rows ({read.skipped_hidden_rows:,}).", err=True)
    api, fees = connect(), {row: it.but(action="publish" if approve else "draft") for row, it in read.fees.items()}
    results = _sent(api, fees, dry_run=True)
    to_publish = {row: fees[row] for row, it in results.items() if approve and it["status"] == "APPLIED"}
    if faults := read.faults | _faults_in(results) | _in_a_closed_period(api, to_publish):
        raise _refusal(faults, "Nothing was imported.")
    if not dry_run:
        try:
            results |= _sent(api, {row: fees[row] for row, it in results.items() if it["status"] == "APPLIED"}, False)
        except Unavailable as error:
            raise Unavailable(f"{error} Some rows may be imported. Run the same command again for the rest.") from None
        if faults := _faults_in(results):
            raise _refusal(faults, "Someone changed these fees meanwhile. All other rows are imported.")
    new = sum(each["status"] == "APPLIED" for each in results.values())
    found = {
        "dryRun": dry_run,
        "approved": approve,
        "imported": new,
        "unchanged": len(fees) - new,
        "totals": _totals(fees),
    }

    def for_people() -> None:
        done = "published" if approve else "saved as drafts"
        say(f"{'Would be ' + done if dry_run else done.capitalize()}: {new:,}. There already: {len(fees) - new:,}.")
        for name, total in _totals(fees).items():
            say(f"Sum of the rows, {name}: {total}")
        if approve and new and not dry_run:
            say("Finance checks them next. `towline fee list --state rejected` shows any that it refuses.")

    show(found, for_people)
