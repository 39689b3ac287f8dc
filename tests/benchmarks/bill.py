"""A month's whole bill, modelled from the template of `prod` and from the calls that the functions make."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.documents import Documents
from tests.benchmarks.measure import Measure
from tests.benchmarks.prices import PRICES, dollars
from tests.benchmarks.usage import Meter, idle_month
from tests.support.fees import message, publish
from tests.support.released import released_code
from tests.support.vessels import Voyage
from towline_cli.operations import reconciled

SAMPLE, FEES_PER_INBOUND, STREAM_BATCH = 200, 5, 25
SHIPS, DOCUMENTS_A_MONTH, CHECKS_A_MONTH = 20, 125, 300
RECONCILIATIONS = 15
"""Thirty, each over half of the first month's data on average."""
SECONDS_A_MONTH = 30 * 86400


def _released_idle():
    with TemporaryDirectory() as name:
        source = released_code(Path(name), "tests").parent
        for each in ("usage.py", "prices.py"):
            shutil.copy(Path(__file__).with_name(each), source / "tests/benchmarks")
        path = os.pathsep.join(str(source / each) for each in ("layers", "functions", "infra"))
        command = [sys.executable, "-m", "tests.benchmarks.usage", "{}"]
        return json.loads(subprocess.check_output(command, cwd=source, env=os.environ | {"PYTHONPATH": path}))


def _one_at_a_time(world):
    for number in range(SAMPLE):
        publish(world.api, f"f{number}")
        world.run()


def _in_batches(world):
    changes = [message(f"f{number}", parent=f"in{number // FEES_PER_INBOUND}") for number in range(SAMPLE)]
    world.api.post("/firstleg/v1/fee-changes", {"changes": changes})
    records = world.stream_records()
    for start in range(0, SAMPLE, STREAM_BATCH):
        world.run_stream(records[start : start + STREAM_BATCH])


def _at_sea(world):
    with TemporaryDirectory() as folder, closing(Voyage(world, Path(folder))) as voyage:
        for document in Documents(7).mixed(DOCUMENTS_A_MONTH):
            voyage.ship.put(*document)
            voyage.sync()
        for _ in range(CHECKS_A_MONTH):
            voyage.sync(wait=None)


def _busy_month(work, times):
    """Beyond an idle month: so many times the work, with its part of the sweeps and of the daily reconciliations."""
    meter = Meter({})
    meter.sweep()
    quiet_sweep, always = meter.measure(meter.sweep)
    quiet_run, _ = meter.measure(lambda: reconciled(meter.world.api))
    used, published = meter.measure(lambda: (work(meter.world), meter.sweep()))
    run, _ = meter.measure(lambda: reconciled(meter.world.api))
    used -= quiet_sweep
    used.update({name: RECONCILIATIONS * amount for name, amount in (run - quiet_run).items() if name != "table byte"})
    month = Counter({name: amount * times for name, amount in used.items()})
    month["table byte"] /= 2
    requests = month["API request"]
    month["trace"] = min(requests, SECONDS_A_MONTH + 0.05 * max(requests - SECONDS_A_MONTH, 0))  # X-Ray's default rule
    month["metric"] = len(published - always) + 3  # and the levels of a backlog, which are not zero all month
    return month


def _told(name, month):
    costs = sorted(((PRICES[kind] * amount, kind) for kind, amount in month.items()), reverse=True)
    print(f"${dollars(month):.2f} {name}: {', '.join(f'{kind} {cost:.2f}' for cost, kind in costs)}", file=sys.stderr)
    return dollars(month)


def measures():
    released, idle = _told("idle, 0.1.0", _released_idle()), idle_month(Meter({}))
    found = [Measure("An idle stack's month, against 0.1.0", "$", _told("idle", idle), released, 1.5, modelled=True)]
    for part in ("fees", "vessels"):
        cost = _told(f"idle, {part}", idle_month(Meter({"parts": [part]})))
        found.append(
            Measure(f"An idle month with only the {part}, against 0.1.0", "$", cost, released, 2, modelled=True)
        )
    for name, work, times in (
        ("100,000 fees, one at a time", _one_at_a_time, 100_000 / SAMPLE),
        ("10 million fees, in batches", _in_batches, 10_000_000 / SAMPLE),
        (f"a fleet of {SHIPS}", _at_sea, SHIPS),
    ):
        _told(name, idle + _busy_month(work, times))
    return found
