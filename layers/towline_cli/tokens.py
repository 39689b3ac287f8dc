"""Commands for tokens."""

from typing import IO

import click

from towline_cli.api import connect, path
from towline_cli.output import json_option, say, show


@click.group()
def token() -> None:
    """Manage tokens."""


@token.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["firstleg", "finance", "erp", "operator", "admin"]))
@click.option("--tenant", help="Limit the token to this tenant.")
@json_option
def create(name: str, role: str, tenant: str | None) -> None:
    """Make a token, and show it this once. NAME is the actor in the audit."""
    show(connect().post("/ops/v1/tokens", {"name": name, "role": role, "tenantId": tenant}))


@token.command("import")
@click.argument("peer", type=click.Choice(["finance", "firstleg"]))
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"))
@json_option
def import_(peer: str, file: IO[str]) -> None:
    """Store the service token, read from FILE, that another team's service wants from this stack."""
    stored = connect().put(path("/ops/v1/service-tokens/{}", peer), {"token": file.read(8192).strip()})
    show(stored, lambda: say(f"Calls to the other team's {peer} now carry this token."))
