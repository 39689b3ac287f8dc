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
