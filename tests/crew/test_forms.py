"""The crew's page loses nothing, whatever slips and however many people use it."""

import io
import re
from base64 import b64decode
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, overflows, serious_faults, watched_page
from tests.support.crew import click, fill, pick, served
from tests.support.vessels import decision, defect, report, requisition, stock_line
from towline.sheets.lines import read_lines

SAVE, ATTACH, LOAD = "Save and send", "Attach files", "Load lines from a file"
SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def url(ship):
    with served(ship) as url:
        yield url


@pytest.fixture
def page(browser, url):
    with watched_page(browser, url, locale="en-GB", timezone_id="Europe/Moscow") as page:
        page.goto(url)
        yield page


def order(page, description="Rags", quantity="1"):
    click(page, "Order parts")
    add_line(page, description, quantity)


def add_line(page, description, quantity="1"):
    click(page, "Not in the catalogue? Describe it")
    fill(page, {"Description": description, "Quantity": quantity})


def saved(page, ship, kind="requisition", button=SAVE):
    click(page, button)
    expect(page.get_by_role("search")).to_be_visible()
    [document] = ship.documents(kind)
    return document


def descriptions(document):
    return [line["description"] for line in document.body["lines"]]


def test_an_ambiguous_number_is_questioned_and_a_broken_one_refused(page, ship):
    order(page, "Oil", "1,500")
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_have_text(re.compile("^Line 1, Quantity: this number can be read in two ways"))
    click(page, "1500, a whole number")
    assert saved(page, ship).body["lines"][0]["quantity"] == 1500
    page.get_by_role("link", name="Reports").click()
    click(page, "Write a report")
    click(page, "Add a reading")
    fill(page, {"Kind of report": "Noon", "Name": "Latitude", "Value": "43 07,5"})
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("The reading “Latitude”: this is not a number")
    fill(page, {"Value": "43.125"})
    click(page, SAVE)
    click(page, "43.125, with a decimal mark")
    saved(page, ship, "report")
    click(page, "Edit")
    fill(page, {"Notes": "A stored number is not questioned"})
    assert saved(page, ship, "report").body["values"] == {"Latitude": Decimal("43.125")}


def test_every_file_is_kept_and_edit_removes_one(page, ship):
    order(page)
    pick(page, ATTACH, ("image.jpg", b"one"), ("image.jpg", b"two"))
    expect(page.get_by_role("group", name="image (2).jpg")).to_be_visible()
    pick(page, ATTACH, ("note.txt", b"three"))
    expect(page.get_by_role("group", name="note.txt")).to_be_visible()
    document = saved(page, ship)
    assert (document.revision, [each.name for each in document.attachments]) == (
        1,
        ["image.jpg", "image (2).jpg", "note.txt"],
    )
    click(page, "Edit")
    click(page.get_by_role("group", name="image.jpg", exact=True), "Remove")
    assert [each.name for each in saved(page, ship).attachments] == ["image (2).jpg", "note.txt"]
    with page.expect_download() as download:
        click(page, "image (2).jpg")
    assert download.value.path().read_bytes() == b"two"


def test_a_file_too_large_sends_nothing(page, ship, tmp_path):
    with (video := tmp_path / "video.mp4").open("wb") as file:
        file.truncate(101 * 1024 * 1024)
    order(page)
    page.get_by_label(ATTACH).set_input_files(video)
    expect(page.get_by_role("alert")).to_contain_text("video.mp4 is not attached")
    click(page, "Discard the draft")
    click(page.get_by_role("dialog"), "Discard the draft")
    expect(page.get_by_text("Nothing here yet.")).to_be_visible()
    assert (list(ship.documents()), page.get_by_text("A draft has not been sent").count()) == ([], 0)


NOISY_PHOTO = """() => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 3000, height: 2000 });
  const context = canvas.getContext("2d"), image = context.createImageData(3000, 2000);
  image.data.forEach((_, at) => { image.data[at] = at % 4 === 3 ? 255 : (at / 90000) + (at * at) % 41; });
  context.putImageData(image, 0, 0);
  return canvas.toDataURL("image/jpeg", 0.95).split(",")[1];
}"""


def test_a_photo_goes_reduced_unless_its_original_is_chosen(page, ship):
    photo = b64decode(page.evaluate(NOISY_PHOTO))
    order(page)
    pick(page, ATTACH, ("a.jpg", photo), ("b.jpg", photo))
    second = page.get_by_role("group", name="b.jpg")
    expect(second.get_by_label(re.compile(r"Reduced copy: \d+ KB, .* on a slow link"))).to_be_checked()
    second.get_by_label(re.compile(r"Original: [\d.]+ MB, about \d+ min")).check()
    page.reload()
    reduced, original = saved(page, ship).attachments
    assert (reduced.size < len(photo) / 3, original.size) == (True, len(photo))


def test_the_second_of_two_people_is_told_and_loses_nothing(browser, url, page, ship):
    ship.put("requisition", "q", {"lines": [{"description": each, "quantity": 1, "unit": "kg"} for each in "AB"]})
    with watched_page(browser, url, locale="en-GB") as other:
        other.goto(url)
        for each, description in ((page, "Mine"), (other, "Theirs")):
            click(each, "Edit")
            add_line(each, description)
            pick(each, ATTACH, ("photo.txt", description.encode()))
            expect(each.get_by_role("group", name="photo.txt")).to_be_visible()
        click(other.get_by_role("group", name="Line 1"), "Remove")
        fill(other, {"Notes": "Their note"})
        saved(other, ship)
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("was changed while you were editing it")
    assert descriptions(ship.get("requisition", "q")) == ["B", "Theirs"]
    both = saved(page, ship)
    assert (descriptions(both), both.body["text"], len(both.attachments)) == (["B", "Theirs", "Mine"], "Their note", 2)


def test_a_draft_outlives_a_reload_and_its_window_and_enter_sends_nothing(page, url, ship):
    order(page, "Half written", "2")
    page.get_by_label("Quantity").press("Enter")
    pick(page, ATTACH, ("note.txt", b"kept"))
    expect(page.get_by_role("group", name="note.txt")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Description")).to_have_value("Half written")
    later = page.context.new_page()
    page.close()
    later.goto(url)
    click(later, "Continue")
    assert list(ship.documents()) == []
    document = saved(later, ship)
    assert (descriptions(document), len(document.attachments)) == (["Half written"], 1)
    expect(later.get_by_text("A draft has not been sent")).to_have_count(0)


def test_a_lost_reply_says_so_and_saving_again_doubles_nothing(page, ship):
    order(page)
    page.route("**/forms/**", lambda route: (route.fetch(), route.abort()), times=1)
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("may not have been done")
    page.problems.clear()
    fill(page, {"Quantity": "2"})
    assert [line["quantity"] for line in saved(page, ship).body["lines"]] == [2]


def slow_double_click(page, button):
    """The second click comes once the page has drawn what the first one did."""
    button.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(400)


def test_a_double_click_removes_one_line(page, ship):
    order(page, "A")
    for description in "BC":
        add_line(page, description)
    slow_double_click(page, page.get_by_role("button", name="Remove").first)
    assert descriptions(saved(page, ship)) == ["B", "C"]


def in_conflict(voyage, tmp_path):
    """The ship is restored, and changes two documents that the office has from before the restore."""
    earlier = voyage.copy()
    for writer, text in ((earlier, "Before the restore"), (voyage.ship, "After the restore")):
        (photo := tmp_path / "photo.txt").write_text(text)
        for name in "ab":
            writer.put("report", name, report(text), attach=[photo])
        voyage.world.clock.skip(86400)
        voyage.sync(writer)


def test_a_conflict_shows_each_versions_time_files_and_whose_it_is_and_is_settled_once(page, voyage, ship, tmp_path):
    in_conflict(voyage, tmp_path)
    page.get_by_role("link", name="Documents with two versions: 2").click()
    older, newer = (page.get_by_role("article").filter(has_text=each).first for each in ("Before the", "After the"))
    expect(older).to_contain_text(re.compile(r"The office has this one.*Written 10 Aug 2026, 03:00 UTC\+03:00"))
    expect(newer).to_contain_text("on boardWritten 11 Aug 2026")
    assert voyage.ashore("report", "a")["body"]["text"] == "Before the restore"
    for version, text in ((older, "Before the restore"), (newer, "After the restore")):
        with page.expect_download() as download:
            click(version, "photo.txt")
        assert download.value.path().read_text() == text
    slow_double_click(page, older.get_by_role("button", name="Keep this one"))
    assert [each.id for each in ship.conflicts()] == ["b"]


def test_a_date_is_typed_key_by_key_and_one_ahead_is_confirmed(page, ship):
    ship.put("local_item", "oil", {"name": "Oil", "unit": "l"})
    ship.put("delivery", "d", {"receivedAt": "2026-08-01", "lines": [stock_line(1, "l", "Engine store")]})
    page.get_by_role("link", name="Stock").click()
    click(page, "Count stock")
    fill(page, {"Find in the catalogue": "oil"})
    page.get_by_role("button", name="Oil").click()
    expect(page.locator("datalist option")).to_have_attribute("value", "Engine store")
    fill(page, {"Quantity": "7", "Time (UTC+03:00)": "08:30"})
    day = page.get_by_label("Date of the count")
    day.press_sequentially("010126", delay=30)
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("Date of the count: this date or time is incomplete")
    day.click(position={"x": 20, "y": 20})
    day.press_sequentially("01012262", delay=30)
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("this computer's clock says")
    document = saved(page, ship, "stock_count", "The date is right: save and send")
    assert document.body["countedAt"] == "2262-01-01T08:30:00+03:00"
    expect(page.get_by_text("Dated in the future")).to_be_visible()


def reject(voyage, kind, name, message):
    voyage.sync(wait=None)
    verdict = {"revision": voyage.ship.get(kind, name).revision, "state": "REJECTED", "message": message}
    voyage.api.put(voyage.document_path(kind, name) + "/receipt", verdict)
    voyage.sync(wait=None)


def test_a_rejection_is_plain_to_see_and_is_sent_again(world, page, voyage, ship):
    world.configure({"erp": {"confirms": True}})
    ship.put("report", "r", report())
    reject(voyage, "report", "r", "Unknown port")
    expect(page.get_by_role("link", name="Reports 1")).to_be_visible()
    page.get_by_role("link", name="Rejected by the office: 1").click()
    click(page, "Edit")
    expect(page.get_by_role("region", name="Edit: Report No. r")).to_contain_text("Unknown port")
    again = saved(page, ship, "report", "Send again")
    assert (again.revision, again.body) == (2, report())
    reject(voyage, "report", "r", "Still unknown")
    expect(page.get_by_role("article")).to_contain_text("Still unknown")
    click(page, "Send again")
    expect(page.get_by_role("link", name="Rejected by the office")).to_have_count(0)
    assert ship.get("report", "r").revision == 3


def test_an_order_is_decided_delivered_and_cancelled(page, voyage, ship):
    voyage.api.put("/erp/v1/catalogue/SEAL", {"name": "Seal", "unit": "шт", "partNumber": "MS-45"})
    ship.put("requisition", "q", requisition())
    voyage.sync()
    voyage.erp_writes("supply_decision", "d", decision({"quantity": 2, "expectedAt": "2026-09-01"}))
    voyage.erp_attaches("supply_decision", "d", "drawing.pdf", bytes(2 * 1024 * 1024))
    voyage.sync()
    article = page.get_by_role("article")
    expect(article).to_contain_text("Line 1, Уплотнение: to be bought · Seal (code SEAL · part no. MS-45) · 2 шт")
    click(page, "Fetch from the office")
    expect(article).to_contain_text("on its way")
    voyage.sync()
    expect(page.get_by_role("button", name="drawing.pdf")).to_be_visible()
    click(page, "Record a delivery")
    fill(page, {"Quantity": "2"})
    assert saved(page, ship, "delivery").body["lines"] == [{"itemId": "SEAL", "unit": "шт", "quantity": 2}]
    click(page, "Cancel the document")
    click(dialog := page.get_by_role("dialog"), "Cancel the document")
    expect(dialog.get_by_role("alert")).to_have_text("Reason: fill this in.")
    fill(dialog, {"Reason": "Found one"})
    click(dialog, "Cancel the document")
    expect(article).to_contain_text(re.compile("the office does not know yet.*Cancelled: Found one.*Outdated"))


def workbook(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_the_preview_asks_what_the_file_leaves_open_and_its_lines_replace_the_documents(page, ship):
    ship.put("requisition", "q", requisition())
    click(page, "Edit")
    rows = [["Order"], ["Code", "Qty", "Unit", "Colour"], ["A-1", "1,500", "l", "red"], ["Total", 1500]]
    pick(page, LOAD, ("order.xlsx", workbook(Deck=rows[:3], Engine=rows)))
    click(dialog := page.get_by_role("dialog"), "Engine")
    dialog.get_by_label("Column “Colour”").select_option("Remark")
    click(dialog, "1500, a whole number")
    expect(dialog).to_contain_text(re.compile("neither in the catalogue.*A-1.*Row 1.*Row 4 “Total 1500”: a total"))
    click(dialog, "Load these lines")
    assert saved(page, ship).body["lines"] == [{"itemId": "A-1", "quantity": 1500, "unit": "l", "note": "red"}]
    click(page, "Edit")
    pick(page, LOAD, ("order.csv", "Name;Qty;Unit\nБолт;1;pcs".encode("cp1251")))
    click(dialog, "Болт")
    click(dialog, "Load these lines")
    assert descriptions(saved(page, ship)) == ["Болт"]


def test_the_samples_load_alike_however_they_were_saved(page, ship):
    text = (SAMPLES / "requisition-ru.csv").read_text(encoding="utf-8-sig")
    expected = read_lines(text.encode(), "requisition")
    ways = [text.encode("cp1251"), text.replace(";", "\t").encode("utf-16"), f"sep=;\n\n{text}\n;;;\n".encode()]
    ways.append(workbook(Лист1=[row.split(";") for row in text.splitlines()]))
    ship.put("requisition", "q", requisition())
    for number, data in enumerate(ways):
        click(page, "Edit")
        pick(page, LOAD, ("order", data))
        click(page, "Load these lines")
        fill(page, {"Notes": str(number)})
        assert saved(page, ship).body == {"lines": expected, "text": str(number)}


def test_a_fault_far_down_a_long_list_is_brought_into_view(page, ship):
    ship.put("requisition", "q", {"lines": requisition()["lines"] * 2000})
    click(page, "Edit")
    add_line(page, " ")
    click(page, "Previous")
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_have_text("Line 2001: give the part's code or describe it.")
    expect(page.get_by_role("group", name="Line 2001")).to_be_visible()


def test_lists_are_searched_by_the_names_that_they_show_and_by_date(page, voyage, ship):
    ship.put("equipment", "PUMP-2", {"name": "Bilge pump"})
    for name, day in (("R-1", "2026-08-01"), ("R-2", "2026-08-05")):
        voyage.erp_writes("repair_order", name, defect() | ({"equipmentId": "FAN"} if name == "R-2" else {}))
        ship.put("work_completion", f"done {name}", {"repairOrderId": name, "completedAt": day, "text": "Done"})
    voyage.sync()
    page.get_by_role("link", name="Repairs").click()
    expect(page.get_by_role("article", name="done R-1")).to_contain_text("No. R-1 · Bilge pump · Течь")
    fill(page, {"Search": "BILGE"})
    expect(page.get_by_role("heading", level=2)).to_have_text(["Repair order No. R-1"])
    fill(page, {"Search": "", "From": "2026-08-02", "To": "2026-08-05"})
    expect(page.get_by_role("heading", level=2)).to_have_text(["Work report No. done R-2"])


def a_ship_with_everything(world, voyage, ship, tmp_path):
    world.configure(types := {"vessel": {"types": {"oil_analysis": {"owner": "erp", "schema": {}}}}})
    in_conflict(voyage, tmp_path)
    voyage.api.put("/erp/v1/catalogue/oil", {"name": "Масло моторное SAE 40", "unit": "л", "partNumber": "M-10Г2"})
    ship.put("equipment", "PUMP-2", {"name": "Насос забортной воды № 2"})
    ship.put("requisition", "q", requisition(priority="urgent", equipmentId="PUMP-2", extra={"рейс": 12}))
    counted = [stock_line(Decimal("1250.5"), "л", "Кладовая МО"), stock_line(3, "шт", "Палуба", "SEAL")]
    ship.put("stock_count", "c", {"countedAt": "2026-08-01T08:00:00Z", "lines": counted})
    ship.put("delivery", "d", {"receivedAt": "2026-08-03", "lines": [stock_line(1, "кор", "Палуба", "SEAL")]})
    voyage.sync()
    voyage.erp_writes("book_stock", "oil", {"itemId": "oil", "quantity": 1300, "cost": 1, "currency": "CNY"})
    voyage.erp_writes("supply_decision", "d", decision({"itemId": "oil", "expectedAt": "2026-09-01"}))
    voyage.erp_writes("repair_order", "RO-7", defect() | {"dueBy": "2026-09-01"})
    voyage.erp_attaches("repair_order", "RO-7", "Чертёж.pdf", bytes(4 * 1024 * 1024))
    voyage.erp_writes("oil_analysis", "a", {"вода": Decimal("0.1"), "годно": True, "пробы": [{"танк": 1}]})
    world.configure(types | {"erp": {"confirms": True}})
    ship.put("requisition", "q", requisition(priority="urgent", text="Нужно к приходу"))
    reject(voyage, "requisition", "q", "Укажите порт")


@pytest.mark.parametrize(("locale", "viewport", "scheme"), [("en-GB", DESKTOP, "light"), ("ru-RU", PHONE, "dark")])
def test_every_screen_fits_speaks_its_language_and_has_no_serious_fault(
    browser, url, world, voyage, ship, tmp_path, locale, viewport, scheme
):
    a_ship_with_everything(world, voyage, ship, tmp_path)

    def look(name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert (serious_faults(page), overflows(page)) == ([], False), name
        assert not re.search(r"undefined|null|\b[a-z]+\.[a-zA-Z_]{4,}|{\w+}", page.locator("body").inner_text()), name

    with watched_page(browser, url, viewport, locale=locale, color_scheme=scheme) as page:
        for tab in ("other", "rejected", "conflicts", "orders", "repairs", "stock", "reports", "lists"):
            page.goto(f"{url}/#{tab}")
            page.reload()
            expect(page.get_by_role("article").first).to_be_visible()
            expect(page.get_by_text(re.compile("Loading|Загрузка"))).to_have_count(0)
            look(tab)
            adders = page.locator("section > .row > button.primary")
            for index in range(adders.count()):
                adders.nth(index).click()
                if (picker := page.locator("input[accept]")).count():
                    picker.set_input_files(
                        SAMPLES / ("requisition-ru.csv" if tab == "orders" else "stock-count-ru.csv")
                    )
                    expect(page.locator("dialog .primary")).to_be_visible()
                    look(f"{tab}-{index}-preview")
                    page.locator("dialog .primary").click()
                    page.locator(".line input").last.fill("x")
                    page.locator(".line input[inputmode]").first.fill("1,500")
                page.locator(".row.end > .primary").click()
                expect(page.locator("section [role=alert]")).to_be_visible()
                look(f"{tab}-{index}-form")
                page.evaluate("localStorage.clear()")
                page.reload()


def test_two_changes_of_one_line_make_one_line_and_it_is_pointed_out(page, ship):
    a, b, c = ({"description": each, "quantity": 1, "unit": "kg"} for each in "ABC")
    ship.put("requisition", "q", {"lines": [a, b, c]})
    page.reload()
    click(page, "Edit")
    for number, quantity in ((1, "7"), (2, "4")):
        fill(page.get_by_role("group", name=f"Line {number}"), {"Quantity": quantity})
    ship.put("requisition", "q", {"lines": [a | {"quantity": 5}, b | {"description": "Better B"}, c | {"unit": "l"}]})
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("changed on both sides: 1, 2.")
    assert saved(page, ship).body["lines"] == [
        a | {"quantity": 7},
        b | {"description": "Better B", "quantity": 4},
        c | {"unit": "l"},
    ]


def test_a_change_after_a_lost_reply_and_a_reload_doubles_no_line(page, ship):
    order(page, "Rags", "3")
    page.route("**/forms/**", lambda route: (route.fetch(), route.abort()), times=1)
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("may not have been done")
    page.problems.clear()
    page.reload()
    fill(page, {"Description": "White rags", "Quantity": "4"})
    click(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("was changed")
    assert [(line["description"], line["quantity"]) for line in saved(page, ship).body["lines"]] == [("White rags", 4)]


def test_a_file_that_a_reload_cut_off_is_named(page):
    order(page)
    page.route("**/uploads*", lambda route: None)
    pick(page, ATTACH, ("late.txt", b"never read"))
    expect(page.get_by_role("status").filter(has_text="Reading")).to_be_visible()
    page.reload()
    expect(page.get_by_text("they are not attached: late.txt")).to_be_visible()
    page.problems.clear()
