"""The ship's commands against the real template, with bytes counted at the socket."""

import json
import os
import random
import shlex
import subprocess
import sys
import threading
from functools import partial

import httpx
import pytest

from tests.benchmarks.documents import Documents
from tests.benchmarks.link_baselines import baseline_shore, one_by_one
from tests.support.stack import local_stack, loopback_server, towline
from tests.support.vessels import report, requisition, zero_page
from towline.vessel.ship import Ship
from towline_cli.checks import until
from towline_cli.demo.link import Link


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with local_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


@pytest.fixture
def run(stack, tmp_path):
    run = partial(towline, cwd=tmp_path, env=stack.environment)
    run("vessel", "add", "Аврора", "--out", "enrolment.json")
    run("ship", "init", "--enrolment", "enrolment.json")
    return run


def test_a_backlog_closes_in_a_tenth_of_the_bytes_and_silence_costs_under_a_kilobyte(stack, tmp_path):
    documents = Documents(seed=3).mixed(200)
    with baseline_shore() as url, Link(url) as baseline:
        one_by_one(baseline.url, documents)
    enrolment = stack.api.post("/ops/v1/vessels", {"name": "Аврора"})
    with Link(stack.url) as link, Ship.create(tmp_path / "ship.db", enrolment) as ship:
        ship.put_many(documents)
        assert ship.sync(link.url, wait=120).open == 0
        assert link.bytes_carried * 10 <= baseline.bytes_carried
        link.bytes_carried = 0
        assert (ship.sync(link.url).requests, link.bytes_carried < 1000) == (1, True)


def test_every_byte_value_survives_the_gateway_in_pieces_and_comes_down_from_s3(stack, run, tmp_path):
    (tmp_path / "все байты.bin").write_bytes(data := bytes(range(256)) + random.Random(1).randbytes(400_000))
    run("ship", "put", "report", "r", "-", "--attach", "все байты.bin", stdin=json.dumps(report()))
    run("ship", "sync", "--wait", 120)
    vessel = run("ship", "status", "--json")["vesselId"]
    url = stack.api.get(f"/erp/v1/vessels/{vessel}/documents/report/r/attachments/все байты.bin")["url"]
    assert httpx.get(url, trust_env=False).content == data
    run("ship", "get", "report", "r", "--attachment", "все байты.bin", "copy.bin")
    assert (tmp_path / "copy.bin").read_bytes() == data


def test_the_exchange_works_as_files(run):
    lines = [json.dumps({"type": "report", "id": name, "body": report()}) for name in "ab"]
    assert "line 3" in run("ship", "import", "-", stdin="\n".join([*lines, "{}"]), code=1)
    assert run("ship", "import", "-", "--json", stdin="\ufeff" + "\r\n\r\n".join(lines)) == {
        "written": 2,
        "unchanged": 0,
        "revived": 0,
        "stillCancelled": 0,
    }
    run("ship", "send-file", "out.tl")
    run("vessel", "exchange", "out.tl", "in.tl")
    assert run("ship", "receive-file", "in.tl", "--json")["open"] == 0
    run("ship", "backup", "copy.db")
    assert [each["state"] for each in run("ship", "list", "--db", "copy.db", "--json")["items"]] == ["APPLIED"] * 2


def test_refusals_name_their_cause_and_exit_as_documented(run):
    assert "never overwritten" in run("ship", "init", "--enrolment", "enrolment.json", code=1)
    assert "the ERP" in run("ship", "put", "defect", "d", "-", stdin="{}", code=1)
    assert "price" in run("ship", "put", "requisition", "q", "-", stdin=json.dumps(requisition(price=1)), code=1)
    assert "no ship's database" in run("ship", "status", "--db", "enrolment.json", code=1)
    assert "not overwritten" in run("ship", "send-file", "ship.db", code=1)
    with Link() as link:
        pass  # its port is closed now
    assert "is down" in run("ship", "sync", "--url", link.url, code=3)
    run("vessel", "revoke", run("ship", "status", "--json")["vesselId"])
    assert "revoked" in run("ship", "sync", code=1)


def test_a_damaged_database_is_noticed_restored_and_loses_nothing(run, tmp_path):
    run("ship", "backup", "good.db")
    run("ship", "put", "report", "never-sent", "-", stdin=json.dumps(report()))
    zero_page(Ship.open(tmp_path / "ship.db"), "confirmed")
    assert run("ship", "status", "--json")["alerts"] == ["FILE_DAMAGED"]
    assert "No backup was made" in run("ship", "backup", "bad.db", code=1)
    assert "ship restore" in run("ship", "check", code=1)
    said = run("ship", "restore", "good.db")
    assert ("report never-sent" in said, (tmp_path / "bad.db").exists()) == (True, False)
    said = run("ship", "restore", "good.db")
    assert ("report never-sent" in said, run("ship", "status", "--json")["alerts"]) == (True, ["NOT_RECOVERED"])
    run(*shlex.split(said.partition("run: towline")[2].splitlines()[0]))
    run("ship", "sync", "--wait", 120)
    assert run("ship", "get", "report", "never-sent", "--json")["state"] == "APPLIED"
    assert run("ship", "check", "--json")["troubles"] == []


def test_a_ship_loads_no_aws_package():
    script = "import sys, towline_cli.ship, towline.vessel.ship.sync, towline.vessel.ship.files; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "sqlite3" in loaded
    assert not [name for name in loaded if name.startswith(("boto", "aws_", "ministack"))]


def test_a_post_on_which_the_erp_hangs_keeps_no_other_document_from_its_receipt(tmp_path):
    over = threading.Event()

    def erp(request):
        if json.loads(request.rfile.read(int(request.headers["Content-Length"])))["id"] != "z":
            over.wait()
        request.send_response(204)
        request.end_headers()

    with (
        loopback_server(erp) as url,
        local_stack(tmp_path / "stack", {"erp": {"url": url}}) as stack,
        Ship.create(tmp_path / "ship.db", stack.api.post("/ops/v1/vessels", {"name": "A"})) as ship,
    ):
        ship.put_many(("report", name, report()) for name in "abcz")
        try:
            until("z's receipt", lambda: ship.sync() and ship.get("report", "z").state == "APPLIED")
            assert stack.api.get("/ops/v1/status")["retrying"] == 0  # no post has timed out yet
        finally:
            over.set()
        assert ship.sync(wait=60).done


def test_both_ends_watch_a_mail_clients_folders(stack, tmp_path):
    enrolment = stack.api.post("/ops/v1/vessels", {"name": "Почтовая"})
    (photo := tmp_path / "photo.jpg").write_bytes(os.urandom(50_000))
    with Ship.create(tmp_path / "ship.db", enrolment) as ship:
        ship.put("report", "r", report(), attach=[photo])
    aboard, to_shore, to_ship = (tmp_path / name for name in ("aboard", "to-shore", "to-ship"))
    for folder in (aboard, to_shore, to_ship):
        folder.mkdir()
    ship_looks = "ship", "watch", "--once", "--split", 20_000, "--incoming", aboard, "--outgoing", to_shore
    towline(*ship_looks, cwd=tmp_path)
    assert len(list(to_shore.iterdir())) == 3
    (to_shore / "signature.png").write_bytes(b"PNG")
    os.utime(to_shore / "signature.png", (0, 0))
    (to_shore / "half.tl").write_bytes(b"TLF\x01\x00")
    shore_looks = "vessel", "watch", "--once", "--incoming", to_shore, "--outgoing", to_ship
    assert "Refused" in towline(*shore_looks, env=stack.environment, code=1)
    assert sorted(each.name for each in to_shore.rglob("[!.]*")) == ["half.tl", "refused", "signature.png"]
    for answer in (to_ship / enrolment["vesselId"]).iterdir():
        answer.rename(aboard / answer.name)
    towline(*ship_looks, cwd=tmp_path)
    status = towline("ship", "status", "--json", cwd=tmp_path)
    assert (status["bytesToSend"], status["open"], list(aboard.glob("*.tl"))) == (0, 0, [])
    assert "not overwritten" in towline("ship", "send-file", photo, cwd=tmp_path, code=1)
    assert "photo.jpg: This is not" in towline("ship", "receive-file", photo, cwd=tmp_path, code=1)
