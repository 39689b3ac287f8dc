"""The local template, synthesized once for each state of the source that it comes from."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from towline.errors import TowlineError
from towline.settings import PARTS
from towline_infra.cache import cache_folder, fingerprint

FORMAT = 1
CDK_PACKAGES = ("aws-cdk-lib", "constructs")


def local_template(own_copy: Path, parts: Sequence[str] = PARTS) -> dict[str, Any]:
    """Looks in the stack's own copy, then in the user's cache, and synthesizes if both are outdated."""
    installation = fingerprint(str(files("towline_infra")), *parts)
    shared_copy = cache_folder() / f"template-{installation}.json"
    entry = _current(own_copy, parts)
    if entry is None:
        entry = _current(shared_copy, parts) or _keep(_synthesize(own_copy, parts), shared_copy)
        _keep(entry, own_copy)
    return dict(entry["template"])


def _keep(entry: dict[str, Any], copy: Path) -> dict[str, Any]:
    with suppress(OSError):  # a cache that cannot be written, or is written in part, costs only time
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(json.dumps(entry))
    return entry


def _current(copy: Path, parts: Sequence[str]) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        entry: dict[str, Any] = json.loads(copy.read_text())
        if entry["key"] == _key(entry["modules"], parts):
            return entry
    return None


def _key(modules: list[str], parts: Sequence[str]) -> str:
    """Covers every module of Towline that synthesis imported."""
    sources = []
    for module in modules:
        package, *inner = module.split(".")
        path = Path(str(files(package)), *inner)
        sources.append((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes())
    return fingerprint(str(FORMAT), *parts, *map(version, CDK_PACKAGES), *sources)


def _synthesize(target: Path, parts: Sequence[str]) -> dict[str, Any]:
    command = [sys.executable, "-P", "-m", "towline_infra.local.synthesis", str(target), *parts]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        cause = done.stderr.strip().rpartition("\n")[2]
        raise TowlineError(f"CDK could not synthesize the template ({cause}). emulator.log holds its whole output.")
    entry = json.loads(target.read_text())
    return {**entry, "key": _key(entry["modules"], parts)}
