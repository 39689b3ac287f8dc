"""Commands that run the stack on this machine."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import click

from towline.configuration import read_settings
from towline.errors import Refused
from towline.settings import Settings
from towline_cli.api import DATA, DEMO_DATA
from towline_cli.extras import require
from towline_cli.files import name_of, read_object
from towline_cli.output import say
lazy from towline_cli.demo import tour
lazy from towline_infra.local.folder import Folder
lazy from towline_infra.local.stack import LocalStack


@click.command()
@click.option("--data", type=click.Path(path_type=Path), default=DATA, show_default=True, help="Where all data lives.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: the one used last, or 8640.")
@click.option("--config", type=click.File("rb"), help="A JSON file of settings.")
def up(data: Path, port: int | None, config: IO[bytes] | None) -> None:
    """Run the whole stack on this machine, until Ctrl-C."""
    settings = read_settings(read_object(config), name_of(config)) if config else Settings()
    require("local")

    with LocalStack(data, port, settings) as stack:
        say(f"Towline is up at {stack.url}. Its tokens are in {data / 'local.json'}. Stop it with Ctrl-C.")
        stack.wait()


@click.command()
@click.option("--keep", is_flag=True, help="Add a month to explore, and run until Ctrl-C. Each run starts afresh.")
def demo(keep: bool) -> None:
    """Show the product at work on a stack of its own. Exits 1 if a result is wrong."""
    require("local")

    with ExitStack() as cleanup:
        if keep:
            if DEMO_DATA.exists() and Folder(DEMO_DATA).in_use():
                raise Refused(
                    f"A demo is running in this folder; {DEMO_DATA / 'local.json'} has its URL. Stop it first."
                )
            shutil.rmtree(DEMO_DATA, ignore_errors=True)
        data = DEMO_DATA if keep else Path(cleanup.enter_context(TemporaryDirectory(prefix="towline-")))
        tour.run(data, keep)
