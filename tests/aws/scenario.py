"""A broad run of the product that records each AWS request, and the function that makes it."""

import random
from types import SimpleNamespace
from typing import NamedTuple

import httpx

from tests.support.billing import fill, issue, reissue, settle
from tests.support.fees import Peer, adjust, event, publish
from tests.support.restores import lost_to_a_restore, repair
from tests.support.vessels import Voyage, defect, report
from tests.support.wires import Tapped
from tests.support.world import World
from towline_cli.audit import exported


class Call(NamedTuple):
    function: str
    service: str
    method: str
    request: dict


class RecordedWorld(World):
    def __init__(self):
        self.recorded, self._running = [], []
        super().__init__()

    def invoke(self, function, event):
        self._running.append(function)
        try:
            return super().invoke(function, event)
        finally:
            self._running.pop()

    def _aws(self, service, wait_seconds):
        def call(method, proceed, request):
            if self._running:
                self.recorded.append(Call(self._running[-1], service, method, dict(request)))
            return proceed(**request)

        return Tapped(super()._aws(service, wait_seconds), SimpleNamespace(call=call))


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

    world.configure({"erp": {"url": "https://erp.example.com"}})
    world.peer = Peer(httpx.Response(200))
    voyage = Voyage(world, folder)
    (photo := folder / "photo.jpg").write_bytes(random.Random(1).randbytes(600_000))
    voyage.ship.put("report", "noon", report(), attach=[photo])
    voyage.erp_writes("defect", "leak", defect())
    voyage.sync()
    voyage.attachment("report", "noon", "photo.jpg")
    voyage.feed()
    voyage.close()

    with lost_to_a_restore(world, "firstleg", "finance", "fleet", "access"):
        settle(world.api, "1.00", "lost")
        world.as_role("auditor")
        world.api.post(f"/ops/v1/vessels/{voyage.id}/revoke", {})
    repair(world)
    list(exported(world.api))
    world.api.post("/ops/v1/shared-tokens/service/rotate", {})
    world.as_role("operator").get("/ops/v1/status")
    world.sweep(restart=True)
    return world.recorded
