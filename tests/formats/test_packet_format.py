"""A packet of contract version 2 that is compressed with PPMd, as it was first written."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.refusals import refused
from tests.support.vessels import report
from towline.errors import Invalid
from towline.vessel.protocol import packet
from towline.vessel.ship import Ship

STORED = Path(__file__).parent / "packet-2/ppmd.bin"
BASES = {packet.Base("K" * 16, "R" * 12): '{"kind":"noon","text":"Замечаний нет. Ветер 5 баллов."}'}
REVISIONS = [packet.Revision(type="report", id=name, number=1, revision_id=name * 12) for name in "ab"]
PACKET = packet.Packet(
    packet.Manifest(sender="aurora", recipient="shore", number=7, revisions=REVISIONS),
    ['{"kind":"noon","text":"Замечаний нет. Ветер 7 баллов."}', '{"kind":"arrival","text":"青岛"}'],
)


def test_it_is_read_whole_and_only_with_its_own_base():
    assert packet.read(STORED.read_bytes(), BASES) == PACKET
    with refused("VSL-PKT-001", "damaged"):
        packet.read(STORED.read_bytes(), dict.fromkeys(BASES, "{}"))


@given(st.integers(0, 150), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_leaves_the_bodies_as_they_were(place, change, is_cut):
    data = bytearray(STORED.read_bytes())
    data[place % len(data)] ^= change
    try:
        found = packet.read(bytes(data[: place + 1] if is_cut else data), BASES)
    except Invalid as error:
        assert error.code.startswith("VSL-")
    else:
        assert found.bodies == PACKET.bodies


def test_a_declared_size_past_the_limit_is_refused_at_once():
    with refused("VSL-DOC-003", "inflates past"):
        packet.read(bytes([2, 128, 0, 0]) + b"\xff" * 20, {})


@pytest.mark.parametrize(("reads", "version"), [({}, 1), ({"reads": 2}, 2)])
def test_a_ship_uses_it_only_for_a_shore_that_reads_it(world, tmp_path, reads, version):
    enrolment = world.api.post("/ops/v1/vessels", {"name": "Аврора"})
    del enrolment["reads"]
    with Ship.create(tmp_path / "ship.db", enrolment | reads) as ship:
        ship.put_many(("report", f"r{number}", report(f"Осмотр {number * 7919}")) for number in range(50))
        ship.exchange.pack()
        [row] = ship.db.blobs.unsent()
        assert ship.db.blobs.read(row.seq, 0, 1)[0] == version
