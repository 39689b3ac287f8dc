"""The `towline` command. Each command's module is loaded only when it runs."""

import sys
from importlib import import_module
from typing import Any

import click

COMMANDS = {
    "up": ("local", "Run the whole stack on this machine."),
    "demo": ("local", "Show the product at work on a stack of its own."),
    "fee": ("many_fees", "Draft, approve, adjust, void, import and list fees."),
    "outbox": ("outbox", "Carry fees from an outbox table in your own database."),
    "event": ("fees", "Show what Finance decided about an event."),
    "sources": ("fees", "List a tenant's sources in Finance."),
    "pool": ("billing", "List or export what can be billed."),
    "refused": ("month", "List the fees that Finance has refused."),
    "bill": ("month", "Issue, void, reissue, pay, refund and export bills."),
    "balances": ("month", "Show what is outstanding for each counterparty."),
    "accounting": ("month", "Export a period's bills, payments and refunds."),
    "reversals": ("billing", "List billed sources that were adjusted or voided afterwards."),
    "release": ("billing", "Let a held source be billed, where a person's word can lift its hold."),
    "lost": ("lost", "Enter or release the bills and payments that a restore lost."),
    "supplier": ("period", "Keep Finance's copy of the supplier directory."),
    "period": ("period", "Check and close the accounting period."),
    "tenants": ("period", "List the tenants that have a source."),
    "ship": ("ship", "Work with a ship's own database, with or without a link."),
    "vessel": ("office", "Manage the fleet, and read what its ships sent."),
    "status": ("operations", "Show what waits, what needs a person, and the alarms."),
    "cases": ("cases", "Show, replay and dismiss what needs a person."),
    "trace": ("operations", "Show the timeline of an event, fee, bill, packet or document."),
    "audit": ("audit", "Show who did what, when and why; verify or export that."),
    "reconcile": ("operations", "Prove that fees, bills and packets agree on both sides."),
    "backup": ("restore", "Make an on-demand backup of a table."),
    "restore": ("restore", "Put a table back to an earlier state, and reconcile."),
    "contract": ("contract", "Check another team's service or event against the fee contract."),
    "doctor": ("doctor", "Check an AWS account before a deploy, and the stack after it."),
    "smoke": ("smoke", "Check a deployed stack end to end."),
    "login": ("login", "Find a deployed stack with your AWS credentials, and remember it."),
    "token": ("tokens", "Manage tokens."),
}


class Towline(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"towline_cli.{COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        from towline.errors import TowlineError
        from towline_cli.output import fail

        try:
            return super().invoke(ctx)
        except TowlineError as error:
            fail(ctx, error)
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            fail(ctx, TowlineError(f"{cause}. Check the path, its permissions and the free space."))


@click.group(cls=Towline, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="towline")
def towline() -> None:
    """Towline moves business facts across links that cannot be trusted, each exactly once.

    Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 try again later.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    towline()
