from decimal import Decimal

import pytest

from tests.support.fees import DRAFT, adjust, fee_path, inbox_record, outbox, publish, sources, statuses, void
from tests.support.refusals import refused
from tests.support.wires import WRITES, Crash
from tests.support.world import SERVICE, World
from towline import exact_json
from towline.firstleg.outbox import OutboxItem
from towline.store.records import from_item


def internal(world, ending, **address):
    answer = world.api.raw("GET", f"/internal{fee_path(**address)}/{ending}", headers=SERVICE)
    return answer.status, answer.json_object()


def envelopes(world):
    return [exact_json.loads(from_item(OutboxItem, item).envelope) for item in world.stream_records()]


def test_a_fees_life_is_stored_with_one_event_for_each_step(clients):
    api = World(clients=clients).api
    api.put(fee_path(), DRAFT | {"totalAmount": 1})
    assert (api.get(fee_path())["versions"], outbox(api)) == ([], [])
    assert publish(api) == "FIRSTLEG_FEE:INBOUND:456:789:1:FIRSTLEG_FEE_PUBLISHED"
    assert void(api)["eventId"] == "FIRSTLEG_FEE:INBOUND:456:789:1:FIRSTLEG_FEE_VOIDED"
    assert (
        adjust(api, totalAmount=Decimal("640.5"))["eventId"] == "FIRSTLEG_FEE:INBOUND:456:789:2:FIRSTLEG_FEE_ADJUSTED"
    )
    versions = [(each["publicationStatus"], each["totalAmount"]) for each in api.get(fee_path())["versions"]]
    assert (versions, outbox(api)) == ([("VOIDED", "600.00"), ("PUBLISHED", "640.50")], [("PENDING", 0, None)] * 3)


def test_each_command_repeats_with_its_first_result_even_after_later_ones(world):
    commands = [publish, lambda api: adjust(api, totalAmount="7"), lambda api: void(api, version=2)]
    first = [command(world.api) for command in commands]
    adjust(world.api, version=2)
    assert [command(world.api) for command in commands] == first
    assert adjust(world.api, totalAmount=7) == first[1]
    assert len(outbox(world.api)) == 4


@pytest.mark.parametrize("committed", [False, True])
def test_a_version_and_its_event_commit_together(world, committed):
    world.api.put(fee_path(), DRAFT)
    world.tap.fail(WRITES, Crash(), after=committed)
    with pytest.raises(Crash):
        world.api.post(f"{fee_path()}/approve")
    assert len(world.api.get(fee_path())["versions"]) == len(world.stream_records()) == committed


def test_a_command_on_an_outdated_version_is_refused(world):
    world.api.put(fee_path(), DRAFT)
    with refused("FL-FEE-002", "draft"):
        void(world.api)
    publish(world.api)
    world.tap.meanwhile(WRITES, lambda: adjust(world.api, totalAmount="7"))
    for command in (
        lambda: adjust(world.api, totalAmount="8"),
        lambda: adjust(world.api, version=5),
        lambda: void(world.api),
        lambda: world.api.put(fee_path(), DRAFT | {"totalAmount": "9"}),
    ):
        with refused("FL-FEE-002", "version 2"):
            command()
    assert len(outbox(world.api)) == 2


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[(field, None) for field in DRAFT],
        *[("totalAmount", bad) for bad in (0, "-1", "0.001", "abc")],
        ("tenantId", 123),
        ("tenantId", "another"),
        ("inboundId", "another"),
        ("customerName", "x" * 257),
        ("actualVolumeCbm", "-1"),
        ("totalAmout", "1"),
    ],
)
def test_invalid_input_is_refused_by_name_in_a_draft_and_in_an_adjustment(world, field, value):
    world.api.put(fee_path(), DRAFT)
    with refused("FL-FEE-001", field):
        world.api.put(fee_path(), DRAFT | {field: value})
    publish(world.api)
    with refused("FL-FEE-001", field):
        adjust(world.api, **{field: value})
    assert len(outbox(world.api)) == 1


def test_a_fee_keeps_its_parent_and_its_id_may_recur_under_the_other_type(world):
    publish(world.api)
    with refused("FL-FEE-001", "inboundId"):
        publish(world.api, parent="457")
    with refused("NOT-FOUND"):
        world.api.post(f"{fee_path(parent='457')}/approve")
    publish(world.api, parents="containers", totalAmount="5")
    world.run()
    found = {source["sourceId"]: source["totalAmount"] for source in sources(world.api)}
    assert found == {"INBOUND:789:1": "600.00", "CONTAINER:789:1": "5.00"}


def test_sequence_rises_for_each_parent_across_its_fees(world):
    world.api.put(fee_path("a"), DRAFT)
    world.tap.meanwhile("transact_write_items", lambda: publish(world.api, "b"))
    world.api.post(f"{fee_path('a')}/approve")
    publish(world.api, "c", parent="457")
    void(world.api, "a")
    assert [(each["aggregateId"], each["sequence"]) for each in envelopes(world)] == [
        ("456", 1),
        ("456", 2),
        ("457", 1),
        ("456", 3),
    ]


def test_ids_of_any_script_or_with_separators_stay_apart_all_the_way(world):
    pairs = [("a:b", "c"), ("a", "b:c"), ("a/b", "费 用#1%2F?"), ("..", "."), ("#" * 128, "\\" * 128), ("😀", "я")]
    event_ids = [publish(world.api, fee, parent) for parent, fee in pairs]
    world.run()
    assert [inbox_record(world.api, event_id)["sourceId"] for event_id in event_ids] == [
        f"INBOUND:{fee}:1" for _, fee in pairs
    ]


def test_the_snapshot_route_serves_any_version_and_404_for_none(world):
    world.api.put(fee_path(), DRAFT)
    assert internal(world, "source-snapshot")[0] == 404
    publish(world.api)
    adjust(world.api, totalAmount="7", chargeableQuantity=Decimal("1.250"))
    first, current = (internal(world, f"source-snapshot{query}")[1]["data"] for query in ("?feeVersion=1", ""))
    assert (first["publicationStatus"], current["feeVersion"], current["chargeableQuantity"]) == (
        "PUBLISHED",
        2,
        "1.25",
    )
    void(world.api, version=2)
    assert internal(world, "source-snapshot")[1]["data"] == current | {"publicationStatus": "VOIDED"}
    assert first["sourceHash"] != current["sourceHash"]
    assert (
        internal(world, "source-snapshot?feeVersion=3")[0] == internal(world, "source-snapshot", parent="1")[0] == 404
    )


def test_another_tenants_publication_looks_like_no_fee(world):
    publish(world.api)
    assert internal(world, "publication?tenantId=123")[1]["data"]["publicationStatus"] == "PUBLISHED"
    theirs, nobodys = (internal(world, "publication?tenantId=9", fee=fee) for fee in ("789", "none"))
    assert (theirs[0], theirs[1] | {"traceId": ""}) == (nobodys[0], nobodys[1] | {"traceId": ""})


def test_the_roll_out_settings_send_the_older_name_and_hold_changes_until_lifted():
    world = World({"rollout": {"legacy_event_name": True, "hold_changes": True}})
    assert publish(world.api).endswith(":FIRSTLEG_FEE_SENT")
    adjust(world.api, totalAmount="7")
    world.run(after=3600)
    world.sweep(restart=True)
    assert (outbox(world.api)[1], statuses(world.api)) == (("HELD", 0, None), {1: "AVAILABLE"})
    world.configure({})
    world.sweep()
    assert statuses(world.api) == {1: "SUPERSEDED", 2: "AVAILABLE"}
