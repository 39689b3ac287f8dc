"""Serves the console's files. They hold no data, so they need no token."""

from pathlib import Path

from towline import assets
from towline.errors import NoSuchResource
from towline.model import Input
from towline.web.routes import Content, Routes

ROUTES = Routes()
_STATIC = Path(__file__).with_name("static")


class FileParams(Input):
    name: str


def _content(name: str, folder: Path) -> Content:
    if (asset := assets.read(name, folder)) is None:
        raise NoSuchResource("The console has no such file.")
    return Content(asset.body, asset.headers)


@ROUTES.add("GET", "/console", "anyone", is_page=True)
def console_page() -> Content:
    """The web console."""
    return _content("index.html", _STATIC)


@ROUTES.add("GET", "/console/{name}", "anyone")
def console_file(params: FileParams) -> Content:
    """A script or style sheet of the console."""
    return _content(params.name, _STATIC)


@ROUTES.add("GET", "/console/assets/{name}", "anyone")
def console_asset(params: FileParams) -> Content:
    """A library or base style that the console uses."""
    return _content(params.name, assets.STATIC)
