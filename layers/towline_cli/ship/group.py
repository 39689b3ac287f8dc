"""The group `towline ship`, and what its commands share."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from towline.vessel.ship import Ship
from towline_cli.options import A_FILE, Command
from towline_cli.output import json_option

DEFAULT_DB = "ship.db"


def db_option(command: Command) -> Command:
    def remember(ctx: click.Context, _: click.Parameter, value: Path | None) -> None:
        ctx.meta["db"] = value or ctx.meta.get("db") or Path(os.environ.get("TOWLINE_DB", DEFAULT_DB))

    text = f"The ship's database. Default: $TOWLINE_DB, or {DEFAULT_DB}."
    return json_option(click.option("--db", type=A_FILE, expose_value=False, callback=remember, help=text)(command))


def db_path() -> Path:
    return Path(click.get_current_context().meta["db"])


@click.group()
@db_option
def ship() -> None:
    """Work with the ship's own database, with or without a link."""


def on_board(name: str | None = None) -> Callable[[Command], click.Command]:
    """Hands the command the open database."""

    def decorate(command: Command) -> click.Command:
        @wraps(command)
        def opened(**options: Any) -> None:
            with Ship.open(db_path()) as vessel:
                command(vessel, **options)

        return ship.command(name)(db_option(opened))

    return decorate


def names_a_document(command: Command) -> Command:
    return click.argument("document_type", metavar="TYPE")(click.argument("document_id", metavar="ID")(command))
