"""Options and argument types that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from towline.errors import Invalid
lazy from towline_cli.api import Api


class Day(click.DateTime):
    """Only spellings that have one reading."""

    name = "date"

    def __init__(self) -> None:
        super().__init__(["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%Y年%m月%d日"])

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "YYYY-MM-DD"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value, param, ctx).date().isoformat()


Command = Callable[..., None]
A_DAY = Day()
A_FILE = click.Path(dir_okay=False, path_type=Path)
tenant_option = click.option("--tenant", envvar="TOWLINE_TENANT", help="Needed where the token sees more than one.")


def tenant_of(api: Api, given: str | None) -> str:
    if given:
        return given
    page = api.get("/finance/v1/tenants", limit=10)
    known = [each["tenantId"] for each in page["items"]] + (["and more"] if page["nextCursor"] else [])
    if len(known) != 1:
        raise Invalid(f"Name the tenant with --tenant. Finance knows {', '.join(known) or 'none yet'}.")
    return str(known[0])


def environment_options(command: Command) -> Command:
    """For a command that names a deployed environment outright, and does not go by the last login."""
    command = click.option("--region", help="Default: the profile's.")(command)
    command = click.option("--profile", help="An AWS profile. Default: your usual credentials.")(command)
    return click.option("--env", required=True, metavar="NAME", help="The environment, as in cdk.json.")(command)
