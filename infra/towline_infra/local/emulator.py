"""Starts and stops the emulator's process, and gives clients for its AWS API."""

import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from towline.errors import TowlineError
from towline_infra.local.folder import Folder
from towline_infra.local.launch import REGION, Launch, Product, Ready
from towline_infra.local.ports import HOST, listen, url_of

START_SECONDS = 300  # a first start unpacks CDK and synthesizes
STOP_SECONDS = 5
STOP_POLL_SECONDS = 0.005

# All that the emulator and the functions see of the user's environment.
_INHERITED = (
    *("HOME", "PATH", "LANG", "LC_ALL", "TZ", "XDG_CACHE_HOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("PYTHONHOME", "PYTHONPATH", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE", "PYTHONUSERBASE"),
)


@dataclass(frozen=True)
class AwsAccess:
    """The emulator's AWS API, with a key that may do everything."""

    endpoint: str
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point boto3 at the emulator, and at nothing else."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "*",
        }

    def client(self, service: str, **options: Any) -> Any:
        """A boto3 client that the user's profile, files and proxy do not affect. `options` are those of `Config`."""
        from botocore.config import Config  # slow to import, and `towline up` has no use for it
        from botocore.session import Session

        unset = {"profile": None, "config_file": os.devnull, "credentials_file": os.devnull}
        session = Session({name: (None, None, value, None) for name, value in unset.items()})
        config = Config(proxies={}, defaults_mode="legacy", use_fips_endpoint=False, use_dualstack_endpoint=False)
        return session.create_client(
            service,
            region_name=REGION,
            endpoint_url=self.endpoint,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            verify=True,
            config=config.merge(Config(**options)),
        )


@dataclass(frozen=True)
class Emulator:
    aws: AwsAccess
    ready: Ready
    process: subprocess.Popen[bytes]


@contextmanager
def bare_emulator() -> Iterator[AwsAccess]:
    """An empty emulator that keeps nothing, for tests that create their own resources."""
    with TemporaryDirectory() as path, (folder := Folder(Path(path))).claimed(), running(folder) as emulator:
        yield emulator.aws


@contextmanager
def running(folder: Folder, product: Product | None = None, inherit: Sequence[int] = ()) -> Iterator[Emulator]:
    """The emulator leads a process group, which ends when its standard input closes, however that comes about."""
    with listen() as listener, folder.emulator_log.open("a") as log:
        log.truncate(0)
        aws = AwsAccess(url_of(listener), "AKIA" + secrets.token_hex(12).upper(), secrets.token_hex(20))
        launch = Launch(folder=folder.path, aws_descriptor=listener.fileno(), product=product)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "towline_infra.local.engine"],
            env=_environment(folder, aws, listener.getsockname()[1]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            pass_fds=[listener.fileno(), *inherit],
            start_new_session=True,
            umask=0o077,
        )
    with process:
        try:
            yield Emulator(aws, _start(process, launch, folder), process)
        finally:
            _stop(process)


def stopped_unexpectedly(folder: Folder) -> TowlineError:
    return TowlineError(f"The emulator stopped unexpectedly. {folder.emulator_log} may say why; then start it again.")


def _environment(folder: Folder, aws: AwsAccess, port: int) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **aws.environment,
        "TMPDIR": str(folder.scratch),
        "PYTHONUTF8": "1",
        "AUTH": "true",
        "GATEWAY_PORT": str(port),
        "MINISTACK_HOST": HOST,
        "MINISTACK_REGION": REGION,
        "S3_DATA_DIR": str(folder.scratch / "s3"),
        "LOG_LEVEL": "WARNING",
    }


def _start(process: subprocess.Popen[bytes], launch: Launch, folder: Folder) -> Ready:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.write(launch.model_dump_json().encode() + b"\n")
    with DefaultSelector() as selector:
        selector.register(process.stdout, EVENT_READ)
        if not selector.select(START_SECONDS):
            raise TowlineError(f"The emulator was not ready in {START_SECONDS} s. {folder.emulator_log} may say why.")
    answer = process.stdout.readline()
    if not answer:
        raise stopped_unexpectedly(folder)
    ready = Ready.model_validate_json(answer)
    if ready.failure:
        raise TowlineError(ready.failure)
    return ready


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Every acknowledged write is on disk already, so a stop is the same as a kill."""
    if process.poll() is not None:
        return  # its nursery ends the rest of the group
    members: list[psutil.Process] = []
    with suppress(psutil.Error):
        members = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    deadline = time.monotonic() + STOP_SECONDS
    for member in members:
        with suppress(psutil.Error):
            while member.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(STOP_POLL_SECONDS)
