"""Meters what AWS would bill while a world runs. It needs so little of the world that it meters 0.1.0's too.

`python -m tests.benchmarks.usage BLOCK` prints an idle month's use, for an environment's block in JSON.
"""

import io
import json
import math
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import prices
from tests.support.world import World
from towline.telemetry import logger, metrics

SWEEPS_A_MONTH = 30 * 24 * 60
POLLS_A_MINUTE = 15  # Lambda keeps five long polls of 20 seconds on each queue
PLATFORM_LOG_BYTES = 330  # START, END and REPORT
BOTO3_SECONDS = 0.0007  # of CPU for one call, which the backend in memory does not spend
WAITS = {"transact_write_items": "TransactWriteItems", "invoke": "Invoke", "post_event": "POST"}
REQUESTS = {"put_object": "S3 write", "list_objects_v2": "S3 write", "get_object": "S3 read"}
REQUESTS |= {"get_secret_value": "secret read", "post_event": "API request"}


def item_bytes(item):
    return sum(
        len(name) + len(value if isinstance(value, bytes) else str(value).encode())
        for name, typed in item.items()
        for value in typed.values()
    )


def resources(block):
    from towline_infra.cloud import app as entry
    from towline_infra.cloud.stack import new_app
    from towline_infra.packages import empty_packages

    with TemporaryDirectory() as folder:
        app, entry.build_packages = new_app(Path(folder)), empty_packages
        entry.add_towline(app, "prod", block)
        app.synth()
        return list(json.loads(Path(folder, "towline-prod.template.json").read_text())["Resources"].values())


def _give_it_invoke(world):
    """The world of 0.1.0 keeps its background functions under other names."""
    names = {"firstleg": "relay", "finance": "finance_worker", "vessel": "shore_worker"}
    handlers = {name: world.functions[owner] for owner, name in names.items()}
    handlers["operations_worker"] = lambda _: world.watch.sweep()
    world.invoke = lambda function, event: handlers[function](event)
    for owner, name in names.items():
        world.functions[owner] = lambda event, name=name: world.invoke(name, event)


class Meter:
    def __init__(self, block):
        self.resources = resources(block)
        self.megabytes = {
            each["Handler"].split(".")[1]: each["MemorySize"] for each in self.of_kind("Lambda::Function")
        }
        self.world, self.used, self._running = World({"parts": block["parts"]} if block else {}), Counter(), []
        self.metrics, self._mark = set(), 0
        if not hasattr(self.world, "invoke"):
            _give_it_invoke(self.world)
        self._invoke, self.world.invoke = self.world.invoke, self._invoked
        self._call, self.world.tap.call = self.world.tap.call, self._called
        logger.registered_handler.setStream(io.StringIO())

    def of_kind(self, kind):
        return [each.get("Properties") for each in self.resources if each["Type"] == f"AWS::{kind}"]

    def measure(self, action):
        """What the action used, and the metrics that it published."""
        self.used, self.metrics, stored = Counter(), set(), self._stored_bytes()
        logger.registered_handler.setStream(log := io.StringIO())
        action()
        self.used.update({"log byte": len(log.getvalue().encode()), "table byte": self._stored_bytes() - stored})
        return self.used, self.metrics

    def sweep(self):
        self.world.clock.skip(60)
        for function in ("relay", "finance_worker", "shore_worker", "operations_worker"):
            if function in self.megabytes:
                self.world.invoke(function, {"sweep": {}})

    def _stored_bytes(self):
        items = (item for table in self.world.clients["dynamodb"].tables.values() for item in table.items.values())
        return sum((item_bytes(item) + 100) * (2 if "shelf" in item else 1) for item in items)

    def _spend(self, cpu_seconds, wait_seconds):
        """Every function in the chain is billed while the last one works or waits."""
        seconds = cpu_seconds * prices.ONE_PROCESSOR_MEGABYTES / self.megabytes[self._running[-1]] + wait_seconds
        self.used["GB-second"] += seconds * sum(self.megabytes[each] for each in self._running) / 1024

    def _lap(self):
        before, self._mark = self._mark, time.process_time()
        if self._running:
            self._spend(self._mark - before, 0)

    def _invoked(self, function, event):
        self._lap()
        self._running.append(function)
        try:
            return self._invoke(function, event)
        finally:
            self._lap()
            self._running.pop()
            self.metrics |= set(metrics.metric_set)
            self.used.update({"invocation": 1, "log byte": PLATFORM_LOG_BYTES + 80 * len(metrics.metric_set)})
            metrics.clear_metrics()

    def _called(self, name, proceed, request):
        if not self._running:
            self.used["API request"] += 1
            return self._call(name, proceed, request)
        writes = self._write_units(name, request)
        self._lap()
        reply = self._call(name, proceed, request)
        self._mark = time.process_time()  # that was AWS's work, or another function's
        self.used.update({"write": writes, "read": _read_units(name, request, reply)})
        if kind := "SQS request" if "QueueUrl" in request else REQUESTS.get(name):
            self.used[kind] += 1
        wait = prices.WAIT_SECONDS.get(WAITS.get(name), prices.OTHER_WAIT_SECONDS)
        self._spend(BOTO3_SECONDS, wait + writes * prices.WAIT_SECONDS_PER_WRITE_UNIT)
        return reply

    def _write_units(self, name, request):
        if name == "transact_write_items":
            return sum(self._one_write(*each.values(), 2) for each in request["TransactItems"])
        if name == "batch_write_item":
            [(table, puts)] = request["RequestItems"].items()
            return sum(self._one_write({"TableName": table} | next(iter(each.values())), 1) for each in puts)
        return self._one_write(request, 1) if name in ("put_item", "delete_item") else 0

    def _one_write(self, request, factor):
        new, key = request.get("Item", {}), request.get("Item") or request["Key"]
        old = self.world.stored(request["TableName"]).items.get((key["pk"]["S"], key["sk"]["S"]), {})
        indexed = {(each["shelf"]["S"], each["place"]["S"]): each for each in (old, new) if "shelf" in each}
        units = [max(math.ceil(item_bytes(each) / 1024), 1) for each in (old, new, *indexed.values())]
        return factor * max(units[:2]) + sum(units[2:])


def _read_units(name, request, reply):
    if name in ("query", "scan"):
        units = max(math.ceil(sum(map(item_bytes, reply.get("Items", ()))) / 4096), 1)
        return units if request.get("ConsistentRead") else units / 2
    if name == "batch_get_item":
        [(table, asked)] = request["RequestItems"].items()
        return len(asked["Keys"]) + sum(item_bytes(each) // 4096 for each in reply["Responses"].get(table, ()))
    return 1 if name == "get_item" else 0


def idle_month(meter):
    """From a day of sweeps, every fifth minute of it. A metric is billed for each hour in which it has a value."""
    for _ in range(90):
        meter.sweep()
    used, metric_hours = Counter(), 0
    for _ in range(24):
        hour, published = meter.measure(lambda: [(meter.sweep(), meter.world.clock.skip(240)) for _ in range(12)])
        used, metric_hours = used + hour, metric_hours + len(published)
    month = Counter(
        {name: amount * SWEEPS_A_MONTH / (24 * 12) for name, amount in used.items() if name != "table byte"}
    )
    queues = [each for each in meter.of_kind("Lambda::EventSourceMapping") if "StartingPosition" not in each]
    month["SQS request"] += len(queues) * POLLS_A_MINUTE * SWEEPS_A_MONTH
    month.update(metric=metric_hours / 24, alarm=len(meter.of_kind("CloudWatch::Alarm")))
    month.update(secret=len(meter.of_kind("SecretsManager::Secret")))
    return month


if __name__ == "__main__":
    print(json.dumps(idle_month(Meter(json.loads(sys.argv[1])))))
