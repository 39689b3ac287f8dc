"""E-mail as a transport: files that are split, lost, mixed up and touched by a mailer."""

import io
import random

import pytest

from tests.support.vessels import defect, report
from towline.vessel.protocol import frames
from towline.vessel.ship.mail import Mail


@pytest.fixture
def photo(ship, tmp_path):
    (file := tmp_path / "photo.jpg").write_bytes(random.Random(1).randbytes(900_000))
    ship.put("report", "r", report(), attach=[file])
    return file


def test_split_files_come_in_any_order_and_only_the_lost_one_is_sent_again(voyage, ship, photo):
    files = list(ship.send_files(100_000))
    assert (len(files), max(map(len, files)) <= 100_000) == (10, True)
    del files[4]
    random.Random(2).shuffle(files)
    for answer in reversed([voyage.exchange_file(file + b"\r\n") for file in files]):
        voyage.receive_file(answer + b"\n\n\n\n\n")
    assert 95_000 < ship.status().bytes_to_send < 100_000
    for file in ship.send_files(100_000):
        voyage.receive_file(voyage.exchange_file(file))
    assert voyage.attachment("report", "r", photo.name) == photo.read_bytes()


def test_capped_files_in_a_row_go_on_and_then_begin_again(voyage, photo):
    files = [voyage.send_file(max_bytes=350_000) for _ in range(4)]
    starts = [
        max(chunk.offset for chunk in voyage.opened(next(frames.read_file(io.BytesIO(it)))).chunks) for it in files
    ]
    assert starts[0] == starts[3] == 0 < starts[1] < starts[2]
    for file in files[1:3]:
        voyage.exchange_file(file)
    assert list(voyage.all_ashore()) == ["r"]  # the document does not wait for the first file
    voyage.exchange_file(files[3])
    assert voyage.attachment("report", "r", photo.name) == photo.read_bytes()


def test_an_answer_is_filled_to_its_size(world, voyage, ship):
    voyage.sync()
    world.api.put("/erp/v1/catalogue/first", {"name": "Болт", "unit": "шт"})
    voyage.sync()
    for number in range(1300):
        world.api.put(f"/erp/v1/catalogue/item-{number}", {"name": f"Фильтр {number}", "unit": "шт"})
    assert 25_000 < len(voyage.exchange_file(voyage.send_file(max_bytes=30_000))) <= 30_000
    voyage.receive_file(voyage.exchange_file(voyage.send_file(max_bytes=1_000_000)))
    assert len(list(ship.documents("catalogue_item"))) == 1301


def run_mail(world, voyage, hours, is_lost):
    """Each file that is not lost takes ten minutes. Returns the bytes that the ship mailed."""
    mail, mailed, flying = Mail(voyage.ship.exchange, 100_000), 0, []
    for _ in range(int(hours * 6)):
        for answer in [voyage.exchange_file(file) for file in flying if not is_lost()]:
            if not is_lost():
                mail.receive(io.BytesIO(answer))
        flying = list(mail.files_due(is_queued=False))
        mailed += sum(map(len, flying))
        world.clock.skip(600)
    return mailed


def test_mail_that_loses_a_fifth_gets_everything_through_with_little_waste(world, voyage, ship, photo):
    chance = random.Random(3)
    voyage.erp_writes("defect", "d", body := defect(chance.randbytes(250_000).hex()))
    assert run_mail(world, voyage, 24, lambda: chance.random() < 0.2) < 1_500_000
    assert (ship.get("report", "r").attachments[0].stored_ashore, ship.get("defect", "d").body) == (True, body)
    assert voyage.ashore("defect", "d")["state"] == "APPLIED"


def test_a_long_outage_queues_no_copies(world, voyage, ship, photo):
    assert run_mail(world, voyage, 72, lambda: True) < 920_000
    assert run_mail(world, voyage, 8, lambda: False) < 920_000
    assert ship.get("report", "r").attachments[0].stored_ashore


def test_files_that_queue_up_are_not_each_answered_with_the_shores_backlog(world, voyage, ship):
    voyage.erp_writes("defect", "d", defect(random.Random(1).randbytes(60_000).hex()))
    mail, queued = Mail(ship.exchange, 100_000), []
    for number in range(4):
        ship.put("report", f"r{number}", report())
        queued += mail.files_due(is_queued=False)
    assert sum(len(voyage.exchange_file(file)) for file in queued) < 80_000


def test_a_lost_document_goes_again_once_a_later_file_is_answered(world, voyage, ship):
    fates = iter([True])
    for name in ("lost", "later"):
        ship.put("report", name, report())
        run_mail(world, voyage, 0.7, lambda: next(fates, False))
    assert sorted(voyage.all_ashore()) == ["later", "lost"]
