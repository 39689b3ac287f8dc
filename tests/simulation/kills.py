"""The real local stack and real ships, killed at random. `python -m tests.simulation.kills [SEED]` is the full run."""

import json
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.documents import Documents
from tests.support.fees import adjust, publish, void
from tests.support.stack import TOWLINE
from towline.errors import Unavailable
from towline.vessel.ship import Ship
from towline_cli.api import Api
from towline_cli.checks import until
from towline_cli.operations import reconciled

PATIENCE_SECONDS = 180
SETTINGS = {"retry": {"delays": [1], "max_attempts": 1000}}


class Stack:
    def __init__(self, folder):
        self.folder, self.kills = folder, 0
        (folder / "settings.json").write_text(json.dumps(SETTINGS))
        self.start()

    def start(self):
        (address := self.folder / "stack/local.json").unlink(missing_ok=True)

        def launch():
            """The killed stack's emulator may hold the folder a moment longer."""
            command = [
                TOWLINE,
                "up",
                "--data",
                address.parent,
                "--port",
                "0",
                "--config",
                self.folder / "settings.json",
            ]
            self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            until("the stack", lambda: address.exists() or self.process.poll() is not None, seconds=PATIENCE_SECONDS)
            return address.exists()

        until("a start", launch)
        local = json.loads(address.read_text())
        self.api = Api(local["url"], local["adminToken"])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.kills += 1

    def insist(self, command):
        def tried():
            with suppress(Unavailable):
                return [command(self.api)]

        return until("an answer", tried, seconds=PATIENCE_SECONDS)[0]


def _fee(stack, number):
    """Returns what Finance must hold of it in the end."""
    fee = f"f{number}"
    stack.insist(lambda api: publish(api, fee, totalAmount=f"{number + 1}.00"))
    if number % 10 == 3:
        stack.insist(lambda api: adjust(api, fee, totalAmount="7.77"))
        return {fee: "7.77"}
    if number % 10 == 7:
        stack.insist(lambda api: void(api, fee))
        return {}
    return {fee: f"{number + 1}.00"}


def _sail(stack, path, seed, over):
    """Writes and syncs through commands that are killed at random. Returns how many were."""
    chance, documents, kills = random.Random(seed), Documents(seed), 0
    while True:
        lines = "\n".join(json.dumps({"type": k, "id": i, "body": b}, default=str) for k, i, b in documents.mixed(10))
        for arguments in (["import", "-"], ["sync", "--url", stack.api.url]):
            command = [TOWLINE, "ship", *arguments, "--db", path]
            try:
                subprocess.run(command, input=lines.encode(), capture_output=True, timeout=chance.uniform(0.3, 3))
            except subprocess.TimeoutExpired:
                kills += 1
        if over.wait(chance.uniform(0, 3)):
            return kills


def run(folder, seed, fees, ships, seconds_between_kills):
    chance, stack, over = random.Random(seed), Stack(folder), threading.Event()
    try:
        paths = [folder / f"ship-{number}.db" for number in range(ships)]
        for path in paths:
            with Ship.create(path, stack.api.post("/ops/v1/vessels", {"name": path.stem})) as ship:
                ship.put_many((kind, f"first-{name}", body) for kind, name, body in Documents(seed).mixed(10))
        with ThreadPoolExecutor(ships) as fleet, ThreadPoolExecutor(4) as clients:
            voyages = [fleet.submit(_sail, stack, path, seed + n, over) for n, path in enumerate(paths)]
            work = [clients.submit(_fee, stack, number) for number in range(fees)]
            try:
                while not stack.kills or not all(each.done() for each in work):
                    time.sleep(chance.uniform(0.2, 2 * seconds_between_kills))
                    stack.kill()
                    stack.start()
            finally:
                over.set()
        wanted = {fee: amount for each in work for fee, amount in each.result().items()}
        documents = sum(_assert_converged(stack.api, path) for path in paths)
        until("the backlog", lambda: stack.api.get("/ops/v1/status")["oldest"] is None, seconds=PATIENCE_SECONDS)
        pool = [(each["feeId"], each["totalAmount"]) for each in stack.api.each("/finance/v1/pool", tenantId="123")]
        assert sorted(pool) == sorted(wanted.items())
        assert (reconciled(stack.api)["differences"], stack.api.get("/ops/v1/status")["openCases"]) == ([], 0)
        return {
            "fees": fees,
            "documents": documents,
            "stack kills": stack.kills,
            "ship kills": sum(each.result() for each in voyages),
        }
    finally:
        stack.process.terminate()
        stack.process.wait()


def _assert_converged(api, path):
    with Ship.open(path) as ship:
        assert ship.sync(api.url, wait=PATIENCE_SECONDS).done
        aboard = {(each.type, each.id): each.body for each in ship.documents()}
        ashore = list(api.each(f"/erp/v1/vessels/{ship.status().vessel_id}/documents"))
    assert {(each["type"], each["id"]): each["body"] for each in ashore} == aboard
    assert len(aboard) % 10 == 0, "an import is all or nothing"
    return len(aboard)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(run(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1, fees=2000, ships=5, seconds_between_kills=6))
