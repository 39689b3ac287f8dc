"""What the ship's own computer spends. The shore is a stand-in that applies everything, so that it is not measured."""

import secrets
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.documents import Documents
from tests.benchmarks.measure import Measure
from tests.support.stack import TOWLINE, loopback_server
from towline import exact_json
from towline.vessel.documents.types import MAX_ATTACHMENT_BYTES
from towline.vessel.protocol import frames
from towline.vessel.protocol.log import Entry, LogPage, Receipt
from towline.vessel.protocol.messages import Reply, Request
from towline.vessel.protocol.names import TAG_BYTES, as_name
from towline.vessel.protocol.packet import MAX_SHIP_REVISIONS
from towline.vessel.ship import Ship

SEED = 2027
WRITES, STARTS, ROUNDS = 1000, 5, 40
IMPORTED, MOST_MEGABYTES = 50_000, 200
WEEKS, COUNTED_LINES = 260, 2500
FEW, MANY = 10_000, 100_000
VESSEL, KEY = "bench", as_name(secrets.token_bytes(frames.KEY_BYTES))
LIBRARIES = "import click, simplejson, sqlite3, zstandard; from pydantic import BaseModel, Field"
CIPHER = "import cryptography.hazmat.primitives.ciphers.aead"
PEAK = (  # a child's peak begins at its parent's size, so the parent must be small
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == 'darwin' else 1024))"
)


def _apply_all(http):
    """Trusts that a blob's chunks come in order, as they do where the link never fails."""
    data = http.rfile.read(int(http.headers["Content-Length"]))
    request, _ = frames.Frame.of(data, Request).open(Request, [KEY])
    events, held = [], {}
    for chunk in request.chunks:
        if (end := chunk.offset + chunk.length) < chunk.size:
            held[chunk.checksum] = ((0, end),)
            continue
        events.append({"stored": chunk.blob})
        if chunk.is_packet:
            events.append({"receipt": Receipt(packet=chunk.checksum, results="A" * MAX_SHIP_REVISIONS)})
    log = LogPage(
        after=request.log.cursor, entries=[Entry(tag=secrets.token_urlsafe(TAG_BYTES), **each) for each in events]
    )
    frame = frames.seal(Reply(database=request.database, log=log, held=held), VESSEL, KEY)
    http.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Length: {len(frame)}\r\n\r\n".encode() + frame)


def _timed(work):
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def _in_turns(rounds, *works, summary=median):
    """The milliseconds of each. They take turns, so that a busy moment falls on all alike."""
    return [summary(times) for times in zip(*([_timed(work) for work in works] for _ in range(rounds)), strict=True)]


def _run(*command, stdin=None):
    return subprocess.run(command, input=stdin, check=True, capture_output=True, encoding="utf-8")


def _command(ship, *arguments):
    return TOWLINE, "ship", *arguments, "--db", ship.db.path


def write(new_ship, seed):
    documents = Documents(seed).mixed(WRITES)
    with new_ship() as ship, closing(sqlite3.connect(ship.db.path.with_name("bare.db"))) as bare:
        for pragma in ("journal_mode", "synchronous"):
            bare.execute(f"PRAGMA {pragma} = {ship.db.value(f'PRAGMA {pragma}')}")
        bare.execute("CREATE TABLE documents (type, id, body, PRIMARY KEY (type, id))")
        mine, theirs = iter(documents), iter(documents)

        def insert():
            kind, name, body = next(theirs)
            with bare:
                bare.execute("INSERT INTO documents VALUES (?, ?, ?)", (kind, name, exact_json.dumps(body)))

        times = _in_turns(WRITES, lambda: ship.put(*next(mine)), insert)
    return [Measure("A local write, against a bare SQLite transaction", "ms", *times, 0.5)]


def start(new_ship, seed):
    source, found = Documents(seed), []
    with new_ship() as ship:

        def put():
            kind, name, body = source.one()
            _run(*_command(ship, "put", kind, name, "-"), stdin=exact_json.dumps(body))

        for name, work, libraries in (
            ("status", partial(_run, *_command(ship, "status")), f"{LIBRARIES}; {CIPHER}"),
            ("put", put, LIBRARIES),
            ("sync", partial(_run, *_command(ship, "sync")), f"{LIBRARIES}; {CIPHER}; import httpx, httpcore"),
        ):
            times = _in_turns(STARTS, work, partial(_run, sys.executable, "-c", libraries), summary=min)
            found.append(Measure(f"`ship {name}`, against importing its libraries", "ms", *times, 0.5))
    imports = _run(sys.executable, "-X", "importtime", TOWLINE, "--help").stderr.splitlines()
    cdk = sum(line.rpartition("|")[2].strip().startswith(("aws_cdk", "jsii", "constructs")) for line in imports)
    return [*found, Measure("CDK modules that `--help` loads, against a bound", "modules", cdk, 0, 1)]


def _peak(name, *commands):
    most = max(int(_run(sys.executable, "-c", PEAK, *command).stdout) for command in commands)
    return Measure(f"Peak memory of {name}, against a bound", "MB", most / 1e6, MOST_MEGABYTES, 1)


def memory(new_ship, seed):
    source = Documents(seed)
    with new_ship() as ship:
        with (lines := ship.db.path.with_name("lines.jsonl")).open("w", encoding="utf-8") as file:
            for _ in range(IMPORTED):
                print(exact_json.dumps(dict(zip(("type", "id", "body"), source.one(), strict=True))), file=file)
        importing = _peak(f"importing {IMPORTED:,} documents", _command(ship, "import", lines))
        assert ship.status().open == IMPORTED
        listing = _peak(f"listing {IMPORTED:,} documents", _command(ship, "list"))
    with new_ship() as ship:
        ship.put_many(("stock_count", f"week-{week}", source.stock_count(COUNTED_LINES)) for week in range(WEEKS))
        stock = _peak(f"the stock of {WEEKS} counts of {COUNTED_LINES:,} lines", _command(ship, "stock"))
    with new_ship() as ship:
        kind, name, body = source.one("report")
        (document := ship.db.path.with_name("report.json")).write_text(exact_json.dumps(body), encoding="utf-8")
        (video := ship.db.path.with_name("video.bin")).write_bytes(source.random.randbytes(MAX_ATTACHMENT_BYTES))
        put = _command(ship, "put", kind, name, document, "--attach", video)
        sending = _peak("attaching and sending 100 MB", put, _command(ship, "sync"))
        assert ship.get(kind, name).attachments[0].stored_ashore
    return [importing, listing, stock, sending]


def _operations(ship, source, stored):
    def sync():
        ship.put(*source.one())
        assert ship.sync().open == 0

    return {
        "One write and its sync": sync,
        "One read": lambda: ship.get("local_item", f"item-{source.random.randrange(stored)}"),
        "The ship's status": ship.status,
        "One write": lambda: ship.put(*source.one()),
    }


def growth(new_ship, seed):
    """The stored documents are short ones, since it is their number that a scan would show."""
    source, scale = Documents(seed), f"{MANY:,} documents on board, against {FEW:,}"
    with new_ship() as large, new_ship() as small:
        fleet = {large: MANY, small: FEW}
        for ship, stored in fleet.items():
            ship.put_many(("local_item", f"item-{number}", source.local_item()) for number in range(stored))
        unsent = _in_turns(ROUNDS, large.status, small.status)
        assert [ship.sync().open for ship in fleet] == [0, 0]
        many, few = (_operations(ship, Documents(seed), stored) for ship, stored in fleet.items())
        return [
            *(Measure(f"{name} with {scale}", "ms", *_in_turns(ROUNDS, many[name], few[name]), 0.5) for name in many),
            Measure(f"The ship's status with {scale}, none of them sent", "ms", *unsent),
        ]


def measures(seed=SEED, parts=(write, start, memory, growth)):
    with TemporaryDirectory() as folder, loopback_server(_apply_all) as url:
        paths = (Path(folder, f"ship-{number}.db") for number in count())

        def new_ship():
            return Ship.create(next(paths), {"vesselId": VESSEL, "key": KEY, "url": url})

        return [measure for part in parts for measure in part(new_ship, seed)]
