"""Finds a deployed stack with the user's AWS credentials, and remembers how to call it."""

import click

from towline import exact_json
from towline_cli.api import login_file
from towline_cli.extras import require
from towline_cli.files import replacing
from towline_cli.options import environment_options
from towline_cli.output import json_option, say, show


@click.command()
@environment_options
@json_option
def login(env: str, profile: str | None, region: str | None) -> None:
    """Find a deployed stack's URL and admin token, and remember them for the other commands."""
    require("aws")
    from towline_infra.deployed import Deployed

    stack = Deployed.on_aws(env, profile, region)
    found = {"env": env, "url": stack.url, "consoleUrl": stack.outputs["ConsoleUrl"]}
    kept = found | {"adminToken": stack.admin_token(), "profile": profile, "region": stack.region}
    file = login_file()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.write(exact_json.dumps(kept).encode())
    line = f"Logged in to {env}, whose console is {found['consoleUrl']}. The token is in {file}; delete it to log out."
    show(found | {"file": str(file)}, lambda: say(line))
