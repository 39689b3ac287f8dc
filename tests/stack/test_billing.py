from functools import partial

import openpyxl

from tests.support.billing import assert_books_agree, issue, pool
from tests.support.fees import publish, void
from tests.support.stack import local_stack, towline
from towline_cli.checks import until


def test_a_clerk_bills_a_counterparty_by_name_after_a_preview(tmp_path):
    with local_stack(tmp_path / ".towline") as stack:
        run = partial(towline, cwd=tmp_path)
        for number in range(121):
            publish(stack.api, str(number), businessDate="2026-08-10" if number else "2026-09-01")
        until("the pool", lambda: len(pool(stack.api)) == 121)
        command = ("bill", "issue", "--counterparty", "深圳示例贸易", "--to", "31.08.2026", "--id", "B")
        assert "120 lines" in run(*command, stdin="n\n", code=1)
        assert len(pool(stack.api)) == 121
        assert "72000.00" in run(*command, stdin="y\n")
        assert "exists already: ISSUED" in run(*command, "--yes", code=1)
        assert "FIN-BILL-003" in run("bill", "settle", "B", "S", "1", "--currency", "usd", code=1)
        assert run("bill", "settle", "B", "S", "2000.50", "--json")["outstanding"] == "69999.50"
        run("bill", "export", "B", "bill.xlsx")
        run("pool", "--out", "pool.csv")
        assert "Nothing is left" in run("period", "check", "2026-08-31")
        assert_books_agree(stack.api)
    assert openpyxl.load_workbook(tmp_path / "bill.xlsx").active.max_row == 121
    assert len((tmp_path / "pool.csv").read_bytes().splitlines()) == 2


def test_a_clerk_pays_two_bills_at_once_and_refunds_what_a_reissue_left_overpaid(tmp_path):
    with local_stack(tmp_path / ".towline") as stack:
        run = partial(towline, cwd=tmp_path)
        for fee, tenant in (("1", "123"), ("2", "123"), ("3", "other")):
            publish(stack.api, fee, tenantId=tenant)
        until("the pool", lambda: len(pool(stack.api)) == 2 and pool(stack.api, tenantId="other"))
        issue(stack.api, ["INBOUND:1:1"], "A")
        issue(stack.api, ["INBOUND:2:1"], "B")
        stack.api.put("/finance/v1/bills/A", {"tenantId": "other", "sourceIds": ["INBOUND:3:1"]})
        assert "2 tenants have a bill of this ID" in run("bill", "get", "A", code=1)
        own = ("--tenant", "123")
        paid = run("bill", "pay", "bank-1", "1200", "--bill", "A", "600", "--bill", "B", "600", *own, "--json")
        assert [each["outstanding"] for each in paid["bills"]] == ["0.00", "0.00"]
        assert "FIN-BILL-002" in run("bill", "settle", "B", "bank-1", "600", code=1)
        void(stack.api, "2")
        until("the void", lambda: list(stack.api.each("/finance/v1/reversals", tenantId="123")))
        assert "INBOUND:2:1 is voided" in run("bill", "reissue", "B", "--dry-run")
        assert run("bill", "get", "B", "--json")["version"] == 1
        assert run("bill", "reissue", "B", "--reason", "Voided", "--json")["outstanding"] == "-600.00"
        assert run("bill", "reissue", "B", "--reason", "Voided", "--json")["version"] == 2
        assert "FIN-BILL-004" in run("bill", "refund", "B", "back-1", "600.01", code=1)
        assert run("bill", "refund", "B", "back-1", "600", "--json")["outstanding"] == "0.00"
        assert "back-1" in run("bill", "refunds", "B")
        assert_books_agree(stack.api)


def test_a_clerk_does_the_month_on_the_command_line(tmp_path):
    (tmp_path / "suppliers.csv").write_text("Код;Наименование\nS-1;Порт", encoding="cp1251")
    with local_stack(tmp_path / ".towline") as stack:
        run, august = partial(towline, cwd=tmp_path), ("--from", "2026-08-01", "--to", "2026-08-31")
        publish(stack.api, "a", totalAmount="12000.00", containerNo="MSKU1234567")
        publish(stack.api, "b", direction="PAYABLE", supplierId="S-1", supplierName="Порт")
        until("the fees", lambda: len(stack.api.get("/finance/v1/fees", tenantId="123")["items"]) == 2)
        assert "Held, and left out: INBOUND:b:1" in run("bill", "run", *august, stdin="n\n", code=1)
        assert "NEW" in run("supplier", "import", "suppliers.csv")
        bills = run("bill", "run", *august, "--yes", "--json")["bills"]
        assert [(each["billId"], each["total"]) for each in bills] == [("B-000001", "600.00"), ("B-000002", "12000.00")]
        assert "Nothing is billable" in run("bill", "run", *august, "--yes")
        run("bill", "settle", "B-000002", "bank-1", "10,000.00", "--paid-on", "2026-08-20")
        assert "2000.00" in run("balances")
        assert "PART_PAID" in run("bill", "list", "--unpaid", "--find", "深圳")
        assert "B-000002" in run("sources", "--container", "msku")
        assert "No refused fee" in run("refused")
        run("bill", "export", "B-000002", "bill.csv", "--layout", "bill", "--language", "ru")
        run("accounting", "august.xlsx", *august)
        assert "No bill has this ID" in run("bill", "export", "none", "none.csv", code=1)
    assert '"К оплате",2000.00' in (tmp_path / "bill.csv").read_text(encoding="utf-8")
    assert [row[-1] for row in openpyxl.load_workbook(tmp_path / "august.xlsx").active.values][1:] == [
        600,
        12000,
        -10000,
    ]
    assert not (tmp_path / "none.csv").exists()
