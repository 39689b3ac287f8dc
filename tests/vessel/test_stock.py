"""The stock report, which is the same on board and ashore."""

import random
from decimal import Decimal

import pytest

from tests.support.refusals import refused
from tests.support.vessels import items_read, stock_line


def count(ship, name, day, *lines):
    rows = [dict(zip(("quantity", "unit", "location"), line, strict=False)) | {"itemId": "oil"} for line in lines]
    ship.put("stock_count", name, {"countedAt": f"2026-08-0{day}", "lines": rows})


def book(voyage, quantity):
    voyage.erp_writes("book_stock", "oil", {"itemId": "oil", "quantity": quantity, "cost": 1, "currency": "CNY"})


def row_of(voyage):
    [row] = rows_of(voyage)
    return row


def rows_of(voyage):
    """Ashore, both before and after the index has caught up."""
    voyage.sync(wait=None)
    early, aboard = voyage.stock_ashore(limit=2), voyage.ship.stock()
    voyage.world.run()
    assert early == voyage.stock_ashore(limit=2) == [row.model_dump() for row in aboard]
    return aboard


def write(ship, kind, name, at, *lines, **options):
    """`at` is a day of August 2026, or a whole date."""
    at, lines = f"2026-08-{at:02}" if isinstance(at, int) else at, [stock_line(*line) for line in lines]
    body = {
        "stock_count": {"countedAt": at, "lines": lines},
        "delivery": {"receivedAt": at, "lines": lines},
        "work_completion": {"repairOrderId": "R", "completedAt": at, "text": "Done", "partsUsed": lines},
    }[kind]
    return ship.put(kind, name, body, **options)


COUNT, DELIVERY, USE = "stock_count", "delivery", "work_completion"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Engine store", "Engine Store"),
        ("Engine store", " Engine\u00a0 store "),
        ("Склад", "Cклад"),
        ("Кладовая 2, ёмкость", "КЛАДОВАЯ ２, ЕМКОСТЬ"),
        ("Store", "Sto\u200bre"),
        ("Store", None),
        (None, "Store"),
        (" ", None),
    ],
)
def test_a_later_count_of_what_may_be_the_same_place_stands_alone(voyage, ship, first, second):
    count(ship, "z", 1, (10, "pcs", first))
    count(ship, "a", 2, (7, "pcs", second))
    row = row_of(voyage)
    assert (row.physical, [place.location for place in row.places]) == (7, [second])


def test_other_places_and_the_lines_of_one_count_add_up(voyage, ship):
    count(ship, "a", 1, (1, "pcs", "Store"), (2, "pcs"))
    assert row_of(voyage).physical == 3
    count(ship, "b", 2, (4, "pcs", "Store 2"))
    assert [(place.location, place.quantity) for place in row_of(voyage).places] == [("Store", 1), ("Store 2", 4)]


@pytest.mark.parametrize(
    ("one", "other", "physical"), [("шт", "шт.", 5), ("pcs", "PCS", 5), ("m3", "m³", 5), ("l", "kg", None)]
)
def test_a_unit_is_the_same_however_it_is_spelled(voyage, ship, one, other, physical):
    count(ship, "a", 1, (3, one, "A"), (2, other, "B"))
    row = row_of(voyage)
    assert (row.physical, row.reason) == (physical, "NO_BOOK_STOCK" if physical else "SEVERAL_UNITS")


@pytest.mark.parametrize("listed_in", ["the catalogue", "the ship's own items"])
def test_a_count_in_another_unit_than_the_items_has_no_difference(voyage, ship, listed_in):
    item = {"name": "Oil", "unit": "l"}
    if listed_in == "the catalogue":
        voyage.api.put("/erp/v1/catalogue/oil", item)
    else:
        ship.put("local_item", "oil", item)
    book(voyage, 400)
    count(ship, "a", 1, (Decimal("0.4"), "m3"))
    row = row_of(voyage)
    assert (row.physical, row.difference, row.reason) == (Decimal("0.4"), None, "OTHER_UNIT")
    count(ship, "b", 2, (390, "L."))
    assert row_of(voyage).difference == -10


def test_a_rejected_correction_leaves_the_count_that_was_accepted(world, voyage, ship):
    world.configure({"erp": {"confirms": True}})
    for revision, (quantity, state) in enumerate([(6, "APPLIED"), (60, "REJECTED")], 1):
        count(ship, "a", 1, (quantity, "pcs"))
        voyage.sync(wait=None)
        voyage.api.put(voyage.document_path("stock_count", "a") + "/receipt", {"revision": revision, "state": state})
    assert row_of(voyage).physical == 6


def test_parts_used_since_the_count_are_no_surplus(voyage, ship):
    book(voyage, 6)
    write(ship, COUNT, "c", 1, (10,))
    write(ship, USE, "w", 2, (4,))
    row = row_of(voyage)
    assert (row.counted, row.physical, row.difference, row.reason) == (10, 6, 0, None)


A, B = ("pcs", "Store A"), ("pcs", "Store B")
NOON = "2026-08-05T12:00:00Z"


@pytest.mark.parametrize(
    ("steps", "physical", "reason"),
    [
        ([(COUNT, 5, (10, *A)), (DELIVERY, 6, (5, "PCS.", "store a")), (USE, 7, (12, *A))], 3, None),
        ([(COUNT, 5, (10, *A)), (DELIVERY, 4, (5, *A)), (USE, 3, (50, "kg", "Deck"))], None, "UNCLEAR_PLACE"),
        ([(COUNT, 5, (10, *A)), (DELIVERY, 4, (5, *A)), (USE, 3, (50, "kg", "Store A"))], 10, None),
        ([(COUNT, 3, (10, *A)), (USE, 4, (1, *A), (2, *B)), (COUNT, 5, (20, *B))], 29, None),
        ([(COUNT, 5, (10, *A)), (DELIVERY, 6, (5, *B)), (USE, 7, (1, *B))], 14, None),
        ([(COUNT, 5, (10, *A)), (USE, 6, (4,))], 6, None),
        ([(COUNT, 5, (10,)), (USE, 6, (4, *A)), (DELIVERY, 7, (1, *B))], 7, None),
        ([(DELIVERY, 3, (5, *B)), (COUNT, 4, (10,)), (COUNT, 5, (8, *A))], 8, None),
        ([(COUNT, 5, (10, *A), (1, *B)), (USE, 4, (4,))], 11, None),
        ([(COUNT, NOON, (10, *A)), (USE, "2026-08-05T15:01:00+03:00", (4, *A))], 6, None),
        ([(COUNT, NOON, (10, *A)), (USE, "2026-08-05T14:59:00+03:00", (4, *A))], 10, None),
        ([(COUNT, 5, (10, *A), (1, *B)), (USE, 6, (4,))], None, "UNCLEAR_PLACE"),
        ([(COUNT, 3, (10, *A)), (COUNT, 5, (1, *B)), (DELIVERY, 4, (4,))], None, "UNCLEAR_PLACE"),
        ([(COUNT, 5, (10, *A)), (USE, 6, (4, *B))], None, "UNCLEAR_PLACE"),
        ([(COUNT, 5, (10, *A)), (DELIVERY, 6, (1, "box", "Store A"))], None, "UNCLEAR_UNIT"),
        ([(COUNT, 5, (10, *A)), (USE, NOON, (4, *A))], None, "UNCLEAR_ORDER"),
        ([(COUNT, NOON, (10, *A)), (DELIVERY, NOON, (4, *A))], None, "UNCLEAR_ORDER"),
        ([(COUNT, 5, (10, *A), (9, *B)), (USE, 6, (11, *A))], None, "NEGATIVE"),
        ([(DELIVERY, 6, (4, *A))], None, "NOT_COUNTED"),
    ],
)
def test_stock_moves_place_by_place_and_is_never_guessed(voyage, ship, steps, physical, reason):
    book(voyage, 0)
    for number, (kind, at, *lines) in enumerate(steps):
        write(ship, kind, str(number), at, *lines)
    row = row_of(voyage)
    assert (row.physical, row.difference, row.reason) == (physical, physical, reason)
    assert (row.cause and row.cause.id) == (None if reason in (None, "NOT_COUNTED") else str(len(steps) - 1))


@pytest.mark.parametrize("dates", [(5, 5), (NOON, NOON), (NOON, 5), (5, NOON)])
def test_counts_that_time_cannot_tell_apart_stand_in_the_order_of_writing(voyage, ship, dates):
    write(ship, COUNT, "z", dates[0], (1,))
    write(ship, COUNT, "a", dates[1], (2,), urgent=True)
    write(ship, COUNT, "z", dates[0], (3,))  # a correction keeps its place
    assert row_of(voyage).physical == 2
    voyage.replace()
    voyage.ship = voyage.new_database()
    voyage.sync()
    write(voyage.ship, COUNT, "m", dates[0], (4,))
    assert row_of(voyage).physical == 4


@pytest.mark.parametrize("kind", [COUNT, DELIVERY, USE])
def test_a_date_ahead_is_questioned_and_then_overrides_nothing_written_after_it(voyage, ship, kind):
    write(ship, kind, "tomorrow", "2026-08-10T23:59:00Z", (0,))
    ship.cancel(kind, "tomorrow", "Only a try")
    with refused("VSL-DOC-006", "2062-08-01"):
        write(ship, kind, "typo", "2062-08-01", (99,))
    write(ship, kind, "typo", "2062-08-01", (98,), confirm_date=True)
    write(ship, COUNT, "later", 9, (7,))
    write(ship, kind, "typo", "2062-08-01", (99,))  # it is not asked about twice
    row = row_of(voyage)
    assert (row.physical, [each.id for each in row.dated_ahead]) == (7, ["typo"])
    write(ship, kind, "typo", 1, (99,))
    assert row_of(voyage).dated_ahead == []


def test_a_count_made_while_the_clock_said_2062_overrides_nothing_once_the_clock_is_right(world, voyage, ship):
    world.clock.skip(years := 36 * 365 * 86400)
    write(ship, COUNT, "wrong clock", "2062-07-01", (99,))
    world.clock.skip(-years)
    write(ship, COUNT, "later", 9, (7,))
    assert row_of(voyage).physical == 7


def test_what_is_cancelled_no_longer_counts(voyage, ship):
    book(voyage, 1)
    for kind, day, quantity in [(COUNT, 1, 10), (COUNT, 2, 20), (DELIVERY, 3, 5), (USE, 4, 1)]:
        write(ship, kind, str(day), day, (quantity,))
    for kind, name, physical in [(USE, "4", 25), (COUNT, "2", 15), (DELIVERY, "3", 10)]:
        ship.cancel(kind, name, "A slip")
        assert row_of(voyage).physical == physical
    voyage.erp_cancels("book_stock", "oil")
    assert row_of(voyage).reason == "NO_BOOK_STOCK"
    ship.cancel(COUNT, "1", "A slip")
    assert rows_of(voyage) == []


def test_a_linked_item_is_part_of_the_catalogues_row(voyage, ship):
    book(voyage, 9)
    write(ship, COUNT, "1", 1, (5, *A, "own"), (1, *B, "own"), (2, *B))
    write(ship, COUNT, "2", 2, (7, *A))
    write(ship, USE, "3", 3, (1, *A, "own"))
    assert [row.item_id for row in rows_of(voyage)] == ["oil", "own"]
    voyage.erp_writes("item_link", "l", {"localItemId": "own", "itemId": "oil"})
    row = row_of(voyage)
    assert (row.item_id, row.local_item_ids, row.physical, row.difference) == ("oil", ["own"], 9, 0)
    for own, listed in [("own", "paint"), ("oil", "own"), ("x", "x")]:
        with refused("VSL-DOC-001"):
            voyage.erp_writes("item_link", "other", {"localItemId": own, "itemId": listed})
    voyage.erp_cancels("item_link", "l")
    voyage.erp_writes("item_link", "other", {"localItemId": "own", "itemId": "paint"})
    assert [(row.item_id, row.local_item_ids) for row in rows_of(voyage)] == [("oil", []), ("paint", ["own"])]


def test_a_fleet_keeps_its_own_type_of_a_later_name(world, voyage, ship):
    world.configure({"vessel": {"types": {"delivery": {"owner": "ship", "schema": {"required": ["port"]}}}}})
    voyage.sync()
    ship.put("delivery", "d", {"port": "Мурманск"})
    voyage.sync()
    assert (rows_of(voyage), ship.get("delivery", "d").state) == ([], "APPLIED")


@pytest.mark.parametrize("seed", range(12))
def test_both_ends_agree_whatever_is_written_judged_and_indexed(world, voyage, ship, seed, monkeypatch):
    monkeypatch.setattr("towline.store.sorted_map.MAX_BLOCK_CHARACTERS", 600)
    world.configure({"erp": {"confirms": True}})
    chance, items = random.Random(seed), ["a", "a b", "ab", "б", "\U0010ffff"]
    for _ in range(40):
        kind, name = chance.choice([COUNT, COUNT, DELIVERY, USE]), chance.choice("123")
        lines = [(chance.randrange(9), "pcs", chance.choice(["A", "B", None]), chance.choice(items)) for _ in range(3)]
        written = write(ship, kind, name, chance.randint(1, 9), *lines, urgent=chance.random() < 0.2)
        if chance.random() < 0.15:
            written = ship.cancel(kind, name, "A slip")
        if chance.random() < 0.1:
            voyage.erp_writes("item_link", "l", {"localItemId": items[0], "itemId": chance.choice(items[1:])})
        if chance.random() < 0.7:
            voyage.sync(wait=None)
            if not written.cancelled:
                verdict = {"revision": written.revision, "state": chance.choice(["APPLIED", "REJECTED"])}
                voyage.api.put(voyage.document_path(kind, name) + "/receipt", verdict)
                voyage.jobs_run = False
                rows_of(voyage)
                voyage.jobs_run = True
    assert rows_of(voyage)


def test_a_page_ashore_costs_only_its_own_rows(world, voyage, ship):
    def cost_after(counts):
        for number in counts:
            write(ship, COUNT, str(number), 1, *((1, *A, f"{number:03}-{item:03}") for item in range(100)))
        voyage.sync()
        return items_read(world, lambda: voyage.api.get(f"/erp/v1/vessels/{voyage.id}/stock", limit=100))

    assert cost_after(range(10)) == cost_after(range(10, 100)) < 10
    assert len(voyage.stock_ashore()) == 10_000


def test_one_item_may_have_thousands_of_lines(voyage, ship):
    write(ship, COUNT, "c", 1, *((1, "pcs", f"Bin {number}") for number in range(3000)))
    assert row_of(voyage).physical == 3000


def test_a_count_of_one_place_after_one_with_no_place_drops_no_other_place_in_silence(voyage, ship):
    write(ship, COUNT, "1", 1, (10, *A), (10, *B))
    write(ship, COUNT, "2", 2, (20,))
    write(ship, COUNT, "3", 3, (9, *B))
    row = row_of(voyage)
    assert (row.physical, row.reason, row.cause.id) == (None, "UNCLEAR_PLACE", "2")
    write(ship, COUNT, "4", 4, (0, *A))
    assert row_of(voyage).physical == 9
