"""Runs tasks interleaved at every call that leaves a process, and breaks those calls, all from one seed."""

import random
from contextlib import suppress
from datetime import timedelta

import httpx
from botocore.exceptions import ClientError, ReadTimeoutError
from greenlet import getcurrent, greenlet

from tests.support.clock import VirtualClock
from tests.support.memory_aws import aws_error, cancelled
from tests.support.wires import WRITES, Crash
from towline.errors import Unavailable

HTTP = ("post_event", "exchange", "post_document")
MAX_SKEW_SECONDS = 90
MAX_LAG_SECONDS = 100


class SkewedClock(VirtualClock):
    """Each task has its own idea of the time."""

    def __init__(self, seed, scheduler):
        super().__init__(seed)
        self._scheduler = scheduler

    def now(self):
        return super().now() + getattr(getcurrent(), "skew", timedelta())

    def sleep(self, seconds):
        self.skip(0.4)
        self._scheduler.pause()


class Scheduler:
    """Takes the place of a world's tap."""

    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.clock, self._tasks, self._late, self.wire = SkewedClock(seed, self), [], [], []
        self.loss, self.repeat = chance.uniform(0, 0.3), chance.uniform(0, 0.5)
        self.crash, self.busy = chance.choice([0, 0.02, 0.1]), chance.choice([0, 0.05, 0.3])
        self.skew, self.switch = chance.choice([0, MAX_SKEW_SECONDS]), chance.choice([0.2, 1])
        self.lag = chance.choice([0, 1, MAX_LAG_SECONDS])
        self.faulty = self.outage = False

    def index_lag(self):
        return self.random.uniform(0, self.lag) if self.happens(0.5) else 0

    def happens(self, probability):
        return self.faulty and self.random.random() < probability

    def start(self, action):
        def process():
            with suppress(Crash, Unavailable, ClientError):
                action()

        task = greenlet(process)
        task.skew = timedelta(seconds=self.random.uniform(-self.skew, self.skew))
        self._tasks.append(task)

    def pause(self):
        if getcurrent() in self._tasks and self.random.random() < self.switch:
            getcurrent().parent.switch()

    def step(self, count):
        for _ in range(count):
            if self._late and self.happens(0.05):
                self.start(self._late.pop(self.random.randrange(len(self._late))))
            if self._tasks:
                task = self.random.choice(self._tasks)
                task.switch()
                if task.dead:
                    self._tasks.remove(task)

    def heal(self):
        """Ends the faults, lets every task finish, and delivers what was still on its way."""
        self.faulty = self.outage = False
        for action in self._late:
            self.start(action)
        self._late.clear()
        while self._tasks:
            self.step(1)

    def call(self, name, proceed, request):
        self.pause()
        if name in HTTP:
            return self._over_the_network(name, proceed, request)
        if self.happens(self.busy / (1 if name in WRITES else 5)):
            conflict = name == "transact_write_items"
            raise (
                cancelled(self.random.choice(["TransactionConflict", "ThrottlingError"]))
                if conflict
                else aws_error("ThrottlingException")
            )
        if name == "send_message_batch":
            for _ in range((not self.happens(self.loss)) + self.happens(self.repeat)):
                proceed(**request)
            return {}
        written = name in (*WRITES, "put_object", "batch_write_item")
        self.maybe_crash(written)
        reply = proceed(**request)
        self.maybe_crash(written)
        if (written or name == "invoke") and self.happens(self.loss / 3):
            raise ReadTimeoutError(endpoint_url="loopback")
        return reply

    def maybe_crash(self, here=True):
        if here and self.happens(self.crash):
            raise Crash

    def _over_the_network(self, name, proceed, request):
        def serve():
            try:
                reply = proceed(**request)
            except Crash:
                return httpx.Response(502)
            self.wire.append((name, reply.content))
            return reply

        if self.happens(self.repeat):
            self._late.append(serve)
        if self.outage or self.happens(self.loss / 2):
            raise httpx.ConnectError("")
        reply = serve()
        self.pause()
        if self.happens(self.loss / 2):
            raise httpx.ReadTimeout("")
        return reply
