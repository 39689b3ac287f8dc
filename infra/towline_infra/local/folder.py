"""The data folder of one local stack."""

import fcntl
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from towline.errors import TowlineError

LOCK_WAIT_SECONDS = 1.5  # the emulator of a stack that was just killed needs a moment to follow it
LOCK_POLL_SECONDS = 0.02


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.address = self.path / "local.json"
        self.aws_access = self.path / "aws.json"
        self.state = self.path / "state.db"
        self.template = self.path / "template.json"
        self.function_log = self.path / "functions.log"
        self.emulator_log = self.path / "emulator.log"
        self.scratch = self.path / "emulator-tmp"
        self._port = self.path / "port"

    @contextmanager
    def claimed(self) -> Iterator[int]:
        """Yields the lock's descriptor. A process that inherits it keeps the folder claimed until it ends."""
        with self._usable():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = (self.path / "lock").open("a")
        with lock:
            with self._usable():
                self._lock(lock.fileno())
                self.address.unlink(missing_ok=True)
                self.aws_access.unlink(missing_ok=True)
                shutil.rmtree(self.scratch, ignore_errors=True)
                self.scratch.mkdir(mode=0o700)
            try:
                yield lock.fileno()
            finally:
                self.aws_access.unlink(missing_ok=True)
                shutil.rmtree(self.scratch, ignore_errors=True)

    def in_use(self) -> bool:
        """A stack that was killed leaves its files behind, but not its lock."""
        with (self.path / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def remembered_port(self) -> int | None:
        with suppress(OSError, ValueError):
            return int(self._port.read_text())
        return None

    def announce(self, port: int, aws_access: dict[str, str], address: dict[str, str]) -> None:
        """Each file appears whole. local.json comes last, and tells that the stack is ready."""
        with self._usable():
            for target, value in ((self._port, port), (self.aws_access, aws_access), (self.address, address)):
                draft = self.scratch / target.name
                draft.touch(mode=0o600)
                draft.write_text(json.dumps(value) + "\n")
                draft.replace(target)

    def _lock(self, descriptor: int) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(LOCK_POLL_SECONDS)
        raise TowlineError(f"Another stack is running in {self.path}. Stop it, or choose another folder with --data.")

    @contextmanager
    def _usable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TowlineError(
                f"The stack cannot keep its data in {self.path}: {error.strerror}. Choose another folder with --data."
            ) from None
