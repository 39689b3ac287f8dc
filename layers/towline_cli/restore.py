"""Commands that back up and restore a table, with the user's own AWS credentials."""

import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from pydantic import TypeAdapter, ValidationError

from towline.errors import NotFound, Refused, TowlineError, Unauthenticated, Unavailable
from towline.model import BAD_TIME, Instant, iso
from towline_cli.api import Api
from towline_cli.cases import show_causes
from towline_cli.operations import reconciled, show_differences
from towline_cli.output import json_option, progress, say, show, table, wants_json
from towline_cli.stacks import find_stack, stack_options

if TYPE_CHECKING:
    from towline_infra.deployed import Deployed
    from towline_infra.restore.differences import Tally
    from towline_infra.restore.procedure import Procedure

TABLES = ("firstleg", "finance", "vessel", "fleet", "access")
PERMISSIONS = "Check your AWS credentials, and the permissions that docs/restores.md lists."
API_RETRY_SECONDS = 2
API_WAKING_SECONDS = 90  # a function may be throttled a little longer, or have an older admin token in its cache


def _table_name(_: click.Context, __: click.Parameter, given: str) -> str:
    if (name := given.lower().removesuffix("table")) not in TABLES:
        raise click.BadParameter(f"must be one of {', '.join(TABLES)}.")
    return name


def _time(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    try:
        return None if given is None else iso(TypeAdapter(Instant).validate_python(given).replace(microsecond=0))
    except ValidationError:
        raise click.BadParameter(f"{BAD_TIME}.") from None


def _name(_: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    arn = r"|arn:[\w.:/-]+" if parameter.name == "backup_name" else ""
    if given is not None and not re.fullmatch(r"[\w.-]{3,255}" + arn, given, re.ASCII):
        raise click.BadParameter("must be a name of 3 to 255 letters, digits, dots, dashes and underscores.")
    return given


table_argument = click.argument("name", metavar="TABLE", callback=_table_name)


@click.command()
@table_argument
@click.option("--name", "given", metavar="NAME", callback=_name, help="Default: the table, and the time.")
@stack_options
@json_option
def backup(name: str, given: str | None, **where: str | None) -> None:
    """Make an on-demand backup of TABLE: firstleg, finance, vessel, fleet or access."""
    stack, options = find_stack(**where)
    from towline_infra.deployed import explaining_faults
    from towline_infra.restore import backups

    made = given or backups.dated_name(stack, name)
    with explaining_faults(f"back up the table {name}", PERMISSIONS):
        backups.create(stack, name, made)
    line = f"Made the backup {made}. To go back to it, run `towline restore {name} --backup {made}{options}`."
    show({"table": name, "backup": made}, lambda: say(line))


@click.command()
@table_argument
@click.option("--to", "time", metavar="TIME", callback=_time, help="A point in time, such as 2026-08-10T10:00:00Z.")
@click.option("--backup", "backup_name", metavar="NAME", callback=_name, help="An on-demand backup of the table.")
@click.option("--from", "copy", metavar="TABLE", callback=_name, help="A DynamoDB table that holds the earlier state.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", is_flag=True, help="Restore without asking.")
@stack_options
@json_option
def restore(
    name: str,
    time: str | None,
    backup_name: str | None,
    copy: str | None,
    dry_run: bool,
    yes: bool,
    **where: str | None,
) -> None:
    """Put TABLE back to an earlier state: firstleg, finance, vessel, fleet or access.

    It pauses the stack, backs up the table, writes what differs, starts the stack and reconciles. If it is cut off,
    run the same command again. Exits 1 if a difference or an open case is left.
    """
    given = {"--to": time, "--backup": backup_name, "--from": copy}
    named = [{"option": option, "value": value} for option, value in given.items() if value]
    if len(named) != 1:
        raise click.UsageError("Name the earlier state with one of --to, --backup and --from.")
    stack, options = find_stack(**where)
    from towline_infra.deployed import explaining_faults
    from towline_infra.restore.earlier import Earlier
    from towline_infra.restore.procedure import Procedure

    with explaining_faults(f"restore the table {name}", PERMISSIONS):
        procedure = Procedure(stack, name, Earlier.read(named[0]), options, say)
    with _saying_how_things_stand(procedure), explaining_faults(f"restore the table {name}", PERMISSIONS):
        settled = _restore(stack, procedure, dry_run, yes)
    click.get_current_context().exit(0 if settled else 1)


def _restore(stack: Deployed, procedure: Procedure, dry_run: bool, yes: bool) -> bool:
    """Says whether nothing is left to do."""
    name, unfinished = procedure.restore.table, procedure.unfinished
    if unfinished:
        say(f"A restore of {name} began at {iso(unfinished.began_at)}, and is unfinished.")
    try:
        planned = _counting("Comparing", procedure.preview)
    except NotFound, Refused:
        if unfinished and not unfinished.backup and not dry_run:
            procedure.begin()  # it can never be finished, and only its own run may put the stack back
        raise
    copies = procedure.restore.stage == "COPYING"
    _show_plan(stack, procedure, planned)
    needless = not (planned.counts or unfinished)
    if needless and not dry_run:
        procedure.discard_made_table()
    if dry_run or needless:
        for line in filter(None, (_kept(procedure), unfinished.way_on if unfinished else None)):
            say(line)
        show({"table": name, "restored": False, "madeTable": procedure.made_table} | _changes(planned), lambda: None)
        return True
    question = "Pause the stack, and restore the table?" if copies else "Finish the restore?"
    suffix = " " if sys.stdin.isatty() else " (--yes skips this) "
    if not (yes or click.confirm(question, err=True, prompt_suffix=suffix)):
        raise Refused("Nothing was restored.")

    procedure.begin()
    written = _counting("Restoring", procedure.copy)
    procedure.start()
    say("The table is restored, and the stack runs. Reconciling.")
    api, found = _reconciled(stack)
    procedure.end()
    return _report(procedure, written, found, api)


def _counting[T](description: str, step: Callable[[Callable[[int], None]], T]) -> T:
    with progress(description) as report:
        return step(lambda count: report(count, None))


def _changes(tally: Tally) -> dict[str, Any]:
    return {**tally.totals(), "changes": tally.rows()}


def _totals(tally: Tally) -> str:
    return ", ".join(f"{count:,} {effect}" for effect, count in tally.totals().items())


def _show_plan(stack: Deployed, procedure: Procedure, planned: Tally) -> None:
    subject = f"the table {procedure.restore.table} of {stack.name}"
    if procedure.restore.stage != "COPYING":
        return say(f"All items of {subject} are written already.")
    if not planned.counts:
        return say(f"No item of {subject} differs from the earlier state.")
    if not wants_json():
        rows = [row | {"examples": [" ".join(key.values()) for key in row["examples"]]} for row in planned.rows()]
        table(rows, ("kind", "effect", "count", "examples"))
    return say(f"Items of {subject} that a restore changes: {_totals(planned)}.")


def _kept(procedure: Procedure) -> str | None:
    if procedure.made_table is None or procedure.restore.stage != "COPYING":
        return None
    return f"The earlier state stays in the table {procedure.made_table} until this restore is done or you delete it."


def _reconciled(stack: Deployed) -> tuple[Api, dict[str, Any]]:
    """It uses the admin token, since a restore of Access may take the user's."""
    deadline = stack.clock.after(API_WAKING_SECONDS)
    while True:
        api = Api(stack.url, stack.admin_token())
        try:
            return api, reconciled(api, repair=True)
        except Unavailable, Unauthenticated:
            if stack.clock.now() > deadline:
                raise
            stack.clock.sleep(API_RETRY_SECONDS)


def _report(procedure: Procedure, written: Tally, found: dict[str, Any], api: Api) -> bool:
    done, causes = procedure.restore, api.get("/ops/v1/causes")["items"]
    left = [each for each in found["differences"] if not each["mended"]]
    summary = {"checked": found["checked"], "mended": len(found["differences"]) - len(left), "notes": found["notes"]}

    def for_people() -> None:
        say(f"Items that this run wrote: {_totals(written)}. To undo the restore, run `{done.undo_command}`.")
        say(f"Checked {summary['checked']:,} records, and mended {summary['mended']:,}.")
        for note in found["notes"]:
            say(note)
        say()
        show_differences(left, "No differences are left.")
        say()
        show_causes(api, causes)

    result = {"table": done.table, "restored": True, "backup": done.backup} | _changes(written)
    show(result | summary | {"differences": left, "causes": causes}, for_people)
    if left or causes:
        advice = "Go on with `towline cases` and `towline reconcile --repair`, and do not restore again."
        click.echo(f"The table is restored, but not everything is settled. {advice}", err=True)
    return not (left or causes)


@contextmanager
def _saying_how_things_stand(procedure: Procedure) -> Iterator[None]:
    """Whatever ends a restore early, the user hears whether the stack is paused, and how to go on."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {stop: signal.getsignal(stop) for stop in stops if signal.getsignal(stop) != signal.SIG_IGN}
    for stop in before:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt, click.Abort:
        raise TowlineError(f"Stopped. {_standing(procedure)}") from None
    except TowlineError as error:
        error.args = (f"{error} {_standing(procedure)}",)
        raise
    except Exception:
        click.echo(_standing(procedure), err=True)
        raise
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


def _standing(procedure: Procedure) -> str:
    try:
        standing = procedure.abandon()
    except Exception, KeyboardInterrupt:
        standing = f"The stack may be PAUSED. To go on, run `{procedure.restore.command}`."
    return " ".join(filter(None, (standing, _kept(procedure))))
