"""Tables for people, and one JSON value for programs. Data is only ever printed as text."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import Any, NoReturn

import click
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from towline import exact_json
from towline.errors import TowlineError

Row = Mapping[str, Any]

SPOOL_BYTES = 8 * 1024 * 1024
LINES_PER_WRITE = 1000
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def json_option[F: Callable[..., Any]](command: F) -> F:
    def remember(ctx: click.Context, _: click.Parameter, value: bool) -> None:
        ctx.meta["json"] = value or ctx.meta.get("json", False)

    option = click.option("--json", is_flag=True, expose_value=False, callback=remember, help="Print one JSON value.")
    return option(command)


def wants_json() -> bool:
    ctx = click.get_current_context(silent=True)
    return bool(ctx and ctx.meta.get("json"))


def as_text(value: Any) -> str:
    """A value for a cell, with nothing in it that a terminal would obey."""
    if value is None or value == []:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ", ".join(value)
    text = exact_json.dumps(value) if isinstance(value, dict | list) else str(value)
    return _UNPRINTABLE.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    """A line for people. With --json it goes to standard error."""
    click.echo(as_text(text), err=wants_json())


def show(value: Any, for_people: Callable[[], object] | None = None) -> None:
    if wants_json():
        click.echo(exact_json.dumps(value))
    elif for_people:
        for_people()
    else:
        fields(value)


def show_list(rows: Iterable[Row], columns: Sequence[str], empty: str) -> None:
    """A long list takes little memory, in either form."""
    if not wants_json():
        return table(rows, columns, empty)
    with SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8") as spool:  # an error midway must leave no half list
        for number, row in enumerate(rows):
            spool.write(("," if number else "") + exact_json.dumps(row))
        spool.seek(0)
        sys.stdout.write('{"items":[')
        copyfileobj(spool, sys.stdout)
    return click.echo("]}")


def heading(field: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field).lower()


def fields(row: Row) -> None:
    width = max((len(heading(name)) for name in row), default=0)
    for name, value in row.items():
        click.echo(f"{as_text(heading(name)):<{width}}  {as_text(value)}")


def table(rows: Iterable[Row], columns: Sequence[str], empty: str = "Nothing.") -> None:
    """Rich measures the cells, since a Chinese letter is two wide. No cell is cut or folded: IDs get copied."""
    headings = [heading(name).upper() for name in columns]
    widths = list(map(len, headings))

    def padded(cells: Sequence[str]) -> str:
        return "  ".join(cell + " " * (w - cell_len(cell)) for cell, w in zip(cells, widths, strict=True)).rstrip()

    with SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8", errors="surrogatepass") as spool:
        for row in rows:
            cells = [as_text(row.get(name)) for name in columns]  # none holds a tab or a line's end
            widths = [max(width, cell_len(cell)) for width, cell in zip(widths, cells, strict=True)]
            spool.write("\t".join(cells) + "\n")
        if not spool.tell():
            return say(empty)
        spool.seek(0)
        click.secho(padded(headings), bold=True)
        for lines in batched(spool, LINES_PER_WRITE):
            click.echo("\n".join(padded(line.removesuffix("\n").split("\t")) for line in lines))
    return None


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields `report(done, total)`. The bar goes to standard error, and only to a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    columns = (description, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def fail(ctx: click.Context, error: TowlineError) -> NoReturn:
    if ctx.meta.get("json"):
        click.echo(exact_json.dumps({"code": error.code, "message": str(error), "data": error.data}))
    code = f" [{error.code}]" if error.code != type(error).code else ""
    click.echo(f"Error: {as_text(str(error))}{code}", err=True)
    ctx.exit(error.exit_code)
