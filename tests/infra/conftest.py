"""A local stack whose handlers are probes, for testing the emulator apart from the product."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.infra.probing import Probes
from towline_infra.local.stack import LocalStack
from towline_infra.local.template import local_template

BUCKET = {"Type": "AWS::S3::Bucket", "Properties": {}}


@pytest.fixture(scope="session")
def probe_template(tmp_path_factory) -> dict:
    """A cache entry of the real template, with a bucket added."""
    copy = tmp_path_factory.mktemp("template") / "template.json"
    local_template(copy)
    entry = json.loads(copy.read_text())
    entry["template"]["Resources"]["ProbeBucket"] = BUCKET
    return entry


@pytest.fixture(scope="module")
def probe_folder(tmp_path_factory, probe_template) -> Iterator:
    """Puts the probe in place of every handler, and gives a maker of data folders."""
    root = tmp_path_factory.mktemp("probes")
    package = root / "towline_functions"
    package.mkdir()
    (package / "__init__.py").touch()
    for resource in probe_template["template"]["Resources"].values():
        if resource["Type"] == "AWS::Lambda::Function":
            module = resource["Properties"]["Handler"].split(".")[1]
            (package / f"{module}.py").write_text(Path(__file__).with_name("probe.py").read_text())

    def make() -> Path:
        folder = tmp_path_factory.mktemp("data")
        (folder / "template.json").write_text(json.dumps(probe_template))
        return folder

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(root), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
        yield make


@pytest.fixture(scope="module")
def probes(probe_folder) -> Iterator[Probes]:
    folder = probe_folder()
    with LocalStack(folder, port=0) as stack:
        yield Probes(stack, folder)
