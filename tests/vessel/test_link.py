"""Chunks, priorities, caps and files."""

import io
import itertools
import random

import httpx
import pytest

from tests.support.refusals import refused
from tests.support.vessels import LOST, LinkThrough, defect, report, requisition
from towline.vessel.protocol import frames
from towline.vessel.protocol.blobs import Chunk


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


@pytest.fixture
def photo(tmp_path):
    file = tmp_path / "фото 1.jpg"
    file.write_bytes(noise(600_000))
    return file


def test_an_upload_goes_on_after_the_reply_to_its_third_piece_is_lost(world, voyage, ship, photo):
    ship.put("report", "r", report(), attach=[photo])
    ship.db.set("pace", '{"window": 8192, "usual": 0}')
    for _ in range(2):
        world.tap.once("exchange", lambda proceed, request: proceed(**request))
    world.tap.fail("exchange", LOST, after=True)
    assert not voyage.sync(wait=None).done
    with refused("NOT-FOUND", "on its way"):
        voyage.attachment("report", "r", photo.name)
    assert voyage.sync().done
    assert voyage.attachment("report", "r", photo.name) == photo.read_bytes()
    assert sum(chunk.length for frame in voyage.frames for chunk in voyage.opened(frame).chunks) < 610_000
    assert ship.get("report", "r").attachments[0].stored_ashore
    assert not [key for _, key in world.clients["s3"].objects if key.startswith("pieces/")]


def test_pieces_that_do_not_add_up_are_dropped_with_a_case_and_sent_again(world, voyage, ship, photo):
    ship.put("report", "r", report(), attach=[photo])
    blob = voyage.opened(next(frames.read_file(io.BytesIO(voyage.send_file())))).chunks[-1].blob
    voyage.post(chunks=[Chunk.of(blob, 590_000, bytes(10_000))])
    assert voyage.sync().done
    assert [case["code"] for case in world.cases()] == ["VSL-PKT-001"]
    assert voyage.attachment("report", "r", photo.name) == photo.read_bytes()


def test_an_attachment_that_rots_aboard_is_reported_and_mended_by_attaching_it_again(voyage, ship, photo):
    ship.put("report", "r", report(), attach=[photo])
    ship.db.sql("UPDATE chunks SET data = zeroblob(length(data)) WHERE offset = 0")
    voyage.sync()
    assert "Attach the file again" in ship.status().troubles[0]
    ship.put("report", "r", report(), attach=[photo])
    assert (voyage.sync().done, ship.status().troubles) == (True, [])
    assert voyage.attachment("report", "r", photo.name) == photo.read_bytes()


def test_attachments_stay_with_later_revisions_and_may_be_empty(voyage, ship, photo, tmp_path):
    (tmp_path / "empty").touch()
    ship.put("report", "r", report(), attach=[photo, tmp_path / "empty"])
    assert ship.put("report", "r", report(), attach=[photo]).revision == 1
    assert [each.name for each in ship.put("report", "r", report("new"), detach=[photo.name]).attachments] == ["empty"]
    assert voyage.sync().bytes_sent < 2000
    assert voyage.attachment("report", "r", "empty") == b""


def test_urgent_goes_first_then_routine_then_attachments_within_each_cap(voyage, ship, photo):
    ship.put("report", "with-photo", report(), attach=[photo])
    ship.put("report", "long", report(noise(20_000).hex()))
    ship.put("requisition", "q", requisition(priority="URGENT"))
    arrived = []
    for cap in (2000, 40_000, 1_000_000):
        result = voyage.sync(max_bytes=cap)
        assert result.bytes_sent + result.bytes_received < cap
        arrived.append((sorted(voyage.all_ashore()), result.done))
    assert arrived == [(["q"], False), (["long", "q", "with-photo"], False), (["long", "q", "with-photo"], True)]


def test_a_large_packet_of_the_erp_comes_in_pieces_and_resumes(voyage, ship):
    voyage.erp_writes("defect", "d", body := defect(noise(100_000).hex()))
    assert not any(voyage.sync(max_bytes=25_000).done for _ in range(2))
    assert voyage.ashore("defect", "d")["state"] == "TRANSFERRED"
    assert voyage.sync().bytes_received < 75_000
    assert (ship.get("defect", "d").body, voyage.ashore("defect", "d")["state"]) == (body, "APPLIED")


def test_a_link_that_carries_little_between_cuts_still_gets_everything_through(voyage, ship):
    def narrow(request):
        if len(request.read()) > 3000:
            raise LOST
        return voyage.link.send(request)

    ship.put("report", "r", report(noise(20_000).hex()))
    client = httpx.Client(transport=httpx.MockTransport(narrow))
    assert any(ship.sync(link=LinkThrough(client)).done for _ in range(40))
    assert "r" in voyage.all_ashore()


@pytest.mark.parametrize(
    "page",
    [
        httpx.Response(200, text="<html>Buy more data</html>"),
        httpx.Response(200, json={"code": "200", "message": "ok"}),
        httpx.Response(302, headers={"Location": "http://127.0.0.1/portal"}),
        httpx.Response(403, text="Blocked"),
        None,
    ],
)
def test_a_portals_page_or_an_echo_is_no_acknowledgement(world, voyage, ship, page):
    ship.put("report", "r", report())
    world.tap.once("exchange", lambda _, request: page or httpx.Response(200, content=request["request"].read()))
    result = voyage.sync(wait=None)
    assert (result.done, ship.get("report", "r").state, ship.status().last_contact) == (False, "PACKED", None)


def test_files_may_come_twice_late_or_out_of_order(world, voyage, ship):
    requests = []
    for number in range(3):
        ship.put("report", "r", report(f"revision {number + 1}"))
        voyage.erp_writes("defect", "d", defect(f"revision {number + 1}"))
        requests.append(voyage.send_file())
    assert b"revision" not in b"".join(requests)
    answers = [voyage.exchange_file(requests[index]) for index in (2, 0, 2, 1)]
    for order in itertools.permutations(answers):
        with voyage.copy() as copy:
            for answer in order:
                voyage.receive_file(answer, copy)
            assert (copy.get("report", "r").state, copy.get("defect", "d").revision) == ("APPLIED", 3)
    assert (voyage.ashore("report", "r")["revision"], len(voyage.feed()), world.cases()) == (3, 3, [])


def test_a_file_over_one_requests_limit_goes_in_several(voyage, ship, photo):
    photo.write_bytes(noise(9_000_000))
    ship.put("report", "r", report(), attach=[photo])
    assert len(voyage.send_file(max_bytes=100_000)) <= 100_000
    voyage.receive_file(voyage.exchange_file(voyage.send_file()))
    assert [len(frame) < 4_000_000 for frame in voyage.frames] == [True] * 3
    assert voyage.attachment("report", "r", photo.name) == photo.read_bytes()
    assert len(voyage.send_file()) < 500


def test_a_damaged_or_misdirected_file_names_its_cause_and_changes_nothing(voyage, ship):
    ship.put("report", "r", report())
    request = voyage.send_file()
    answer, before = voyage.exchange_file(request), ship.status()
    for data, code, cause in [
        (request, "VSL-PKT-001", "not addressed to the ship"),
        (answer[:-5], "VSL-PKT-001", "cut short"),
        (answer[:-1] + bytes([answer[-1] ^ 1]), "VSL-KEY-001", "damaged"),
        (b"", "VSL-PKT-001", "does not begin"),
        (b"TLF\x02", "VSL-PKT-003", "format 2"),
    ]:
        with refused(code, cause):
            voyage.receive_file(data)
    assert ship.status() == before


def test_a_new_revision_costs_only_its_difference(voyage, ship):
    lines = [{"itemId": noise(4, seed).hex(), "quantity": seed, "unit": "шт"} for seed in range(500)]
    sent = []
    for _ in range(2):
        ship.put("stock_count", "s", body := {"countedAt": "2026-08-10", "lines": lines})
        sent.append(voyage.opened(next(frames.read_file(io.BytesIO(voyage.send_file())))).chunks[0].size)
        assert (voyage.sync().done, voyage.ashore("stock_count", "s")["body"]) == (True, body)
        lines = [line | {"quantity": 7} if index % 50 == 3 else line for index, line in enumerate(lines)]
    assert sent[1] * 10 < sent[0]


def test_closed_packets_are_deleted_after_ninety_days_and_not_asked_for_again(world, voyage, ship):
    ship.put("report", "r", report())
    for days, kept in [(0, 1), (89, 1), (2, 0), (0, 0)]:
        world.clock.skip(days * 86400)
        assert voyage.sync().done
        assert ship.db.value("SELECT count(*) FROM chunks") == kept
    assert (ship.get("report", "r").state, world.cases()) == ("APPLIED", [])
