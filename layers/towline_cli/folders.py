"""Exchange files on disk. A mail client saves them into one folder, and sends and deletes those in another."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import IO, Any

import click

from towline.clock import Clock
from towline.errors import Invalid, Refused, TooLarge, TowlineError, Unauthenticated
from towline.file_lock import file_lock
from towline.vessel.protocol import frames
from towline_cli.files import replacing
from towline_cli.options import Command
from towline_cli.output import say

LOOK_EVERY_SECONDS, AFTER_FAILURE_SECONDS = 2, 30
STILL_SAVING_SECONDS = 60
"""A file that is not whole, and has changed so lately, may not have been saved to its end."""
REFUSED = "refused"

Take = Callable[[Path, IO[bytes]], None]


@dataclass
class Folders:
    incoming: Path
    outgoing: Path
    once: bool
    _unfinished: set[Path] = field(default_factory=set)
    _refusals: list[Path] = field(default_factory=list)

    def watch(self, take: Take, write: Callable[[], None] = lambda: None) -> None:
        """A file is deleted once it has been taken in. Taking one twice is harmless, so a kill is too."""
        if self.once:
            self._look(take, write)
            click.get_current_context().exit(1 if self._refusals else 0)
        say(f"Watching {self.incoming}. Ctrl+C stops it.")
        while True:
            try:
                self._look(take, write)
                time.sleep(LOOK_EVERY_SECONDS)
            except (TowlineError, OSError) as error:
                _tell(f"{error} Nothing is lost; it is tried again in {AFTER_FAILURE_SECONDS} seconds.")
                time.sleep(AFTER_FAILURE_SECONDS)

    def send(self, name: Path, content: bytes) -> None:
        """The mail client never sees a part of a file."""
        (target := self.outgoing / name).parent.mkdir(exist_ok=True)
        with replacing(target, mode=0o666) as file:  # it is sealed, and the client may be another user
            file.write(content)
        _tell(f"Wrote {target}.")

    def _look(self, take: Take, write: Callable[[], None]) -> None:
        for path in sorted(self.incoming.iterdir()):
            if path.is_file() and not path.name.startswith("."):
                self._take_one(path, take)
        write()

    def _take_one(self, path: Path, take: Take) -> None:
        is_whole = False
        try:
            with path.open("rb") as file:
                is_whole = all(frames.read_file(file))
                file.seek(0)
                take(path, file)
        except (Invalid, Refused, TooLarge, Unauthenticated) as error:
            if is_whole or abs(time.time() - path.stat().st_mtime) > STILL_SAVING_SECONDS:
                self._refuse(path, error)
            elif path not in self._unfinished:
                self._unfinished.add(path)
                _tell(f"{path} is left for a minute, since it may still be being saved. {error}")
        except (PermissionError, FileNotFoundError) as error:
            if is_whole or self.once:  # otherwise the mail client still holds it
                raise TowlineError(f"{path} cannot be handled ({error}).") from error
        else:
            path.unlink(missing_ok=True)
            _tell(f"Took in {path}.")

    def _refuse(self, path: Path, error: TowlineError) -> None:
        (folder := self.incoming / REFUSED).mkdir(exist_ok=True)
        target = folder / path.name
        self._refusals.append(
            path.replace(target.with_stem(f"{path.stem}-{Clock().random_id(2)}") if target.exists() else target)
        )
        _tell(f"Refused {path}, and moved it to {folder}. {error}")


def replacing_exchange(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Writes an exchange file, over an earlier one but over nothing else."""
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(len(frames.FILE_MAGIC))) and start != frames.FILE_MAGIC:
                raise Invalid(f"{path} exists and is no exchange file, so it is not overwritten. Choose another name.")
    return replacing(path)


def _tell(text: str) -> None:
    say(f"{Clock().now():%Y-%m-%d %H:%M:%S}Z {text}")


def folder_options(command: Command) -> Command:
    """Hands the command its `folders`."""
    a_folder = click.Path(exists=True, file_okay=False, writable=True, path_type=Path)

    @click.option("--incoming", required=True, type=a_folder, help="Where the mail client saves attachments.")
    @click.option("--outgoing", required=True, type=a_folder, help="Where it picks up the files to send.")
    @click.option("--once", is_flag=True, help="Look once and end, with 1 if a file was refused.")
    @wraps(command)
    def with_folders(*arguments: Any, incoming: Path, outgoing: Path, once: bool, **options: Any) -> None:
        if incoming.samefile(outgoing):
            raise Invalid("--incoming and --outgoing must be two folders.")
        with file_lock(incoming / ".towline-lock", 0, Refused(f"Another watch is at work on {incoming}.")):
            command(*arguments, folders=Folders(incoming, outgoing, once), **options)

    return with_folders
