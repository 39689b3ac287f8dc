"""A ship beside a world, with a link between them that tests can break."""

import io
from contextlib import contextmanager

import httpx

from tests.support.stack import loopback_server, send_as_the_gateway
from tests.support.wires import http_client
from towline.outbound import call
from towline.vessel.protocol import frames, packet
from towline.vessel.protocol.blobs import Blob, Chunk
from towline.vessel.protocol.messages import HEADERS, PATH, Reply, Request
from towline.vessel.protocol.names import checksum_of
from towline.vessel.ship import Ship
from towline.vessel.ship.link import Link
from towline_cli.api import path

LOST = httpx.ReadError("")


def report(text="Замечаний нет", **more):
    return {"kind": "noon", "reportedAt": "2026-08-10T12:00:00Z", "text": text} | more


def requisition(**more):
    return {"lines": [{"description": "Уплотнение", "quantity": 2, "unit": "шт"}]} | more


def stock_line(quantity, unit="pcs", location=None, item="oil"):
    return {"itemId": item, "quantity": quantity, "unit": unit} | ({"location": location} if location else {})


def decision(*lines, **more):
    usual = {"line": 1, "itemId": "SEAL", "method": "purchase"}
    return {"requisitionId": "q", "lines": [usual | line for line in lines or [{}]]} | more


def items_read(world, action):
    before = world.clients["dynamodb"].items_read
    action()
    return world.clients["dynamodb"].items_read - before


def defect(description="Течь"):
    return {"equipmentId": "PUMP-2", "description": description}


def flip(ship, table, column, where, bit=0):
    """Changes one bit of a stored value, as a disk might. Bits are counted from the value's middle."""
    row, kind, data = ship.db.sql(
        f"SELECT rowid, typeof({column}), CAST({column} AS BLOB) FROM {table} WHERE {where}"
    ).fetchone()
    data = bytearray(data)
    data[(len(data) // 2 + bit // 8) % len(data)] ^= 1 << bit % 8
    ship.db.sql(f"UPDATE {table} SET {column} = CAST(? AS {kind}) WHERE rowid = ?", (data, row))


def zero_page(ship, page):
    """Closes the ship, and zeroes a page of its file: by its number, or the first of a table or an index."""
    size, number = (
        ship.db.value("PRAGMA page_size"),
        ship.db.value("SELECT rootpage FROM sqlite_schema WHERE name = ?", page),
    )
    ship.close()
    with ship.db.path.open("r+b") as file:
        file.seek(((number or page) - 1) * size)
        file.write(bytes(size))


class LinkThrough(Link):
    """The ship's link over an httpx client that a test controls. It counts bodies alone."""

    def __init__(self, client):
        super().__init__()
        self._client = client

    def use(self, url):
        self._target = url + PATH

    def post(self, frame, timeouts, most_bytes):
        self.meter.sent += len(frame)
        answer = call(self._client, "POST", self._target, HEADERS, timeouts, frame, frames.MAX_FRAME_BYTES)
        self.meter.received += len(answer.body)
        return answer


class Voyage:
    def __init__(self, world, folder, name="Полярная звезда"):
        self.world, self.folder, self.api = world, folder, world.api
        self.enrolment = world.api.post("/ops/v1/vessels", {"name": name})
        self.id = self.enrolment["vesselId"]
        self.link = http_client(world.tap, "exchange", self._carry)
        self.jobs_run, self.frames, self._ships = True, [], []
        self.ship = self.new_database()

    def _carry(self, request):
        self.frames.append(request.read())
        reply = self.world.serve(request)
        while self.jobs_run and self.world.run_queue("vessel") + self.world.run_queue("erp"):
            pass
        return reply

    def _next_path(self):
        return self.folder / f"{self.id}-{len(self._ships)}.db"

    def new_database(self):
        self._ships.append(Ship.create(self._next_path(), self.enrolment, self.world.clock))
        return self._ships[-1]

    def replace(self):
        self.enrolment = self.api.post(f"/ops/v1/vessels/{self.id}/replace", {"reason": "Disk lost"})

    def copy(self):
        """A backup of the ship as it is now, opened as a ship of its own."""
        self.ship.backup(self._next_path())
        self._ships.append(Ship.open(self._next_path(), self.world.clock))
        return self._ships[-1]

    def close(self):
        for ship in self._ships:
            ship.close()

    def sync(self, ship=None, wait=60, **options):
        return (ship or self.ship).sync(link=LinkThrough(self.link), wait=wait, **options)

    def document_path(self, kind, name):
        return path("/erp/v1/vessels/{}/documents/{}/{}", self.id, kind, name)

    def ashore(self, kind, name):
        return self.api.get(self.document_path(kind, name))

    def all_ashore(self, kind=None):
        return {each["id"]: each for each in self.api.each(f"/erp/v1/vessels/{self.id}/documents", type=kind)}

    def erp_writes(self, kind, name, body):
        return self.api.put(self.document_path(kind, name), body)

    def erp_cancels(self, kind, name, reason="Not needed"):
        return self.api.post(self.document_path(kind, name) + "/cancel", {"reason": reason})

    def erp_attaches(self, kind, name, file_name, data):
        target = self.document_path(kind, name) + path("/attachments/{}", file_name)
        return self.api.data(self.api.raw("PUT", target, data))

    def stock_ashore(self, **query):
        return list(self.api.each(f"/erp/v1/vessels/{self.id}/stock", **query))

    def feed(self):
        return [(each["id"], each["revision"]) for each in self.api.get("/erp/v1/changes", limit=1000)["items"]]

    def attachment(self, kind, name, file_name):
        url = self.api.get(self.document_path(kind, name) + path("/attachments/{}", file_name))["url"]
        return self.world.bucket.get(url[url.index("parcels/") :].partition("?")[0])

    def send_file(self, ship=None, **options):
        (ship or self.ship).send_file(file := io.BytesIO(), **options)
        return file.getvalue()

    def exchange_file(self, data):
        answers = [
            self.link.post(self.enrolment["url"] + PATH, content=frame).content
            for frame in frames.read_file(io.BytesIO(data))
        ]
        frames.write_file(file := io.BytesIO(), answers)
        return file.getvalue()

    def receive_file(self, data, ship=None):
        (ship or self.ship).receive_file(io.BytesIO(data))

    def opened(self, frame, kind=Request):
        return frames.Frame.of(frame, kind).open(kind, [self.enrolment["key"]])[0]

    def post(self, **request):
        """An exchange that the ship's own code would not make."""
        frame = frames.seal(Request(database=self.ship.db.id, room=100_000, **request), self.id, self.enrolment["key"])
        return self.opened(self.link.post(self.enrolment["url"] + PATH, content=frame).content, Reply)

    def packet_of(self, documents, number=900):
        revisions = [
            packet.Revision(type=kind, id=name, number=1, revision_id=self.world.clock.random_id(6))
            for kind, name, _ in documents
        ]
        manifest = packet.Manifest(sender=self.ship.db.id, recipient="shore", number=number, revisions=revisions)
        return packet.form(packet.Packet(manifest, [body for *_, body in documents]))

    def chunk_of(self, data, number=900):
        return Chunk.of(
            Blob(checksum=checksum_of(data), size=len(data), database=self.ship.db.id, number=number), 0, data
        )

    def receipts(self):
        return {entry.receipt.packet: entry.receipt for entry in self.post().log.entries if entry.receipt}


@contextmanager
def served(voyage):
    """The URL at which the voyage's shore answers real HTTP, with the headers that API Gateway adds."""

    def answer(request):
        body = request.rfile.read(int(request.headers["Content-Length"]))
        content = voyage.link.post(voyage.enrolment["url"] + PATH, content=body).content
        send_as_the_gateway(request, content, "application/octet-stream")

    with loopback_server(answer) as url:
        yield url
