"""The fleet's office, and on call's reconciliation, in a browser and on the command line."""

import random
from decimal import Decimal

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

from tests.support.browser import PHONE, overflows, serious_faults
from tests.support.console import button, card, sign_in
from tests.support.fees import publish
from tests.support.stack import local_stack, towline
from tests.support.vessels import report, requisition, stock_line
from towline.vessel.ship import Ship
from towline_cli.checks import until

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def stack(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    with local_stack(folder, {"erp": {"confirms": True}}) as stack:
        stack.home = folder
        yield stack


@pytest.fixture(scope="module")
def vessel(stack):
    enrolment = stack.api.post("/ops/v1/vessels", {"name": "Полярная звезда"})
    (note := stack.home / "note.txt").write_text("Leak")
    (photo := stack.home / "photo.jpg").write_bytes(random.Random(1).randbytes(5_000_000))
    with Ship.create(stack.home / "ship.db", enrolment) as ship:
        ship.put("report", "noon", report(MARKUP, values={"Fuel": Decimal("12.34567890123456789")}), attach=[note])
        ship.put("requisition", "usual", requisition())
        ship.put("stock_count", "count", {"countedAt": "2026-08-10", "lines": [stock_line(7)]})
        ship.sync(wait=2)
        ship.put("requisition", "pump", requisition(priority="urgent"), attach=[photo])
        ship.sync(wait=2, max_bytes=100_000)
    own = f"/erp/v1/vessels/{enrolment['vesselId']}/documents"
    until("the documents", lambda: len(stack.api.get(own)["items"]) == 4)
    stack.api.put(f"{own}/report/noon/receipt", {"revision": 1, "state": "REJECTED", "message": "No position"})
    return enrolment["vesselId"]


@pytest.fixture(scope="module")
def token(stack, vessel):
    return stack.api.post("/ops/v1/tokens", {"name": "office", "role": "fleet", "vesselIds": [vessel]})["token"]


def test_the_fleet_leads_to_what_was_rejected_and_what_is_still_aboard(page, stack, token):
    sign_in(page, stack, token)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Fleet", "Requisitions"])
    expect(page.locator("[data-label='Attachments still aboard']")).to_contain_text("MB")
    page.locator("[data-label='Attachments still aboard'] a").click()
    expect(card(page, "Documents").locator("tbody a")).to_have_text(["pump"])
    page.go_back()
    page.locator("[data-label=Rejected] a").click()
    expect(card(page, "Documents").locator("tbody a")).to_have_text(["noon"])
    assert serious_faults(page) == []
    with page.expect_download() as exported:
        button(page, "XLSX").click()
    exported.value.save_as(stack.home / "reports.xlsx")
    assert load_workbook(stack.home / "reports.xlsx").active["A2"].value == "noon"
    page.get_by_role("link", name="noon").click()
    expect(card(page, "Revision 1")).to_contain_text(MARKUP)
    expect(card(page, "Revision 1")).to_contain_text("12.34567890123456789")
    expect(card(page, "History")).to_contain_text("No position")
    assert serious_faults(page) == []
    with page.expect_download() as attached:
        button(page, "Download").click()
    assert attached.value.path().read_text() == "Leak"
    page.problems[:] = [each for each in page.problems if "/parcels/" not in each]  # the bucket is another server


def test_urgent_requisitions_come_first_and_stock_fits_a_phone(page, stack, vessel, token):
    page.set_viewport_size(PHONE)
    sign_in(page, stack, token, "requisitions")
    expect(card(page, "Open requisitions").locator("tbody a")).to_have_text(["pump", "usual"])
    page.get_by_role("link", name="pump").click()
    expect(card(page, "Attachments")).to_contain_text("still aboard")
    expect(card(page, "Supply")).to_contain_text("Open")
    assert not overflows(page)
    page.get_by_role("link", name="Полярная звезда").click()
    page.get_by_role("link", name="Stock").click()
    expect(card(page, "Stock")).to_contain_text("oil")
    assert not overflows(page)


def test_the_commands_read_the_same(stack, vessel, token):
    def run(*arguments, code=0):
        access = {"TOWLINE_URL": stack.url, "TOWLINE_TOKEN": token}
        return towline("vessel", *arguments, cwd=stack.home, env=access, code=code)

    assert [each["id"] for each in run("documents", vessel, "--state", "rejected", "--json")["items"]] == ["noon"]
    assert "No position" in run("document", vessel, "report", "noon")
    assert run("requisitions").index("pump") < run("requisitions").index("usual")
    run("attachment", vessel, "report", "noon", "note.txt", "--out", "saved.txt")
    run("stock", vessel, "--out", "stock.xlsx")
    assert ((stack.home / "saved.txt").read_text(), load_workbook(stack.home / "stock.xlsx").active["E2"].value) == (
        "Leak",
        7,
    )


def test_a_reconciliation_keeps_its_results_and_lists_accepted_differences_apart(page, stack):
    stack.api.put("/finance/v1/period", {"closedThrough": "2026-12-31"})
    publish(stack.api, "late")
    [case] = until("the refusal", lambda: stack.api.get("/ops/v1/cases", status="OPEN")["items"])
    sign_in(page, stack)
    results = card(page, "Reconciliation")
    button(page, "Reconcile").click()
    expect(results).to_contain_text("To accept the refusal, dismiss its case.")
    results.locator("tbody a").first.click()
    expect(card(page, "Timeline")).to_contain_text("REJECTED")
    page.go_back()
    expect(results).to_contain_text("Differences: 1.")
    stack.api.post(f"/ops/v1/cases/{case['caseId']}/dismiss", {"reason": "Last year's"})
    button(page, "Reconcile").click()
    expect(results).to_contain_text("The two sides agree")
    expect(results.locator("tbody")).to_contain_text("Accepted")
