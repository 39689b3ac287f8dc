"""What Towline's web pages share: the libraries that vendored.json lists, `base.css`, and some modules.

A page maps the name "preact" to preact.js, loads htm.umd.js as a deferred script, and then imports from `ui.js`.
"""

import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

STATIC = Path(__file__).with_name("static")
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self' {}; style-src 'self'; img-src 'self'; connect-src 'self' {}; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_IMPORT_MAP = re.compile(rb'<script type="importmap">(.*?)</script>')
MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Asset:
    body: bytes
    media_type: str

    @property
    def headers(self) -> dict[str, str]:
        return self.headers_allowing()

    def headers_allowing(self, scripts: str = "", peers: str = "") -> dict[str, str]:
        """A page may also run scripts from those sources, and call those peers."""
        maps = _IMPORT_MAP.findall(self.body) if self.media_type == MEDIA_TYPES[".html"] else []
        allowed = "".join(f" 'sha256-{b64encode(sha256(each).digest()).decode()}'" for each in maps)
        return {
            "Content-Type": self.media_type,
            "Content-Security-Policy": CONTENT_SECURITY_POLICY.format(scripts + allowed, peers),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-cache",
        }


@cache
def _listing(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.iterdir() if path.suffix in MEDIA_TYPES}


def read(name: str, folder: Path = STATIC) -> Asset | None:
    """The name is looked up in the folder's listing and never joined to a path, so it may come from a request."""
    path = _listing(folder).get(name)
    return Asset(path.read_bytes(), MEDIA_TYPES[path.suffix]) if path else None
