"""What a clerk needs for a whole month: the run, searches, suppliers from a file, and the exports."""

import csv
import io
import shutil
import subprocess
from decimal import Decimal
from os import environ

import pytest
from openpyxl import Workbook, load_workbook

from tests.support.billing import assert_books_agree, bill_of, close, fill, issue, pool, reissue, settle, void_bill
from tests.support.fees import TENANT, adjust, publish
from towline.billing import run_worker, runs
from towline.errors import Forbidden, Invalid, Refused
from towline.sheets import export

AUGUST = {"tenantId": TENANT, "from": "2026-08-01", "to": "2026-08-31"}
SEPTEMBER = {"tenantId": TENANT, "from": "2026-09-01", "to": "2026-09-30"}
PAYABLE = {"direction": "PAYABLE", "supplierId": "S-1", "supplierName": "Carrier"}


@pytest.fixture
def api(world):
    return world.api


def plan(api, **query):
    return list(api.each("/finance/v1/bill-plan", **AUGUST | query))


def start(api, bills, run="R"):
    return api.put(f"/finance/v1/bill-runs/{run}", AUGUST | {"bills": bills})


def outcome(world, run="R"):
    world.run()
    found = world.api.get(f"/finance/v1/bill-runs/{run}", tenantId=TENANT)
    assert found["status"] == "DONE"
    return [(each["billId"], each["status"], each["total"]) for each in found["bills"]]


def customers(world, count):
    for number in range(count):
        publish(world.api, f"f{number}", customerId=f"C-{number}", totalAmount=f"{number + 1}.00")
    world.run()


def test_a_run_bills_what_was_planned_in_sequence_and_a_repeat_bills_nothing(world, api):
    customers(world, 4)
    issue(api, ["INBOUND:f3:1"], "B-000002")
    planned = plan(api)
    publish(api, "late", customerId="C-0", businessDate="2026-08-01", totalAmount="5000.00")
    adjust(api, "f1", totalAmount="9.00")
    world.clock.instant = world.clock.after(1)
    world.run()
    start(api, planned)
    expected = [("B-000001", "ISSUED", "1.00"), (None, "CHANGED", "2.00"), ("B-000003", "ISSUED", "3.00")]
    assert outcome(world) == expected
    start(api, planned)
    assert outcome(world) == expected
    start(api, planned, "again")
    assert [status for _, status, _ in outcome(world, "again")] == ["CHANGED"] * 3
    with pytest.raises(Refused, match="with other bills"):
        start(api, plan(api))
    start(api, plan(api), "rest")
    assert outcome(world, "rest") == [("B-000004", "ISSUED", "5000.00"), ("B-000005", "ISSUED", "9.00")]
    assert_books_agree(api)


def test_a_large_counterparty_is_split_and_pages_of_the_plan_lose_no_line(world, api, monkeypatch):
    monkeypatch.setattr(runs, "MAX_LINES", 120)
    fill(world, 250)
    customers(world, 1)
    planned = plan(api)
    assert [each["lineCount"] for each in planned] == [1, 120, 120, 10]
    monkeypatch.setattr(runs, "MAX_ROWS_EXAMINED", 7)
    assert plan(api) == plan(api, limit=1) == planned
    start(api, planned)
    assert [status for _, status, _ in outcome(world)] == ["ISSUED"] * 4
    assert pool(api) == []
    assert_books_agree(api)


@pytest.mark.parametrize("crash_at", range(1, 6))
def test_a_run_survives_a_crash_after_any_commit(world, api, monkeypatch, crash_at):
    fill(world, 100)
    customers(world, 1)
    publish(api, "z", customerId="C-2")
    world.run()
    start(api, plan(api))
    table, commits = type(world.tables["finance"]), iter(range(1, 1000))
    change = table.change

    def crashing(self, decide, *hints):
        result = change(self, decide, *hints)
        if decide.__module__ in (run_worker.__name__, "towline.billing.bills") and next(commits) == crash_at:
            raise RuntimeError("crash")
        return result

    monkeypatch.setattr(table, "change", crashing)
    world.run()
    assert api.get("/finance/v1/bill-runs/R", tenantId=TENANT)["status"] == "RUNNING"
    world.run(600)
    assert [each[:2] for each in outcome(world)] == [(f"B-00000{number}", "ISSUED") for number in (1, 2, 3)]
    assert len(api.get("/finance/v1/bills", tenantId=TENANT)["items"]) == 3
    assert_books_agree(api)


def test_a_reissue_and_a_void_do_only_what_was_looked_at(world, api):
    issue(api, fill(world, 1))
    seen = api.post("/finance/v1/bills/B/reissue", {"fromVersion": 1, "dryRun": True})["linesDigest"]
    adjust(api, "f0000", totalAmount="7.00")
    world.run()
    with pytest.raises(Refused, match="changed since the dry run"):
        api.post("/finance/v1/bills/B/reissue", {"fromVersion": 1, "reason": "Why", "linesDigest": seen})
    reissue(api)
    with pytest.raises(Refused, match="at version 2"):
        api.post("/finance/v1/bills/B/void", {"fromVersion": 1, "reason": "Why"})


def test_bills_fees_and_balances_are_found(world, api):
    publish(api, "a", inboundCode="IN-77", containerNo="MSKU1234567", customerName="ООО Ромашка")
    publish(api, "b", customerId="C-2")
    publish(api, "c", **PAYABLE)
    publish(api, "d", currency="USD")
    world.run()
    issue(api, ["INBOUND:a:1"], "A")
    issue(api, ["INBOUND:b:1"], "B")
    settle(api, "600.00")
    settle(api, "0.50", "T", bill="A")
    adjust(api, "a", totalAmount="1.00")
    world.run()

    def found(what, name, **query):
        return sorted(each[name] for each in api.each(f"/finance/v1/{what}", tenantId=TENANT, limit=1, **query))

    assert found("fees", "feeId") == ["a", "b", "c", "d"]
    assert found("fees", "feeId", hold="ANY") == ["a", "c", "d"]
    assert found("fees", "feeId", hold="SUPPLIER") == found("fees", "feeId", customer="carr") == ["c"]
    assert found("fees", "earlierBillId", inbound="in-77") == found("bills", "billId", q="ромаш") == ["A"]
    assert found("fees", "feeId", container="msku 123") == ["a"]
    assert found("bills", "payment") == ["PAID", "PART_PAID"]
    assert found("bills", "billId", unpaid=True, direction="RECEIVABLE") == ["A"]
    assert found("bills", "billId", to="2020-01-01") == found("bills", "billId", **{"from": "2099-01-01"}) == []
    [balance] = api.get("/finance/v1/balances", tenantId=TENANT)["items"]
    assert (balance["counterpartyId"], balance["outstanding"]) == ("C-1", "599.50")


def test_a_clerk_sees_the_refused_fees_that_the_check_counts_and_no_other_tenants(world, api):
    close(world, "2026-08-31")
    publish(api, "own")
    publish(api, "other", tenantId="999")
    world.run()
    clerk = world.as_role("finance", TENANT)
    [fee] = clerk.each("/finance/v1/refused")
    assert (fee["code"], fee["fee"]["feeId"], fee["fee"]["totalAmount"]) == ("FIN-TIME-001", "own", "600.00")
    assert clerk.get("/finance/v1/period/check", through="2026-08-31")["refused"]["count"] == 1
    for route in ("refused", "fees", "balances", "bill-plan", "bill-runs/R", "accounting/export"):
        with pytest.raises(Forbidden):
            clerk.get(f"/finance/v1/{route}", tenantId="999")


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "file",
    [
        b"ID,Name,Status,Phone\nS-1,Carrier,Active,1\n\n007,Port,disabled,2\n",
        "供应商名录\n供应商名称;供应商编码;状态;电话\nCarrier;S-1;启用;1\nPort;007;停用;2\n".encode("gb18030"),
        workbook(
            ["Список"],
            [],
            ["КОД", "Наименование", "Статус", "Тел."],
            ["S-1", "Carrier", None, 1],
            ["007", "Port", "нет"],
        ),
    ],
)
def test_suppliers_come_from_a_file_as_people_save_it(api, file):
    assert len(api.post("/finance/v1/supplier-import", file, dryRun=True)["leftOut"]) == 1
    assert list(api.each("/finance/v1/suppliers")) == []
    api.put("/finance/v1/suppliers/007", {"name": "Old", "status": "ACTIVE", "category": "Sea"})
    changes = [[each["change"] for each in api.post("/finance/v1/supplier-import", file)["suppliers"]] for _ in "12"]
    assert changes == [["NEW", "CHANGED"], ["SAME", "SAME"]]
    assert [tuple(each.values()) for each in api.each("/finance/v1/suppliers")] == [
        ("007", "Port", "DISABLED", "Sea"),
        ("S-1", "Carrier", "ACTIVE", None),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("S-1,Other", "earlier row"),
        ("S-2,\nS-3,", "Row 3: name.*Row 4: name"),
        ("S-2,B,maybe", "no status"),
        ("1.2E+15,B", "rounded"),
    ],
)
def test_a_wrong_row_imports_no_supplier(api, row, cause):
    with pytest.raises(Invalid, match=cause):
        api.post("/finance/v1/supplier-import", f"ID,Name,Status\nS-1,A\n{row}".encode())
    assert list(api.each("/finance/v1/suppliers")) == []


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))


def entries(api, days):
    header, *rows = rows_of(api.download("/finance/v1/accounting/export", format="csv", **days))
    return [(row[0], row[1], row[2], row[header.index("amount")]) for row in rows]


def corrected_month(world):
    api = world.api
    publish(api, "a", inboundCode="1-Mar", containerNo="MSKU1234567", totalAmount="10000.10")
    publish(api, "b", businessDate="2026-09-02", totalAmount="5.00")
    publish(api, "c", totalAmount="3.00")
    world.run()
    world.clock.instant = world.clock.instant.replace(year=2026, month=9, day=5)
    issue(api, ["INBOUND:a:1", "INBOUND:b:1"])
    issue(api, ["INBOUND:c:1"], "V")
    settle(api, "10000.00", paidOn="2026-08-20")
    settle(api, "1.00", "wrong", paidOn="2026-08-21")
    world.clock.instant = world.clock.after(60)
    close(world, "2026-08-31")
    august = entries(api, AUGUST)
    world.clock.instant = world.clock.after(60)
    api.post("/finance/v1/bills/B/settlements/wrong/reverse", {"reason": "Typo"})
    adjust(api, "a", totalAmount="9000.00")
    world.run()
    reissue(api)
    void_bill(api, "V")
    api.put("/finance/v1/bills/B/refunds/back", {"amount": "900.00", "currency": "CNY"})
    return august


def test_the_books_of_a_closed_month_never_change_and_all_months_add_up(world, api):
    august = corrected_month(world)
    assert entries(api, AUGUST) == august
    assert august == [
        ("2026-08-10", "BILL_ISSUED", "B", "10000.10"),
        ("2026-08-10", "BILL_ISSUED", "V", "3.00"),
        ("2026-08-20", "PAYMENT", "B", "-10000.00"),
        ("2026-08-21", "PAYMENT", "B", "-1.00"),
    ]
    assert entries(api, SEPTEMBER) == [
        ("2026-09-01", "BILL_REISSUED", "B", "-1000.10"),
        ("2026-09-01", "PAYMENT_REVERSED", "B", "1.00"),
        ("2026-09-01", "BILL_VOIDED", "V", "-3.00"),
        ("2026-09-02", "BILL_ISSUED", "B", "5.00"),
        ("2026-09-05", "REFUND", "B", "900.00"),
    ]
    assert sum(Decimal(each[3]) for each in entries(api, {"tenantId": TENANT})) == Decimal(bill_of(api)["outstanding"])


def test_a_bill_to_send_has_its_heading_numbers_and_totals(world, api):
    corrected_month(world)
    rows = rows_of(api.download("/finance/v1/bills/B/export", format="csv", layout="bill", language="zh"))
    assert rows[:3] == [["应收账单", ""], ["账单号", "B"], ["版本", "2"]]
    assert rows[8][1:3] == ["'1-Mar", "MSKU1234567"]
    assert [row[4:] for row in rows[-3:]] == [["合计", "9005.00"], ["已付", "9100.00"], ["未付", "-95.00"]]
    earlier = api.get("/finance/v1/bills/B/document", version=1)
    assert (earlier["status"], earlier["lines"][0]["containerNo"]) == ("SUPERSEDED", "MSKU1234567")


CONVERTED = [
    "1-Mar",
    "MAR1",
    "Sept 2",
    "March 2026",
    "3月1日",
    "1 мар",
    "1.2.26 г.",
    "9 AM",
    "¥5",
    "true",
    "1e5",
    "007",
]


def test_csv_guards_text_that_a_spreadsheet_would_convert_and_no_other():
    kept = ["C-1", "B-000001", "MARINE 1", "May", "42", "MSKU1234567", "3月海运费"]
    sheet = export.flat_sheet("T", ["text"], ({"text": each} for each in CONVERTED + kept))
    assert [row[0] for row in rows_of(export.as_bytes(sheet, "csv"))[1:]] == [f"'{each}" for each in CONVERTED] + kept


def test_libreoffice_opens_each_export_with_the_same_figures(world, api, tmp_path):
    if not (office := shutil.which("soffice")):
        (pytest.fail if environ.get("TOWLINE_REQUIRE_OFFICE") else pytest.skip)("No LibreOffice: install Calc.")
    corrected_month(world)
    routes = {"flat": "bills/B/export", "bill": "bills/B/export", "pool": "pool/export", "books": "accounting/export"}
    for name, route in routes.items():
        for kind in export.MEDIA_TYPES:
            query = {"tenantId": TENANT, "format": kind, "layout": "bill" if name == "bill" else None}
            (tmp_path / f"{name}-{kind}.{kind}").write_bytes(api.download(f"/finance/v1/{route}", **query))
    command = [office, f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to", "xlsx"]
    for kind, options in (("xlsx", []), ("csv", ["--infilter=CSV:44,34,76,1,,1033,false,true"])):
        files = tmp_path.glob(f"*.{kind}")
        subprocess.run([*command, *options, "--outdir", tmp_path / "out", *files], check=True, capture_output=True)

    def cells(file):
        values = (cell for row in load_workbook(file).active.values for cell in row if cell not in (None, ""))
        return [str(each).removeprefix("'") for each in values]

    for name in routes:
        written = cells(tmp_path / f"{name}-xlsx.xlsx")
        assert len(written) > 20
        assert cells(tmp_path / f"out/{name}-xlsx.xlsx") == cells(tmp_path / f"out/{name}-csv.xlsx") == written


def test_a_refused_fee_that_was_adjusted_and_accepted_is_no_longer_listed_as_refused(world, api):
    api.put("/finance/v1/period", {"closedThrough": "2026-07-31"})
    publish(api, "late", businessDate="2026-07-31")
    world.run()
    assert len(list(api.each("/finance/v1/refused"))) == 1
    adjust(api, "late", businessDate="2026-08-01")
    world.run()
    check = api.get("/finance/v1/period/check", through="2026-08-31")
    assert (list(api.each("/finance/v1/refused")), check["refused"]["count"], len(world.cases())) == ([], 0, 1)
