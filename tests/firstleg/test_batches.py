"""Many changes at once, the list of fees, and what follows from a relay's reports."""

import pytest

from tests.support.fees import DRAFT, fee_path, message, publish, statuses
from towline.errors import Forbidden, Invalid


def send(api, *changes, **options):
    return api.post("/firstleg/v1/fee-changes", {"changes": changes} | options)["results"]


def outcomes(api, *changes, **options):
    return [each["status"] for each in send(api, *changes, **options)]


def listed(api, **query):
    return [each["feeId"] for each in api.each("/firstleg/v1/fees", limit=2, **query)]


def test_each_change_has_its_own_result_and_a_repeat_is_harmless(world):
    changes = [message(version=2, totalAmount="7"), message(action="void"), message(), message("early", 3), {}]
    assert outcomes(world.api, *changes, dryRun=True) == ["APPLIED"] * 3 + ["WAITING", "REFUSED"]
    assert listed(world.api) == []
    first, second = send(world.api, *changes), send(world.api, *changes)
    assert [each["status"] for each in second] == ["REPEATED"] * 3 + ["WAITING", "REFUSED"]
    assert [each["eventId"] for each in first] == [each["eventId"] for each in second]
    world.run()
    assert (statuses(world.api)[2], len(world.api.get(fee_path())["events"]), world.cases()) == ("AVAILABLE", 3, [])


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        (message(totalAmount="1"), "FL-FEE-002", "another totalAmount"),
        (message(version=2, totalAmount="8"), "FL-FEE-002", "other content"),
        (message(action="void"), "FL-FEE-002", "at version 2"),
        (message(version=3, tenantId="other"), "FL-FEE-001", "tenant never changes"),
        (message(parent="other"), "FL-FEE-001", "another parent"),
        (message("new", totalAmount="0.001"), "FL-FEE-001", "nothing is rounded"),
        (message("new") | {"containerId": "c"}, "FL-FEE-001", "either inboundId or containerId"),
        (message(version=3) | {"reason": None}, "FL-FEE-001", "reason: needed"),
    ],
)
def test_the_single_commands_rules_hold(world, change, code, cause):
    send(world.api, message(), message(version=2, totalAmount="7"))
    refused, beside = send(world.api, change, message("beside"))
    assert (refused["status"], refused["code"], beside["status"]) == ("REFUSED", code, "APPLIED")
    assert cause in refused["message"]


def test_an_adjustment_is_the_whole_fee_so_a_field_that_it_lacks_is_cleared(world):
    send(world.api, message(orderId="o"), message(version=2))
    assert [each["orderId"] for each in world.api.get(fee_path())["versions"]] == ["o", None]


def test_a_batch_has_a_limit_and_says_what_it_had_no_time_for(world):
    many = [message(f"f{number}") for number in range(201)]
    with pytest.raises(Invalid, match="at most 200"):
        send(world.api, *many)
    world.tap.meanwhile("transact_write_items", lambda: world.clock.skip(16))
    found = outcomes(world.api, *many[:200])
    assert (found.count("APPLIED"), found[-1]) == (len(listed(world.api)), "UNTRIED")


def test_a_tenants_token_changes_and_lists_only_its_own(world):
    publish(world.api)
    other = world.as_role("firstleg", "other")
    changes = [message("new"), message(tenantId="other"), message(action="void"), message("own", tenantId="other")]
    assert outcomes(other, *changes) == ["REFUSED"] * 3 + ["APPLIED"]
    assert (listed(other), listed(other, inboundId="456")) == (["own"], ["own"])
    with pytest.raises(Forbidden):
        listed(other, tenantId="123")


@pytest.mark.parametrize("upgraded", [False, True])
def test_fees_are_listed_by_tenant_parent_customer_and_state(world, upgraded):
    send(world.api, message("a"), message("b", parent="457"), message("c"), message("c", 2, customerId="C-2"))
    world.run()
    send(world.api, message("d", action="draft"), message("e", tenantId="124"))
    world.api.put(fee_path("f", parents="containers"), DRAFT)
    if upgraded:
        table = world.stored("firstleg")
        table.restore({key: item for key, item in table.items.items() if item["t"]["S"] != "link"})
    queries = [{"tenantId": "124"}, {"inboundId": "456"}, {"containerId": "456"}, {"customerId": "C-2"}]
    queries += ({"state": each} for each in ("DRAFT", "PENDING", "DELIVERED"))
    assert ["".join(sorted(listed(world.api, **each))) for each in queries] == ["e", "acde", "f", "c", "df", "e", "abc"]


def test_a_close_waits_for_a_fresh_report_of_an_empty_table_and_silence_rings(world, counted):
    def notes():
        found = world.api.get("/finance/v1/period/check", through="2026-07-31")
        obstacles = [code for code in found["noteCodes"] if code != "RELAY_REPORTED"]
        assert found["ready"] == (not obstacles)
        return obstacles

    def report(rows):
        world.api.post("/firstleg/v1/outboxes/report", {"name": "orders", "rows": rows, "oldestRow": rows or None})

    report(3)
    assert (notes(), world.status()["pending"]) == (["RELAY_BEHIND"], 3)
    report(0)
    assert notes() == []
    world.clock.skip(1000)
    world.sweep()
    assert (notes(), counted("RelaySilenceSeconds") >= 1000) == (["RELAY_BEHIND"], True)
    world.api.post("/firstleg/v1/outboxes/forget", {"name": "orders", "reason": "Moved"})
    [refused] = send(world.api, "{", outbox="orders")
    assert notes() == ["ROWS_REFUSED"]
    case = f"/ops/v1/cases/{refused['caseId']}"
    assert world.api.post(f"{case}/replay", {"reason": "Try"})["status"] == "OPEN"
    world.api.post(f"{case}/dismiss", {"reason": "Sent again"})
    assert notes() == []


def test_a_relays_wrong_token_leaves_its_rows_and_a_refused_row_names_its_fee(world):
    body = {"outbox": "orders", "changes": [message("f1"), message("f2", totalAmount="1.001")]}
    other = world.as_role("firstleg", "other")
    assert other.post("/firstleg/v1/fee-changes", body)["results"][0]["status"] == "WAITING"
    world.api.post("/firstleg/v1/fee-changes", body)
    assert ("f2", "123") in [(each["subject"], each["tenantId"]) for each in world.cases()]


def test_two_tables_of_one_name_do_not_vouch_for_each_other(world):
    for rows, ready, notes in ((1, False, ["RELAY_BEHIND"]), (0, True, ["RELAY_REPORTED"])):
        for database, count in (("a/orders", rows), ("b/orders", 0)):
            world.api.post("/firstleg/v1/outboxes/report", {"name": "orders", "database": database, "rows": count})
        found = world.api.get("/finance/v1/period/check", through="2026-07-31")
        assert (found["ready"], found["noteCodes"]) == (ready, notes)
