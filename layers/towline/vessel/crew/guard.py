"""Who may use the service: this computer's own programs and pages, or whoever knows the password."""

import hmac
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Request

from towline.errors import Forbidden, Unauthenticated
from towline.model import digest


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host_name(host: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or ""
    return ""


def admit(request: Request, password: str | None) -> None:
    host = request.headers.get("Host", "")
    if password:
        sent = request.authorization
        if not hmac.compare_digest(digest((sent and sent.password) or ""), digest(password)):
            raise Unauthenticated("Give the ship's password, with any user name.")
    elif not is_loopback(_host_name(host)):  # another site can point its own name at 127.0.0.1
        raise Forbidden("Without a password, this service answers only at localhost or a loopback address.")
    if request.method not in ("GET", "HEAD"):
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site", "same-origin")
        if site != "same-origin" or origin not in (None, f"http://{host}", f"https://{host}"):
            raise Forbidden("A page of another site may not write here.")
