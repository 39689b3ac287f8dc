"""What the two scenarios share: a world under the scheduler, its clients, and the machinery that AWS would run."""

import json
from functools import partial
from urllib.parse import urlencode

from tests.simulation.scheduler import MAX_LAG_SECONDS, Scheduler
from tests.support.wires import Crash
from tests.support.world import ADMIN_TOKEN, WORKERS, World
from towline_infra.contracts.samples import api_event

MAX_DRAIN_ROUNDS = 30
TRIES = 3
SWEEP = {"sweep": {}}


class Play:
    owners = queues = ()

    def __init__(self, seed):
        self.scheduler = Scheduler(seed)
        self.random, self.clock, self.history = self.scheduler.random, self.scheduler.clock, []

    def open(self, settings, peer=None):
        retry = {"retry": {"max_attempts": self.random.choice([2, 4, 12])}}
        self.world = World(settings | retry, peer=peer, clock=self.clock, tap=self.scheduler)
        self.world.clients["dynamodb"].index_lag = self.scheduler.index_lag
        receives = self.random.choice([1, 3, 1000])  # SQS's own count must never decide anything
        sqs = self.world.clients["sqs"]
        sqs.redrive = {name: (dead_letters, receives) for name, (dead_letters, _) in sqs.redrive.items()}

    def ask(self, method, path, body=None, **query):
        """A client that asks again while it hears nothing. Gives the reply, or None where the outcome is unknown."""
        gateway = self.world.gateway_for(path)
        event = api_event(
            method,
            f"{path}?{urlencode(query)}",
            json.dumps(body).encode() if body else b"",
            {"Authorization": f"Bearer {ADMIN_TOKEN}"},
        )
        for _ in range(TRIES):
            try:
                reply = gateway(event)
            except Crash:
                continue
            assert reply["statusCode"] != 500, f"{method} {path} failed"
            if reply["statusCode"] != 503 and not self.scheduler.happens(self.scheduler.loss):
                return json.loads(reply["body"])
        return None

    def actions(self):
        """Each with its weight."""
        return {self.queue: 4, self.sweep: 1, self.time_passes: 2, self.outage: 0.4}

    def queue(self):
        self.world.run_queue(self.random.choice(self.queues))

    def sweep(self):
        self.world.invoke(WORKERS[self.random.choice(self.owners)], SWEEP)

    def time_passes(self):
        self.clock.skip(self.random.choice([1, 11, 45, 400, 2000, 90_000]))

    def outage(self):
        self.scheduler.outage = self.scheduler.faulty and not self.scheduler.outage

    def storm(self, steps):
        actions, self.scheduler.faulty = self.actions(), True
        for action in self.random.choices(list(actions), actions.values(), k=steps):
            self.scheduler.start(action)
            self.scheduler.step(self.random.choice([0, 2, 8, 30]))
        self.scheduler.step(self.random.choice([0, 200]))
        self.scheduler.heal()
        self.clock.skip(MAX_LAG_SECONDS)

    def drain(self):
        """Until no work waits, or it is plain that some never will finish."""
        for _ in range(MAX_DRAIN_ROUNDS):
            self.world.run(after=2000)
            for owner in self.owners:
                self.world.invoke(WORKERS[owner], SWEEP)
            shelves = (
                item.get("shelf", {}).get("S", "")
                for owner in self.owners
                for item in self.world.stored(owner).items.values()
            )
            if not any(shelf.startswith(("PENDING", "RETRYING", "BILLING")) for shelf in shelves):
                return

    def replay_cases(self):
        replay = partial(self.ask, "POST", "/ops/v1/bulk")
        run = replay({"reason": "Healed"})["data"]
        for _ in range(MAX_DRAIN_ROUNDS):
            if self.ask("GET", f"/ops/v1/bulk/{run['bulkId']}")["data"]["status"] == "RUNNING":
                self.clock.skip(60)
                self.world.invoke("operations_worker", SWEEP)
            else:
                break
        self.drain()

    def stored(self):
        return {owner: list(self.world.stored(owner).items.values()) for owner in self.owners}
