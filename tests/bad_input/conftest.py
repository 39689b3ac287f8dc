from contextlib import closing

import pytest

from tests.support.billing import issue, settle
from tests.support.fees import DRAFT, TENANT, adjust, event, publish
from tests.support.vessels import Voyage, report
from tests.support.world import World


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A world with something of every kind in it, and the values by which a request names those things."""
    world = World()
    api = world.api
    event_id = publish(api)
    publish(api, parents="containers")
    world.run()
    issue(api, ["INBOUND:789:1"])
    settle(api, 1)
    adjust(api, totalAmount="7")
    publish(api, "unbilled")
    world.run()
    world.send(event(extra={"note": "other content"}))
    api.put("/erp/v1/catalogue/r", {"name": "Seal", "unit": "pc"})
    folder = tmp_path_factory.mktemp("ship")
    (photo := folder / "photo").write_bytes(b"pixels")
    with closing(Voyage(world, folder)) as voyage:
        voyage.ship.put("report", "r", report(), attach=[photo])
        voyage.sync()
    known = DRAFT | {
        "parentId": "456",
        "feeId": "789",
        "feeVersion": 1,
        "eventId": event_id,
        "sourceId": "INBOUND:789:2",
        "sourceIds": ["INBOUND:unbilled:1"],
        "tenantId": TENANT,
        "billId": "B",
        "settlementId": "S",
        "paymentId": "S",
        "refundId": "R",
        "caseId": world.cases()[0]["caseId"],
        "vesselId": voyage.id,
        "type": "report",
        "id": "r",
        "through": "2026-12-31",
        "bulkId": api.post("/ops/v1/bulk", {"reason": "Why", "dryRun": True})["bulkId"],
        "tokenId": api.post("/ops/v1/tokens", {"name": "spare", "role": "erp"})["tokenId"],
    }
    return world, known
