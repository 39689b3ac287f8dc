import json
import os
import shlex
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import PHONE, chromium, overflows, watched_page
from tests.support.stack import TOWLINE, local_stack
from tests.support.vessels import flip, report, zero_page
from towline.vessel.ship import Ship
from towline_cli.checks import until
from towline_cli.demo.link import Link


@contextmanager
def serving(path, link):
    options = ["--db", path, "--port", "0", "--url", link.url, "--json"]
    command = shlex.split(os.environ.get("TOWLINE_ABOARD", "")) or [TOWLINE]  # `make test-windows` sets it
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "ship", "serve", *options], **pipes) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def order_with_no_link(page, link, api, vessel, folder):
    page.get_by_role("button", name="Заказать запчасти").click()
    expect(page.get_by_role("status")).to_contain_text("Связи нет")
    page.get_by_label("Найти в каталоге").fill("МАСЛО")
    page.get_by_role("button", name="Масло моторное").click()
    page.get_by_label("Количество").fill("20,50")
    page.screenshot(path=folder / "form.png", full_page=True)
    page.get_by_role("button", name="Сохранить и отправить").evaluate("button => { button.click(); button.click() }")
    expect(page.get_by_text("Сохранено на борту")).to_be_visible()
    link.down = False
    page.get_by_role("button", name="Отправить сейчас").click()
    expect(page.get_by_text("Принято офисом")).to_be_visible()
    [order] = api.each(f"{vessel}/documents", type="requisition")
    assert str(order["body"]["lines"][0]["quantity"]) == "20.50"
    decision = {"requisitionId": order["id"], "lines": [{"line": 1, "itemId": "OIL", "method": "purchase"}]}
    api.put(f"{vessel}/documents/supply_decision/d", decision)
    page.get_by_role("button", name="Отправить сейчас").click()
    expect(page.get_by_text("Строка 1, Масло моторное: закупка · Масло моторное")).to_be_visible()
    page.screenshot(path=folder / "crew.png")


def report_a_repair_in_english(page, folder):
    page.get_by_role("button", name="English").click()
    page.reload()
    expect(page.get_by_text("Accepted by the office")).to_be_visible()
    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="Repairs").click()
    page.get_by_role("article").get_by_role("button", name="Report work done").click()
    page.get_by_label("What was done").fill("<b>Sealed</b>")
    page.get_by_role("button", name="Save and send").click()
    expect(page.get_by_text("<b>Sealed</b>")).to_be_visible()
    page.screenshot(path=folder / "phone.png", full_page=True)
    assert not overflows(page)


def fill_in_the_other_forms(page):
    def write(tab, button, fields, shown, more=lambda: None):
        page.get_by_role("link", name=tab).click()
        page.get_by_role("button", name=button).click()
        more()
        for label, text in fields.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Save and send").click()
        expect(page.get_by_role("article").filter(has_text=shown)).to_have_count(1)

    def choosing(label, name, text):
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}

        def choose():
            page.get_by_label(label).set_input_files(file)
            if label == "Load lines":
                page.get_by_role("button", name="Load these lines").click()
            expect(page.get_by_role("group")).to_be_visible()

        return choose

    write("Lists", "Add an item", {"Name": "Rags"}, "Rags", choosing("Attach files", "rags.txt", "cotton"))
    expect(page.get_by_role("button", name="rags.txt")).to_be_visible()
    write("Lists", "Add equipment", {"Name": "Bilge pump"}, "Bilge pump")
    reading = {"Kind of report": "Noon", "Name": "Air", "Value": "-1,50"}
    write("Reports", "Write a report", reading, "-1.50", page.get_by_role("button", name="Add a reading").click)
    write("Reports", "Edit", {"Notes": "Calm"}, "Calm")
    expect(page.get_by_role("article")).to_contain_text("-1.50")
    sheet = choosing("Load lines", "count.csv", "itemId,quantity,unit\nOIL,7,л\n")
    write("Stock", "Count stock", {"Location": "Store"}, "Масло моторное — 7 л", sheet)


def test_a_part_is_ordered_with_no_link_and_the_answers_come_back(tmp_path):
    with local_stack(tmp_path / "stack") as stack, Link(stack.url) as link, chromium() as browser:
        enrolment = stack.api.post("/ops/v1/vessels", {"name": "Полярная звезда"})
        vessel = f"/erp/v1/vessels/{enrolment['vesselId']}"
        stack.api.put("/erp/v1/catalogue/OIL", {"name": "Масло моторное", "unit": "л", "partNumber": "SAE-40"})
        stack.api.put(f"{vessel}/documents/repair_order/R-1", {"equipmentId": "PUMP-2", "description": "Течь"})
        with Ship.create(tmp_path / "ship.db", enrolment) as ship:
            assert ship.sync(wait=60).done
        link.down = True
        with (
            serving(tmp_path / "ship.db", link) as url,
            watched_page(browser, url, {"width": 1100, "height": 560}, locale="ru-RU") as page,
        ):
            page.goto(url)
            order_with_no_link(page, link, stack.api, vessel, tmp_path)
            report_a_repair_in_english(page, tmp_path)
            fill_in_the_other_forms(page)


def test_the_server_backs_up_by_itself_and_the_page_shows_damage_in_both_languages(world, tmp_path):
    with Ship.create(path := tmp_path / "ship.db", world.api.post("/ops/v1/vessels", {"name": "Аврора"})) as ship:
        ship.put("report", "r", report())
        flip(ship, "revisions", "body", "id = 'r'")
    with Link() as link, chromium() as browser:
        link.down = True
        with serving(path, link) as url, watched_page(browser, url, locale="ru-RU") as page:
            until("the daily backup", lambda: any(tmp_path.glob("ship.db.backups/*.db")))
            page.goto(f"{url}/#reports")
            expect(page.get_by_role("alert")).to_contain_text("повреждён до отправки")
            expect(page.get_by_role("article")).to_contain_text("документ на борту повреждён")
            page.screenshot(path=tmp_path / "damage.png")
        zero_page(Ship.open(path), "confirmed")
        with serving(path, link) as url, watched_page(browser, url, locale="ru-RU") as page:
            page.goto(url)
            expect(page.get_by_role("alert").first).to_contain_text("база данных повреждена")
            page.get_by_role("button", name="English").click()
            expect(page.get_by_role("alert").first).to_contain_text("database is damaged")


def test_the_page_shows_work_in_a_kept_file_and_calls_no_failed_list_empty(world, tmp_path):
    with Ship.create(path := tmp_path / "ship.db", world.api.post("/ops/v1/vessels", {"name": "Аврора"})) as ship:
        ship.backup(backup := tmp_path / "backup.db")
        ship.put("report", "r", report())
    Ship.restore(path, backup)
    with Link() as link, chromium() as browser:
        link.down = True
        with serving(path, link) as url, watched_page(browser, url, locale="ru-RU") as page:
            page.goto(url)
            expect(page.get_by_role("alert")).to_contain_text("только в прежнем файле")
            page.get_by_role("button", name="English").click()
            expect(page.get_by_role("alert")).to_contain_text("only in the old file")
            expect(page.get_by_text("Nothing here yet.")).to_be_visible()
            page.route("**/documents?*", lambda route: route.fulfill(json={"code": "FAILED"}))
            expect(page.get_by_text("That did not work.")).to_be_visible()
            expect(page.get_by_text("Nothing here yet.")).to_have_count(0)
