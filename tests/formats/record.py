"""`python -m tests.formats.record FOLDER` stores what this release writes, for every later one to open.

A folder that has been released is never recorded again. The vessel's key in it belongs to no real vessel.
"""

import gzip
import json
import sys
from base64 import b64encode
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.billing import issue, settle
from tests.support.fees import adjust, event, publish
from tests.support.vessels import Voyage, defect, report
from tests.support.wires import Crash
from tests.support.world import World
from towline import exact_json

TEXT = "Осмотр и регулировка клапанов, замечаний нет. " * 5


def readings(api, vessel):
    documents = f"/erp/v1/vessels/{vessel}/documents"
    paths = [
        *("/firstleg/v1/inbounds/456/fees/789", "/finance/v1/bills/B", "/finance/v1/bills/B/settlements"),
        *("/finance/v1/suppliers", "/finance/v1/period", "/ops/v1/cases", "/ops/v1/audit", "/ops/v1/tokens"),
        *("/erp/v1/catalogue", documents, f"{documents}/report/closed"),
    ]
    of_tenant = ["/finance/v1/sources", "/finance/v1/reversals"]
    return {path: api.get(path) for path in paths} | {path: api.get(path, tenantId="123") for path in of_tenant}


def _fees(world):
    api = world.api
    world.as_role("finance")
    api.put("/finance/v1/suppliers/S-1", {"name": "港口", "status": "ACTIVE"})
    api.put("/finance/v1/period", {"closedThrough": "2026-01-31"})
    publish(api)
    world.run()
    issue(api, ["INBOUND:789:1"])
    settle(api, 1)
    adjust(api, totalAmount="7")
    world.run()
    for sent in (event(extra={"note": "x"}), event(fee="no-snapshot")):
        world.send(sent)
    api.post("/ops/v1/bulk", {"reason": "A try"})
    world.sweep()
    world.tap.fail("send_message_batch", Crash())
    with suppress(Crash):
        world.send(event(eventVersion=2))
    publish(api, "unsent")


def _vessel(world, voyage):
    ship = voyage.ship
    world.api.put("/erp/v1/catalogue/I-1", {"name": "Болт", "unit": "шт"})
    voyage.erp_writes("defect", "d", defect())
    ship.put("report", "closed", report(TEXT))
    voyage.sync()
    (photo := voyage.folder / "photo").write_bytes(bytes.fromhex(world.clock.random_id(6000)))
    ship.put("report", "stored", report(), attach=[photo])
    voyage.jobs_run = False
    voyage.sync(wait=None, max_bytes=4000)
    ship.put("report", "closed", report(TEXT + "Sent as a difference."))
    file = voyage.send_file()
    ship.put("report", "recorded", report())
    return file


def record(folder):
    world = World()
    with TemporaryDirectory() as scratch, closing(Voyage(world, Path(scratch))) as voyage:
        _fees(world)
        file = _vessel(world, voyage)
        voyage.ship.backup(copy := Path(scratch, "copy.db"))
        stored = {
            "enrolment": voyage.enrolment,
            "tables": {name: list(world.stored(name).items.values()) for name in world.tables},
            "objects": {key: body for (_, key), body in world.clients["s3"].objects.items()},
        }
        seen = readings(world.api, voyage.id) | {"ship": list(voyage.ship.documents())}
        folder.mkdir()
        (folder / "ship.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        (folder / "exchange.tl").write_bytes(file)
        (folder / "shore.json").write_text(json.dumps(stored, default=lambda data: b64encode(data).decode()) + "\n")
        (folder / "readings.json").write_text(exact_json.dumps(seen) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
