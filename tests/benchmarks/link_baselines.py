"""How others move the same documents: plain JSON over a kept-alive connection, with a poll for each receipt."""

import gzip
import json
import secrets
import uuid
from contextlib import contextmanager

import httpx

from tests.support.stack import loopback_server
from towline import exact_json


def _answer(request):
    """Stores nothing and has every receipt ready at the first poll, which is the baseline's best case."""
    body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
    count = int(request.path.rpartition("=")[2]) if "=" in request.path else 0
    data = {
        "requestId": request.path[-36:] if not body else str(uuid.uuid4()),
        "state": "TRANSFERRED" if body else "APPLIED",
    }
    reply = {"code": "200", "message": "ok", "data": data | ({"results": ["APPLIED"] * count} if count else {})}
    content = json.dumps(reply | {"traceId": secrets.token_hex(8)}, separators=(",", ":")).encode()
    content = gzip.compress(content) if count > 20 else content
    request.protocol_version, request.close_connection = "HTTP/1.1", False
    head = f"HTTP/1.1 200 OK\r\nDate: {request.date_time_string()}\r\nContent-Type: application/json\r\n"
    request.wfile.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)


@contextmanager
def baseline_shore():
    with loopback_server(_answer) as url:
        yield url


def _client(url):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {secrets.token_urlsafe(32)}"}, trust_env=False, timeout=600
    )


def _post_and_poll(client, value, zipped, poll=""):
    content = exact_json.dumps(value).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    headers |= {"Content-Encoding": "gzip"} if zipped else {}
    reply = client.post("/vessel/v1/documents", content=gzip.compress(content) if zipped else content, headers=headers)
    client.get(f"/vessel/v1/receipts/{reply.json()['data']['requestId']}{poll}").raise_for_status()


def _envelopes(documents):
    return [{"type": kind, "id": name, "revision": 1, "body": body} for kind, name, body in documents]


def one_by_one(url, documents, zipped=False):
    with _client(url) as client:
        for envelope in _envelopes(documents):
            _post_and_poll(client, envelope, zipped)


def zipped_batch(url, documents):
    with _client(url) as client:
        _post_and_poll(client, _envelopes(documents), True, f"?count={len(documents)}")
