"""The local stack's state as the first release left it, with work unfinished. Its tokens open nothing else."""

import gzip
from pathlib import Path

import httpx

from tests.support.billing import bill_of, pool
from tests.support.fees import publish, statuses
from tests.support.stack import local_stack, loopback_server
from towline_cli.checks import until
from towline_cli.operations import reconciled


def erp(request):
    request.rfile.read(int(request.headers["Content-Length"]))
    request.send_response(204)
    request.end_headers()


def test_a_released_data_folder_opens_and_its_work_finishes(tmp_path):
    (tmp_path / "state.db").write_bytes(
        gzip.decompress(Path(__file__).with_name("stack-1").joinpath("state.db.gz").read_bytes())
    )
    settings = {"retry": {"delays": [1]}, "source": {"retention": 10**10}}
    with loopback_server(erp) as url, local_stack(tmp_path, settings | {"erp": {"url": url}}) as stack:
        api = stack.api
        assert (bill_of(api)["outstanding"], pool(api)) == ("500.00", ["INBOUND:open:1"])
        [vessel] = api.each("/erp/v1/vessels")
        report = f"/erp/v1/vessels/{vessel['vesselId']}/documents/report/r"
        until("the ERP's verdict", lambda: api.get(report)["receipt"] == {"state": "APPLIED", "message": None})
        assert httpx.get(api.get(f"{report}/attachments/photo")["url"], trust_env=False).content == b"photo" * 100
        assert [
            each["count"] for each in api.get("/ops/v1/status")["waiting"] if each["state"] == "PENDING_SOURCE"
        ] == [1]
        publish(api, "waiting")
        until("the waiting event", lambda: statuses(api, "waiting") == {1: "AVAILABLE"})
        assert [case["code"] for case in api.each("/ops/v1/cases", status="OPEN")] == ["FIN-EVT-003"]
        assert reconciled(api)["differences"] == []
