"""A TLS front on loopback, with a certificate chain of the usual size."""

import select
import socket
import ssl
from contextlib import contextmanager, suppress
from functools import cache
from unittest.mock import patch

import trustme

from towline_cli.demo.link import Link

EXTRA_NAMES = 36
"""They stand in for the policies, addresses and timestamps that make a public chain about 3.8 KB."""


@cache
def _authority():
    root = trustme.CA(key_type=trustme.KeyType.RSA)
    issuer = root.create_child_ca(key_type=trustme.KeyType.RSA).create_child_ca(key_type=trustme.KeyType.RSA)
    names = (f"{number:02x}{hash((number,)) % 16**12:012x}.shore.example" for number in range(EXTRA_NAMES))
    return root, issuer.issue_cert("127.0.0.1", *names, key_type=trustme.KeyType.RSA)


@contextmanager
def trusted():
    """Meanwhile, clients trust the front's certificate. Gives the variables that do it."""
    with _authority()[0].cert_pem.tempfile() as file, patch.dict("os.environ", SSL_CERT_FILE=file, no_proxy="*"):
        yield {"SSL_CERT_FILE": file, "no_proxy": "*"}


class TlsFront(Link):
    """Ends TLS, and passes the rest on to `target`. Put a `Link` before it to count what crosses."""

    def __init__(self, target, resumes=True):
        super().__init__(target)
        self.handshakes = self.resumed = 0
        self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._context.set_groups("X25519:P-256")  # as public fronts do, whatever this machine prefers
        self._context.num_tickets = 1 if resumes else 0
        _authority()[1].configure_cert(self._context)

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), self._context.wrap_socket(request, server_side=True) as secured:
            self.handshakes += 1
            self.resumed += secured.session_reused
            self._relay(secured)

    def _relay(self, near):
        """In one thread, since a TLS socket takes no two."""
        with socket.create_connection(("127.0.0.1", int(self.target.rpartition(":")[2]))) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = near if near.pending() else select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)


def https(link):
    return link.url.replace("http:", "https:")
