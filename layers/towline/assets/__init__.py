"""What Towline's web pages share: the libraries that vendored.json lists, `base.css`, and some modules.

A page loads preact.umd.js, hooks.umd.js and htm.umd.js as deferred scripts, and then imports from `ui.js`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

STATIC = Path(__file__).with_name("static")
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_MEDIA_TYPES = {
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
        return {
            "Content-Type": self.media_type,
            "Content-Security-Policy": CONTENT_SECURITY_POLICY,
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-cache",
        }


@cache
def _listing(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.iterdir() if path.suffix in _MEDIA_TYPES}


def read(name: str, folder: Path = STATIC) -> Asset | None:
    """The name is looked up in the folder's listing and never joined to a path, so it may come from a request."""
    path = _listing(folder).get(name)
    return Asset(path.read_bytes(), _MEDIA_TYPES[path.suffix]) if path else None
