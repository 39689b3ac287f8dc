"""Waiting for a result, insisting on it, and reporting several such checks."""

import time
from collections.abc import Callable
from typing import Any

import click

from towline.errors import NotApplicable, TowlineError
from towline_cli.output import as_text, show

PATIENCE_SECONDS = 45
POLL_SECONDS = 0.1


def expect(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        raise TowlineError(f"Wrong result: {what} is {as_text(found)}, and should be {as_text(wanted)}.")


def until[T](
    what: str, read: Callable[[], T], done: Callable[[T], object] = bool, seconds: float = PATIENCE_SECONDS
) -> T:
    deadline = time.monotonic() + seconds
    while not done(value := read()):
        if time.monotonic() > deadline:
            raise TowlineError(f"Waited {seconds:g} s for {what}. The last answer was {as_text(value)[:600]}")
        time.sleep(POLL_SECONDS)
    return value


class Report:
    def __init__(self) -> None:
        self.rows: list[dict[str, str]] = []

    def check(self, name: str, action: Callable[[], str], needs: str | None = None) -> None:
        """`needs` names an earlier check that must have passed."""
        try:
            if needs and not any(row["check"] == needs and row["result"] == "PASS" for row in self.rows):
                raise NotApplicable(f'It needs "{needs}".')
            result, detail = "PASS", action()
        except NotApplicable as reason:
            result, detail = "SKIP", str(reason)
        except TowlineError as error:
            result, detail = "FAIL", str(error)
        self.rows.append({"check": name, "result": result, "detail": detail})

    def end(self) -> None:
        """Shows the rows, with each command that they name on one line, and exits with 1 if a check failed."""
        passed = all(row["result"] != "FAIL" for row in self.rows)

        def for_people() -> None:
            width = max(len(row["check"]) for row in self.rows)
            for row in self.rows:
                click.echo(f"{row['result']}  {row['check']:{width}}  {as_text(row['detail'])}")

        show({"passed": passed, "checks": self.rows}, for_people)
        click.get_current_context().exit(0 if passed else 1)
