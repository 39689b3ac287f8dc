"""A clerk's month in Chromium, with a second clerk, lost replies and slips. Each test has a tenant of its own."""

import csv
import io
import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from tests.support.billing import issue
from tests.support.browser import DESKTOP, PHONE, overflows, serious_faults, watched_page
from tests.support.console import accepted, button, card, confirm, sign_in
from tests.support.fees import adjust, publish, void
from towline_cli.checks import until

AUGUST = "from=2026-08-01&to=2026-08-31"
UNKNOWN = "may or may not have been done"


def preview(tenant):
    return f"pool?tenantId={tenant}&direction=RECEIVABLE&counterpartyId=C-1"


def billed(stack, name, **changes):
    accepted(stack, name, name, **changes)
    issue(stack.api, [f"INBOUND:{name}:1"], name, name)
    return f"bills?id={name}&tenantId={name}"


def adjusted(stack, fee, total):
    adjust(stack.api, fee, totalAmount=total)
    until("the task", lambda: stack.api.get("/finance/v1/reversals", tenantId=fee, status="OPEN")["items"])


def opened(page, name):
    button(page, name).click()
    return page.get_by_role("dialog")


def lose_reply(page, dialog, verb, address):
    page.route(address, lambda route: (route.fetch(), route.abort()), times=1)
    button(dialog, verb).click()
    expect(dialog.get_by_role("alert")).to_contain_text(UNKNOWN)
    page.problems.clear()


def refresh(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def saved(page, scope, name):
    with page.expect_download() as download:
        button(scope, name).click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))))


def test_the_second_of_two_clerks_reads_the_refusal(page, stack):
    accepted(stack, "two", "two")
    sign_in(page, stack, place=preview("two"))
    dialog = opened(page, "Issue bill")
    issue(stack.api, ["INBOUND:two:1"], "first", "two")
    button(dialog, "Issue").click()
    expect(page.get_by_text("Nothing billable matches.")).to_be_visible()
    expect(dialog.get_by_role("alert")).to_contain_text("already on another bill")


def test_a_payment_of_a_bill_that_was_voided_meanwhile_is_refused_in_sight(page, stack):
    sign_in(page, stack, place=billed(stack, "gone"))
    dialog = opened(page, "Settle")
    dialog.get_by_label("Amount").fill("1")
    stack.api.post("/finance/v1/bills/gone/void", {"reason": "Wrong"})
    button(dialog, "Record").click()
    expect(page.locator("main .badge").first).to_have_text("Voided")
    expect(dialog.get_by_role("alert")).to_contain_text("is now “Voided”")


def test_what_was_confirmed_is_issued_once_although_a_fee_arrives_and_the_reply_is_lost(page, stack):
    accepted(stack, "seen", "arrive", totalAmount="300.00")
    sign_in(page, stack, place=preview("arrive"))
    dialog = opened(page, "Issue bill")
    accepted(stack, "unseen", "arrive", totalAmount="5000.00")
    refresh(page)
    expect(card(page, "Preview of the bill")).to_contain_text("5,300.00")
    expect(dialog).to_contain_text("Total: 300.00")
    lose_reply(page, dialog, "Issue", "**/bills/*")
    button(dialog, "Issue").click()
    expect(page.locator("h1")).to_contain_text("Bill B-")
    assert [each["total"] for each in stack.api.each("/finance/v1/bills", tenantId="arrive")] == ["300.00"]


def test_a_reissue_shows_its_changes_and_a_lost_reply_makes_one_version(page, stack):
    for fee in ("again", "dropped"):
        accepted(stack, fee, "again")
    issue(stack.api, ["INBOUND:again:1", "INBOUND:dropped:1"], "again", "again")
    void(stack.api, "dropped")
    adjust(stack.api, "again", totalAmount="7.00")
    until("the tasks", lambda: len(stack.api.get("/finance/v1/reversals", tenantId="again")["items"]) == 2)
    sign_in(page, stack, place="bills?id=again")
    dialog = opened(page, "Reissue")
    expect(dialog.get_by_role("row")).to_have_text(
        [re.compile(each) for each in ("Before", "600.00 7.00", "Drops out")]
    )
    expect(dialog).to_contain_text("Total: 1,200.00 → 7.00")
    dialog.get_by_label("Reason").fill("Corrected")
    lose_reply(page, dialog, "Reissue", "**/reissue*")
    expect(card(page, "History")).to_contain_text("Version 2")
    button(dialog, "Reissue").click()
    expect(dialog).to_have_count(0)
    assert stack.api.get("/finance/v1/bills/again")["version"] == 2


def test_a_payment_after_a_lost_reply_is_a_second_one_and_amounts_are_read_as_shown(page, stack):
    sign_in(page, stack, place=billed(stack, "pay", totalAmount="20000.00"))
    dialog = opened(page, "Settle")
    dialog.get_by_label("Amount").fill("10.000")
    button(dialog, "Record").click()
    expect(dialog.get_by_role("alert")).to_contain_text("no clear amount")
    dialog.get_by_label("Amount").fill("10,000.00")
    lose_reply(page, dialog, "Record", "**/settlements/*")
    button(dialog, "Cancel").click()
    expect(page.locator("main .badge").first).to_have_text("Part paid")
    confirm(page, "Settle", "Record", Amount="10 000,00")
    expect(page.locator("main .badge").first).to_have_text("Paid")
    assert len(stack.api.get("/finance/v1/bills/pay/settlements")["items"]) == 2


def test_two_clerks_do_not_record_one_transfer_twice_and_it_is_found_by_its_number(page, stack):
    sign_in(page, stack, place=billed(stack, "twice"))
    dialog = opened(page, "Settle")
    dialog.get_by_label("Amount").fill("100")
    stack.api.put("/finance/v1/bills/twice/settlements/bank-77", {"amount": "100", "currency": "CNY"})
    button(dialog, "Record").click()
    expect(dialog.get_by_role("alert")).to_contain_text("500.00 is now outstanding")
    button(dialog, "Cancel").click()
    page.goto(f"{stack.url}/console#bills?tenantId=twice")
    page.get_by_label("Number or counterparty").press_sequentially("bank-77")
    expect(page.get_by_text("The payment bank-77 went to: twice 100.00")).to_be_visible()


def test_a_period_is_not_closed_on_figures_that_have_changed(page, stack):
    accepted(stack, "known", "close")
    sign_in(page, stack, place=f"period?tenantId=close&{AUGUST}")
    dialog = opened(page, "Close through 2026-08-31")
    dialog.get_by_role("checkbox").check()
    accepted(stack, "surprise", "close")
    button(dialog, "Close the period").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Nothing was closed")
    assert stack.api.get("/finance/v1/period")["closedThrough"] != "2026-08-31"


def test_a_lost_reply_adds_no_second_vessel(page, stack):
    sign_in(page, stack, place="fleet")
    dialog = opened(page, "Add vessel")
    dialog.get_by_label("Name").fill("Once")
    lose_reply(page, dialog, "Add", lambda url: url.endswith("/ops/v1/vessels"))
    button(dialog, "Add").click()
    expect(dialog.get_by_role("alert")).to_contain_text("was added already")
    assert [each["name"] for each in stack.api.each("/ops/v1/vessels")] == ["Once"]


def test_a_day_that_does_not_exist_gives_a_message_and_no_bill(page, stack):
    accepted(stack, "day", "day", businessDate="2026-10-05")
    sign_in(page, stack, place=preview("day"))
    expect(button(page, "Issue bill")).to_be_visible()
    page.get_by_label("Posted to").press_sequentially("09312026")
    expect(page.get_by_role("alert")).to_contain_text("does not exist")
    expect(button(page, "Issue bill")).to_have_count(0)
    page.get_by_label("Posted to").fill("2026-10-31")
    expect(button(page, "Issue bill")).to_be_visible()


def test_a_held_fee_shows_where_it_would_have_been_and_says_who_may_mend_it(browser, page, stack):
    accepted(stack, "held", "held", direction="PAYABLE", supplierId="S-H", supplierName="Carrier")
    place = "pool?tenantId=held&direction=PAYABLE&counterpartyId=S-H"
    token = stack.api.post("/ops/v1/tokens", {"name": "own", "role": "finance", "tenantId": "held"})["token"]
    with watched_page(browser, stack.url) as other:
        sign_in(other, stack, token, place)
        expect(card(other, "Held, and so left out")).to_contain_text("role “finance” for all tenants")
    sign_in(page, stack, place=place)
    expect(card(page, "Held, and so left out")).to_contain_text("supplier is unknown")
    confirm(page, "Set up the supplier", "Save")
    expect(button(page, "Issue bill")).to_be_visible()


@pytest.mark.parametrize(("language", "viewport"), [("en", DESKTOP), ("zh", PHONE), ("ru", PHONE)])
def test_every_screen_is_accessible_and_fits(browser, stack, tmp_path, language, viewport):
    tenant = f"look-{language}"
    bill = billed(stack, tenant, totalAmount="90071992547409.93", inboundCode="IN-2026-0815", containerNo="MSKU1234567")
    adjusted(stack, tenant, "5.00")
    accepted(stack, f"{tenant}-2", tenant, customerId="C-2")
    publish(stack.api, f"{tenant}-3", tenantId=tenant, direction="PAYABLE", supplierId="S-9", supplierName="Порт")
    views = ("pool", "run", "bills", "balances", "fees", "held", "refused", "suppliers", "period", "overview", "cases")
    places = [bill, f"{bill}&print=yes", *(f"{view}?tenantId={tenant}&{AUGUST}" for view in views), "fleet"]
    with watched_page(browser, stack.url, viewport, locale=language) as page:
        page.goto(f"{stack.url}/console")
        page.locator("[name=token]").fill(stack.admin_token)
        page.keyboard.press("Enter")
        expect(page.locator("html")).to_have_attribute("lang", language)
        for number, place in enumerate(places):
            page.goto(f"{stack.url}/console#{place}")
            expect(page.locator("main :is(.card, .paper)").first).to_be_visible()
            expect(page.get_by_text("…")).to_have_count(0)
            page.screenshot(path=tmp_path / f"{number:02}.png", full_page=True)
            assert (place, overflows(page), serious_faults(page)) == (place, False, [])
            heights = "all => all.map(each => [each.textContent, each.getBoundingClientRect().height])"
            assert [
                text for text, height in page.locator(".tile strong, .figure").evaluate_all(heights) if height > 40
            ] == []


def test_a_month_is_billed_paid_corrected_and_closed_in_the_browser(page, stack):
    """It is of an earlier year than the other tests, since a close is for all tenants."""
    fees = [(f"C-{n % 40:02}", "RECEIVABLE", Decimal(n * 10137 + 1) / 100) for n in range(60)]
    fees += [(f"S-{n:02}", "PAYABLE", Decimal(n * 999 + 5) / 100) for n in range(15)]
    for number, (party, direction, total) in enumerate(fees):
        names = {"supplierId": party, "supplierName": party} if direction == "PAYABLE" else {"customerId": party}
        fee = {"direction": direction, "totalAmount": f"{total:.2f}", "businessDate": "2025-03-10"}
        publish(stack.api, f"m{number}", tenantId="m", **names, **fee)
    until("the fees", lambda: len(stack.api.get("/finance/v1/fees", tenantId="m")["items"]) == len(fees))
    days = "tenantId=m&from=2025-03-01&to=2025-03-31"

    def visit(place):
        page.goto(f"{stack.url}/console#{place}")

    sign_in(page, stack, stack.api.post("/ops/v1/tokens", {"name": "c", "role": "finance"})["token"], f"period?{days}")
    page.get_by_role("link", name="Held: Supplier").click()
    expect(button(page, "Set up the supplier")).to_have_count(15)
    visit("suppliers")
    rows = "供应商编码,供应商名称\n" + "".join(f"S-{n:02},承运商{n}\n" for n in range(15))
    with page.expect_file_chooser() as chooser:
        button(page, "Import from a file").click()
    chooser.value.set_files({"name": "s.csv", "mimeType": "text/csv", "buffer": rows.encode("gb18030")})
    expect(page.get_by_role("dialog")).to_contain_text("New: 15.")
    button(page, "Import").click()
    expect(card(page, "Suppliers")).to_contain_text("承运商14")

    visit(f"run?{days}")
    dialog = opened(page, "Issue these bills")
    assert serious_faults(page) == []
    lose_reply(page, dialog, "Issue", "**/bill-runs/*")
    button(dialog, "Issue").click()
    expect(page.get_by_role("status")).to_contain_text("Done. Issued: 55 of 55.")

    accepted(stack, "x", "m", customerId="C-01", businessDate="2025-04-02")
    issue(stack.api, ["INBOUND:x:1"], "X", "m")
    visit("balances?tenantId=m")
    button(page.get_by_role("row").filter(has_text="C-01"), "Record a payment").click()
    dialog.get_by_label("Amount in CNY").fill("4,357.56")
    expect(dialog.get_by_label("For X")).to_have_value("100.00")
    dialog.get_by_label("Paid on").fill("2025-03-20")
    button(dialog, "Record").click()
    expect(page.get_by_role("row").filter(has_text="C-01")).to_contain_text("500.00")

    adjust(stack.api, "m1", totalAmount="1.38")
    until("the task", lambda: stack.api.get("/finance/v1/reversals", tenantId="m")["items"])
    visit(f"period?{days}")
    page.get_by_role("link", name="Changed after billing").click()
    card(page, "Open reversals").get_by_role("link", name="B-000017").click()
    confirm(page, "Reissue", Reason="Reweighed")
    confirm(page, "Refund", "Record", **{"Amount": "100", "Paid on": "2025-03-25"})
    expect(page.locator("main .badge").first).to_have_text("Paid")
    page.get_by_role("link", name="Print or send").click()
    expect(page.locator(".totals")).to_contain_text("Total, CNY4,157.56")

    visit(f"period?{days}")
    expect(card(page, "Still open")).to_contain_text("Nothing is open through 2025-03-31.")
    confirm(page, "Close through 2025-03-31", "Close the period")
    expect(card(page, "The close")).to_contain_text("Closed through 2025-03-31.")
    books = saved(page, card(page, "Export for accounting"), "CSV")
    for direction, less in (("RECEIVABLE", 100), ("PAYABLE", 0)):
        own = [Decimal(row["amount"]) for row in books if row["direction"] == direction and "BILL" in row["entry"]]
        assert sum(own) == sum(total for _, each, total in fees if each == direction) - less
    assert sum(Decimal(row["amount"]) for row in books if "BILL" not in row["entry"]) == Decimal("-4257.56")
