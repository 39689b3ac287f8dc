"""Commands for the person on call."""

import click

from towline_cli.api import connect
from towline_cli.output import fields, json_option, show, show_list

CASE_COLUMNS = ("caseId", "kind", "code", "status", "openedAt", "subject")


@click.command()
@json_option
def status() -> None:
    """Show what waits, what needs a person, and the alarms."""
    state = connect().get("/ops/v1/status")
    firing = [alarm["name"] for alarm in state["alarms"] if alarm["state"] == "ALARM"]
    summary = {name: state[name] for name in ("pending", "retrying", "openCases", "deadLetters", "oldest")}
    show(state, lambda: fields(summary | {"alarms": firing}))


@click.command()
@click.option("--status", type=click.Choice(["OPEN", "RESOLVED", "DISMISSED"], case_sensitive=False), default="OPEN")
@json_option
def cases(status: str) -> None:
    """List what needs a person."""
    show_list(connect().each("/ops/v1/cases", status=status), CASE_COLUMNS, "No cases.")
