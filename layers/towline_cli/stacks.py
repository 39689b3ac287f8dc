"""Finds the stack for a command that works on its AWS resources, and not through its API."""

import os
import shlex
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from towline.errors import Invalid, Unavailable
from towline_cli.api import DATA, known_stacks
from towline_cli.extras import require
from towline_cli.files import read_object
from towline_cli.options import Command

if TYPE_CHECKING:
    from towline_infra.deployed import Deployed

NOT_RUNNING = "The local stack is not running. Start it with `towline up`, or name a deployed one with --env."


def stack_options(command: Command) -> Command:
    command = click.option("--region", help="Default: the last login's, or the profile's.")(command)
    command = click.option("--profile", help="An AWS profile. Default: the last login's, or your usual one.")(command)
    return click.option("--env", metavar="NAME", help="Default: a local stack here, or the last login.")(command)


def find_stack(env: str | None, profile: str | None, region: str | None) -> tuple[Deployed, str]:
    """Also gives the options that name the same stack, for a command that the user is told to run."""
    require("aws")
    from towline_infra.deployed import Deployed

    url = None if env else os.environ.get("TOWLINE_URL")
    known = list(known_stacks(url))
    if not (env or profile or region):
        if known and "env" not in known[0][1]:
            return _local(*known[0]), ""
        if not url and (DATA / "state.db").exists():  # it is starting, and its user does not mean the last login
            raise Unavailable(NOT_RUNNING)
    login = next((each for _, each in known if "env" in each and env in (None, each["env"])), {})
    if not (name := env or login.get("env")):
        fault = "TOWLINE_URL is neither the local stack's nor the last login's" if url else "No stack is known here"
        raise Invalid(f"{fault}. Name a deployed stack with --env, or run this beside a local stack's .towline.")
    profile, region = profile or login.get("profile"), region or login.get("region")
    stack = Deployed.on_aws(name, profile, region)
    if stack.url != login.get("url") and not env:
        raise Invalid(
            f"These AWS credentials find a {stack.name} at {stack.url}, which is not the one of the last login. "
            "Check --profile and --region, or confirm it with --env."
        )
    click.echo(f"Environment: {name}", err=True)
    options = ["--env", name, *(("--profile", profile) if profile else ()), "--region", stack.region]
    return stack, f" {shlex.join(options)}"


def _local(address: Path, known: dict[str, Any]) -> Deployed:
    require("local")
    from towline_infra.deployed import Deployed, client_options
    from towline_infra.environments import LOCAL
    from towline_infra.local.emulator import AwsAccess
    from towline_infra.local.folder import Folder

    folder = Folder(address.parent)
    if not (folder.aws_access.exists() and folder.in_use()):
        raise Unavailable(NOT_RUNNING)
    with folder.aws_access.open("rb") as file:
        aws = AwsAccess(**read_object(file))
    client = cache(lambda service: aws.client(service, **client_options(service)))
    return Deployed(LOCAL.stack_name, client, local_url=known["url"])
