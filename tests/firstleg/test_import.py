"""Fees from a file, as people really save one."""

import io
from datetime import datetime

import pytest
import xlwt
from click.testing import CliRunner
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH

from tests.support.fees import DRAFT, publish
from towline.errors import Invalid
from towline.firstleg.fee_file import read_fees
from towline.firstleg.fee_headings import HEADINGS
from towline.firstleg.model import Draft
from towline_cli import many_fees

ENGLISH = "feeId,inboundId," + ",".join(DRAFT)
CHINESE = "费用编号,入库单ID,租户,客户编号,客户名称,费用项ID,费用代码,费用名称,收付方向,业务日期,币种,金额（元）"
CLEAN = {"feeId": "007", "inboundId": "456"} | DRAFT | {"totalAmount": "1234.50"}


def row(**changes):
    return ",".join(f'"{each}"' for each in (CLEAN | changes).values())


def only_fee(data, **options):
    read = read_fees(data, **options)
    assert read.faults == {}
    [fee] = read.fees.values()
    return {"feeId": fee.fee_id, "inboundId": fee.inbound_id} | fee.fee.model_dump(mode="json", exclude_none=True)


@pytest.mark.parametrize(
    "changes",
    [
        *(
            {"businessDate": each}
            for each in ("2026/8/10", "2026年8月10日", "20260810", "10.08.2026", "2026-08-10 0:00")
        ),
        *({"totalAmount": each} for each in ("1,234.50", "¥1,234.50", "￥ 1234.5", "1234.5元", "１２３４．５")),
        *({"currency": each} for each in ("cny", "RMB", "人民币")),
        *({"direction": each} for each in ("应收", "receivable", "AR")),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030"])
def test_a_chinese_csv_gives_the_same_as_a_clean_one(changes, encoding):
    text = f"八月费用明细\r\n\r\n序号,{CHINESE},备注\r\n1,{row(**changes)},急\r\n合计{',' * 12}1234.5\r\n制表人：\r\n"
    assert only_fee(text.encode(encoding)) == only_fee(f"{ENGLISH}\n{row()}".encode()) == CLEAN


@pytest.mark.parametrize("kind", ["xlsx", "xlsx from 1904", "xls"])
def test_a_workbooks_dates_and_numbers_are_read_as_shown(kind):
    values = CLEAN | {"inboundId": 456, "businessDate": datetime.fromisoformat("2026-08-10"), "totalAmount": 1234.5}
    if kind == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("费用")
        for at, (name, value) in enumerate(values.items()):
            sheet.write(0, at, CHINESE.split(",")[at])
            sheet.write(1, at, value, xlwt.easyxf(num_format_str="yyyy/m/d" if "Date" in name else "General"))
    else:
        book = Workbook()
        book.epoch = MAC_EPOCH if "1904" in kind else book.epoch
        book.active.append(CHINESE.split(","))
        book.active.append(list(values.values()))
        book.active["J2"].number_format = 'yyyy"年"m"月"d"日"'
    book.save(file := io.BytesIO())
    assert only_fee(file.getvalue()) == CLEAN


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"businessDate": "8/10/2026"}, "may mean 2026-08-10 or 2026-10-08"),
        ({"businessDate": "8月10日"}, "no date with its year"),
        ({"totalAmount": "1,234"}, "may mean"),
        ({"totalAmount": "$5"}, "not that of its currency"),
        ({"totalAmount": "-5"}, "above zero"),
        ({"totalAmount": ""}, "totalAmount is empty"),
        ({"feeId": "1.23457E+17"}, "Excel has rounded"),
        ({"feeId": "007"}, "is in row 2 too"),
        ({"direction": "maybe"}, "direction"),
        ({"inboundId": ""}, "inboundId"),
    ],
)
def test_a_wrong_row_is_named_with_its_cause_even_after_a_gap(changes, cause):
    text = f"{ENGLISH}\n{row(totalAmount='5')}\n\n{row(**{'feeId': 'b', 'totalAmount': '6'} | changes)}"
    assert cause in read_fees(text.encode()).faults[4]


def test_a_column_that_is_unknown_or_missing_is_named_and_an_option_settles_it():
    text = f"{ENGLISH.replace('currency', 'Approver')}\n{row(currency='x')}".encode()
    with pytest.raises(Invalid, match="unknown column 'Approver'"):
        read_fees(text)
    with pytest.raises(Invalid, match="no column for: Currency"):
        read_fees(text, meanings={"Approver": "ignore"})
    assert only_fee(text, meanings={"Approver": "ignore"}, defaults={"currency": "CNY"}) == CLEAN


def test_every_field_of_a_draft_is_known_by_its_own_name():
    names = [each.alias for each in Draft.model_fields.values()]
    assert list(map(HEADINGS.field_named, names)) == names


def test_an_import_checks_every_row_first_and_can_be_repeated(world, monkeypatch):
    def run(*options):
        return CliRunner().invoke(many_fees.fee, ["import", "-", *options], input="\n".join([ENGLISH, *rows]))

    monkeypatch.setattr(many_fees, "connect", lambda: world.api)
    publish(world.api, "f3")
    rows = [row(feeId=f"f{number}", currency="" if number == 400 else "CNY") for number in range(450)]
    assert [each["row"] for each in run("--approve").exception.data["rows"]] == [5, 402]
    assert len(list(world.api.each("/firstleg/v1/fees"))) == 1
    del rows[400], rows[3]
    assert "Saved as drafts: 448. There already: 0." in run().output
    world.tap.calls.clear()
    assert "RECEIVABLE CNY: 553056.00" in run("--approve").output
    assert world.tap.calls.count("request") == 7
    assert "Published: 0. There already: 448." in run("--approve").output


def test_the_amounts_heading_may_name_the_currency_but_no_other_unit():
    assert "gives 'CNY'" in read_fees(f"{CHINESE}\n{row(currency='USD')}".encode()).faults[2]
    with pytest.raises(Invalid, match="unknown column"):
        read_fees(f"{CHINESE.replace('元', '万元')}\n{row()}".encode())


def test_a_total_that_the_rows_do_not_add_up_to_is_a_wrong_row():
    def faults(total):
        rows = [ENGLISH, row(feeId="1"), row(feeId="2", direction="PAYABLE", totalAmount="234.50", supplierId="s")]
        rows[0] += ",supplierId"
        cells = ["合计"] + [total if name == "totalAmount" else "" for name in list(CLEAN)[1:]]
        return read_fees("\n".join([*rows, ",".join(cells)]).encode()).faults

    assert [faults(each) for each in ("1469.00", "1000", "1234.5", "")] == [{}] * 4
    assert "add up to 1469.00" in faults("999.00")[4]


def test_hidden_rows_are_asked_about():
    book = Workbook()
    for cells in (list(CLEAN), *([*(CLEAN | {"feeId": name}).values()] for name in "abc")):
        book.active.append(cells)
    book.active.row_dimensions[3].hidden = True
    book.save(file := io.BytesIO())
    with pytest.raises(Invalid, match="first being row 3"):
        read_fees(file.getvalue())
    assert [list(read_fees(file.getvalue(), hidden_rows=each).fees) for each in ("skip", "import")] == [
        [2, 4],
        [2, 3, 4],
    ]


def test_a_closed_period_stops_the_import_and_a_refused_fee_is_listed_as_such(world, monkeypatch):
    world.api.put("/finance/v1/period", {"closedThrough": "2026-07-31"})
    monkeypatch.setattr(many_fees, "connect", lambda: world.api)
    data = f"{ENGLISH}\n{row(businessDate='31-Jul-2026')}"
    done = CliRunner().invoke(many_fees.import_, ["-", "--approve"], data)
    assert ("Row 2: its businessDate is in the period" in done.stderr, type(done.exception)) == (True, Invalid)
    publish(world.api, businessDate="2026-07-31")
    world.run()
    assert [each["code"] for each in world.api.each("/firstleg/v1/fees", state="REJECTED")] == ["FIN-TIME-001"]
