"""Each user's first task, word for word from the manual, and every link in it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.released import released_code
from tests.support.stack import TOWLINE, local_stack
from towline.configuration import read_settings
from towline.exact_json import loads
from towline_cli.checks import until

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TASKS = {
    "fees": ["FIRSTLEG_FEE_PUBLISHED", "ACCEPTED"],
    "billing": ["ISSUED", "350.00"],
    "ship": ["APPLIED", "True APPLIED"],
    "crew-files": ["RECORDED"],
    "erp": ['"id":"req-1"', '"type":"supply_decision"'],
    "operations": ["DELIVERED", "No differences"],
    "audit": ["APPROVED", "Nothing was changed", "The file has"],
    "outbox": ["CREATE TABLE towline_outbox", "F-7"],
}


def blocks(page, languages, root=ROOT):
    return re.findall(
        rf"^```({languages})\n(.*?)^```$", (root / f"docs/{page}.md").read_text(encoding="utf-8"), re.S | re.M
    )


@pytest.mark.skipif(not shutil.which("curl"), reason="the manual's examples use curl")
@pytest.mark.parametrize("released", [False, True])
def test_the_manuals_commands_work_in_order(tmp_path, released):
    root = released_code(tmp_path / "0.1.0", "docs", "events", "samples").parent if released else ROOT
    tasks = {page: results for page, results in TASKS.items() if (root / f"docs/{page}.md").exists()}
    for folder in ("events", "samples"):
        shutil.copytree(root / folder, tmp_path / folder)
    environment = os.environ | {"PATH": f"{TOWLINE.parent}{os.pathsep}{os.environ['PATH']}"}
    with local_stack(tmp_path / ".towline") as stack:
        for page, results in tasks.items():
            printed = ""
            for language, code in blocks(page, "sh|python", root):
                command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", code]
                done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
                assert done.returncode == 0, f"{page}: {done.stdout}{done.stderr}"
                printed += done.stdout
                until("the backlog", lambda: stack.api.get("/ops/v1/status")["pending"] == 0)
            assert [result for result in results if result not in printed] == [], printed


def test_the_manuals_settings_are_valid():
    [(_, text)] = blocks("erp", "json")
    assert "oil_sample" in read_settings(loads(text), "the manual").vessel.types


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_the_readme_names_every_page(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
    assert page.name == "README.md" or page.relative_to(ROOT).as_posix() in PAGES[0].read_text(encoding="utf-8")
