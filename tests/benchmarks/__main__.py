"""`python -m tests.benchmarks [PART…]` measures the product beside its baselines, and exits 1 if a target is missed.

It prints a table for each part, and writes them as one to `.towline/bench/figures.md`.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.benchmarks.measure import measured

PARTS = ("fees", "bill", "outbox", "link", "month", "ship", "growth")
OUT = Path(".towline/bench")


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(measures):
    lines = ["| Measure | Unit | Towline | Baseline | Ratio | Target |", "|---|---|--:|--:|--:|---|"]
    for each in measures:
        target = "none" if each.target is None else f"{each.target:.3g}" + ("" if each.met else ", **missed**")
        name = each.name + " (modelled)" * each.modelled
        figures = map(_figure, (each.ours, each.baseline, each.ratio))
        lines.append(f"| {' | '.join((name, each.unit, *figures, target))} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    measures = []
    for part in sys.argv[1:] or PARTS:
        print(f"Measuring: {part}", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:  # a part changes its environment
            found = process.submit(measured, part).result()
        print(table(found), flush=True)
        measures += found
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / "figures.md").write_text(table(measures), encoding="utf-8")
    sys.exit(not all(each.met for each in measures))
