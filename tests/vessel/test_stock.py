"""The stock report, which is the same on board and ashore."""

from decimal import Decimal

import pytest


def count(ship, name, day, *lines):
    rows = [dict(zip(("quantity", "unit", "location"), line, strict=False)) | {"itemId": "oil"} for line in lines]
    ship.put("stock_count", name, {"countedAt": f"2026-08-0{day}", "lines": rows})


def book(voyage, quantity):
    voyage.erp_writes("book_stock", "oil", {"itemId": "oil", "quantity": quantity, "cost": 1, "currency": "CNY"})


def row_of(voyage):
    voyage.sync()
    [ashore] = voyage.api.each(f"/erp/v1/vessels/{voyage.id}/stock")
    [aboard] = voyage.ship.stock()
    assert ashore == aboard.model_dump()
    return aboard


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
