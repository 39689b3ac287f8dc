"""Signing in at a real identity provider, and what loading the console costs."""

import json
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.node import NODE, package
from tests.support.stack import local_stack
from towline_cli.api import Api

CLERK = {"name": "王芳", "email": "wang@example.com", "groups": ["staff", "accounts"], "towline_tenant": "123"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    package("oidc-provider")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sign_in = {"issuer": f"http://127.0.0.1:{port}", "client_id": "towline", "role_claim": "groups"}
    settings = {"parts": ["fees"], "sign_in": sign_in | {"roles": {"it": "admin", "accounts": "finance"}}}
    with local_stack(tmp_path_factory.mktemp("stack"), settings) as stack:
        command = [NODE, Path(__file__).with_name("provider.mjs"), str(port), f"{stack.url}/console"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as provider:
            try:
                assert "listening\n" in provider.stdout
                yield stack
            finally:
                provider.kill()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.route(lambda url: "//127.0.0.1:" not in url and url.startswith("http"), lambda route: route.abort())
        yield context.new_page()


def sign_in(page, stack, claims, place=""):
    page.goto(f"{stack.url}/console{place}")
    page.get_by_role("button", name="Sign in with your company account").click()
    page.locator("[name=login]").fill(json.dumps(claims))
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


def test_claims_give_the_role_the_tenant_and_the_name_in_the_audit(page, stack):
    sign_in(page, stack, CLERK, "#bills")
    expect(page.locator("h1")).to_have_text("Bills")
    expect(page.get_by_text("finance · 123")).to_be_visible()
    assert "code=" not in page.url
    session = Api(stack.url, token := page.evaluate("sessionStorage.getItem('towline.token')"))
    assert session.get("/ops/v1/me")["name"] == "王芳 (wang@example.com)"
    for headers in ({"X-Internal-Service-Token": token}, None):
        assert session.raw("POST", "/internal/finance/v1/fee-source-events", b"{}", headers).status == 401
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert (session.raw("GET", "/ops/v1/me").status, list(stack.api.each("/ops/v1/tokens"))) == (401, [])
    assert "王芳 (wang@example.com)" in {each["actor"] for each in stack.api.each("/ops/v1/audit")}


def test_a_person_with_no_role_is_told_so(page, stack):
    sign_in(page, stack, CLERK | {"groups": ["staff"]})
    expect(page.get_by_role("alert")).to_contain_text("gives you no role")


def test_a_stack_with_one_part_shows_only_that(page, stack):
    sign_in(page, stack, CLERK | {"groups": ["accounts", "it"], "towline_tenant": "*"})
    expect(page.get_by_text("Oldest waiting")).to_be_visible()
    expect(page.get_by_role("link", name="Fleet")).to_have_count(0)


def test_the_console_loads_in_four_requests_and_then_in_one(browser, stack):
    with browser.new_context() as context:
        page, fetched = context.new_page(), []
        for _ in range(2):
            page.goto(f"{stack.url}/console")
            expect(page.get_by_label("Token")).to_be_visible()
            sizes = page.evaluate("performance.getEntriesByType('resource').map((it) => [it.name, it.transferSize])")
            fetched.append({name for name, size in sizes if size and "/console/" in name})
    assert (2 <= len(fetched[0]) <= 3, fetched[1]) == (True, set())


def test_after_a_sign_out_the_provider_asks_who_is_there(page, stack):
    sign_in(page, stack, CLERK)
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("button", name="Sign in with your company account").click()
    expect(page.locator("[name=login]")).to_be_visible()
