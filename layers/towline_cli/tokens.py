"""Commands for tokens."""

import re
from typing import IO, get_args

import click

from towline.access.caller import Role
from towline.clock import Clock
from towline.model import iso
from towline_cli.api import connect, path, remember_rotated
from towline_cli.output import json_option, say, show, show_list

A_TOKEN_FILE = click.File(encoding="utf-8-sig", errors="replace")


@click.group()
def token() -> None:
    """Manage tokens."""


@token.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(get_args(Role)))
@click.option("--tenant", help="Limit the token to this tenant.")
@click.option("--vessel", "vessels", multiple=True, help="Limit a fleet token to this vessel's ID. It can be repeated.")
@click.option("--expires", metavar="WHEN", help="Such as 12h, 90d, or a time with its offset. Default: never.")
@json_option
def create(name: str, role: str, tenant: str | None, vessels: tuple[str, ...], expires: str | None) -> None:
    """Make a token, and show it this once. NAME is the actor in the audit."""
    api = connect()
    for vessel_id in vessels:
        api.get(path("/fleet/v1/vessels/{}", vessel_id))  # a slip would make a token that sees nothing
    wanted = {"name": name, "role": role, "tenantId": tenant, "vesselIds": vessels or None}
    show(api.post("/ops/v1/tokens", wanted | {"expiresAt": None if expires is None else _instant(expires)}))


def _instant(when: str) -> str:
    if span := re.fullmatch(r"([0-9]{1,5}) ?([mhd])", when.strip().lower()):
        return iso(Clock().after(int(span[1]) * {"m": 60, "h": 3600, "d": 86400}[span[2]]))
    if not re.match(r"[0-9]{4}-.*(Z|[+-][0-9:]{4,5})$", when.upper()) or len(when) < len("2026-08-10T10:20Z"):
        raise click.UsageError(
            "--expires takes a span such as 30m, 12h or 90d, or a time such as 2027-06-30T18:00:00+08:00."
        )
    return when


@token.command("import")
@click.argument("peer", type=click.Choice(["finance", "firstleg", "erp"]))
@click.argument("file", type=A_TOKEN_FILE)
@json_option
def import_(peer: str, file: IO[str]) -> None:
    """Store the service token, read from FILE, that another team's service wants from this stack."""
    stored = connect().put(path("/ops/v1/service-tokens/{}", peer), {"token": file.read(8192).strip()})
    show(stored, lambda: say(f"Calls to the other team's {peer} now carry this token."))


@token.command("list")
@json_option
def list_() -> None:
    """List tokens, without their secrets."""
    columns = ("tokenId", "name", "role", "tenantId", "vesselIds", "createdAt", "createdBy", "expiresAt", "revokedAt")
    show_list(connect().each("/ops/v1/tokens"), columns, "No tokens.")


@token.command()
@click.argument("token_id")
@json_option
def revoke(token_id: str) -> None:
    """End a token at once."""
    show(connect().post(path("/ops/v1/tokens/{}/revoke", token_id)))


@token.command()
@click.argument("name", type=click.Choice(["service", "admin"]), default="service")
@click.option(
    "--overlap", type=click.FloatRange(0), default=86400, show_default=True, help="Seconds that the old one lasts."
)
@click.option("--from-file", "file", type=A_TOKEN_FILE, help="Use this token, such as one that another team chose.")
@json_option
def rotate(name: str, overlap: float, file: IO[str] | None) -> None:
    """Replace the service token for calls in, or the first administrator's, and show the new one."""
    rotation = {"overlap": overlap, "token": file and file.read(8192).strip()}
    rotated = (api := connect()).post(path("/ops/v1/shared-tokens/{}/rotate", name), rotation)
    remember_rotated(api, f"{name}Token", rotated["token"])
    show(rotated)
