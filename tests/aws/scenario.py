"""A broad run of the product that records each AWS request, and the function that makes it."""

import random
from functools import partial
from typing import NamedTuple

import httpx

from tests.support.billing import fill, issue, reissue, settle
from tests.support.clock import VirtualClock
from tests.support.fees import adjust, event, publish
from tests.support.memory_aws import memory_clients
from tests.support.vessels import Voyage, defect, report
from tests.support.world import World

API_FUNCTIONS = {"vessel": "shore", "ops": "operations"}
WORKER_FUNCTIONS = {"firstleg": "relay", "finance": "finance_worker", "vessel": "shore_worker"}


class Call(NamedTuple):
    function: str
    service: str
    method: str
    request: dict


class RecordedWorld(World):
    def __init__(self):
        self.recorded, self._running = [], []
        super().__init__()
        for service, backend in memory_clients(VirtualClock()).items():
            for method in vars(type(backend)):
                if not method.startswith("_") and method not in ("holds", "generate_presigned_url"):
                    self._record(service, self.clients[service], method)
        self._record("lambda", self.functions, "invoke")
        for name, handler in self.functions.items():
            self.functions[name] = partial(self._run_as, WORKER_FUNCTIONS.get(name, name), handler)
        self.run_stream = partial(self._run_as, "relay", self.run_stream)
        self.watch.sweep = partial(self._run_as, "operations_worker", self.watch.sweep)

    def gateway(self, name):
        return partial(self._run_as, API_FUNCTIONS.get(name, name), super().gateway(name))

    def _run_as(self, function, handler, *arguments):
        self._running.append(function)
        try:
            return handler(*arguments)
        finally:
            self._running.pop()

    def _record(self, service, client, method):
        proceed = getattr(client, method)

        def recording(**request):
            if self._running:
                self.recorded.append(Call(self._running[-1], service, method, dict(request)))
            return proceed(**request)

        setattr(client, method, recording)


def fail_until_dead(world):
    publish(world.api, "unlucky")
    for _ in range(world.settings.retry.max_attempts):
        world.tap.fail("post_event", httpx.ConnectError(""))
        world.run(after=1801)


def recorded_calls(folder):
    world = RecordedWorld()
    issue(world.api, fill(world, 3))
    adjust(world.api, "f0000", totalAmount="700.00")
    world.run()
    reissue(world.api)
    settle(world.api, "1.00")

    fail_until_dead(world)
    world.sweep()
    world.send(event(fee="unknown"))
    world.run(after=11)
    world.queues["fees-dlq"].send([("not ours", 0)])
    world.sweep()

    voyage = Voyage(world, folder)
    (photo := folder / "photo.jpg").write_bytes(random.Random(1).randbytes(600_000))
    voyage.ship.put("report", "noon", report(), attach=[photo])
    voyage.erp_writes("defect", "leak", defect())
    voyage.sync()
    voyage.attachment("report", "noon", "photo.jpg")
    voyage.feed()
    voyage.close()

    world.api.post("/ops/v1/reconcile", {})
    world.api.post("/ops/v1/shared-tokens/service/rotate", {})
    world.as_role("operator").get("/ops/v1/status")
    world.sweep(restart=True)
    return world.recorded
