"""No payment counts twice, and nothing answers success while it does nothing."""

import pytest

from tests.support.billing import bill_of, fill, issue, pool, reissue, settle, void_bill
from tests.support.fees import adjust, publish, void
from tests.support.refusals import refused
from tests.support.wires import WRITES, Crash
from towline.billing.model import MAX_BILLS_PER_PAYMENT
from towline_cli.operations import reconciled

BILLS = ("Z1", "Z2", "Z3")


@pytest.fixture
def api(world):
    for bill, source_id in zip(BILLS, fill(world, 3), strict=True):
        issue(world.api, [source_id], bill)
    return world.api


def pay(api, amount, shares, payment="bank-0042", **more):
    bills = [{"billId": bill, "amount": share} for bill, share in shares.items()]
    return api.put(
        f"/finance/v1/payments/{payment}",
        {"tenantId": "123", "amount": amount, "currency": "CNY", "bills": bills} | more,
    )


def refund(api, amount, name="R", bill="Z1"):
    return api.put(f"/finance/v1/bills/{bill}/refunds/{name}", {"amount": amount, "currency": "CNY"})


def reverse(api, path):
    return api.post(f"/finance/v1/bills/{path}/reverse", {"reason": "A slip"})


def outstanding(api):
    return [bill_of(api, bill)["outstanding"] for bill in BILLS]


def test_a_payments_id_is_used_once_in_its_tenant(world, api):
    first = settle(api, 600, "bank-0042", bill="Z1")
    for again in (lambda: settle(api, 600, "bank-0042", bill="Z2"), lambda: pay(api, 2, {"Z1": 1, "Z3": 1})):
        with refused("FIN-BILL-002", "Z1"):
            again()
    with refused("INVALID", "paymentId"):
        settle(api, 600, "bank-0042%20", bill="Z2")
    assert (settle(api, "600.0", "bank-0042", bill="Z1"), outstanding(api)) == (first, ["0.00", "600.00", "600.00"])
    publish(api, "theirs", tenantId="2")
    world.run()
    issue(api, ["INBOUND:theirs:1"], "Y", "2")
    assert settle(api, 600, "bank-0042", bill="Y")["outstanding"] == "0.00"


def test_two_clerks_who_enter_one_payment_at_once_pay_one_bill(world, api):
    settle(api, 1, "first", bill="Z3")
    world.tap.meanwhile("transact_write_items", lambda: settle(api, 600, "bank-0042", bill="Z2"))
    with refused("FIN-BILL-002", "Z2"):
        settle(api, 600, "bank-0042", bill="Z1")


def test_one_transfer_pays_several_bills_once_whatever_is_lost(world, api):
    settle(api, 1, "first", bill="Z3")
    world.tap.fail(WRITES, Crash(), after=True)
    with pytest.raises(Crash):
        pay(api, 700, {"Z1": 600, "Z2": 100})
    paid = pay(api, "700.00", {"Z2": 100, "Z1": 600})
    assert (paid["amount"], paid["status"], outstanding(api)) == ("700.00", "STANDING", ["0.00", "500.00", "599.00"])
    assert api.get("/finance/v1/payments/bank-0042", tenantId="123")["bills"] == paid["bills"][::-1]
    for other in ({"Z1": 600}, {"Z1": 599, "Z2": 101}, {"Z1": 600, "Z2": 100, "Z3": 1}):
        with refused("FIN-BILL-002"):
            pay(api, sum(other.values()), other)


@pytest.mark.parametrize(
    ("amount", "shares", "more", "code", "naming"),
    [
        (700, {"Z1": 600, "Z2": 99}, {}, "FIN-BILL-004", "699.00"),
        (1201, {"Z1": 600, "Z2": 601}, {}, "FIN-BILL-004", "Z2"),
        (500, {"Z1": 600, "Z2": -100}, {}, "FIN-BILL-004", "above zero"),
        (2, {"Z1": 1, "Z9": 1}, {}, "NOT-FOUND", "Z9"),
        (2, {"Z1": 1, "other": 1}, {}, "FIN-BILL-002", "C-2"),
        (2, {"Z1": 1, "Z3": 1}, {}, "FIN-BILL-002", "Z3 is VOIDED"),
        (2, {"Z1": "1.005", "Z2": "0.995"}, {}, "INVALID", "bills.0.amount"),
        (1, {"Z1": 1}, {"currency": "USD"}, "FIN-BILL-003", "USD"),
        (1, {"Z1": 1}, {"paidOn": "2062-08-10"}, "INVALID", "has not begun"),
        (1, {"Z1": 1}, {"paidOn": "2026-08-11"}, "INVALID", "has not begun"),
        (2, {}, {"bills": [{"billId": "Z1", "amount": 1}] * 2}, "INVALID", "twice"),
    ],
)
def test_a_payment_with_a_fault_pays_nothing_and_keeps_its_id_free(world, api, amount, shares, more, code, naming):
    publish(api, "other", customerId="C-2")
    world.run()
    issue(api, ["INBOUND:other:1"], "other")
    void_bill(api, "Z3")
    with refused(code, naming):
        pay(api, amount, shares, **more)
    assert pay(api, 1, {"Z1": 1}, paidOn="2026-08-10")["bills"][0]["outstanding"] == "599.00"
    assert bill_of(api, "Z2")["outstanding"] == "600.00"


def test_the_largest_payment_and_its_reversal_each_fit_one_transaction(world):
    bills = [issue(world.api, [each], each)["billId"] for each in fill(world, MAX_BILLS_PER_PAYMENT)]
    world.clock.skip(86400)
    assert len(pay(world.api, len(bills), dict.fromkeys(bills, 1), paidOn="2026-08-10")["bills"]) == len(bills)
    reverse(world.api, f"{bills[7]}/settlements/bank-0042")
    assert {bill_of(world.api, bill)["outstanding"] for bill in bills} == {"600.00"}


def test_what_was_undone_is_refused_under_its_old_id_by_its_state(api):
    pay(api, 2, {"Z1": 1, "Z2": 1})
    settle(api, 1, bill="Z3")
    for path in ("Z2/settlements/bank-0042", "Z3/settlements/S", "Z3/settlements/S"):
        assert reverse(api, path)["status"] == "REVERSED"
    for again in (lambda: pay(api, 2, {"Z1": 1, "Z2": 1}), lambda: settle(api, 1, bill="Z3")):
        with refused("FIN-BILL-002", "REVERSED"):
            again()
    reissue(api, bill="Z1")
    void_bill(api, "Z1")
    for again in (lambda: issue(api, ["INBOUND:f0000:1"], "Z1"), lambda: reissue(api, bill="Z1")):
        with refused("FIN-BILL-002", "VOIDED"):
            again()
    assert outstanding(api) == ["0.00", "600.00", "600.00"]


def overpay(world, total, bill="Z1", fee="f0000"):
    settle(world.api, 600, f"of-{bill}", bill=bill)
    adjust(world.api, fee, totalAmount=total) if total else void(world.api, fee)
    world.run()
    return reissue(world.api, bill=bill)["outstanding"]


def test_an_overpayment_is_refunded_up_to_its_size_and_once(world, api):
    with refused("FIN-BILL-004", "0.00 by which the bill is overpaid"):
        refund(api, 1)
    assert (overpay(world, "500"), overpay(world, "500", "Z2", "f0001")) == ("-100.00", "-100.00")
    for amount in ("100.01", 0, -1):
        with refused("FIN-BILL-004"):
            refund(api, amount)
    assert [refund(api, 60)["outstanding"] for _ in range(2)] == ["-40.00", "-40.00"]
    for again in (
        lambda: refund(api, 40),
        lambda: refund(api, 60, bill="Z2"),
        lambda: reverse(api, "Z1/settlements/of-Z1"),
    ):
        with refused("FIN-BILL-002"):
            again()
    assert (refund(api, 40, "R2")["outstanding"], reverse(api, "Z1/refunds/R")["outstanding"]) == ("0.00", "-60.00")
    with refused("FIN-BILL-002", "REVERSED"):
        refund(api, 60)
    assert [each["status"] for each in api.each("/finance/v1/bills/Z1/refunds")] == ["REVERSED", "STANDING"]
    assert reconciled(api)["differences"] == []


def test_a_bill_that_is_refunded_in_full_can_be_voided_and_takes_no_more_money(world, api):
    overpay(world, None)
    with refused("FIN-BILL-002", "Refund"):
        void_bill(api, "Z1")
    refund(api, 600)
    assert void_bill(api, "Z1")["status"] == "VOIDED"
    with refused("FIN-BILL-002", "VOIDED"):
        settle(api, 1, bill="Z1")
    with refused("FIN-BILL-004", "overpaid"):
        refund(api, 1, "again")


def test_a_reissue_names_each_line_that_it_drops_in_the_preview_and_in_the_reply(world):
    api, payable = world.api, {"direction": "PAYABLE", "supplierId": "S-1", "supplierCategory": "PORT"}
    api.put("/finance/v1/suppliers/S-1", {"name": "Port", "status": "ACTIVE", "category": "PORT"})
    issue(api, source_ids := fill(world, 5, **payable))
    void(api, "f0000")
    adjust(api, "f0001", supplierCategory="AIR")
    adjust(api, "f0002", currency="USD")
    adjust(api, "f0003", totalAmount="7")
    world.run()
    before = dict(world.stored("finance").items)
    preview = api.post("/finance/v1/bills/B/reissue", {"fromVersion": 1, "dryRun": True})
    assert (preview["status"], preview["total"], world.stored("finance").items) == ("DRY_RUN", "607.00", before)
    assert [(each["sourceId"], each["reason"], each["totalAmount"]) for each in preview["dropped"]] == [
        (source_id, reason, "600.00")
        for source_id, reason in zip(source_ids, ("VOIDED", "SUPPLIER", "CURRENCY"), strict=False)
    ]
    assert "S-1 to be active, in the category AIR" in preview["dropped"][1]["message"]
    with refused("INVALID", "reason"):
        api.post("/finance/v1/bills/B/reissue", {"fromVersion": 1})
    for reply in (reissue(api), reissue(api), bill_of(api)):
        assert (reply["dropped"], reply["lines"]) == (preview["dropped"], preview["lines"])
    assert (bill_of(api, version=1)["dropped"], pool(api)) == ([], [])


def test_a_transfer_can_be_reversed_after_one_of_its_bills_was_refunded_and_voided(world, api):
    pay(api, 1200, {"Z1": 600, "Z2": 600})
    void(api, "f0000")
    world.run()
    reissue(api, bill="Z1")
    refund(api, 600)
    void_bill(api, "Z1")
    slip = {"reason": "A slip"}
    assert api.post("/finance/v1/bills/Z1/refunds/R/reverse", slip)["outstanding"] == "-600.00"
    api.post("/finance/v1/bills/Z2/settlements/bank-0042/reverse", slip)
    assert [bill_of(api, bill)["outstanding"] for bill in ("Z1", "Z2")] == ["0.00", "600.00"]


def test_a_year_that_lost_its_century_is_refused(api):
    with refused("INVALID", "check its year"):
        settle(api, 1, bill="Z1", paidOn="0026-01-05")
