"""The real local stack, and the real command."""

import json
import os
import secrets
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from towline.configuration import read_settings
from towline_cli.api import Api

TOWLINE = Path(sys.executable).with_name("towline")


@contextmanager
def local_stack(folder, settings=None):
    """Fails the test if a function logged an error, even one that a sweeper then made good."""
    from towline_infra.local.stack import LocalStack  # Windows cannot import it

    with LocalStack(folder, 0, read_settings(settings or {}, "the test")) as stack:
        stack.api = Api(stack.url, stack.admin_token)
        stack.environment = {"TOWLINE_URL": stack.url, "TOWLINE_TOKEN": stack.admin_token}
        yield stack
    log = (folder / "functions.log").read_text()
    assert "Traceback" not in log, log[log.index("Traceback") :][:4000]


def towline(*arguments, code=0, stdin=None, cwd=None, env=None):
    """Runs the command. Returns its JSON with --json, and otherwise what it printed."""
    done = subprocess.run(
        [TOWLINE, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=240,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr


@contextmanager
def loopback_server(handle):
    """Gives the URL of a server on which `handle(request)` answers; `request` is the BaseHTTPRequestHandler."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = handle

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def send_as_the_gateway(request, content, content_type):
    """Answers on a `loopback_server`, with headers of the size of API Gateway's, and keeps the connection."""
    request.close_connection = False
    headers = {
        "Date": request.date_time_string(),
        "Content-Type": content_type,
        "Content-Length": len(content),
        "Connection": "keep-alive",
        "x-amzn-RequestId": uuid.uuid4(),
        "x-amz-apigw-id": secrets.token_urlsafe(12),
        "X-Amzn-Trace-Id": f"Root=1-{secrets.token_hex(4)}-{secrets.token_hex(12)};Sampled=0",
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    request.wfile.write(f"HTTP/1.1 200 OK\r\n{head}\r\n".encode() + content)
