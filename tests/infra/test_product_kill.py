"""`towline up` itself, killed in the middle of its work."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx
import psutil

from tests.infra.probing import alive, eventually

KILL_AFTER_APPROVALS = 15
DRAFT = {
    "tenantId": "tenant-1",
    "customerId": "customer-1",
    "customerName": "Северный порт",
    "feeItemId": "item-1",
    "feeItemCode": "HANDLING",
    "feeItemName": "装卸费",
    "direction": "RECEIVABLE",
    "businessDate": "2026-03-02",
    "currency": "USD",
    "totalAmount": "600.00",
}


@contextmanager
def towline_up(folder: Path):
    address = folder / "local.json"
    address.unlink(missing_ok=True)
    command = [Path(sys.executable).with_name("towline"), "up", "--data", folder, "--port", "0"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    try:
        eventually(lambda: address.exists() or process.poll() is not None)
        local = json.loads(address.read_text())
        headers = {"Authorization": f"Bearer {local['adminToken']}"}
        with httpx.Client(base_url=local["url"], headers=headers, trust_env=False, timeout=30) as http:
            yield process, local, http
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait(30)


def approve_until_cut_off(http: httpx.Client, acknowledged: list[str]) -> None:
    with suppress(httpx.TransportError):
        for fee in map(str, count()):
            http.put(f"/firstleg/v1/inbounds/1/fees/{fee}", json=DRAFT)
            if http.post(f"/firstleg/v1/inbounds/1/fees/{fee}/approve").json()["code"] == "200":
                acknowledged.append(fee)


def test_every_acknowledged_fee_reaches_finance_once_after_a_kill(tmp_path):
    acknowledged: list[str] = []
    with towline_up(tmp_path) as (process, before, http):
        writer = threading.Thread(target=approve_until_cut_off, args=(http, acknowledged))
        writer.start()
        eventually(lambda: len(acknowledged) >= KILL_AFTER_APPROVALS)
        family = process.children(recursive=True)
        process.kill()
        writer.join()
        eventually(lambda: not alive(family))

    with towline_up(tmp_path) as (_, after, http):

        def in_pool() -> list[str]:
            sources = http.get("/finance/v1/sources", params={"tenantId": DRAFT["tenantId"], "limit": 100})
            return [source["feeId"] for source in sources.json()["data"]["items"]]

        assert after == before
        eventually(lambda: set(acknowledged) <= set(in_pool()))
        fees = in_pool()
        assert len(fees) == len(set(fees))
