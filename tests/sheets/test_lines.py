import json
import random
import re
import subprocess
import sys
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlwt
from click.testing import CliRunner
from openpyxl import Workbook

from towline.errors import Invalid, Refused, TooLarge
from towline.sheets.lines import read_lines, read_sheet
from towline.sheets.workbook import read_sheets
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
        "ID;Qty;Unit;Colour\n;;;\nID;Qty;Unit;Colour\n007;1.250,5;l;\nИтого;1.250,5",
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
        ("A;1;l;x", "number 4 has 'x'"),
        ('A;1;"l\nB;2;l', "Row 2.*quotes"),
        (b"ID,Qty,Unit,Location\nA,1,5,l", "not a unit"),
        (b"ID,Qty,Unit,Colour\nA,1,l,red", "unknown column 'Colour'"),
        (b"No,Qty,Unit\n417,1,l\n902,1,l", "unknown column 'No'"),
        (b"ID,Qty,Count,Unit\nA,1,2,l", "both give"),
        ("ID;Qty;Unit\nБолт;1;шт".encode("cp1251"), "As cp1251 it has 'Болт; шт'.*--encoding"),
        ("ID;Qty;Unit\nA;1;m³".encode("cp1252"), "--encoding"),
        (b"ID;Qty;Unit\nA;1;l\nB\n", "Row 3: quantity"),
        (b"ID;Qty;Unit\nA;1;l\n\nB;two;l\n", "Row 4.*not a number"),
        (b"A;1;l\nB;2;l", "No header.*--column"),
        (b"\xd0\xcf\x11\xe0", "damaged, has a password"),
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
    assert put("Код;Кол-во;Ед;Цвет\nA;1;l;x", "--ignore-column=цвет", encoding="cp1251") == first
    put("ID,Qty,Unit\nA,1,l", "--field", "countedAt=2026-08-10")
    last = put("ID,Qty,Unit\nA,2,l")
    assert (last["revision"], last["body"]["countedAt"], last["body"]["lines"][0]["quantity"]) == (3, "2026-08-10", 2)


def requested(data, **options):
    return read_sheet(data if isinstance(data, bytes) else data.encode(), "requisition", **options)


WORDS = {
    "cp1251": ("Код;Наименование;Кол-во;Ед. изм.", "Болт Гайка Фильтр топливный Масло М12х40 ГД", "шт"),
    "gb18030": ("编码;名称;数量;单位", "螺栓 螺母 燃油滤器 垫片 润滑油 M12", "个"),
    "utf-16": ("Код;Name;Qty;Unit", "Болт 轴承 Ø12", "pcs"),
    "utf-8": ("Code;Name;Qty;Unit", "Bolt Ø12 ½ 90° für “x” Болт клапан 螺栓", "pcs"),
}


@pytest.mark.parametrize("encoding", WORDS)
def test_a_csv_in_a_usual_encoding_needs_no_option(encoding):
    (header, words, unit), chance = WORDS[encoding], random.Random(1)
    for _ in range(150):
        names = [" ".join(chance.sample(words.split(), chance.randint(1, 3))) for _ in range(chance.choice([1, 2, 9]))]
        text = "".join(f"A-{chance.randrange(999)};{name};2;{unit}\r\n" for name in names)
        assert [line["description"] for line in requested(f"{header}\r\n{text}".encode(encoding)).lines] == names


def repacked(data, rename=lambda name: name, rewrite=lambda text: text):
    with ZipFile(BytesIO(data)) as old, ZipFile(out := BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(rename(name), rewrite(old.read(name).decode()))
    return out.getvalue()


def strict(text):
    for usual, other in [
        ("spreadsheetml/2006/main", "spreadsheetml/main"),
        ("officeDocument/2006/", "officeDocument/"),
    ]:
        text = text.replace(f"schemas.openxmlformats.org/{usual}", f"purl.oclc.org/ooxml/{other}")
    return text


@pytest.mark.parametrize(
    "how",
    [
        {"rename": lambda name: name.replace("sharedStrings", "SharedStrings").replace("sheet1", "Sheet1")},
        {"rename": lambda name: name.replace("/", "\\")},
        {"rewrite": lambda text: re.sub("<fill>.*?</fill>", "<fill/>", text)},
        {"rewrite": strict},
        {"rewrite": lambda text: text.replace("<c ", '<c s="" ')},
        {"rewrite": lambda text: re.sub(r' r="[A-Z]*\d+"', "", text)},
        {"rewrite": lambda text: re.sub(r'(r="[A-Z]*)2"', r'\g<1>1048576"', text)},
    ],
)
def test_a_workbook_as_other_programs_write_it(how):
    assert counted(repacked(xlsx(["007", 1250.5, "l"]), **how)) == [LINE]


def in_xlsx(value, number_format):
    return xlsx([value, 1, "l"], change=lambda sheet: setattr(sheet["A2"], "number_format", number_format))


def in_xls(value, number_format):
    book, out = xlwt.Workbook(), BytesIO()
    sheet = book.add_sheet("Лист1")
    for column, (heading, cell) in enumerate(zip(("Код", "Кол-во", "Ед."), (value, 1, "l"), strict=True)):
        sheet.write(0, column, heading)
        sheet.write(1, column, cell, xlwt.easyxf(num_format_str="General" if column else number_format))
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("workbook", [in_xlsx, in_xls])
@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (417, "General", "417"),
        (417, '00"-"0000', "00-0417"),
        (417, r"00\.0000", "00.0417"),
        (1234567, "000-00", "12345-67"),
        (417, '"ME "00000;[Red]0', "ME 00417"),
        (417, "#####", "417"),
        (417, "0_ ", "417"),
        ("007", "@", "007"),
        (417, "0.00", None),
        (1417, "#,##0", None),
        (417, "[<=999]0000;000000", None),
        (417, "0.0E+00", None),
        ("417", '"ME-"@', None),
        (417, "dd.mm.yy", None),
    ],
)
def test_an_id_comes_in_as_it_is_shown_or_is_refused(workbook, value, number_format, shown):
    if shown:
        assert counted(workbook(value, number_format))[0]["itemId"] == shown
    else:
        with pytest.raises(Invalid, match=r"Row 2: the itemId.*as Text"):
            counted(workbook(value, number_format))


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("Name;Qty;Unit\nA;10;шт\nB;5;шт\nИтого:;15;шт", [(4, "total")]),
        ("Name;Qty;Unit\nA;10;шт\nИтого по ГД;10;шт\nB;5;шт\nTotal;15;шт", [(3, "total"), (5, "total")]),
        ("名称;数量;单位\nA;10;个\nB;5;个\n合计;15;个\n轮机长", [(4, "total"), (5, "below")]),
        ("Name;Qty;Unit\nA;10;шт\nB;5;шт\nСтарший механик;;Иванов\n10.08.2026", [(4, "below"), (5, "below")]),
        ("Order\nName;Qty;Unit\nA;10;l\nB;5;l\n\nUrgent, please;by Friday", [(1, "title"), (6, "below")]),
        ("№ п/п;Name;Qty;Unit\n17;A;10;l\n19а;B;5;l", [(1, "rowNumbers")]),
        ("No.;Name;Qty;Unit\n2.;A;10;l\n3.;B;5;l", [(1, "rowNumbers")]),
        (";Name;Qty;Unit\n41;A;10;l\n42;B;5;l", [(1, "rowNumbers")]),
        ("Name;Qty;Unit;Место хранения\nA;10;l;Deck\nB;5;l", [(4, "notTaken")]),
    ],
)
def test_what_stands_around_the_lines_is_left_out_and_named(text, left_out):
    found = requested(text)
    assert [(line["description"], line["quantity"]) for line in found.lines] == [("A", 10), ("B", 5)]
    columns = [(each.number, each.left_out) for each in found.columns if each.left_out]
    assert columns + [(each.number, each.why) for each in found.left_out_rows] == left_out


def test_an_oil_named_total_is_a_line():
    assert len(requested("Name;Qty;Unit\nA;10;l\nTotal;10;l\nTotal Rubia;5;l\nTotal;7;l").lines) == 4


def test_remarks_are_the_lines_note_and_names_in_a_count_are_left_out():
    found = read_sheet("Код;Наименование;Кол-во;Ед;Примечание\nA;Болт;1;шт;ржавый".encode(), "stock_count")
    assert found.lines == [{"itemId": "A", "quantity": 1, "unit": "шт", "note": "ржавый"}]
    assert [each.heading for each in found.columns if each.left_out] == ["Наименование"]


@pytest.mark.parametrize("header", ["", "Что;Сколько;В чём\n"])
def test_a_person_says_what_unknown_columns_hold(header):
    meanings = {"1": "description", "2": "quantity", "в чём" if header else "3": "unit"}
    assert [line["quantity"] for line in requested(f"{header}A;10;l\nB;5;l", columns=meanings).lines] == [10, 5]


SHARED = Path(__file__).parents[3] / "shared" / "cases"


@pytest.mark.skipif(not SHARED.is_dir(), reason="The public test files are not beside this clone.")
def test_the_cells_of_public_workbooks_are_read():
    """They are from the tests of tafia/calamine, by Johann Tuffe and contributors."""
    sheets = {file.stem: read_sheets(file.read_bytes(), None) for file in (SHARED / "calamine").glob("*.xlsx")}
    first_cells = {name: next(iter(tables.values()))[0].cells[0].text for name, tables in sheets.items()}
    assert first_cells == {
        "empty_s_attribute": "Name",
        "issue_530": "报表导出人：",
        "minimal_package": "ARREST BOOKINGS for 01/30/17",
    }


ORDER = "Наименование;Кол-во;Ед. изм.\nФильтр;2;шт\nБолт;4;шт\n"


@pytest.mark.parametrize("total", ["本页小计", "本页合计", "共计", "Общее количество", "Total qty"])
def test_a_total_under_any_usual_name_is_no_line(total):
    found = requested(f"{ORDER}{total};6;шт")
    assert (len(found.lines), [row.why for row in found.left_out_rows]) == (2, ["total"])


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("\nВетошь;5 кг;\nМасло;200 л;", "Row 5: the quantity '5 кг'"),
        ("\nЕд. изм.;Наименование;Кол-во\nкг;Ветошь;5", "Row 5"),
        ('"Шланг 3;4;м\nГайка;9;шт\nКлапан 2";5;шт', "whole rows"),
        ("Гайка;9;-//-", "ditto"),
        ("То же;9;шт", "ditto"),
        ("Главный двигатель;;\nГайка;9;шт", "quantity is empty"),
    ],
)
def test_what_may_be_a_line_is_neither_dropped_nor_guessed(rest, cause):
    with pytest.raises(Invalid, match=cause):
        requested(ORDER + rest)


def test_column_numbers_and_a_mark_for_no_code_are_no_data():
    found = requested("Код;Наименование;Кол-во;Ед. изм.\n1;2;3;4\nб/н;Ветошь;1e3;кг")
    assert found.lines == [{"description": "Ветошь", "quantity": 1000, "unit": "кг"}]


def test_a_sheet_that_is_not_read_is_named():
    data = xlsx(["A", 1, "l"], change=lambda sheet: sheet.parent.create_sheet("Палуба").append(["B", 2, "l"]))
    assert read_sheet(data, "stock_count").left_out_sheets == ("Палуба",)


def test_the_zero_that_stands_for_an_uncalculated_formula_is_no_count():
    data = repacked(xlsx(["A", "=2+3", "l"]), rewrite=lambda text: re.sub("<v ?/>|<v></v>", "<v>0</v>", text))
    with pytest.raises(Invalid, match="no saved result"):
        counted(data)
    assert counted(repacked(data, rewrite=lambda text: text.replace('fullCalcOnLoad="1"', "")))[0]["quantity"] == 0


def test_a_web_page_named_xls_is_told_apart():
    with pytest.raises(Invalid, match="web page"):
        counted(b"<html><table><tr><td>A</td></tr></table></html>")
