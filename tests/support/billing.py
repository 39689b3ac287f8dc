"""Filling the pool, and what must hold of bills whatever happened."""

from collections import Counter
from datetime import datetime
from decimal import Decimal

from tests.support.fees import TENANT, publish


def fill(world, count, **changes):
    fees = [f"f{number:04}" for number in range(count)]
    for fee in fees:
        publish(world.api, fee, **changes)
    world.run()
    return [f"INBOUND:{fee}:1" for fee in fees]


def issue(api, source_ids, bill="B", tenant=TENANT):
    return api.put(f"/finance/v1/bills/{bill}", {"tenantId": tenant, "sourceIds": source_ids})


def bill_of(api, bill="B", **query):
    return api.get(f"/finance/v1/bills/{bill}", **query)


def reissue(api, version=1, bill="B", reason="Corrected"):
    return api.post(f"/finance/v1/bills/{bill}/reissue", {"fromVersion": version, "reason": reason})


def void_bill(api, bill="B"):
    return api.post(f"/finance/v1/bills/{bill}/void", {"reason": "Wrong customer"})


def settle(api, amount, settlement="S", currency="CNY", bill="B", **more):
    return api.put(
        f"/finance/v1/bills/{bill}/settlements/{settlement}", {"amount": amount, "currency": currency} | more
    )


def close(world, day, **more):
    """Once the day has ended."""
    world.clock.instant = max(world.clock.instant, datetime.fromisoformat(f"{day}T16:00Z"))
    return world.api.put("/finance/v1/period", {"closedThrough": day} | more)


def pool(api, **query):
    return [source["sourceId"] for source in api.each("/finance/v1/pool", **({"tenantId": TENANT} | query))]


def tasks(api):
    return [
        (task["sourceId"], task["status"], task["cause"]) for task in api.each("/finance/v1/reversals", tenantId=TENANT)
    ]


def assert_books_agree(api):
    bills = [bill_of(api, each["billId"], tenantId=TENANT) for each in api.each("/finance/v1/bills", tenantId=TENANT)]
    sources = {source["sourceId"]: source for source in api.each("/finance/v1/sources", tenantId=TENANT)}
    standing = [(line, bill["billId"]) for bill in bills if bill["status"] == "ISSUED" for line in bill["lines"]]
    assert "BUILDING" not in {bill["status"] for bill in bills}
    for bill in bills:
        assert Decimal(bill["total"]) == sum(
            Decimal(sources[line["sourceId"]]["totalAmount"]) for line in bill["lines"]
        )
    assert set(Counter((line["sourceType"], line["feeId"]) for line, _ in standing).values()) <= {1}
    billed = {line["sourceId"]: bill_id for line, bill_id in standing}
    assert {name: source["billId"] for name, source in sources.items() if source["billId"]} == billed
    outdated = {name for name in billed if sources[name]["status"] != "BILLED"}
    assert {name for name, status, _ in tasks(api) if status == "OPEN"} == outdated
