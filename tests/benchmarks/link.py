"""What the ship's link carries, against the real local stack. Bytes are counted at the socket, both ways."""

import gzip
import random
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.documents import Documents
from tests.benchmarks.link_baselines import baseline_shore, one_by_one, zipped_batch
from tests.benchmarks.measure import Measure
from tests.benchmarks.slow_link import SlowLink
from tests.support.stack import local_stack
from tests.support.tls import TlsFront, https, trusted
from towline import exact_json
from towline.vessel.ship import Ship

SEED = 2027
BACKLOG, DAYS = 200, 30
COUNTED_LINES, CHANGED_LINES = 500, 10
ATTACHMENT_BYTES, SECONDS_BETWEEN_CUTS = 5_000_000, 120
WAIT_SECONDS = 4 * 3600


def _cost(link, work):
    """The bytes and the seconds."""
    before, started = link.bytes_carried, link.clock.now()
    work()
    return link.bytes_carried - before, -link.clock.until(started)


def _theirs(send, documents):
    with baseline_shore() as url, SlowLink(url) as link:
        return _cost(link, partial(send, link.url, documents))


@contextmanager
def _vessel(stack, folder, with_tls=False, **weather):
    enrolment = stack.api.post("/ops/v1/vessels", {"name": f"Аврора {len(list(folder.glob('*.db')))}"})
    with (
        trusted(),
        TlsFront(stack.url, resumes=False) as front,
        SlowLink(front.url if with_tls else stack.url, **weather) as link,
        Ship.create(folder / f"{enrolment['vesselId']}.db", enrolment, link.clock) as ship,
    ):
        link.url = https(link) if with_tls else link.url
        yield ship, link


def _ours(ship, link, documents=()):
    """Until every receipt is on board."""

    def close():
        ship.put_many(documents)
        result = ship.sync(link.url, wait=WAIT_SECONDS)
        assert (result.done, result.open, result.rejected) == (True, 0, 0), result

    return _cost(link, close)


def backlog(vessel, seed):
    documents, name = Documents(seed).mixed(BACKLOG), f"A backlog of {BACKLOG} documents, TLS aside"
    plain, plain_seconds = _theirs(one_by_one, documents)
    zipped, _ = _theirs(partial(one_by_one, zipped=True), documents)
    batch, _ = _theirs(zipped_batch, documents)
    with vessel() as (ship, link):
        ours, seconds = _ours(ship, link, documents)
        quiet = []
        silence, _ = _cost(link, lambda: quiet.append(ship.sync(link.url)))
    return [
        Measure(f"{name}, against a POST and a poll each", "bytes", ours, plain, 10),
        Measure(f"{name}, against gzip per document", "bytes", ours, zipped, 5),
        Measure(f"{name}, against one zipped batch", "bytes", ours, batch, 1.6),
        Measure(f"{name} at 22 kbit/s and 600 ms", "s", seconds, plain_seconds, 10, modelled=True),
        Measure("A sync with nothing to say, TLS aside, against a bound", "bytes", silence, 1000, 1),
        Measure("Requests of a sync with nothing to say, against a bound", "requests", quiet[0].requests, 1, 1),
    ]


def voyage(vessel, seed):
    ours = theirs = 0
    with vessel() as (ship, link), baseline_shore() as url, SlowLink(url) as other:
        for documents in Documents(seed).voyage(DAYS):
            ours += _ours(ship, link, documents)[0]
            theirs += _cost(other, partial(zipped_batch, other.url, documents))[0]
    return [Measure(f"{DAYS} daily syncs, TLS aside, against one zipped batch a sync", "bytes", ours, theirs, 2.3)]


def recount(vessel, seed):
    source = Documents(seed)
    first = source.stock_count(COUNTED_LINES)
    second = source.recounted(first, CHANGED_LINES)
    with vessel() as (ship, link):
        _ours(ship, link, [("stock_count", "stores", first)])
        ship.put("stock_count", "stores", second)
        ship.exchange.pack()
        packet = ship.status().bytes_to_send
    name = f"{CHANGED_LINES} changed lines of {COUNTED_LINES}"
    alone = len(gzip.compress(exact_json.dumps(second).encode()))
    return [
        Measure(f"{name}: the packet, against the document zipped alone", "bytes", packet, alone, 10),
    ]


def attachment(vessel, seed):
    """Everything but the file's own bytes is waste: what is sent twice, and headers, frames and replies too."""
    with vessel(with_tls=True, seconds_between_cuts=SECONDS_BETWEEN_CUTS, seed=seed) as (ship, link):
        file = ship.db.path.with_name("survey.bin")
        file.write_bytes(random.Random(seed).randbytes(ATTACHMENT_BYTES))
        ship.put(*(document := Documents(seed).one("report")), attach=[file])
        carried, _ = _ours(ship, link)
        assert link.cuts and ship.get(*document[:2]).attachments[0].stored_ashore
    waste = 100 * (carried - ATTACHMENT_BYTES) / ATTACHMENT_BYTES
    return [
        Measure("Waste on 5 MB with TLS, at 22 kbit/s, cut about every 2 minutes, against a bound", "%", waste, 15, 1)
    ]


def measures(seed=SEED, parts=(backlog, voyage, recount, attachment)):
    with TemporaryDirectory() as name:
        (home := Path(name, "stack")).mkdir()
        with local_stack(home) as stack:
            return [measure for part in parts for measure in part(partial(_vessel, stack, Path(name)), seed)]
