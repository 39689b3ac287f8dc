"""How others move the same documents: plain JSON over a kept-alive connection, with a poll for each receipt."""

import gzip
import json
import secrets
import uuid
from contextlib import contextmanager
from functools import partial

import httpx

from tests.support.stack import loopback_server, send_as_the_gateway
from towline import exact_json
from towline.vessel.ship.link import Link


def _answer(news, request):
    """Stores nothing and has every receipt ready at the first poll, which is the baseline's best case. A poll also
    brings the ERP's `news`."""
    body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
    count = int(request.path.rpartition("=")[2]) if "=" in request.path else 0
    data = {"requestId": str(uuid.uuid4()), "state": "TRANSFERRED"} if body else {}
    data |= {"results": ["APPLIED"] * count} if count else {}
    if news and not body:
        data["news"] = _envelopes(news)
        news.clear()
    content = json.dumps({"code": "200", "message": "ok", "data": data}, separators=(",", ":")).encode()
    send_as_the_gateway(request, min(content, gzip.compress(content), key=len), "application/json")


@contextmanager
def baseline_shore(news=None):
    with loopback_server(partial(_answer, news)) as url:
        yield url


def _client(url, transport=None):
    headers = {"Authorization": f"Bearer {secrets.token_urlsafe(32)}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=600, transport=transport)


def _post_and_poll(client, value, zipped, poll="?count=1"):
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


class Batching:
    """A zipped batch and a poll, or a poll alone, with the ship's own TLS: the same groups and kept sessions."""

    def __init__(self, url):
        self._link, transport = Link(), httpx.HTTPTransport()
        self._link.use(url)
        transport._pool, self.close = self._link._pool, self._link.close
        self._client = _client(url, transport)

    def sync(self, documents):
        if documents:
            _post_and_poll(self._client, _envelopes(documents), True, f"?count={len(documents)}")
        else:
            self._client.get("/vessel/v1/news").raise_for_status()
