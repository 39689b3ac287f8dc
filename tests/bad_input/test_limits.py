"""Each limit is enforced before the input can use up memory or processor time."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from tests.bad_input.oversized import CASES
from towline.contract.delivery import BatchReply
from towline.contract.envelope import Envelope
from towline.contract.snapshot import Snapshot
from towline.settings import Settings
from towline.vessel.documents.types import MODELS
from towline_infra.contracts.openapi import ALL_ROUTES


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused_by_name_within_the_caps(name, tmp_path):
    command = [sys.executable, "-m", "tests.bad_input.oversized", name, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-500:]
    assert re.search(CASES[name][0], done.stdout.splitlines()[-1])


def lax_integers(schema, path):
    if isinstance(schema, dict) and schema.get("type") == "int" and not schema.get("strict"):
        yield path
    for key, inner in schema.items() if isinstance(schema, dict) else enumerate(schema) if type(schema) is list else ():
        yield from lax_integers(inner, f"{path}.{key}")


def test_every_whole_number_that_is_read_from_json_is_strict():
    """Given the Decimal 1e999999999, a lax one works out all its digits before it looks at its bounds."""
    models = {route.hints.get("body", bytes) for route in ALL_ROUTES} | {model for _, model in MODELS.values()}
    models |= {Envelope, Snapshot, BatchReply, Settings}
    assert [path for each in models for path in lax_integers(TypeAdapter(list[each]).core_schema, each.__name__)] == []
