"""`python -m tests.pictures` takes the manual's pictures, from the demo's month."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.support.browser import chromium, watched_page
from tests.support.console import sign_in
from tests.support.demo import kept_demo

DOCS = Path(__file__).parents[1] / "docs"

if __name__ == "__main__":
    with TemporaryDirectory() as folder, kept_demo(Path(folder)) as demo, chromium() as browser:
        with watched_page(browser, demo.url, {"width": 1280, "height": 760}) as page:
            sign_in(page, demo)
            expect(page.get_by_text("FIN-TIME-001").first).to_be_visible()
            page.screenshot(path=DOCS / "console.png")
        with watched_page(browser, demo.crews[0], {"width": 1100, "height": 680}) as page:
            page.goto(demo.crews[0])
            expect(page.get_by_role("article")).to_have_count(2)
            page.screenshot(path=DOCS / "crew.png")
