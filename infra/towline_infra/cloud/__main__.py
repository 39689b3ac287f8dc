"""What `cdk deploy -c env=NAME` runs."""

import sys
from pathlib import Path

from towline.errors import TowlineError
from towline_infra.cloud.app import add_towline
from towline_infra.cloud.stack import new_app
from towline_infra.environments import read_environment
from towline_infra.version import must_be_the_clones


def main() -> None:
    must_be_the_clones(Path.cwd())
    app = new_app()
    blocks = app.node.try_get_context("environments") or {}
    environment, _ = read_environment(app.node.try_get_context("env"), blocks)
    add_towline(app, environment.name, blocks[environment.name])
    app.synth()


if __name__ == "__main__":
    try:
        main()
    except TowlineError as error:
        sys.exit(str(error))
