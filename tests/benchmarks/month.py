"""Thirty days of `ship serve` through TLS, on a virtual clock, beside zipped batches through the same TLS.

Documents are written one at a time through each day. The ERP decides on each requisition between 10 minutes and a day
later. Bytes are counted at the socket, in both directions. A server that resumes sessions takes a ticket of any age.
"""

import heapq
import io
import random
from contextlib import closing, contextmanager, redirect_stdout
from datetime import timedelta
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from tests.benchmarks.documents import Documents
from tests.benchmarks.link_baselines import Batching, baseline_shore
from tests.benchmarks.measure import Measure
from tests.support.tls import TlsFront, https, trusted
from tests.support.vessels import Voyage, decision, served
from tests.support.world import World
from towline.telemetry import logger
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.ship.link import KEEP_CONNECTION_SECONDS
from towline_cli.demo.link import Link as Proxy

SEED = 2027
DAY_SECONDS = 86400
DAYS = 30
DECIDING_SECONDS = (600, DAY_SECONDS)
BATCH_EVERY_SECONDS = 900


def _events(seed, days):
    """In order: the second, who writes, and the document."""
    chance, events = random.Random(seed), []
    for day, documents in enumerate(Documents(seed).voyage(days)):
        for kind, name, body in documents:
            events.append((second := (day + chance.uniform(0.25, 0.85)) * DAY_SECONDS, "ship", (kind, name, body)))
            if kind == "requisition" and day < days - 2:
                answer = "supply_decision", f"d-{name}", decision(requisitionId=name)
                events.append((second + chance.uniform(*DECIDING_SECONDS), "erp", answer))
    return sorted(events, key=lambda event: event[0])


@contextmanager
def _counted_tls(url, resumes):
    with trusted(), TlsFront(url, resumes) as front, Proxy(front.url) as proxy:
        yield proxy


def _mean_wait(events, syncs):
    """Of the ERP's answers, in minutes until the next sync."""
    return mean(min(at for at in syncs if at >= second) - second for second, who, _ in events if who == "erp") / 60


def ours(events, resumes, days):
    """The bytes, and the second of each sync."""
    world, waiting, syncs = World(), list(events), []
    with (
        TemporaryDirectory() as folder,
        closing(Voyage(world, Path(folder))) as voyage,
        served(voyage) as url,
        _counted_tls(url, resumes) as proxy,
        closing(BackgroundSync(voyage.ship.db.path, https(proxy), None, world.clock)) as sync,
    ):
        start, due = world.clock.now(), 0.0
        while waiting or due < days * DAY_SECONDS:
            now, who, document = waiting.pop(0) if waiting and waiting[0][0] < due else (due, "nobody", ())
            world.clock.instant = max(world.clock.instant, start + timedelta(seconds=now))
            if who == "erp":
                voyage.erp_writes(*document)
                continue
            if who == "ship":
                voyage.ship.put(*document)
            if syncs and now - syncs[-1] > KEEP_CONNECTION_SECONDS:
                sync.close()
            syncs.append(now)
            due = now + sync.attempt(asked=who == "ship")
        assert voyage.ship.status().open == 0
        assert len(list(voyage.ship.documents("supply_decision"))) == sum(who == "erp" for _, who, _ in events)
        return proxy.bytes_carried, syncs


def batches(events, resumes, syncs):
    """The bytes."""
    news, unsent, last = [], [], -KEEP_CONNECTION_SECONDS
    with baseline_shore(news) as url, _counted_tls(url, resumes) as proxy, closing(Batching(https(proxy))) as ship:
        for now, who, document in heapq.merge(events, ((at, "sync", ()) for at in syncs), key=lambda each: each[0]):
            if who != "sync":
                (news if who == "erp" else unsent).append(document)
                continue
            if now - last > KEEP_CONNECTION_SECONDS:
                ship.close()
            ship.sync(unsent)
            unsent, last = [], now
        return proxy.bytes_carried


def measures(seed=SEED, days=DAYS):
    logger.setLevel("WARNING")
    events, found = _events(seed, days), []
    quarters = range(0, days * DAY_SECONDS + 1, BATCH_EVERY_SECONDS)
    for resumes, bound in ((False, 2_000_000), (True, 1_000_000)):
        name = f"A month at sea where TLS sessions {'resume' if resumes else 'do not resume'}"
        with redirect_stdout(io.StringIO()):  # the shore's metrics
            size, syncs = ours(events, resumes, days)
        waits = _mean_wait(events, syncs), _mean_wait(events, quarters)
        found += [
            Measure(f"{name}, against a bound", "bytes", size, bound, 1),
            Measure(
                f"{name}, against a zipped batch every 15 minutes", "bytes", size, batches(events, resumes, quarters), 1
            ),
            Measure(
                f"{name}, against a zipped batch at our own times", "bytes", size, batches(events, resumes, syncs), 1
            ),
            Measure(f"{name}: the mean wait for an ERP's answer, against every 15 minutes", "minutes", *waits),
        ]
    return found
