"""An export of each journal format still verifies, and its segments still recover a table."""

import gzip
from pathlib import Path

from tests.support.billing import bill_of
from tests.support.restores import repair
from towline.audit import export
from towline.audit.chain import read_segment
from towline_cli.audit import verified
from towline_cli.lost import enter_all

LINES = gzip.decompress((Path(__file__).parent / "journal-1/export.jsonl.gz").read_bytes()).splitlines()


def test_an_export_verifies():
    checked = export.check(LINES)
    assert (checked.faults, checked.entries) == ([], 8)


def test_empty_tables_get_their_fees_bills_and_period_back_from_it(world):
    world.clock.skip(40 * 86400)
    for line in LINES[:-1]:
        segment = read_segment(line)
        world.platform.bucket("journal").put(f"{segment.journal}/{segment.number:010}.json.gz", gzip.compress(line))
    world.clock.random_id(1000)  # past the IDs that the journal holds
    repair(world)
    assert enter_all(world.api)[1] == []
    assert (bill_of(world.api)["outstanding"], world.api.get("/finance/v1/period")) == (
        "1195.00",
        {"closedThrough": "2026-08-31"},
    )
    assert {each["kind"] for each in verified(world.api)["differences"]} == {"RESTORED"}
