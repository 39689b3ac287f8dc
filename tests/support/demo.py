"""`towline demo --keep`, running."""

import json
import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from tests.support.stack import TOWLINE
from towline_cli.api import Api


@contextmanager
def kept_demo(folder):
    """Gives the stack's `url`, `admin_token` and `api`, and the addresses of the `crews`' pages."""
    with subprocess.Popen([TOWLINE, "demo", "--keep"], cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            printed = ""
            while "The console is at" not in printed:
                line = demo.stdout.readline()
                assert line, printed
                printed += line
            known = json.loads((folder / ".towline/demo/local.json").read_text())
            url, token, crews = known["url"], known["adminToken"], re.findall(r"page of .* is at (\S+)", printed)
            yield SimpleNamespace(url=url, admin_token=token, api=Api(url, token), crews=crews)
        finally:
            demo.terminate()
    assert demo.returncode == 0
