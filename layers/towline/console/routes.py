"""Serves the console's files. They hold no data, so they need no token."""

from contextlib import suppress
from urllib.parse import urlsplit

from towline.access.identity import IdentityProvider
from towline.console import bundle
from towline.errors import NoSuchResource, Unavailable
from towline.model import Input
from towline.web.routes import Content, Routes

ROUTES = Routes()


class FileParams(Input):
    name: str
    v: str | None = None


@ROUTES.add("GET", "/console", "anyone", is_page=True)
def console_page(service: IdentityProvider | None) -> Content:
    """The web console."""
    page, peer = bundle.page(), ""
    if service:
        peer = _origin(service.settings.issuer)
        with suppress(Unavailable):  # a token still signs in
            peer = _origin(service.endpoints().token_endpoint)
    return Content(page.body, page.headers_allowing(scripts="blob:", peers=peer))


@ROUTES.add("GET", "/console/{name}", "anyone")
def console_file(params: FileParams) -> Content:
    """The console's script, style sheet or icon."""
    if (asset := bundle.files().get(params.name)) is None:
        raise NoSuchResource("The console has no such file.")
    kept = {"Cache-Control": "public, max-age=31536000, immutable"} if params.v == bundle.version() else {}
    return Content(asset.body, asset.headers | kept)


def _origin(url: str) -> str:
    return "{}://{}".format(*urlsplit(url))
