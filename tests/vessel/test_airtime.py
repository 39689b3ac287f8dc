"""What crosses the link is counted and bounded, through real sockets and TLS."""

import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from tests.support.refusals import refused
from tests.support.stack import loopback_server, send_as_the_gateway
from tests.support.tls import TlsFront, https, trusted
from tests.support.vessels import defect, report, requisition, served
from towline.vessel.ship import Ship, sync
from towline.vessel.ship.link import Link
from towline_cli.demo.link import Link as Proxy


@contextmanager
def behind_tls(voyage, resumes=True):
    with trusted(), served(voyage) as url, TlsFront(url, resumes) as front, Proxy(front.url) as proxy:
        yield proxy, front


def attach(ship, tmp_path, size):
    (file := tmp_path / "photo.jpg").write_bytes(random.Random(size).randbytes(size))
    ship.put("report", "photo", report(), attach=[file])


def test_the_count_is_a_proxys_with_tls_and_failed_tries(world, voyage, ship, tmp_path):
    attach(ship, tmp_path, 30_000)
    with behind_tls(voyage) as (proxy, _):
        proxy.replies_to_lose = 1
        assert not ship.sync(https(proxy)).done
        assert [ship.sync(https(proxy), wait=wait).done for wait in (30, None)] == [True, True]
    status = ship.status()
    assert status.bytes_sent + status.bytes_received == status.bytes_this_month > 40_000
    assert status.bytes_this_month == pytest.approx(proxy.bytes_carried, rel=0.02)
    world.clock.skip(31 * 86400)
    assert (ship.status().bytes_this_month, ship.status().bytes_sent) == (0, status.bytes_sent)


@pytest.mark.parametrize("resumes", [True, False])
def test_a_connection_is_kept_and_a_session_resumed(voyage, ship, resumes):
    with behind_tls(voyage, resumes) as (proxy, front), Link() as link:
        first, kept = (ship.sync(https(proxy), link=link) for _ in range(2))
        link.close()
        again = ship.sync(https(proxy), link=link)
    assert (front.handshakes, front.resumed, again.done) == (2, resumes, True)
    assert kept.bytes_received < 600 < 3500 < first.bytes_received
    assert (again.bytes_received < 1500) == resumes


def test_max_bytes_covers_the_handshake_and_says_when_it_cannot(voyage, ship, tmp_path):
    attach(ship, tmp_path, 100_000)
    voyage.erp_writes("defect", "d", defect(random.Random(1).randbytes(50_000).hex()))
    with behind_tls(voyage) as (proxy, _):
        with refused("INVALID", "TLS handshake"):
            ship.sync(https(proxy), max_bytes=3000)
        assert proxy.bytes_carried == 0
        for cap in (7500, 20_000, 60_000):
            before, result = proxy.bytes_carried, ship.sync(https(proxy), max_bytes=cap, wait=30)
            assert (0.7 * cap < proxy.bytes_carried - before <= cap, "was allowed" in result.cause) == (True, True)
    assert ship.get("report", "photo").state == "APPLIED"


def test_an_unknown_certificate_is_named_and_sent_nothing(voyage, ship):
    with served(voyage) as url, TlsFront(url) as front:
        assert "certificate is not trusted" in ship.sync(https(front)).cause
    assert (voyage.frames, ship.status().bytes_this_month > 3000) == ([], True)


def test_the_proxy_of_the_environment_carries_https(voyage, ship, monkeypatch):
    class Tunnel(Proxy):
        def finish_request(self, request, client_address):
            self.asked = request.recv(4096)
            request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            super().finish_request(request, client_address)

    with behind_tls(voyage) as (proxy, _), Tunnel(proxy.url) as tunnel, monkeypatch.context() as patch:
        patch.setenv("no_proxy", "elsewhere.example")
        patch.setenv("https_proxy", tunnel.url.replace("//", "//crew:secret@"))
        assert ship.sync(https(proxy)).done
    assert tunnel.asked.startswith(b"CONNECT 127.0.0.1:") and b"Basic Y3JldzpzZWNyZXQ=" in tunnel.asked


@pytest.mark.parametrize("content_type", ["text/html", "application/octet-stream"])
def test_a_login_page_is_named_and_not_read(world, ship, content_type):
    def portal(request):
        request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        with suppress(OSError):
            request.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n<html>".encode())
            request.wfile.write(bytes(900_000))

    with loopback_server(portal) as url:
        result = ship.sync(url, max_bytes=5000)
        assert (result.obstacle, "login page" in result.cause) == ("LOGIN_PAGE", True)
        assert result.bytes_sent + result.bytes_received <= 5000
        world.clock.sleep = world.clock.skip
        assert ship.sync(url, wait=30).requests == 2


def test_headers_that_trickle_end_at_the_deadline(ship, monkeypatch):
    def trickle(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
            while True:
                request.wfile.write(b"x")
                time.sleep(0.05)

    monkeypatch.setattr(sync, "SHORTEST_WAIT_SECONDS", 0.5)
    with loopback_server(trickle) as url:
        assert "no answer in time" in ship.sync(url, wait=0).cause


def test_a_monthly_cap_holds_back_attachments_first_and_urgent_documents_last(world, voyage, ship, tmp_path):
    def used(share):
        ship.db.set("airtime", f'{{"month": "2026-08", "bytes": {int(1_000_000 * share)}}}')

    ship.set_monthly_cap(1_000_000)
    attach(ship, tmp_path, 900_000)
    result = voyage.sync()
    assert (result.done, result.obstacle, "attachments wait" in result.cause) == (False, "MONTHLY_CAP", True)
    assert (780_000 < ship.status().bytes_this_month < 803_000, ship.status().held_back) == (True, "attachments")
    arrived = []
    for share in (0.9, 0.96, 1):
        used(share)
        ship.put("report", f"r{share}", report())
        ship.put("requisition", f"q{share}", requisition(), urgent=True)
        result = voyage.sync()
        arrived.append((result.done, result.requests > 0, ship.status().held_back))
    assert arrived == [(False, True, "attachments"), (False, True, "routine"), (False, False, "everything")]
    assert sorted(voyage.all_ashore()) == ["photo", "q0.9", "q0.96", "r0.9"]
    world.clock.skip(31 * 86400)
    assert (voyage.sync().done, len(voyage.all_ashore())) == (True, 7)


def test_a_restore_keeps_the_cap_and_the_months_use(world, voyage, ship, tmp_path):
    ship.backup(tmp_path / "backup.db")
    ship.set_monthly_cap(500_000)
    voyage.sync()
    used = ship.status().bytes_this_month
    Ship.restore(ship.db.path, tmp_path / "backup.db", world.clock)
    assert (ship.status().monthly_cap, ship.status().bytes_this_month) == (500_000, used)


def test_syncs_at_once_share_one_monthly_cap(voyage, ship, tmp_path):
    def sync_apart(url):
        with Ship.open(ship.db.path, ship.db.clock) as own:
            own.sync(url)

    ship.set_monthly_cap(300_000)
    attach(ship, tmp_path, 900_000)
    with served(voyage) as url, ThreadPoolExecutor() as pool:
        list(pool.map(sync_apart, [url] * 3))
    assert 230_000 < ship.status().bytes_this_month < 250_000


def test_a_ship_takes_up_a_new_address_only_once_it_works_and_keeps_the_old_one(world, voyage, ship):
    with served(voyage) as url, Proxy(url) as old, Proxy(url) as new:
        ship.rekey(voyage.enrolment | {"url": old.url})
        world.configure({"vessel": {"url": new.url}})
        seen = []
        for outage in [(True, False), (True, False), (False, False), (False, True), (True, False)]:
            new.down, old.down = outage
            seen.append((ship.sync().done, ship.status().url))
            world.clock.skip(7 * 3600)
        assert world.api.post("/ops/v1/vessels", {"name": "Next"})["url"] == new.url
    assert seen == [(True, old.url)] * 2 + [(True, new.url)] * 2 + [(True, old.url)]


def test_an_offered_address_that_refuses_the_key_stops_nothing(world, voyage, ship):
    def refuse(request):
        send_as_the_gateway(request, b'{"code": "VSL-KEY-001", "message": "No such vessel"}', "application/json")

    with served(voyage) as url, loopback_server(refuse) as other:
        ship.rekey(voyage.enrolment | {"url": url})
        world.configure({"vessel": {"url": other}})
        assert [ship.sync().done for _ in range(2)] == [True, True]
    assert (ship.status().url, ship.status().alerts) == (url, [])
