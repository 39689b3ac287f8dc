import json
import subprocess
import sys
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from towline.errors import Invalid, Refused, TooLarge
from towline.sheets.lines import read_lines
from towline.vessel.ship import Ship
from towline_cli.main import towline

SAMPLES = Path(__file__).parents[2] / "samples"
HEADER = ["Item ID", "Qty", "Unit", "Location"]
LINE = {"itemId": "007", "quantity": Decimal("1250.5"), "unit": "l"}


def xlsx(*rows, change=lambda sheet: None):
    book, out = Workbook(), BytesIO()
    for row in (HEADER, *rows):
        book.active.append(row)
    change(book.active)
    book.save(out)
    return out.getvalue()


def counted(rows, **options):
    return read_lines(rows if isinstance(rows, bytes) else f"ID;Qty;Unit\n{rows}".encode(), "stock_count", **options)


@pytest.mark.parametrize(("name", "kind"), [("requisition", "requisition"), ("stock-count", "stock_count")])
def test_the_samples_agree(name, kind):
    plain, book, russian = (
        read_lines((SAMPLES / f"{name}{end}").read_bytes(), kind) for end in (".csv", ".xlsx", "-ru.csv")
    )
    assert plain == book
    assert plain[0]["itemId"] == "000417"
    assert [line["quantity"] for line in russian] == [line["quantity"] for line in plain]


@pytest.mark.parametrize(
    "text",
    [
        'itemId,quantity,unit\n007,"1,250.50",l',
        "\ufeffsep=;\r\nЕД.ИЗМ.;кол - во;Код\r\nl;1\xa0250,5;007\r\n",
        'Count, August\n\n\tNo.\tCode\t\tQty / Кол-во\tUoM\n\t1\t="007"\t\t1250.5\tl\n\t2\n\tTotal:\t\t\t1250.5\n',
        "ID;Qty;Unit;Remarks\n;;;\nID;Qty;Unit;Remarks\n007;1.250,5;l;\nИтого;1.250,5",
    ],
)
def test_a_file_as_people_save_it(text):
    assert counted(text.encode()) == [LINE]


def test_the_file_or_an_option_settles_the_decimal_mark():
    assert counted("A;1,234;l\nB;0,5;l")[0]["quantity"] == Decimal("1.234")
    assert counted("A;1,234;l\nB;0.5;l")[0]["quantity"] == 1234
    assert counted("A;1.234;l", decimal_mark=",")[0]["quantity"] == 1234


def test_an_id_has_one_spelling():
    assert counted("И\u0306-1\xa0;1;l")[0]["itemId"] == "Й-1"


def test_a_workbook_gives_what_it_shows():
    def pad(sheet):
        sheet["A2"].number_format = "000"
        sheet.parent.create_sheet("Notes", 0).append(["Counted by the bosun"])

    book = xlsx([7, 0.1 + 0.2, "l"], ["Total", "=SUM(B2:B2)"], change=pad)
    assert counted(book) == [LINE | {"quantity": Decimal("0.3")}]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A;1,234;l", "Row 2.*'1,234'.*--decimal"),
        ("A;1,234;l\nB;0,5;l\nC;0.5;l", "Row 2.*may mean"),
        ("1,23E+15;1;l", "Row 2.*rounded"),
        ("01.фев;1;l", "Row 2.*date"),
        ("A;;l", "Row 2: quantity"),
        ("A;-1;l", "zero or more"),
        ("A;1;l;x", "'x' in column 4"),
        ('A;1;"l\nB;2;l', "Row 2.*quotes"),
        (b"ID,Qty,Unit,Location\nA,1,5,l", "not a unit"),
        (b"ID,Qty,Unit,Colour\nA,1,l,red", "unknown column 'Colour'"),
        (b"No,ID,Qty,Unit\n417,A,1,l", "unknown column 'No'"),
        (b"ID,Qty,Count,Unit\nA,1,2,l", "both give"),
        ("Код;Кол-во;Ед".encode("cp1251"), "CSV UTF-8.*--encoding"),
        (b"\xd0\xcf\x11\xe0", r"old \.xls"),
        (b"PK\x03\x04", "damaged"),
        (xlsx(["A", "=1+1", "l"]), "no saved result"),
        (xlsx(["#N/A", 1, "l"]), "error"),
        (xlsx([date(2026, 1, 2), 1, "l"]), "date"),
        (xlsx([1.23e15, 1, "l"]), "rounded"),
        (xlsx(["A", 1, "l", "Tank"], ["B", 1, "l"], change=lambda s: s.merge_cells("D2:D3")), "Row 3.*merged"),
        (xlsx(["A", 1, "l"], change=lambda s: s.parent.copy_worksheet(s)), "--sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_a_doubtful_file_is_refused(rows, message):
    with pytest.raises(Invalid, match=message):
        counted(rows)


def test_a_price_is_refused_as_in_json():
    with pytest.raises(Refused, match=r"Цена.*technical need") as refusal:
        read_lines("Код;Кол-во;Ед;Цена\nA;1;l;5".encode(), "requisition")
    assert refusal.value.code == "VSL-DOC-002"


def test_limits():
    inflating = BytesIO()
    with ZipFile(inflating, "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(31 << 20))
    for rows in (inflating.getvalue(), bytes(11 << 20), "A;1;l\n" * 20_001):
        with pytest.raises(TooLarge, match="limit"):
            counted(rows)


def test_csv_needs_no_openpyxl():
    check = "import sys, towline.sheets.lines; sys.exit('openpyxl' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_put_keeps_the_other_fields_and_repeats_nothing(tmp_path):
    db = tmp_path / "ship.db"
    Ship.create(db, {"vesselId": "a" * 32, "key": "A" * 43 + "=", "url": "http://127.0.0.1:9"}).close()

    def put(text, *options, encoding="utf-8"):
        arguments = ["ship", "put", "stock_count", "C1", "-", "--db", str(db), "--json", *options]
        return json.loads(CliRunner().invoke(towline, arguments, input=text.encode(encoding)).stdout)

    first = put("ID,Qty,Unit\nA,1,l")
    assert put("Код;Кол-во;Ед;Цвет\nA;1;l;x", "--encoding=cp1251", "--ignore-column=цвет", encoding="cp1251") == first
    put("ID,Qty,Unit\nA,1,l", "--field", "countedAt=2026-08-10")
    last = put("ID,Qty,Unit\nA,2,l")
    assert (last["revision"], last["body"]["countedAt"], last["body"]["lines"][0]["quantity"]) == (3, "2026-08-10", 2)
