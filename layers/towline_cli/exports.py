"""Writes a spreadsheet in the format that its file's name asks for."""

from collections.abc import Callable
from pathlib import Path

import click

from towline.sheets import export
from towline_cli.files import replacing
from towline_cli.output import progress, show


def save(out: Path, content: Callable[[export.Format], bytes]) -> None:
    kind = out.suffix.lower().removeprefix(".")
    if kind not in export.MEDIA_TYPES:
        raise click.UsageError("The file's name must end in .csv or .xlsx.")
    with replacing(out) as file, progress("Exporting"):
        size = file.write(content(kind))
    show({"file": str(out), "bytes": size})
