"""A ship that runs the code of 0.1.0, which is taken from this repository's history."""

import json
import os
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import pytest

from towline.vessel.protocol.messages import PATH

COMMIT = "a7858da"


def released_code(folder, *more):
    try:
        archive = subprocess.check_output(
            ["git", "archive", COMMIT, "layers", "functions", "infra", *more], cwd=Path(__file__).parents[2]
        )
    except OSError, subprocess.CalledProcessError:
        pytest.skip("This needs git, and a clone with the commit of 0.1.0.")
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "layers"


@contextmanager
def released_ship(code, voyage, path):
    """Gives a function that runs one of `towline ship`'s commands, and returns its JSON."""

    class Shore(BaseHTTPRequestHandler):
        def do_POST(self):
            frame = self.rfile.read(int(self.headers["Content-Length"]))
            reply = voyage.link.post(voyage.enrolment["url"] + PATH, content=frame).content
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def run(*arguments, body=None):
        program = [sys.executable, "-c", "from towline_cli.main import main; main()", "ship", *map(str, arguments)]
        done = subprocess.run(
            [*program, "--db", path, "--json"],
            input=json.dumps(body).encode(),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": str(code)},
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    with HTTPServer(("127.0.0.1", 0), Shore) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            run("init", "--enrolment", "-", body=voyage.enrolment | {"url": f"http://127.0.0.1:{server.server_port}"})
            yield run
        finally:
            server.shutdown()
