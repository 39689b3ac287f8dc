"""No restore revives a token or a vessel's key."""

import pytest

from tests.support.refusals import refused
from tests.support.restores import confirm, lost_to_a_restore
from towline_cli.audit import verified


def test_a_revoked_token_is_revoked_again(world):
    token = world.api.post("/ops/v1/tokens", {"name": "gone", "role": "operator"})
    with lost_to_a_restore(world, "access"):
        world.api.post(f"/ops/v1/tokens/{token['tokenId']}/revoke", {})
    world.sweep()
    with refused("UNAUTHENTICATED"):
        world.client(token["token"]).get("/ops/v1/me")
    assert [case["code"] for case in world.cases()] == ["RESTORED-ACCESS"]
    confirm(world)
    assert verified(world.api)["sound"]


@pytest.mark.parametrize("change", ["revoke", "rotate-key", "replace"])
def test_a_key_that_was_meant_to_end_is_revoked(world, change):
    changed, _ = (world.api.post("/ops/v1/vessels", {"name": name})["vesselId"] for name in ("Alfa", "Bravo"))
    with lost_to_a_restore(world, "fleet"):
        world.api.post(f"/ops/v1/vessels/{changed}/{change}", {"reason": "Lost"})
    world.sweep()
    assert {each["name"]: each["revoked"] for each in world.api.each("/ops/v1/vessels")} == {
        "Alfa": True,
        "Bravo": False,
    }
    assert ([case["code"] for case in world.cases()], verified(world.api)["sound"]) == (["RESTORED-FLEET"], False)
    confirm(world)
    assert verified(world.api)["sound"]
