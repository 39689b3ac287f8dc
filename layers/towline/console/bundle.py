"""The console in a few requests, which a browser keeps. Each request costs a Lambda invocation, and a new account
may allow only ten at once. Nothing is built: the files are joined as they are, when they are first asked for."""

import json
from functools import cache
from hashlib import sha256
from pathlib import Path

from towline import assets

STATIC = Path(__file__).with_name("static")
_STYLES = (assets.STATIC / "uPlot.min.css", assets.STATIC / "base.css", STATIC / "console.css")
_PLAIN_SCRIPTS = (assets.STATIC / "htm.umd.js", assets.STATIC / "uPlot.iife.min.js")
_LOADER = STATIC / "loader.js"


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")


@cache
def files() -> dict[str, assets.Asset]:
    found = sorted((*assets.STATIC.glob("*.js"), *STATIC.glob("*.js"), *STATIC.glob("*.json")))
    sources = {each.name: _text(each) for each in found if each not in (*_PLAIN_SCRIPTS, _LOADER)}
    script = [
        *map(_text, _PLAIN_SCRIPTS),
        f"globalThis.sources = {json.dumps(sources, ensure_ascii=False)}",
        _text(_LOADER),
    ]
    return {
        "bundle.js": assets.Asset("\n;".join(script).encode(), assets.MEDIA_TYPES[".js"]),
        "bundle.css": assets.Asset("\n".join(map(_text, _STYLES)).encode(), assets.MEDIA_TYPES[".css"]),
        "icon.svg": assets.Asset((assets.STATIC / "icon.svg").read_bytes(), assets.MEDIA_TYPES[".svg"]),
    }


@cache
def version() -> str:
    """It is in each file's address, so a deploy is seen at once."""
    return sha256(b"".join(each.body for each in files().values())).hexdigest()[:12]


def page() -> assets.Asset:
    return assets.Asset(
        _text(STATIC / "index.html").replace("VERSION", version()).encode(), assets.MEDIA_TYPES[".html"]
    )
