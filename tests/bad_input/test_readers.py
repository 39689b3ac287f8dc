"""Whatever a reader is given, it returns or raises a TowlineError; and it reads back what was written."""

import csv
import io
import zlib
from base64 import urlsafe_b64encode
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.bad_input.hostile import damaged, encoded, spoiled
from tests.bad_input.sealing import sealed
from tests.support.fees import Peer, event, snapshot
from tests.support.vessels import Voyage, defect, report, requisition
from tests.support.world import URL, World
from towline import exact_json
from towline.errors import Invalid, TowlineError
from towline.model import Paging
from towline.paging import cursor_at, position_of
from towline.sheets.lines import LINES_FIELD, read_lines
from towline.vessel.protocol import frames, packet
from towline.vessel.protocol.blobs import Blob, Chunk
from towline.vessel.protocol.compression import compress
from towline.vessel.protocol.messages import PATH, Reply, Request
from towline.vessel.protocol.names import as_name, checksum_of
from towline_infra.contracts.openapi import ALL_ROUTES

KEY = as_name(bytes(frames.KEY_BYTES))
FRAME = frames.seal(Request(database="db"), "vessel", KEY)
ATTACHMENT = {"name": "photo", "size": 1, "sha256": "0" * 64}
REVISION = {"id": "r", "number": 1, "revisionId": "A" * 12, "replaces": ["B" * 12], "attachments": []}
LISTS = [route for route in ALL_ROUTES if "cursor" in getattr(route.hints.get("params"), "model_fields", ())]
CSV = b"Description,Qty,Unit,Item ID\nSeal,2.5,pc,A-1\n"


def json_like(value):
    return spoiled(value).map(encoded) | damaged(encoded(value))


def packet_of(manifest, body):
    return bytes([packet.CONTRACT_VERSION, 0]) + compress(encoded(manifest) + b"\n" + encoded(body))


def manifest_of(kind, sender="db", recipient="shore", **more):
    return {"sender": sender, "recipient": recipient, "number": 1, "revisions": [REVISION | {"type": kind} | more]}


def packets_like(manifest, body):
    return (
        st.builds(packet_of, spoiled(manifest), st.just(body))
        | st.builds(packet_of, st.just(manifest), spoiled(body))
        | damaged(packet_of(manifest, body))
    )


def blob_of(data, database):
    return {"checksum": checksum_of(data), "size": len(data), "database": database, "number": 1}


def must_wait(content):
    try:
        packet.read(content, {})
    except Invalid as error:
        return packet.must_wait(error)
    return False


@contextmanager
def new_voyage():
    with TemporaryDirectory() as folder, closing(Voyage(World(), Path(folder))) as voyage:
        yield voyage


@settings(max_examples=200)
@given(json_like(event(sourceHash="hash-1", extra={"note": 1})))
def test_any_event_gets_a_code_of_the_contract(body):
    reply = World().send(body)
    assert reply["http"] < 500
    assert reply["code"] == "200" or reply["code"].startswith("FIN-")


@settings(max_examples=200)
@given(spoiled(snapshot(supplierId="S", supplierName="N", chargeableQuantity=1, containerNo="C", unknown=1)))
def test_any_snapshot_gets_a_verdict_that_can_be_read(dto):
    world = World({"firstleg": {"url": "https://firstleg.example"}}, peer=Peer(dto))
    reply = world.send(event())
    assert reply["http"] == 200
    assert len(world.api.get("/finance/v1/sources", tenantId="123")["items"]) <= 1
    for case in world.cases():
        world.api.get(f"/ops/v1/cases/{case['caseId']}")


@given(damaged(FRAME).filter(FRAME.__ne__))
def test_a_changed_frame_never_opens(data):
    with pytest.raises(TowlineError, check=lambda error: error.code.startswith("VSL-")):
        frames.Frame.of(data, Request).open(Request, [KEY])


@given(st.lists(st.binary(max_size=50), min_size=1, max_size=4), st.data())
def test_frames_and_files_come_back_as_written_and_a_damaged_file_is_refused(chunks, data):
    chunks = tuple(Chunk.of(Blob(checksum=checksum_of(each), size=len(each)), 0, each) for each in chunks)
    request = Request(database="db", chunks=chunks)
    frames.write_file(file := io.BytesIO(), [frames.seal(request, "vessel", KEY)] * 2)

    def read(content):
        return [
            frames.Frame.of(each, Request).open(Request, [KEY])[0] for each in frames.read_file(io.BytesIO(content))
        ]

    assert read(file.getvalue()) == [request] * 2
    with suppress(TowlineError):
        assert read(data.draw(damaged(file.getvalue()))) in ([request], [request] * 2)


@given(packets_like(manifest_of("report", attachments=[ATTACHMENT]), report()))
def test_a_packet_is_refused_or_can_be_formed_again(data):
    try:
        read = packet.read(data, {})
    except Invalid as error:
        assert error.code.startswith("VSL-PKT-")
    else:
        assert packet.read(packet.form(read), {}) == read


@settings(max_examples=150)
@given(st.data())
def test_the_shore_outlives_any_sealed_request(data):
    with new_voyage() as voyage:
        database, manifest = voyage.ship.db.id, manifest_of("requisition", voyage.ship.db.id, attachments=[ATTACHMENT])
        voyage.erp_writes("defect", "d", defect())
        erp = voyage.post().log.entries[0].erp.checksum
        in_packet = data.draw(st.booleans())
        content = data.draw(packets_like(manifest, requisition())) if in_packet else packet_of(manifest, requisition())
        progress = {"position": 0, "tag": "", "applied": 0, "unapplied": [1]}
        request = {
            "database": database,
            "log": progress,
            "catalogue": progress,
            "pieces": [blob_of(content, database) | {"offset": 0, "length": len(content)}],
            "wants": [{"checksum": erp, "offset": 0, "catalogue": False}],
            "rejections": [{"packet": erp, "results": "R", "reasons": {"0": "No"}, "refusal": None}],
            "room": 10_000,
            "open": 1,
            "types": "",
        }
        line = encoded(request if in_packet else data.draw(spoiled(request)))
        frame = sealed(compress(line + b"\n" + content), Request, voyage.enrolment)
        assert voyage.link.post(URL + PATH, content=frame).status_code < 500
        assert not voyage.world.messages("vessel") or must_wait(content)
        voyage.all_ashore()
        voyage.feed()
        voyage.api.get("/ops/v1/vessels")


@settings(max_examples=150)
@given(st.data())
def test_the_ship_outlives_any_sealed_reply(data):
    with new_voyage() as voyage:
        ship, manifest = voyage.ship, manifest_of("defect", "erp", voyage.id)
        ship.put("report", "r", report())
        ship.exchange.pack()
        [own] = ship.exchange.request(10_000).chunks
        in_packet = data.draw(st.booleans())
        content = data.draw(packets_like(manifest, defect())) if in_packet else packet_of(manifest, defect())
        entries = [
            {"tag": "a", "erp": blob_of(content, "erp")},
            {"tag": "b", "receipt": {"packet": own.checksum, "results": "R", "reasons": {"0": "No"}}},
        ]
        reply = {
            "database": ship.db.id,
            "log": {"after": {"position": 0, "tag": ""}, "entries": entries, "landmarks": None},
            "pieces": [blob_of(content, "erp") | {"offset": 0, "length": len(content)}],
            "held": {own.checksum: [[0, 1]]},
            "damaged": [own.checksum],
            "types": {"log_book": {"owner": "ship", "schema": {"type": "object"}}},
        }
        line = encoded(reply if in_packet else data.draw(spoiled(reply)))
        frames.write_file(file := io.BytesIO(), [sealed(compress(line + b"\n" + content), Reply, voyage.enrolment)])
        with suppress(TowlineError):
            voyage.receive_file(file.getvalue())
        ship.status()
        voyage.send_file()
        assert [each.id for each in ship.documents() if each.type == "report"] == ["r"]


@given(st.text(min_size=1, max_size=200))
def test_a_cursor_gives_its_position_back(position):
    assert position_of(Paging(cursor=cursor_at(position))) == position


def cursors(vessel_id):
    marks = json_like({vessel_id: [1, "", 1]}).map(lambda text: urlsafe_b64encode(zlib.compress(text)).decode())
    positions = st.text() | st.sampled_from(["#", "\0", "0", "9" * 400, "x" * 1000, "x" * 1024, "🚢" * 256])
    return st.text() | positions.map(cursor_at) | marks


@pytest.mark.parametrize("route", LISTS, ids=lambda route: route.path)
@settings(max_examples=30)
@given(data=st.data())
def test_any_cursor_gives_a_page_or_is_called_invalid(filled, route, data):
    world, known = filled
    query = {"tenantId": known["tenantId"]} if "tenant_id" in route.hints["params"].model_fields else {}
    run_id = "runId" in route.path and world.api.post("/ops/v1/reconcile")["run"]["runId"]
    try:
        page = world.api.get(
            route.path.format(**known, runId=run_id), cursor=data.draw(cursors(known["vesselId"])), **query
        )
    except Invalid as error:
        assert "cursor" in str(error)
    else:
        assert "nextCursor" in page


@given(st.booleans(), st.text())
def test_any_cursor_of_a_reconciliation_goes_on_or_is_called_invalid(filled, known, place):
    api = filled[0].api
    run_id = api.post("/ops/v1/reconcile")["run"]["runId"] if known else "other"
    with suppress(Invalid):
        assert "checked" in api.post("/ops/v1/reconcile", {"cursor": cursor_at(f"{run_id} {cursor_at(place)}")})


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def workbook():
    book = Workbook()
    for row in csv.reader(CSV.decode().splitlines()):
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@settings(max_examples=300)
@given(
    damaged(CSV)
    | damaged(workbook())
    | spoiled(list(csv.reader(CSV.decode().splitlines())))
    .filter(lambda rows: all(isinstance(row, list) for row in rows))
    .map(as_csv),
    st.sampled_from(list(LINES_FIELD)),
    st.none() | st.sampled_from(["utf-16", "utf-7", "cp1251", "idna", "hex", "undefined", "\0"]),
)
def test_any_spreadsheet_gives_lines_that_can_be_stored_or_is_refused(data, kind, encoding):
    with suppress(TowlineError):
        lines = read_lines(data, kind, encoding=encoding)
        assert exact_json.loads(encoded(lines)) == lines
