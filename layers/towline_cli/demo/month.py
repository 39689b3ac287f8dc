"""What `--keep` leaves to explore: last month at a small forwarder with two ships. Every name is made up."""

import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from towline.clock import Clock
from towline.vessel.ship import Ship
from towline_cli.api import Api, path
from towline_cli.checks import expect, until
from towline_cli.demo.fees import TENANT

CUSTOMERS = (
    "宁波示例家居有限公司",
    "青岛示例轮胎有限公司",
    "厦门示例电子有限公司",
    "Example Outdoor GmbH",
    "义乌示例百货商行",
)
SUPPLIERS = {"S-1": "示例港务拖车公司", "S-2": "Example Container Lines"}
UNKNOWN_SUPPLIER = "S-3", "示例报关行"
ITEMS = {"OCEAN": ("海运费", 9000), "CUSTOMS": ("报关费", 600), "HAULAGE": ("拖车费", 2400), "STORAGE": ("仓储费", 900)}
FEES = 90
CATALOGUE = {
    "OIL-40": ("Масло моторное SAE 40", "л"),
    "FLT-210": ("Фильтр топливный", "шт"),
    "SEAL-45": ("Торцевое уплотнение 45 мм", "шт"),
}
SHIPS = ("Аврора", "Северный ветер")
WAIT_SECONDS = 60


def _last_month() -> date:
    return (Clock().now().date().replace(day=1) - timedelta(days=1)).replace(day=1)


def _fee(number: int, chance: random.Random) -> dict[str, Any]:
    customer, code = number % len(CUSTOMERS), chance.choice(list(ITEMS))
    name, most = ITEMS[code]
    fee = {
        "tenantId": TENANT,
        "customerId": f"C-{customer + 2}",
        "customerName": CUSTOMERS[customer],
        "feeItemId": code,
        "feeItemCode": code,
        "feeItemName": name,
        "direction": "RECEIVABLE",
        "businessDate": _last_month().replace(day=1 + number * 28 // FEES).isoformat(),
        "currency": "USD" if number % 30 == 7 else "CNY",  # a foreign currency is held
        "totalAmount": f"{chance.randrange(most // 3, most)}.{chance.choice(('00', '50'))}",
    }
    if number % 6 == 0:  # so is a supplier that Finance does not know
        supplier_id, supplier = chance.choice([*SUPPLIERS.items(), UNKNOWN_SUPPLIER])
        fee |= {"direction": "PAYABLE", "supplierId": supplier_id, "supplierName": supplier}
    return {
        "action": "publish",
        "inboundId": f"IN-{1000 + number // 3}",
        "feeId": f"F-{number}",
        "version": 1,
        "fee": fee,
    }


def fees(api: Api) -> None:
    for supplier_id, name in SUPPLIERS.items():
        api.put(path("/finance/v1/suppliers/{}", supplier_id), {"name": name, "status": "ACTIVE"})
    chance, closed = random.Random(1), _last_month() - timedelta(days=1)
    changes = [_fee(number, chance) for number in range(FEES)]
    for late in changes[1:3]:  # Finance refuses these two, and each gets a case
        late["fee"]["businessDate"] = closed.isoformat()
    api.put("/finance/v1/period", {"closedThrough": closed.isoformat()})
    results = api.post("/firstleg/v1/fee-changes", {"changes": changes})["results"]
    expect("the month's fees", {each["status"] for each in results}, {"APPLIED"})
    until("the month's fees", lambda: api.get("/ops/v1/status"), lambda it: it["openCases"] >= 3 and not it["pending"])
    for customer_id, paid in (("C-2", "5000.00"), ("C-3", None)):
        pool = api.each("/finance/v1/pool", tenantId=TENANT, counterpartyId=customer_id, direction="RECEIVABLE")
        bill = path("/finance/v1/bills/{}", f"{_last_month():%Y%m}-{customer_id}")
        api.put(bill, {"tenantId": TENANT, "sourceIds": [source["sourceId"] for source in pool]})
        if paid:
            api.put(f"{bill}/settlements/T-{customer_id}", {"amount": paid, "currency": "CNY"})


def ships(api: Api, folder: Path) -> dict[str, Path]:
    """Returns each ship's database, by its name."""
    for item_id, (name, unit) in CATALOGUE.items():
        api.put(path("/erp/v1/catalogue/{}", item_id), {"name": name, "unit": unit})
    databases = {name: folder / f"ship-{number}.db" for number, name in enumerate(SHIPS, 1)}
    for name, database in databases.items():
        enrolment = api.post("/ops/v1/vessels", {"name": name})
        with Ship.create(database, enrolment) as ship:
            _sail(api, ship, path("/erp/v1/vessels/{}/documents", enrolment["vesselId"]), random.Random(name))
    return databases


def _sail(api: Api, ship: Ship, ashore: str, chance: random.Random) -> None:
    def line(item_id: str, quantity: int) -> dict[str, Any]:
        return {"itemId": item_id, "quantity": quantity, "unit": CATALOGUE[item_id][1]}

    for day in (_last_month() + timedelta(days=number) for number in range(28)):
        values = {"speed": chance.randrange(10, 15), "distance": chance.randrange(240, 340)}
        ship.put("report", f"noon-{day}", {"kind": "noon", "reportedAt": f"{day}T12:00:00Z", "values": values})
    counted = {item_id: chance.randrange(4, 60) for item_id in CATALOGUE}
    ship.put("stock_count", "stores", {"countedAt": str(day), "lines": [line(*each) for each in counted.items()]})
    ship.put("requisition", "req-1", {"lines": [line("OIL-40", 200), line("FLT-210", 6)], "priority": "routine"})
    ship.put("requisition", "req-2", {"lines": [line("SEAL-45", 2)], "priority": "urgent"})
    expect("the first sync", ship.sync(wait=WAIT_SECONDS).done, True)
    supplies = [
        {"line": 1, "itemId": "OIL-40", "method": "purchase"},
        {"line": 2, "itemId": "FLT-210", "method": "stock"},
    ]
    api.put(f"{ashore}/supply_decision/dec-1", {"requisitionId": "req-1", "lines": supplies})
    api.put(f"{ashore}/repair_order/R-1", {"equipmentId": "PUMP-2", "description": "Течь насоса забортной воды"})
    for item_id, quantity in counted.items():
        book = {"itemId": item_id, "quantity": quantity + chance.randrange(3), "cost": 120, "currency": "CNY"}
        api.put(f"{ashore}/book_stock/{item_id}", book)
    expect("the second sync", ship.sync(wait=WAIT_SECONDS).done, True)
