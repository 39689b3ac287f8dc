"""A quick share of `make soak`, and the planted bugs that show that the checker can fail."""

import ast
import inspect
import sys
import textwrap
from pathlib import Path

import pytest

from tests.simulation import checker, planted_fees, planted_restores, planted_vessels
from tests.simulation.fees import Fees
from tests.simulation.histories import replay_command, violations
from tests.simulation.restores import Restores
from tests.simulation.vessels import Vessels

PLANTED = {
    name: (*edit, seeds)
    for planted, seeds in (
        (planted_fees, range(0, 1600, 4)),
        (planted_vessels, range(1, 800, 2)),
        (planted_restores, range(2, 1600, 4)),
    )
    for name, edit in planted.PLANTED.items()
}
CAUGHT_BY = {
    "a Firstleg that is behind unnoticed": 1346,
    "a bill issued before anyone answers": 82,
    "a check that trusts a lagging index": 152,
    "a damaged revision that is never fetched": 747,
    "a damaged revision that is packed or built on": 27,
    "a half-built bill that nobody finishes": 184,
    "a job that is dropped when it fails": 143,
    "a payment whose ID is free on another bill": 1176,
    "a posting that ignores a close under way": 124,
    "a pruned packet that is not sent again": 49,
    "a refusal that a restore forgets": 150,
    "a restore that goes back to a replaced database": 131,
    "a ship that ignores a restored shore": 35,
}
"""For the bugs that few histories catch: a seed to try first. If it no longer does, the search is only slower."""


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_no_history_breaks_a_guarantee(first):
    assert {replay_command(seed): found for seed in range(first, first + 50) if (found := violations(seed))} == {}


@pytest.mark.parametrize(("kind", "seed"), [(Fees, 4), (Vessels, 5), (Restores, 6)])
def test_a_seed_gives_the_same_history_again(kind, seed):
    plays = [kind(seed), kind(seed)]
    assert [list(play.run()) for play in plays] == [[], []]
    assert plays[0].history == plays[1].history != []


def test_the_checker_shares_no_code_with_the_product():
    imports = [
        node
        for file in Path(checker.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    names = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert {name for name in names - sys.stdlib_module_names if not name.startswith(checker.__name__)} == set()


@pytest.mark.parametrize("bug", PLANTED)
def test_the_checker_catches_a_planted_bug(bug, monkeypatch):
    """Each is an edit to the product's own source. A history that merely crashes does not count."""
    function, right, wrong, seeds = PLANTED[bug]
    source = textwrap.dedent(inspect.getsource(function))
    assert right in source
    exec(source.replace(right, wrong), scope := dict(function.__globals__))
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    in_order = sorted(seeds, key=lambda seed: seed != CAUGHT_BY.get(bug))
    assert any(not found.startswith("crashed") for seed in in_order for found in violations(seed))
