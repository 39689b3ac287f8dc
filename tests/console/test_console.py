"""The console in Chromium, on one local stack. Each test has a tenant of its own."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, overflows, watched_page
from tests.support.console import accepted, button, card, confirm, sign_in
from tests.support.fees import adjust, event, publish, sources
from towline.contract.delivery import EVENT_PATH
from towline_cli.checks import until

CLERKS = ["Pool", "Bill run", "Bills", "Balances", "Fees", "Held", "Refused", "Suppliers", "Period"]
MARKUP = '<img src=x onerror="alert(1)"><b>ООО «Ромашка»</b> 深圳'


def case_of(stack, envelope):
    stack.api.raw("POST", EVENT_PATH, json.dumps(envelope).encode(), {"X-Internal-Service-Token": stack.service_token})
    cases = stack.api.each("/ops/v1/cases", status="OPEN")
    return next(case["caseId"] for case in cases if case["subject"] == envelope["eventId"])


def conflict(stack, fee, tenant):
    stored = stack.api.get(f"/finance/v1/events/{accepted(stack, fee, tenant)}")["envelope"]
    changed = event(fee=fee, extra=stored["payload"] | {"note": MARKUP})
    return case_of(stack, stored | {name: changed[name] for name in ("payload", "payloadHash")})


def test_a_wrong_token_is_refused_and_a_right_one_lasts_until_signing_out(page, stack):
    sign_in(page, stack, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("The token is not valid")
    assert "401" in page.problems.pop()
    sign_in(page, stack)
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    assert "default-src 'none'" in page.reload().headers["content-security-policy"]
    expect(page.locator("canvas")).to_have_count(2)
    button(page, "Reconcile").click()
    expect(card(page, "Reconciliation")).to_contain_text("The two sides agree")
    button(page, "Sign out").click()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_every_request_keeps_the_stage_in_front_of_the_page(page, stack):
    asked = []

    def stage(route):
        asked.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace("/prod/", "/", 1)))

    page.route("**/*", stage)
    page.goto(f"{stack.url}/prod/console")
    page.get_by_label("Token").fill(stack.admin_token)
    page.keyboard.press("Enter")
    expect(page.locator("canvas")).to_have_count(2)
    expect(card(page, "Open cases by cause")).to_be_visible()
    expect(page.get_by_text("Loading…")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
    assert [url for url in asked if not url.startswith(f"{stack.url}/prod/")] == []


@pytest.mark.parametrize(
    ("role", "tenant", "views"),
    [
        ("operator", None, ["Overview", "Cases", "Trace", "Fleet", "Requisitions"]),
        ("finance", None, CLERKS),
        ("erp", None, ["Fleet", "Requisitions"]),
        ("admin", "roles", ["Cases", "Trace", *CLERKS]),
    ],
)
def test_a_role_is_offered_only_what_it_may_do(page, stack, role, tenant, views):
    token = stack.api.post("/ops/v1/tokens", {"name": role, "role": role, "tenantId": tenant})["token"]
    sign_in(page, stack, token, "overview")
    links = page.get_by_role("navigation").get_by_role("link")
    expect(links).to_have_text(views)
    for index, view in enumerate(views):
        links.nth(index).click()
        expect(page.locator("h1")).to_have_text(view)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(button(page, "Add vessel")).to_have_count(int((role, view) == ("operator", "Fleet")))


def test_a_conflict_stands_side_by_side_and_a_refresh_keeps_the_reason_being_typed(page, stack):
    sign_in(page, stack, place=f"cases?id={conflict(stack, 'c1', 'conflict')}")
    body = card(page, "Body")
    expect(body.locator("del")).to_have_text([re.compile("payloadHash")])
    expect(body.locator("ins")).to_have_count(2)
    expect(body.locator("ins", has_text='"note"')).to_contain_text("<b>ООО «Ромашка»</b> 深圳")
    assert body.locator("del").bounding_box()["y"] == body.locator("ins", has_text="payloadHash").bounding_box()["y"]
    button(page, "Dismiss").press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("Sent by ")
    with page.expect_request_finished(lambda request: "/ops/v1/cases/" in request.url):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.keyboard.type("mistake\n")
    expect(page.get_by_text("Dismissed", exact=True).first).to_be_visible()
    expect(card(page, "Audit")).to_contain_text("Sent by mistake")


def test_a_replay_says_when_it_failed_and_closes_cases_once_the_cause_is_gone(page, stack):
    stack.api.put("/finance/v1/period", {"closedThrough": "2020-01-31"})
    for fee in ("r1", "r2", "r3"):
        publish(stack.api, fee, tenantId="replay", businessDate="2020-01-10")
    until("the cases", lambda: len(stack.api.get("/ops/v1/cases", kind="REJECTED", tenantId="replay")["items"]) == 3)
    sign_in(page, stack, place="cases?kind=REJECTED&tenantId=replay")
    expect(card(page, "Open cases by cause").get_by_role("cell", name="3", exact=True)).to_be_visible()
    card(page, "Case list").get_by_role("link").first.click()
    confirm(page, "Replay", Reason="Trying")
    expect(page.get_by_role("alert")).to_contain_text("The replay did not work")
    stack.api.put("/finance/v1/period", {"closedThrough": None, "reason": "Closed too early"})
    confirm(page, "Replay", Reason="Reopened")
    expect(page.get_by_text("Resolved", exact=True)).to_be_visible()

    page.go_back()
    button(page, "Replay all that match").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("would be replayed: 2")
    dialog.get_by_label("Reason").fill("Reopened")
    button(dialog, "Replay").click()
    expect(dialog).to_contain_text("2 closed, 0 still open")
    expect(card(page, "Case list")).to_contain_text("No case matches")
    assert len(stack.api.get("/finance/v1/pool", tenantId="replay")["items"]) == 3


def test_a_running_bulk_action_can_be_stopped(page, stack):
    """The server's part is played, since a real run is over too soon."""
    run = {"bulkId": "b", "action": "replay", "status": "RUNNING", "total": 30, "done": 4, "closed": 1}

    def answer(route):
        if route.request.url.endswith("/bulk/b/cancel"):
            run["status"] = "CANCELLED"
        route.fulfill(json={"code": "200", "data": run})

    page.route(re.compile("/ops/v1/bulk"), answer)
    sign_in(page, stack, place="cases")
    dialog = confirm(page, "Replay all that match", "Replay", Reason="Trying")
    button(dialog, "Stop").click()
    expect(dialog.get_by_role("status")).to_contain_text("Stopped: 4 of 30 tried, 1 closed")
    expect(button(dialog, "Stop")).to_have_count(0)


def test_a_clerk_bills_exact_amounts_to_a_customer_whose_name_is_markup(page, stack):
    for fee, total, day in [("789", "0.10", "10"), ("b2", "90071992547409.93", "11"), ("b3", "5.00", "20")]:
        accepted(stack, fee, "bill", customerName=MARKUP, totalAmount=total, businessDate=f"2026-08-{day}")
    sign_in(page, stack, place="pool?tenantId=bill")
    page.get_by_label("Counterparty").select_option(label=f"{MARKUP} (C-1, Receivable)")
    expect(card(page, "Preview of the bill")).to_contain_text("Lines: 3")
    page.get_by_label("Posted to").fill("2026-08-15")
    expect(card(page, "Preview of the bill")).to_contain_text("Lines: 2. Total: 90,071,992,547,410.03 CNY")
    confirm(page, "Issue bill", "Issue", ID="B-1")
    expect(page.locator("h1")).to_have_text("Bill B-1")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator("main img, main b")).to_have_count(0)
    assert stack.api.get("/finance/v1/bills/B-1")["total"] == "90071992547410.03"

    with page.expect_download() as download:
        button(page, "XLSX").click()
    assert download.value.path().read_bytes().startswith(b"PK")
    confirm(page, "Settle", "Record", Amount="10.03")
    expect(page.get_by_text("90,071,992,547,400.00")).to_be_visible()
    expect(confirm(page, "Void", Reason="Wrong")).to_contain_text("10.03 of the bill is paid")
    page.keyboard.press("Escape")
    adjust(stack.api, totalAmount="1.10")
    expect(card(page, "Open reversals")).to_contain_text("The fee was adjusted")
    confirm(page, "Reissue", Reason="Reweighed")
    expect(card(page, "History")).to_contain_text("90,071,992,547,411.03")
    confirm(page, "Reverse", Reason="Bounced")
    expect(card(page, "Payments")).to_contain_text("Reversed")
    confirm(page, "Void", Reason="Wrong")
    expect(page.get_by_text("Voided", exact=True)).to_be_visible()


def test_a_vessel_is_added_renamed_given_a_new_key_and_revoked(page, stack):
    sign_in(page, stack, place="fleet")
    with page.expect_download() as added:
        confirm(page, "Add vessel", "Add", Name="Волга")
    first = json.loads(added.value.path().read_bytes())
    row = page.get_by_role("row").filter(has_text=first["vesselId"])
    confirm(row, "Rename", Name="Нева")
    expect(row.locator("strong")).to_have_text("Нева")
    with page.expect_download() as rotated:
        confirm(row, "Rotate key", Reason="Crew change")
    assert json.loads(rotated.value.path().read_bytes())["key"] != first["key"]
    confirm(row, "Revoke", Reason="Sold")
    expect(row).to_contain_text("Revoked")


def test_no_view_is_wider_than_a_phone(browser, stack):
    case_id = conflict(stack, "p1", "phone")
    accepted(stack, "p2", "phone", customerId="C-2", customerName="Ж" * 120)
    stack.api.put(
        "/finance/v1/bills/P", {"tenantId": "phone", "sourceIds": [sources(stack.api, "p1", "phone")[0]["sourceId"]]}
    )
    stack.api.post("/ops/v1/vessels", {"name": "Щ" * 60})
    places = {
        "overview": "canvas",
        "cases": "[aria-label='Case list'] td",
        f"cases?id={case_id}": "ins",
        "trace?id=p1": ".timeline li",
        "pool?tenantId=phone": "td[data-label=Posted]",
        "bills?tenantId=phone": "td[data-label=Outstanding]",
        "bills?id=P": "[aria-label=History] td",
        "fleet": "td[data-label=Key]",
    }
    with watched_page(browser, stack.url, PHONE) as page:
        sign_in(page, stack)
        for place, content in places.items():
            page.goto(f"{stack.url}/console#{place}")
            expect(page.locator(content).first).to_be_visible()
            expect(page.get_by_text("Loading…")).to_have_count(0)
            assert not overflows(page), place


def test_a_bulk_dismissal_keeps_to_the_typed_filter_and_to_what_it_counted(page, stack):
    for fee, tenant in (("t1", "typed"), ("t2", "untyped")):
        case_of(stack, event(fee=fee, tenantId=tenant, payloadHash="0" * 64))
    sign_in(page, stack, place="cases")
    page.get_by_label("Tenant", exact=True).press_sequentially("typed")
    button(page, "Dismiss all that match").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("dismissed: 1 (typed)")
    late = case_of(stack, event(fee="t3", tenantId="typed", payloadHash="0" * 64))
    dialog.get_by_label("Reason").fill("Tests")
    button(dialog, "Dismiss").click()
    expect(dialog).to_contain_text("1 closed")
    assert [each["caseId"] for each in stack.api.each("/ops/v1/cases", status="OPEN", tenantId="typed")] == [late]


def test_a_replay_of_what_a_colleague_dismissed_says_so_and_the_case_can_be_reopened(page, stack):
    sign_in(page, stack, place=f"cases?id={(case_id := conflict(stack, 'd1', 'colleague'))}")
    expect(button(page, "Dismiss")).to_have_class("primary")
    button(page, "Replay").click()
    stack.api.post(f"/ops/v1/cases/{case_id}/dismiss", {"reason": "Not ours"})
    page.get_by_label("Reason").fill("Trying")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("admin has dismissed this case")
    button(page, "Cancel").click()
    confirm(page, "Reopen", Reason="Ours after all")
    expect(page.locator("main .badge").first).to_have_text("Open")


def test_a_status_that_hangs_takes_the_verdict_away(page, stack):
    page.clock.install()
    sign_in(page, stack)
    expect(page.get_by_text("As of")).to_be_visible()
    page.route("**/ops/v1/status", lambda route: None)
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("status").first).to_contain_text("No answer for")


def test_the_address_may_end_in_a_slash(page, stack):
    page.goto(f"{stack.url}/console/#cases")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.url == f"{stack.url}/console#cases"
