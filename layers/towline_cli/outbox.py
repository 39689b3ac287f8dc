"""Commands for an outbox table in a team's own database."""

import signal
from contextlib import closing

import click

from towline.clock import Clock
from towline.errors import Internal, Unavailable
from towline.model import iso
from towline_cli.api import connect
from towline_cli.extras import require
from towline_cli.output import as_text, json_option, say, show, show_list
lazy from towline.firstleg.changes import ChangeResult, OutboxName
lazy from towline.outbox.relay import TableRelay
lazy from towline.outbox.table import OutboxTable, Row, ddl

OUTBOX_COLUMNS = ("name", "tenantId", "reportedAt", "silent", "rows", "oldestRow", "oldestSince", "why")
POLL_SECONDS, LONGEST_PAUSE_SECONDS = 1, 30

database_option = click.option(
    "--database",
    required=True,
    envvar="TOWLINE_DATABASE",
    show_envvar=True,
    metavar="URL",
    help="Such as postgresql://USER:PASSWORD@HOST/NAME, mysql://…, mariadb://… or sqlite:///FILE.",
)


@click.group()
def outbox() -> None:
    """Carry fees from an outbox table in your own database."""


@outbox.command()
@database_option
@click.option("--print", "only_print", is_flag=True, help="Print the table's DDL, and connect to nothing.")
@json_option
def init(database: str, only_print: bool) -> None:
    """Make the table towline_outbox, unless it is there."""
    require("sql")
    if only_print:
        return show({"ddl": (text := ddl(database))}, lambda: click.echo(text))
    with closing(OutboxTable(database)) as table:
        is_new = table.create()
    words = f"Made the table towline_outbox in {table.name}." if is_new else f"{table.name} has the table already."
    return show({"name": table.name, "created": is_new}, lambda: say(words))


def _log(line: str) -> None:
    click.echo(f"{iso(Clock().now())} {as_text(line)}", err=True)


def _log_refusal(row: Row, result: ChangeResult) -> None:
    _log(f"Row {row.id} was refused, and is kept in the case {result.case_id}. {result.message}")


@outbox.command()
@database_option
@click.option("--once", is_flag=True, help="Stop when no row can go. Exits 1 if one was refused, and 3 if one waits.")
@click.option("--name", help="What Towline calls this table. By default its host and database.")
@json_option
def relay(database: str, once: bool, name: str | None) -> None:
    """Carry the table's rows to Towline, until it is stopped. Several may run at once."""
    require("sql")
    with closing(OutboxTable(database)) as table:
        table.must_exist()
        name = OutboxName.read({"name": name or table.name}).name
        carrier = TableRelay(table, connect().post, name, Clock(), _log_refusal)
        if once:
            _once(carrier)
        else:
            _log(f"Relaying {name}.")
            _for_ever(carrier, Clock())


def _once(carrier: TableRelay) -> None:
    carrier.drain()
    carrier.report()
    counts = {each.lower(): carrier.counts[each] for each in ("APPLIED", "REPEATED", "REFUSED")}
    for row, why in carrier.waiting.items():
        _log(f"Row {row} stays. {why}")
    show(counts | {"waiting": len(carrier.waiting)})
    if counts["refused"] or carrier.waiting:
        click.get_current_context().exit(1 if counts["refused"] else Unavailable.exit_code)


def _for_ever(carrier: TableRelay, clock: Clock) -> None:
    """An outage of either end is waited out. A refused token ends it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pause, told = POLL_SECONDS, set[int]()
    try:
        while True:
            try:
                carrier.drain()
                pause = POLL_SECONDS
            except (Unavailable, Internal) as error:
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                _log(f"{error} The rows stay, and are tried again in {pause} s.")
            if carried := carrier.counts["APPLIED"] + carrier.counts["REPEATED"]:
                _log(f"Rows carried: {carried:,}.")
            for row in sorted(carrier.waiting.keys() - told):
                _log(f"Row {row} stays. {carrier.waiting[row]}")
            told = set(carrier.waiting)
            carrier.counts.clear()
            clock.sleep(pause)
    except KeyboardInterrupt:
        _log("Stopped.")


@outbox.command("list")
@json_option
def list_() -> None:
    """List the tables whose relays have reported."""
    show_list(connect().get("/firstleg/v1/outboxes")["items"], OUTBOX_COLUMNS, "No relay has reported.")


@outbox.command()
@click.argument("name")
@click.option("--reason", required=True, help="For the audit.")
@json_option
def forget(name: str, reason: str) -> None:
    """Stop expecting a relay for a table that is no longer in use."""
    found = connect().post("/firstleg/v1/outboxes/forget", {"name": name, "reason": reason})
    show(found, lambda: say(f"{name} rings no alarm and holds up no close, unless its relay reports again."))
