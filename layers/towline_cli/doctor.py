"""`towline doctor`."""

from pathlib import Path

import click

from towline.errors import Invalid
from towline_cli.checks import Report
from towline_cli.extras import require
from towline_cli.files import read_object
from towline_cli.options import environment_options
from towline_cli.output import json_option
lazy from towline_infra.deployed import Deployed
lazy from towline_infra.doctor import Doctor
lazy from towline_infra.environments import read_environment
lazy from towline_infra.version import must_be_the_clones

CDK_JSON = Path("cdk.json")


@click.command()
@environment_options
@json_option
def doctor(env: str, profile: str | None, region: str | None) -> None:
    """Check the account before a deploy, and the stack after it. It changes nothing, and exits 1 if a check fails."""
    require("aws")
    if not CDK_JSON.exists():
        raise Invalid("There is no cdk.json here. Run this in the folder that you deploy from.")
    must_be_the_clones(Path.cwd())
    with CDK_JSON.open("rb") as file:
        environment, _ = read_environment(
            env, read_object(file).get("context", {}).get("environments", {}), "--env NAME"
        )
    report = Report()
    for name, check, needs in Doctor(Deployed.on_aws(env, profile, region), environment).checks():
        report.check(name, check, needs)
    report.end()
