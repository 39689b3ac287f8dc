from functools import partial

import openpyxl

from tests.support.billing import assert_books_agree, pool
from tests.support.fees import publish
from tests.support.stack import local_stack, towline
from towline_cli.checks import until


def test_a_clerk_bills_a_counterparty_by_name_after_a_preview(tmp_path):
    with local_stack(tmp_path / ".towline") as stack:
        run = partial(towline, cwd=tmp_path)
        for number in range(121):
            publish(stack.api, str(number), businessDate="2026-08-10" if number else "2026-09-01")
        until("the pool", lambda: len(pool(stack.api)) == 121)
        issue = ("bill", "issue", "--counterparty", "深圳示例贸易", "--to", "31.08.2026", "--id", "B")
        assert "120 lines" in run(*issue, stdin="n\n", code=1)
        assert len(pool(stack.api)) == 121
        assert "72000.00" in run(*issue, stdin="y\n")
        assert "exists already: ISSUED" in run(*issue, "--yes", code=1)
        assert "FIN-BILL-003" in run("bill", "settle", "B", "S", "1", "--currency", "usd", code=1)
        assert run("bill", "settle", "B", "S", "2000.50", "--json")["outstanding"] == "69999.50"
        run("bill", "export", "B", "bill.xlsx")
        run("pool", "--out", "pool.csv")
        assert "Nothing is left" in run("period", "check", "2026-08-31")
        assert_books_agree(stack.api)
    assert openpyxl.load_workbook(tmp_path / "bill.xlsx").active.max_row == 121
    assert len((tmp_path / "pool.csv").read_bytes().splitlines()) == 2
