"""A real Chromium, and pages that fail their test on a script error or a request to another server."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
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


def _missing(what):
    stop = pytest.fail if os.environ.get("TOWLINE_REQUIRE_BROWSER") else pytest.skip
    stop(what)


@contextmanager
def chromium():
    program = os.environ.get("TOWLINE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        _missing("No Chromium: put `chromium` on PATH, or name the program in TOWLINE_CHROMIUM.")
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


def serious_faults(page):
    """What axe finds, of the two worst degrees. It comes with the linter."""
    if not AXE.exists():
        _missing("No axe-core: run `make lint`.")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run()")["violations"]
    serious = (each for each in found if each["impact"] in ("serious", "critical"))
    return [(each["id"], node["html"][:120]) for each in serious for node in each["nodes"]]
