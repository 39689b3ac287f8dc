"""The layer and the code, as Lambda would get them."""

import re
import shutil
import sys
from importlib.metadata import distributions
from importlib.util import MAGIC_NUMBER

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from towline_infra.packages import _find_lambda_python, build_packages

ELF_AARCH64 = (183).to_bytes(2, "little")
UNCHECKED_HASH = (1).to_bytes(4, "little")
LAMBDA = {"python_version": "3.15", "python_full_version": "3.15.0", "sys_platform": "linux", "extra": ""}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lambda")
    yield build_packages(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def files(packages):
    return [file for folder in (packages.code, packages.layer) for file in folder.rglob("*") if file.is_file()]


@pytest.fixture(scope="module")
def importable(packages):
    return {entry.name.partition(".")[0] for entry in (packages.layer / "python").iterdir()}


def test_every_native_library_is_for_lambdas_processor_and_python(files):
    libraries = [file for file in files if re.search(r"\.(so(\.\d+)*|pyd|dylib|dll)$", file.name)]
    assert libraries
    for library in libraries:
        header = library.read_bytes()[:20]
        assert (header[:4], header[18:]) == (b"\x7fELF", ELF_AARCH64), library
        assert library.name.endswith(
            (".cpython-315-aarch64-linux-gnu.so", ".abi3.so", ".abi3t-aarch64-linux-gnu.so")
        ), library


def test_all_that_the_functions_import_is_there(importable):
    graph = grimp.build_graph("towline", "towline_functions", include_external_packages=True, cache_dir=None)
    reached, waiting = set(), graph.find_descendants("towline_functions")
    while waiting:
        module = waiting.pop()
        reached.add(module)
        waiting |= {*graph.find_modules_directly_imported_by(module), module.rpartition(".")[0] or module} - reached
    needed = {module.partition(".")[0] for module in reached} - sys.stdlib_module_names - {"towline_functions"}
    assert {"towline", "pydantic", "botocore"} <= needed
    assert needed - importable == set()


def test_each_package_finds_its_own_requirements(packages):
    held = {canonicalize_name(one.name): one for one in distributions(path=[str(packages.layer / "python")])}
    required = [Requirement(line) for one in held.values() for line in one.requires or []]
    needed = {canonicalize_name(one.name) for one in required if not one.marker or one.marker.evaluate(LAMBDA)}
    assert "botocore" in needed
    assert needed - held.keys() == set()


def test_the_command_line_and_the_ships_server_stay_out(importable):
    unwanted = {"towline_cli", "towline_infra", "click", "rich", "pygments", "flask", "werkzeug", "jinja2", "waitress"}
    assert importable & unwanted == set()


def test_layer_and_code_are_within_lambdas_limit(files):
    assert sum(file.stat().st_size for file in files) < 250 * 1024 * 1024


def test_every_module_has_bytecode_that_lambda_takes_unchecked(files):
    if _find_lambda_python() is None:
        pytest.skip("No Python 3.15 was found, so there is no bytecode.")
    sources = [file for file in files if file.suffix == ".py"]
    assert sources
    for source in sources:
        bytecode = source.parent / "__pycache__" / f"{source.stem}.cpython-315.pyc"
        assert bytecode.read_bytes()[:8] == MAGIC_NUMBER + UNCHECKED_HASH, source
