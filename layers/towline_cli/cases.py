"""Commands for cases: what needs a person."""

from typing import Any

import click

from towline_cli.api import Api, connect, path
from towline_cli.checks import until
from towline_cli.options import Command
from towline_cli.output import fields, json_option, progress, say, show, show_list, table, wants_json

CASE_COLUMNS = ("caseId", "kind", "code", "status", "openedAt", "subject")
BULK_WAIT_SECONDS = 86400
NO_MATCH = "No case matches these filters, which take whole codes and IDs. `towline cases` shows all that are open."

_STATUSES = click.Choice(["OPEN", "RESOLVED", "DISMISSED"], case_sensitive=False)
status_option = click.option("--status", type=_STATUSES, default="OPEN", show_default=True)


def filter_options(command: Command) -> Command:
    names = {"--code": "code", "--kind": "kind", "--tenant": "tenantId", "--vessel": "vesselId"}
    for flag, name in names.items():
        command = click.option(flag, name)(command)
    for flag in ("--since", "--until"):
        command = click.option(flag, metavar="TIME", help="Such as 2026-08-10T00:00Z.")(command)
    return json_option(command)


def show_causes(api: Api, causes: list[dict[str, Any]], empty: str = "No open cases.") -> None:
    table(causes, ("count", "kind", "code", "oldestAt", "cause"), empty)
    if any(cause["capped"] for cause in causes):
        say("Counting stopped, so there are more cases, and may be other causes. A filter counts them.")
    for cause in causes:
        say()
        say(f"{cause['kind']} {cause['code']}: {cause['nextStep']}")
        say(f"  towline cases {cause['action']} --kind {cause['kind']} --code {cause['code']} --reason REASON")
    for run in api.get("/ops/v1/bulk")["items"]:
        say()
        say(f"{run['actor']} is running a bulk {run['action']}: {run['done']} of {run['total']} cases tried.")
        say(f"  towline cases cancel {run['bulkId']}")


@click.group(invoke_without_command=True)
@status_option
@filter_options
@click.pass_context
def cases(ctx: click.Context, /, status: str, **filters: Any) -> None:
    """Show what needs a person, grouped by cause. With --json it lists each case."""
    if ctx.invoked_subcommand:
        if any(filters.values()):
            raise click.UsageError(f"Put the filters after `{ctx.invoked_subcommand}`.")
    elif wants_json() or status != "OPEN":
        ctx.invoke(list_, status=status, **filters)
    else:
        api = connect()
        causes = api.get("/ops/v1/causes", **filters)["items"]
        show_causes(api, causes, NO_MATCH if any(filters.values()) else "No open cases.")


@cases.command("list")
@status_option
@filter_options
def list_(status: str, **filters: Any) -> None:
    """List cases, oldest first."""
    show_list(
        connect().each("/ops/v1/cases", status=status, **filters),
        CASE_COLUMNS,
        NO_MATCH if any(filters.values()) else "No cases.",
    )


def _show_case(case: dict[str, Any]) -> None:
    def for_people() -> None:
        fields({name: case[name] for name in (*CASE_COLUMNS, "closedBy", "cause", "nextStep")})
        say()
        table(case["attempts"], ("at", "actor", "code", "message"))
        if case["earlierAttempts"]:
            say("Only these last attempts are kept.")
        if case["differences"]:
            say()
            table(case["differences"], ("path", "stored", "incoming"))
        if case["moreDifferences"]:
            say("More fields differ. --json has both bodies.")

    show(case, for_people)


@cases.command("show")
@click.argument("case_id")
@json_option
def show_(case_id: str) -> None:
    """Show a case: its cause, next step, attempts and differences. --json adds the bodies."""
    _show_case(connect().get(path("/ops/v1/cases/{}", case_id)))


def _show_run(run: dict[str, Any]) -> None:
    counts = f"{run['closed']} of {run['done']} cases are closed."
    texts = {
        "DRY_RUN": f"{'Over ' if run['capped'] else ''}{run['total']} cases match. "
        f"To leave out any that open from now on, add --until {run['until']}.",
        "DONE": counts,
        "CANCELLED": f"Cancelled after {run['done']} of {run['total']} cases, of which {run['closed']} are closed.",
        "FAILED": f"Failed after {run['done']} of {run['total']} cases; `towline cases` says why.",
    }
    show(run, lambda: say(texts[run["status"]]))


def _in_bulk(request: dict[str, Any]) -> bool:
    """Says whether all that matched is closed."""
    api = connect()
    run = api.post("/ops/v1/bulk", request)
    with progress("Cases") as report:

        def ended(now: dict[str, Any]) -> bool:
            report(now["done"], now["total"])
            return bool(now["status"] != "RUNNING")

        if run["status"] == "RUNNING":
            say(f"This runs on the server, and goes on if you leave. To stop it: towline cases cancel {run['bulkId']}")
            target = path("/ops/v1/bulk/{}", run["bulkId"])
            run = until("the bulk action", lambda: api.get(target), ended, BULK_WAIT_SECONDS)
    _show_run(run)
    return bool(run["status"] in ("DRY_RUN", "DONE") and run["closed"] == run["done"])


@cases.command()
@click.argument("bulk_id")
@click.option("--reason", help="For the audit.")
@json_option
def cancel(bulk_id: str, reason: str | None) -> None:
    """Stop a bulk replay or dismissal, after the cases that are under way. What it has done stays done."""
    run = connect().post(path("/ops/v1/bulk/{}/cancel", bulk_id), {"reason": reason})
    if run["status"] != "CANCELLED":
        say("It had already ended.")
    _show_run(run)


@cases.command()
@click.argument("case_id")
@click.option("--reason", required=True, help="For the audit.")
@json_option
def reopen(case_id: str, reason: str) -> None:
    """Open a dismissed case again."""
    _show_case(connect().post(path("/ops/v1/cases/{}/reopen", case_id), {"reason": reason}))


def _action(name: str, summary: str) -> None:
    @cases.command(name, help=f"{summary} Name one case, or all that match the filters. Exits 1 if any stays open.")
    @click.argument("case_id", required=False)
    @click.option("--reason", help="For the audit. Needed unless it is a dry run.")
    @click.option("--all", "everything", is_flag=True, help="Every open case.")
    @click.option("--dry-run", is_flag=True, help="Only count the cases.")
    @filter_options
    def act(case_id: str | None, reason: str | None, everything: bool, dry_run: bool, **filters: Any) -> None:
        if bool(case_id) == (everything or any(filters.values())) or (case_id and dry_run):
            raise click.UsageError("Name one case; or give filters or --all, which --dry-run can count first.")
        if not (reason or dry_run):
            raise click.UsageError("Say why, with --reason.")
        if case_id:
            _show_case(case := connect().post(path("/ops/v1/cases/{}/{}", case_id, name), {"reason": reason}))
            closed = case["status"] != "OPEN"
        else:
            closed = _in_bulk(filters | {"action": name, "reason": reason or "Dry run", "dryRun": dry_run})
        if not closed:
            click.echo("Not everything is closed. `towline cases` gives each cause and its next step.", err=True)
            click.get_current_context().exit(1)


_action("replay", "Run cases through the normal path again.")
_action("dismiss", "Close cases, and keep their record.")
