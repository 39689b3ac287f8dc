"""A real Chromium, and pages that fail their test on a script error or a request to another server."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    program = os.environ.get("TOWLINE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        stop = pytest.fail if os.environ.get("TOWLINE_REQUIRE_BROWSER") else pytest.skip
        stop("No Chromium: put `chromium` on PATH, or name the program in TOWLINE_CHROMIUM.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser:
        yield browser


@contextmanager
def watched_page(browser, origin, viewport=DESKTOP, **options):
    """`page.problems` collects what went wrong. A test that expects a problem takes it out."""
    with browser.new_context(viewport=viewport, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.problems = problems = []
        own = (f"{origin}/", f"blob:{origin}/", "data:")
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        yield page
        assert problems == []


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
