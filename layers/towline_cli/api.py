"""A client of the HTTP API."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import httpx

from towline import exact_json
from towline.budgets import Timeouts
from towline.errors import Invalid, Unavailable, error_from_reply
from towline.outbound import Answer, call, segment
from towline.settings import base_url
from towline_cli.files import read_object, replacing

DATA = Path(".towline")
DEMO_DATA = DATA / "demo"
TIMEOUTS = Timeouts(connect_seconds=5, read_seconds=35, total_seconds=120)
MAX_REPLY_BYTES = 8 * 1024 * 1024
NO_FUNCTION = "The function behind the API failed or is throttled, as while `towline restore` has paused the stack."
"""In place of API Gateway's own words, which name no cause."""


def path(template: str, *ids: str) -> str:
    if not all(ids):
        raise Invalid("An ID is empty.")
    return template.format(*map(segment, ids))


def _with_query(path: str, query: dict[str, Any]) -> str:
    given = httpx.QueryParams({name: value for name, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


class Api:
    def __init__(self, url: str, token: str, client: httpx.Client | None = None) -> None:
        try:
            self.url = base_url(url)
        except ValueError as error:
            raise Invalid(f"The stack's URL {error}.") from None
        if not (token.isascii() and token.isprintable()):
            raise Invalid("The token holds characters that no token has. Copy it again.")
        self.authorization = {"Authorization": f"Bearer {token}".strip()}
        self._client = client or httpx.Client(trust_env=self.url.startswith("https:"))

    def raw(self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> Answer:
        """`headers` replace the bearer token."""
        sent = {"Content-Type": "application/json"} | (self.authorization if headers is None else headers)
        try:
            return call(self._client, method, self.url + path, sent, TIMEOUTS, body, MAX_REPLY_BYTES)
        except Unavailable as error:
            raise Unavailable(f"{self.url} was not reached: {error}. Is the stack up? Then try again.") from None

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Returns the reply's `data`, and raises its refusal."""
        if isinstance(body, bytes):
            headers = self.authorization | {"Content-Type": "application/octet-stream"}
            return self.data(self.raw(method, _with_query(path, query), body, headers))
        sent = None if body is None else exact_json.dumps(body).encode(errors="surrogatepass")
        return self.data(self.raw(method, _with_query(path, query), sent))

    def download(self, path: str, **query: Any) -> bytes:
        """A spreadsheet. A refusal can come with HTTP 200, and is told from one by being JSON."""
        answer = self.raw("GET", _with_query(path, query))
        if answer.status != 200 or answer.body.startswith(b"{"):
            self.data(answer)
        return answer.body

    def data(self, answer: Answer) -> Any:
        reply = answer.json_object()
        if reply is None or "code" not in reply:
            raise Unavailable(f"{self.url} answered HTTP {answer.status}, but not as Towline does. Check the URL.")
        if answer.status != 200 or reply["code"] != "200":
            status = Unavailable.http_status if answer.status in (429, 502, 504) else answer.status
            message = NO_FUNCTION if reply.get("message") == "Internal server error" else str(reply.get("message"))
            raise error_from_reply(status, str(reply["code"]), message, reply.get("data"))
        return reply.get("data")

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, **query)

    def put(self, path: str, body: Any, **query: Any) -> Any:
        return self.request("PUT", path, body, **query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self.request("POST", path, body, **query)

    def each(self, path: str, **query: Any) -> Iterator[Any]:
        """Every item of a list, page after page."""
        query = {"limit": 1000} | query
        while True:
            page = self.get(path, **query)
            yield from page["items"]
            if not page["nextCursor"]:
                return
            query["cursor"] = page["nextCursor"]


def login_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "towline" / "login.json"


def known_stacks(url: str | None) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The files that hold a stack's tokens. With a URL, only that stack's: its tokens go to no other address."""
    for file in filter(Path.exists, (DATA / "local.json", DEMO_DATA / "local.json", login_file())):
        with file.open("rb") as stream:
            known = read_object(stream)
        if not url or url.rstrip("/") == known.get("url"):
            yield file, known


def remember_rotated(api: Api, field: str, token: str) -> None:
    for file, known in known_stacks(api.url):
        if field in known:
            with replacing(file) as stream:
                stream.write(exact_json.dumps(known | {field: token}).encode())


def connect() -> Api:
    """The stack that the environment names, or else the local one, or else the one last logged in to."""
    url, token = os.environ.get("TOWLINE_URL"), os.environ.get("TOWLINE_TOKEN", "").strip()
    if url and token:
        return Api(url, token)
    for _, local in known_stacks(url):
        if "env" in local:  # a stack that is starting has no local.json, and its user must not be misled
            click.echo(f"Environment: {local['env']}", err=True)
        return Api(str(local.get("url")), token or str(local.get("adminToken")))
    if url:
        raise Invalid("TOWLINE_URL is set, but TOWLINE_TOKEN is not. Set both.")
    raise Invalid(
        "No stack is known here. Run `towline up` in this folder, or `towline login`, "
        "or set TOWLINE_URL and TOWLINE_TOKEN."
    )
