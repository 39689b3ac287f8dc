"""One line of the benchmark's result."""

import importlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    ours: float
    baseline: float
    target: float | None = None
    """The least that baseline / ours may be. Below 1, it is how much worse than the baseline ours may be."""
    modelled: bool = False

    @property
    def ratio(self):
        return self.baseline / self.ours if self.ours else float("inf")

    @property
    def met(self):
        return self.target is None or self.ratio >= self.target


def measured(part):
    return importlib.import_module(f"tests.benchmarks.{part}").measures()
