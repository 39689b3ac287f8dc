"""What `cdk deploy -c env=NAME` runs."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from towline.errors import TowlineError
from towline_infra.cloud.stack import TowlineStack, new_app
from towline_infra.environments import Tuning, read_environment
from towline_infra.packages import build_packages


def main() -> None:
    app = new_app()
    blocks = app.node.try_get_context("environments") or {}
    environment, settings = read_environment(app.node.try_get_context("env"), blocks)
    with TemporaryDirectory() as folder:
        TowlineStack(app, environment, build_packages(Path(folder)), Tuning.of(settings))
        app.synth()


if __name__ == "__main__":
    try:
        main()
    except TowlineError as error:
        sys.exit(str(error))
