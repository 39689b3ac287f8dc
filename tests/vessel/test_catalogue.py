"""What the catalogue costs to write and to send."""

import random
from contextlib import closing
from math import ceil

import pytest

from tests.support.memory_aws import item_bytes
from tests.support.vessels import Voyage
from towline.vessel.shore import catalogue_layers

WORDS = ["болт", "гайка", "шайба", "фильтр", "клапан", "seal", "bearing", "gasket", "pump", "valve"]


def items(numbers, seed):
    chance = random.Random(seed)
    bodies = ({"name": f"{chance.choice(WORDS)} {chance.randrange(10**6)}", "unit": "шт"} for _ in numbers)
    return [{"id": f"I-{number:06}", "body": body} for number, body in zip(numbers, bodies, strict=True)]


def write(world, some):
    return world.api.put("/erp/v1/catalogue", {"items": some})


def new_vessel(world, folder):
    with closing(Voyage(world, folder)) as voyage:
        result = voyage.sync()
        assert (result.done, world.cases()) == (True, [])
        return result.bytes_received, {each.id: each.body for each in voyage.ship.documents("catalogue_item")}


def test_a_new_vessel_is_spared_past_revisions(world, tmp_path):
    write(world, items(range(1000), 0))
    first, _ = new_vessel(world, tmp_path)
    for seed in range(1, 11):
        write(world, last := items(range(1000), seed))
    received, aboard = new_vessel(world, tmp_path)
    assert (received < 1.05 * first, aboard) == (True, {each["id"]: each["body"] for each in last})


def test_a_change_costs_the_same_in_a_large_catalogue(world):
    def write_units(size):
        write(world, items(range(size), size))
        before = dict(world.stored("vessel").items)
        assert write(world, items(random.Random(1).sample(range(size), 200), 1))["written"] == 200
        written = [item for key, item in world.stored("vessel").items.items() if before.get(key) != item]
        return sum(2 * ceil(item_bytes(item) / 1024) for item in written)

    assert write_units(2000) == pytest.approx(write_units(20_000), abs=4)
    assert write_units(20_001) < 50


@pytest.mark.parametrize("seed", range(4))
def test_every_reader_has_the_standing_items_however_the_merges_are_cut(world, voyage, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(catalogue_layers, "PACKET_CHARACTERS", 1000)
    monkeypatch.setattr(catalogue_layers, "MAX_UNMERGED_PACKETS", 20)
    monkeypatch.setattr("towline.vessel.shore.catalogue.CATALOGUE_MERGE_SECONDS", 0)
    chance, truth = random.Random(seed), {}
    for turn in range(40):
        some = items(chance.sample(range(300), chance.choice([1, 1, 3, 20, 150])), chance.randrange(3))
        changed = {each["id"]: each["body"] for each in some if truth.get(each["id"]) != each["body"]}
        assert write(world, some)["written"] == len(changed)
        truth |= changed
        if turn % 8 == 7:
            assert [(each["id"], each["body"]) for each in world.api.each("/erp/v1/catalogue", limit=70)] == sorted(
                truth.items()
            )
            voyage.sync()
            assert {each.id: each.body for each in voyage.ship.documents()} == new_vessel(world, tmp_path)[1] == truth
        if chance.random() < 0.1:
            world.sweep()


def test_after_a_restore_the_same_content_is_sent_again_once(world, voyage, ship):
    write(world, first := items(range(50), 0))
    earlier = dict(world.stored("vessel").items)
    write(world, items(range(50), 1))
    voyage.sync()
    world.stored("vessel").restore(earlier)
    voyage.sync()
    assert [write(world, some)["written"] for some in (first[:30], first, first)] == [30, 20, 0]
    voyage.sync()
    assert [each.body for each in ship.documents()] == [each["body"] for each in first]
