"""Input past each limit. Run as a module, it gives one of them to the product under caps and prints the refusal."""

import io
import json
import resource
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import zstandard

from tests.bad_input.sealing import sealed
from tests.support.billing import issue
from tests.support.fees import DRAFT, Peer, event, fee_path, publish, snapshot
from tests.support.vessels import Voyage, report
from tests.support.world import ADMIN_TOKEN, SERVICE, World
from towline.contract.delivery import BATCH_PATH, EVENT_PATH
from towline.errors import TowlineError
from towline.sheets.lines import read_lines
from towline.vessel.protocol import frames, packet
from towline.vessel.protocol.compression import compress
from towline.vessel.protocol.messages import PATH, Reply, Request

KB, MB = 1024, 1024 * 1024
MEMORY_BYTES, CPU_SECONDS = 400 * MB, 20
INFLATED_MB = 1024


def send(method, path, body, voyage):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = SERVICE | {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    reply = voyage.api.raw(method, path.format(voyage.id), body, headers).json_object()
    return f"{reply['code']} {reply['message']}"


post_event, put_fee = partial(send, "POST", EVENT_PATH), partial(send, "PUT", fee_path())


def with_raw(value, text):
    return json.dumps(value).replace('"RAW"', text).encode()


def nested(depth):
    return "[" * depth + "]" * depth


def crowd(size):
    """As many empty objects as fit: each is a fault, or several."""
    return "[" + "{}," * (size // 3 - 100) + "{}]"


def strays():
    return dict.fromkeys(map(str, range(400_000)), "")


def bomb():
    parameters = zstandard.ZstdCompressionParameters(format=zstandard.FORMAT_ZSTD1_MAGICLESS, compression_level=1)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return b"".join(stream.compress(bytes(MB)) for _ in range(INFLATED_MB)) + stream.flush()


def inflating_workbook():
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as book, book.open("sheet.xml", "w") as part:
        part.writelines(bytes(MB) for _ in range(MEMORY_BYTES // MB))
    return file.getvalue()


def large_snapshot(_):
    world = World({"firstleg": {"url": "https://firstleg.example"}}, peer=Peer(snapshot(note="x" * 128 * KB)))
    return "{code} {message}".format(**world.send(event()))


def large_attachment(voyage):
    with (file := voyage.folder / "film").open("wb") as stream:
        stream.truncate(100 * MB + 1)
    voyage.ship.put("report", "r", report(), attach=[file])


def to_shore(packed, voyage):
    return send("POST", PATH, sealed(packed, Request, voyage.enrolment), voyage)


def to_ship(packed, voyage):
    frames.write_file(file := io.BytesIO(), [sealed(packed, Reply, voyage.enrolment)])
    voyage.receive_file(file.getvalue())


def message(field, text):
    return compress(with_raw({"database": "db", field: "RAW"}, text))


def read_packet(packed):
    packet.read(bytes([packet.CONTRACT_VERSION, 0]) + packed, {})


def manifest(revisions):
    return compress(with_raw({"sender": "a", "recipient": "b", "number": 1, "revisions": "RAW"}, revisions))


def noted(text):
    return with_raw(event(note="RAW"), text)


def amount(text):
    return with_raw(DRAFT | {"totalAmount": "RAW"}, text)


def batch(count, size):
    return {"events": [{"body": "x" * size}] * count}


CASES = {
    "event": ("TOO-LARGE .* 262,144", lambda v: post_event(b" " * (256 * KB + 1), v)),
    "batch bytes": ("TOO-LARGE .* 1,048,576", lambda v: send("POST", BATCH_PATH, batch(5, 250 * KB), v)),
    "batch events": ("events: .* 25", lambda v: send("POST", BATCH_PATH, batch(26, 1), v)),
    "event in a batch": ("TOO-LARGE events.0", lambda v: send("POST", BATCH_PATH, batch(1, 256 * KB + 1), v)),
    "other body": ("TOO-LARGE .* 262,144", lambda v: put_fee(b" " * (256 * KB + 1), v)),
    "snapshot": ("FIN-SRC-005 .* 131,072", large_snapshot),
    "ID": ("feeId: .* 128 bytes", lambda v: publish(v.api, "я" * 65)),
    "event ID": ("FIN-EVT-004 eventId: .* 512 bytes", lambda v: post_event(event(eventId="я" * 257), v)),
    "depth 33": ("FIN-EVT-004 .* 32 levels", lambda v: post_event(noted(nested(32)), v)),
    "depth 1,000,000": ("INVALID .* 32 levels", lambda v: send("PUT", "/erp/v1/catalogue", nested(10**6).encode(), v)),
    "depth in a frame": ("VSL-PKT-001 .*recursion", lambda v: to_shore(message("x", nested(10**6)), v)),
    "depth in a packet": ("VSL-PKT-001 .*recursion", lambda v: read_packet(manifest(nested(10**6)))),
    "digits": ("FIN-EVT-004 .*digits", lambda v: post_event(noted("9" * 200_000), v)),
    "exponent": ("totalAmount: .* 16 digits", lambda v: put_fee(amount("1e999999999"), v)),
    "negative exponent": ("totalAmount: is finer", lambda v: put_fee(amount("1e-999999999"), v)),
    "exponent out of range": ("out of range", lambda v: put_fee(amount("1e" + "9" * 30), v)),
    "exponent in a whole number": (
        "events.0.attempt: .* integer",
        lambda v: send("POST", BATCH_PATH, b'{"events": [{"body": "", "attempt": 1e999999999}]}', v),
    ),
    "exponent in a duration": (
        "INVALID overlap",
        lambda v: send("POST", "/ops/v1/vessels/{}/rotate-key", b'{"reason": "r", "overlap": 1e999999999}', v),
    ),
    "document": ("VSL-DOC-003 .* 5 MB", lambda v: v.ship.put("report", "r", report("x" * 5 * MB))),
    "attachment": ("VSL-DOC-003 .* 100 MB", large_attachment),
    "frame": ("TOO-LARGE .* 4,194,304", lambda v: send("POST", PATH, bytes(4 * MB + 1), v)),
    "frame in a file": ("VSL-DOC-003 .* 4 MB", lambda v: v.receive_file(b"TLF\1\xff\xff\xff\xff")),
    "request that inflates": ("VSL-DOC-003 .* 6,291,456", lambda v: to_shore(bomb(), v)),
    "reply that inflates": ("VSL-DOC-003 .* 6,291,456", lambda v: to_ship(bomb(), v)),
    "packet that inflates": ("VSL-DOC-003 .* 8,388,608", lambda v: read_packet(bomb())),
    "bill lines": ("sourceIds: .* 2000", lambda v: issue(v.api, [f"INBOUND:{n}:1" for n in range(2001)])),
    "page": ("INVALID limit: .* 1000", lambda v: v.api.get("/ops/v1/cases", limit=1001)),
    "workbook that inflates": ("VSL-DOC-003 .* 30 MB", lambda v: read_lines(inflating_workbook(), "requisition")),
    "faults in a request": ("VSL-PKT-001 .*pieces", lambda v: to_shore(message("pieces", crowd(6 * MB)), v)),
    "faults in a reply": ("VSL-PKT-001 .*pieces", lambda v: to_ship(message("pieces", crowd(6 * MB)), v)),
    "faults in a packet": ("VSL-PKT-001 .*revisions", lambda v: read_packet(manifest(crowd(8 * MB)))),
    "faults in a catalogue": (
        "INVALID items: .* 50000",
        lambda v: send("PUT", "/erp/v1/catalogue", with_raw({"items": "RAW"}, crowd(4 * MB)), v),
    ),
    "faults in a document": ("VSL-DOC-001 .*lines", lambda v: v.ship.put("requisition", "r", {"lines": [{}] * MB})),
    "faults in readings": (
        "VSL-DOC-001 .*values.0: [^;]*$",
        lambda v: v.ship.put("report", "r", report(values=strays())),
    ),
    "unknown fields": ("VSL-DOC-001 .* 400,000 fields", lambda v: v.ship.put("report", "r", report(**strays()))),
}


def main(name, folder):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with closing(Voyage(World(), Path(folder))) as voyage:
        try:
            print(CASES[name][1](voyage))
        except TowlineError as error:
            print(error.code, error)


if __name__ == "__main__":
    main(*sys.argv[1:])
