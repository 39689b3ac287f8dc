import csv
import io
from decimal import Decimal

import openpyxl
import pytest

from tests.support.billing import assert_books_agree, bill_of, fill, issue, pool, reissue, settle, tasks, void_bill
from tests.support.fees import Peer, adjust, as_asked, event, publish, sources, statuses, void
from tests.support.refusals import refused
from tests.support.wires import WRITES
from tests.support.world import World
from towline.firstleg.store import outbox_key

A, B = "INBOUND:f0000:1", "INBOUND:f0001:1"


def test_a_bills_life_on_both_emulators(clients):
    world = World(clients=clients)

    def deliver(event_id):
        world.run_stream(list(world.tables["firstleg"].items([outbox_key(event_id)]).values()))

    deliver(publish(world.api, "f0000", totalAmount="0.10"))
    deliver(publish(world.api, "f0001", totalAmount="9999999999999999.20"))
    clerk = world.as_role("finance", name="Clerk")
    first = issue(clerk, [B, A])
    assert (first["status"], first["version"], first["total"]) == ("ISSUED", 1, "9999999999999999.30")
    assert (issue(clerk, [A, B]), pool(clerk), statuses(clerk, "f0000")) == (first, [], {1: "BILLED"})
    deliver(void(world.api, "f0001")["eventId"])
    assert (bill_of(clerk), tasks(clerk)) == (first, [(B, "OPEN", "VOIDED")])
    second = reissue(clerk)
    assert (second["version"], second["total"], tasks(clerk), reissue(clerk)) == (
        2,
        "0.10",
        [(B, "DONE", "VOIDED")],
        second,
    )
    assert bill_of(clerk, version=1)["lines"] == first["lines"]
    history = [(each["action"], each["actor"], each["reason"]) for each in void_bill(clerk)["history"]]
    assert history == [
        ("ISSUED", "Clerk", None),
        ("REISSUED", "Clerk", "Corrected"),
        ("VOIDED", "Clerk", "Wrong customer"),
    ]
    assert (pool(clerk), statuses(clerk, "f0001"), void_bill(clerk)["status"]) == ([A], {1: "VOIDED"}, "VOIDED")
    assert_books_agree(clerk)


def test_a_refusal_names_each_source_and_why_and_changes_nothing(world):
    world.api.put("/finance/v1/suppliers/S-1", {"name": "港口", "status": "ACTIVE"})
    variants = {
        "COUNTERPARTY": {"customerId": "C-2"},
        "DIRECTION": {"direction": "PAYABLE", "supplierId": "S-1"},
        "SUPPLIER": {"direction": "PAYABLE"},
        "CURRENCY": {"currency": "USD"},
        "NOT_FOUND": {"tenantId": "999"},
    } | {fee: {} for fee in ("BILLED", "VOIDED", "SUPERSEDED", "REPEATED")}
    for fee, changes in variants.items():
        publish(world.api, fee, **changes)
    world.run()
    void(world.api, "VOIDED")
    adjust(world.api, "SUPERSEDED")
    issue(world.api, ["INBOUND:BILLED:1"], "other")
    world.run()
    before = dict(world.stored("finance").items)
    with refused("FIN-BILL-001", "INBOUND:BILLED:1 is already on the bill other") as caught:
        issue(world.api, ["junk", *(f"INBOUND:{fee}:1" for fee in ("REPEATED", *variants))])
    found = {fault["sourceId"]: fault["reason"] for fault in caught.value.data["sources"]}
    assert found == {f"INBOUND:{fee}:1": fee for fee in variants} | {"junk": "NOT_FOUND"}
    assert world.stored("finance").items == before


def test_a_bills_id_state_and_version_are_checked(world):
    fill(world, 2)
    issue(world.api, [A])
    reissue(world.api)
    for command in (lambda: issue(world.api, [B]), lambda: reissue(world.api, reason="Another")):
        with refused("FIN-BILL-002"):
            command()
    void_bill(world.api)
    for command in (lambda: reissue(world.api, 2), lambda: settle(world.api, 1)):
        with refused("FIN-BILL-002", "VOIDED"):
            command()
    with refused("INVALID", "2000"):
        issue(world.api, [A] * 2001, "C")
    world.configure({"rollout": {"hold_billing": True}})
    with refused("FIN-BILL-002", "hold_billing"):
        issue(world.api, [B], "C")


def test_an_adjusted_fee_is_held_until_its_bill_is_reissued_and_gets_one_task(world):
    issue(world.api, fill(world, 2))
    void(world.api, "f0000")
    adjust(world.api, "f0000", totalAmount="7")
    adjust(world.api, "f0001", customerId="C-2")
    world.run()
    assert (sources(world.api, "f0000")[1]["holds"], pool(world.api)) == (["EARLIER_VERSION_BILLED"], [])
    assert sorted(tasks(world.api)) == [(A, "OPEN", "VOIDED"), (B, "OPEN", "SUPERSEDED")]
    assert [line["sourceId"] for line in reissue(world.api)["lines"]] == ["INBOUND:f0000:2"]
    assert pool(world.api) == ["INBOUND:f0001:2"]
    void(world.api, "f0000", 2)
    world.run()
    assert reissue(world.api, 2)["total"] == "0.00"
    assert_books_agree(world.api)


def test_settlements(world):
    issue(world.api, fill(world, 1))
    for amount, currency, code in [
        (1, "USD", "FIN-BILL-003"),
        (1, "RMB", "INVALID"),
        ("0.001", "CNY", "INVALID"),
        *[(amount, "CNY", "FIN-BILL-004") for amount in (0, -1, "600.01")],
    ]:
        with refused(code):
            settle(world.api, amount, currency=currency)
    assert settle(world.api, "500")["outstanding"] == settle(world.api, Decimal("5E+2"))["outstanding"] == "100.00"
    for command in (lambda: settle(world.api, 1), lambda: void_bill(world.api)):
        with refused("FIN-BILL-002"):
            command()
    world.tap.meanwhile(WRITES, lambda: settle(world.api, 60, "first"))
    with refused("FIN-BILL-004", "40.00"):
        settle(world.api, 60, "second")
    adjust(world.api, "f0000", totalAmount="450")
    world.run()
    assert reissue(world.api)["outstanding"] == "-110.00"
    for name in ("S", "S", "first"):
        world.api.post(f"/finance/v1/bills/B/settlements/{name}/reverse", {"reason": "Bounced"})
    assert [each["status"] for each in world.api.each("/finance/v1/bills/B/settlements")] == ["REVERSED"] * 2
    assert (bill_of(world.api)["outstanding"], void_bill(world.api)["status"]) == ("450.00", "VOIDED")


def test_a_suppliers_hold_follows_the_directory(world):
    for fee, category in {"any": "", "truck": "TRUCK"}.items():
        publish(world.api, fee, direction="PAYABLE", supplierId="S-1", supplierCategory=category, feeItemName="Truck")
    world.run()
    assert pool(world.api) == []

    def set_supplier(status, category):
        world.api.put("/finance/v1/suppliers/S-1", {"name": "Trucks", "status": status, "category": category})

    for status, category, billable in [("ACTIVE", None, 1), ("DISABLED", "TRUCK", 0), ("ACTIVE", "TRUCK", 2)]:
        set_supplier(status, category)
        assert len(pool(world.api)) == billable
    world.tap.meanwhile(WRITES, lambda: set_supplier("DISABLED", None))
    with refused("FIN-BILL-001", "supplier"):
        issue(world.api, ["INBOUND:any:1"])


def test_a_clerk_can_release_a_gap():
    world = World({"firstleg": {"url": "https://example.com"}, "billing": {"hold_on_gap": True}}, peer=Peer(as_asked()))
    world.send(event(2))
    assert pool(world.api) == []
    assert world.api.post("/finance/v1/sources/INBOUND:789:2/release", {"reason": "Checked"})["billable"]
    assert pool(world.api) == ["INBOUND:789:2"]


def test_the_pool_filters_and_pages_across_jumps(world):
    made = [
        (customer, f"2026-08-{day:02}", n)
        for customer in ("C-1", "C-1#", "C-10")
        for day in (1, 2, 3)
        for n in range(35)
    ]
    for number, (customer, day, _) in enumerate(made):
        publish(world.api, f"{number:03}", customerId=customer, businessDate=day)
    world.run()
    for query in ({}, {"counterpartyId": "C-1"}, {"from": "2026-08-02", "to": "2026-08-02"}, {"direction": "PAYABLE"}):
        wanted = [
            f"INBOUND:{number:03}:1"
            for number, (customer, day, _) in enumerate(made)
            if query.get("counterpartyId", customer) == customer
            and query.get("to", day) == day
            and "direction" not in query
        ]
        assert sorted(pool(world.api, limit=17, **query)) == wanted
    names = [each["counterpartyId"] for each in world.api.each("/finance/v1/counterparties", tenantId="123", limit=1)]
    assert sorted(names) == ["C-1", "C-1#", "C-10"]


def test_the_check_before_a_close_finds_each_kind_of_unfinished_fee(world):
    issue(world.api, fill(world, 2)[:1])
    void(world.api, "f0000")
    publish(world.api, "usd", currency="USD")
    publish(world.api, "later", businessDate="2026-09-01")
    world.api.put("/finance/v1/period", {"closedThrough": "2026-07-31"})
    publish(world.api, "closed", businessDate="2026-07-01")
    world.run()
    publish(world.api, "on-its-way")
    publish(world.api, "later-too", businessDate="2026-09-01")
    check = world.api.get("/finance/v1/period/check", through="2026-08-31")
    assert [check[name]["count"] for name in ("unbilled", "onItsWay", "refused", "reversals")] == [1, 1, 1, 1]
    assert ({hold: each["totals"] for hold, each in check["held"].items()}, check["ready"]) == (
        {"CURRENCY": {"RECEIVABLE": {"USD": "600.00"}}},
        False,
    )
    assert world.as_role("finance", "999").get("/finance/v1/period/check", through="2026-08-31")["ready"]
    with refused("INVALID", "reason"):
        world.api.put("/finance/v1/period", {"closedThrough": "2026-06-30"})
    world.api.put("/finance/v1/period", {"closedThrough": None, "reason": "Closed too early"})
    assert world.api.get("/finance/v1/period") == {"closedThrough": None}


@pytest.mark.parametrize("route", ["pool/export?tenantId=123&", "bills/B/export?"])
def test_exports_keep_text_as_text(world, route):
    publish(world.api, fee := "12345678901234567890", customerName="=1+1 深圳", feeItemName="海运费", feeItemCode="007")
    world.run()
    if "bills" in route:
        issue(world.api, [f"INBOUND:{fee}:1"])
    as_csv, as_xlsx = (world.api.raw("GET", f"/finance/v1/{route}format={kind}").body for kind in ("csv", "xlsx"))
    [row] = csv.DictReader(io.StringIO(as_csv.decode("utf-8-sig")))
    assert as_csv.startswith(b"\xef\xbb\xbf")
    assert [row[name] for name in ("counterpartyName", "feeId", "feeItemCode", "totalAmount")] == [
        "'=1+1 深圳",
        f"'{fee}",
        "'007",
        "600.00",
    ]
    names, cells = openpyxl.load_workbook(io.BytesIO(as_xlsx)).active.rows
    found = {name.value: (cell.data_type, cell.value) for name, cell in zip(names, cells, strict=True)}
    assert [found[name] for name in ("counterpartyName", "feeId", "totalAmount")] == [
        ("s", "=1+1 深圳"),
        ("s", fee),
        ("n", 600),
    ]
