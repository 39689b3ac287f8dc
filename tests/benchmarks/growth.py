"""How the shore's work grows from 10,000 to 100,000 stored fees and documents. The baseline is the smaller world."""

import gc
import itertools
import os
import sys
import time
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.benchmarks.growth_data import scene_of
from tests.benchmarks.growth_requests import request_to, title_of
from tests.benchmarks.measure import Measure
from tests.support.fees import publish, statuses
from tests.support.vessels import report
from towline.telemetry import logger
from towline_infra.contracts.openapi import ALL_ROUTES

SIZES = (10_000, 100_000)
ROUNDS = 5
OVERDUE_SECONDS = 600
FLAT = {"items read": 0.9, "ms of CPU": 0.5}
HEADLINES = {
    "GET /finance/v1/pool": "one page of the pool",
    "GET /ops/v1/status": "status",
    "GET /erp/v1/vessels/{vesselId}/stock": "one page of stock",
}
REPORTS = {
    "GET /finance/v1/period/check": "period check",
    "GET /finance/v1/pool/export": "export of one customer's pool",
    "GET /finance/v1/balances": "balances",
    "GET /finance/v1/accounting/export": "export for accounting, of a month with no entry",
    "POST /ops/v1/reconcile": "the first request of a reconciliation",
    "GET /fleet/v1/vessels/{vesselId}/stock/export": "export of one vessel's stock",
    "GET /ops/v1/audit/verify": "verifying one journal",
}
"""These are linear in what they report."""


class Cost(NamedTuple):
    items: int
    milliseconds: float


def _one_event(scene, name):
    def run():
        publish(scene.world.api, name)
        scene.world.run()
        assert statuses(scene.world.api, name) == {1: "AVAILABLE"}

    return run


def _one_sync(scene, name):
    scene.voyage.ship.put("report", name, report())

    def run():
        scene.voyage.sync()
        assert scene.voyage.ship.get("report", name).state == "APPLIED"

    return run


def _one_sweep(scene, name):
    """With an event that the stream has lost, so that the sweep has something to find."""
    publish(scene.world.api, name)
    scene.world.stream_records()
    scene.world.clock.skip(OVERDUE_SECONDS)

    def run():
        scene.world.sweep()
        assert statuses(scene.world.api, name) == {1: "AVAILABLE"}

    return run


FLOWS = {"one event": _one_event, "one sync": _one_sync, "one sweep of every owner": _one_sweep}


def _cost(scene, call):
    store = scene.world.clients["dynamodb"]
    read, started = store.items_read, time.process_time()
    call()
    return Cost(store.items_read - read, (time.process_time() - started) * 1000)


def _costs(scenes, prepare, names):
    """The most items and the least time of several rounds, in which the worlds take turns."""
    rounds = [[_cost(scene, prepare(scene, name)) for scene in scenes] for name in itertools.islice(names, ROUNDS)]
    return [
        Cost(max(cost.items for cost in costs), min(cost.milliseconds for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def _all_costs(folder):
    work = FLOWS | {title_of(route): partial(request_to, route) for route in ALL_ROUTES}
    del work["PUT /finance/v1/lost-bills/{id}"]  # it needs an unanswered restore, which would stop the other requests
    del work["POST /ops/v1/sign-in"]  # it needs an identity provider
    names = (f"new-{number:04}" for number in itertools.count())
    gc.disable()
    small, large = scenes = [scene_of(size, folder / str(size)) for size in SIZES]
    gc.freeze()  # the stored items are DynamoDB's, and no function would have to look them over
    gc.enable()
    with closing(small.voyage), closing(large.voyage):
        for title, prepare in work.items():
            yield title, _costs(scenes, prepare, names)


def _measures(name, costs, flat=True):
    return [
        Measure(f"Growth: {name}", unit, ours, baseline, target if flat else None)
        for (unit, target), baseline, ours in zip(FLAT.items(), *costs, strict=True)
    ]


def measures():
    costs = {}
    print(f"{'items read':>15} {'ms of CPU':>17}   at {SIZES[0]:,} and at {SIZES[1]:,}", file=sys.stderr)
    with TemporaryDirectory() as folder, Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        logger.registered_handler.setStream(nowhere)
        for title, (small, large) in _all_costs(Path(folder)):
            costs[title] = small, large
            times = f"{small.milliseconds:8.2f} {large.milliseconds:8.2f}"
            print(f"{small.items:7} {large.items:7} {times}   {title}", file=sys.stderr)
    named = {title: title for title in FLOWS} | HEADLINES
    flat = [each for title, name in named.items() for each in _measures(name, costs.pop(title))]
    reports = [each for title, name in REPORTS.items() for each in _measures(name, costs.pop(title), flat=False)]
    others = [_measures(f"the worst of {len(costs)} others, {title}", pair) for title, pair in costs.items()]
    return [*flat, *(min(column, key=lambda each: each.ratio) for column in zip(*others, strict=True)), *reports]
