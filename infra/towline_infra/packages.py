"""Builds the functions' code and their layer for Lambda, without Docker."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from uv import find_uv_bin

from towline import __version__
from towline.errors import TowlineError
from towline_infra.cache import cache_folder, fingerprint
from towline_infra.version import installed_version

LAMBDA_PYTHON = "3.15"
LAMBDA_PLATFORM = "aarch64-manylinux_2_34"
COMMAND_LINE_ONLY = frozenset(
    {"click", "markdown-it-py", "mdurl", "pygments", "rich"}
    | {"blinker", "flask", "itsdangerous", "jinja2", "markupsafe", "waitress", "werkzeug"}
)


@dataclass(frozen=True)
class Packages:
    """The folders that become the functions' code and their layer."""

    code: Path
    layer: Path
    version: str = __version__


def build_packages(folder: Path, platform: str = LAMBDA_PLATFORM) -> Packages:
    """Builds both in an empty folder. Third-party packages are downloaded once, then taken from the cache."""
    packages = Packages(folder / "code", folder / "layer", installed_version())
    compiler = _find_lambda_python()
    if compiler is None:
        print(
            f"Found no Python {LAMBDA_PYTHON}, so the functions get no bytecode and start more slowly. "
            f"`uv python install {LAMBDA_PYTHON}` installs one.",
            file=sys.stderr,
        )
    shutil.copytree(_dependencies(compiler, folder, platform), packages.layer / "python")
    for name, target, on_lambda in (
        ("towline", packages.layer / "python", "/opt/python"),
        ("towline_functions", packages.code, "/var/task"),
    ):
        shutil.copytree(str(files(name)), target / name, ignore=shutil.ignore_patterns("__pycache__"))
        _compile(compiler, target / name, f"{on_lambda}/{name}")
    return packages


def empty_packages(folder: Path) -> Packages:
    """For a template whose handlers run from this Python environment, as the local stack's do."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "empty").touch()
    return Packages(folder, folder)


def layer_requirements() -> str:
    """The pinned requirements with their hashes, less those that only the command line imports."""
    pins = re.split(r"(?m)^(?=\w)", (files("towline_infra") / "layer-requirements.txt").read_text())
    return "".join(pin for pin in pins if pin.partition("==")[0] not in COMMAND_LINE_ONLY)


def _dependencies(compiler: str | None, scratch: Path, platform: str) -> Path:
    requirements = layer_requirements()
    key = fingerprint(requirements, LAMBDA_PYTHON, platform, "compiled" if compiler else "source")
    cached = cache_folder() / f"layer-{key}"
    if cached.exists():
        return cached
    built = scratch / "dependencies"
    install = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable, "--target", str(built)]
    target = ["--python-version", LAMBDA_PYTHON, "--python-platform", platform, "--only-binary", ":all:"]
    _run("install the layer's packages", [*install, *target, "--require-hashes", "--no-deps", "-r", "-"], requirements)
    shutil.rmtree(built / "bin", ignore_errors=True)
    _compile(compiler, built, "/opt/python")
    # Renamed into place, so that an interrupted or parallel build never leaves half a layer in the cache.
    arriving = cached.with_name(f"{cached.name}-{fingerprint(str(scratch))}")
    try:
        shutil.copytree(built, arriving)
        arriving.rename(cached)
    except OSError:
        shutil.rmtree(arriving, ignore_errors=True)
    return built


def _find_lambda_python() -> str | None:
    command = [find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", f"cpython@{LAMBDA_PYTHON}"]
    found = subprocess.run(command, capture_output=True, text=True, check=False)
    return found.stdout.strip() if found.returncode == 0 else None


def _compile(compiler: str | None, folder: Path, on_lambda: str) -> None:
    if compiler:
        # Zipping resets file times, which would make bytecode that is checked by time look outdated.
        options = ["-q", "--invalidation-mode", "unchecked-hash", "-s", str(folder), "-p", on_lambda]
        _run("compile bytecode", [compiler, "-m", "compileall", *options, str(folder)])


def _run(purpose: str, command: list[str], given: str = "") -> None:
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    if done.returncode:
        raise TowlineError(f"Could not {purpose}: {(done.stderr or done.stdout).strip()}")
