"""What the scenes of the demo share."""

from dataclasses import dataclass
from pathlib import Path

import click

from towline_cli.api import Api
from towline_cli.demo.link import Link


@dataclass
class Stage:
    api: Api
    service_token: str
    finance_link: Link
    folder: Path
    scenes: int = 0

    def scene(self, title: str) -> None:
        self.scenes += 1
        click.secho(f"\n{self.scenes}. {title}", bold=True, fg="cyan")
