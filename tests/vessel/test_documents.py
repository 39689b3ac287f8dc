"""Document types, the ERP's routes, and the stock report."""

import json
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import jsonschema
import pytest

from tests.support.refusals import refused
from tests.support.vessels import Voyage, defect, report, requisition
from towline import exact_json
from towline.vessel.documents.types import MODELS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", MODELS)
def test_each_types_sample_fits_its_schema_and_reaches_the_other_end(voyage, ship, kind):
    text = (ROOT / f"events/documents/{kind}.json").read_text(encoding="utf-8")
    jsonschema.validate(json.loads(text), json.loads((ROOT / f"contracts/schemas/documents/{kind}.json").read_bytes()))
    body, name, from_ship = exact_json.loads(text), "№ 1/а", MODELS[kind][0] == "ship"
    if from_ship:
        ship.put(kind, name, body)
    else:
        voyage.api.put(
            "/erp/v1/catalogue/%E2%84%96%201%2F%D0%B0"
            if kind == "catalogue_item"
            else voyage.document_path(kind, name),
            body,
        )
    assert voyage.sync().done
    arrived = voyage.ashore(kind, name) if from_ship else ship.get(kind, name).model_dump()
    assert (arrived["state"], arrived["revision"], arrived["body"]) == ("RECEIVED", 1, body)


def line(**changes):
    return {"lines": [requisition()["lines"][0] | changes]}


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("kind", "name", "body", "code", "cause"),
    [
        *[
            ("requisition", "q", requisition(**{field: 1}), "VSL-DOC-002", field)
            for field in ("supplierId", "contract", "paymentTerms", "Цена")
        ],
        ("requisition", "q", line(unitPrice=1), "VSL-DOC-002", "lines.0.unitPrice"),
        ("requisition", "q", requisition(colour="red"), "VSL-DOC-001", "colour: unknown field"),
        ("requisition", "q", line(quantity=0), "VSL-DOC-001", "lines.0.quantity"),
        ("requisition", "q", line(quantity=float("nan")), "VSL-DOC-001", "JSON"),
        ("requisition", "q", line(description=None), "VSL-DOC-001", "itemId or a description"),
        ("requisition", "q", requisition(priority="urgnet"), "VSL-DOC-001", "priority"),
        ("report", "r", report(reportedAt="10.08.2026"), "VSL-DOC-001", "reportedAt"),
        ("report", "r", report(values={"a": True}), "VSL-DOC-001", "values.a"),
        ("report", "r", report(values=nested(40)), "VSL-DOC-001", "32 levels"),
        ("report", "r", report("x" * 5 * 1024 * 1024), "VSL-DOC-003", "5 MB"),
        ("report", "r", report("\ud800"), "VSL-DOC-001", "JSON"),
        ("report", "я" * 65, report(), "VSL-DOC-001", "128 bytes"),
        ("report", "", report(), "VSL-DOC-001", "ID"),
        ("raport", "r", report(), "VSL-DOC-001", "The types are"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused_with_its_cause(ship, kind, name, body, code, cause):
    with refused(code, cause):
        ship.put_many([("report", "good", report()), (kind, name, body)])
    assert list(ship.documents()) == []


def test_an_attachment_past_its_limit_is_refused_with_its_document(ship, tmp_path):
    with (tmp_path / "film").open("wb") as film:
        film.truncate(100 * 1024 * 1024 + 1)
    with refused("VSL-DOC-003", "100 MB"):
        ship.put("report", "r", report(), attach=[tmp_path / "film"])
    assert (list(ship.documents()), ship.db.value("SELECT count(*) FROM parcels")) == ([], 0)


def test_a_body_too_large_for_a_reply_is_a_download(world, voyage, ship):
    ship.put("report", "r", body := report("я" * 2_500_000))
    voyage.sync()
    ashore = voyage.all_ashore()["r"]
    key = ashore["bodyUrl"][ashore["bodyUrl"].index("bodies/") :]
    assert (ashore["body"], json.loads(world.bucket.get(key))) == (None, body)


def test_the_erps_state_follows_the_ship_and_the_same_content_is_no_new_revision(voyage):
    assert voyage.erp_writes("defect", "d", defect())["state"] == "PACKED"
    voyage.receive_file(voyage.exchange_file(early := voyage.send_file()))
    assert voyage.world.status()["vessels"][0]["backlog"] == 1
    voyage.exchange_file(voyage.send_file())
    voyage.exchange_file(early)
    again = voyage.erp_writes("defect", "d", dict(reversed(defect().items())))
    assert (again["revision"], again["state"], voyage.world.status()["vessels"][0]["backlog"]) == (1, "APPLIED", 0)


def test_a_catalogue_of_thousands_reaches_vessels_that_join_later(world, voyage, tmp_path):
    items = [{"id": f"I-{number}", "body": {"name": f"Болт М{number}", "unit": "шт"}} for number in range(3000)]
    with refused("VSL-DOC-001", "Item 3001 (bad)"):
        world.api.put("/erp/v1/catalogue", {"items": [*items, {"id": "bad", "body": {"name": "no unit"}}]})
    none = {"written": 0, "unchanged": 0, "stillCancelled": 0, "revived": 0}
    assert world.api.put("/erp/v1/catalogue", {"items": items}) == none | {"written": 3000}
    assert world.api.put("/erp/v1/catalogue/I-7", {"name": "Гайка", "unit": "шт"})["revision"] == 2
    assert world.api.put("/erp/v1/catalogue", {"items": items[8:]}) == none | {"unchanged": 2992}
    ashore = {each["id"]: each["body"] for each in world.api.each("/erp/v1/catalogue", limit=700)}
    with closing(Voyage(world, tmp_path)) as later:
        assert later.sync().done
        assert {each.id: each.body for each in later.ship.documents("catalogue_item")} == ashore
    assert (len(ashore), ashore["I-7"]["name"]) == (3000, "Гайка")


def test_the_feed_skips_and_repeats_nothing_while_ships_keep_writing(world, voyage, tmp_path):
    seen, written, cursor = [], [], None
    with closing(Voyage(world, tmp_path)) as other:
        for turn in range(12):
            if turn < 4:
                sender = (voyage, other)[turn % 2]
                written += [(sender.id, sender.ship.put("report", f"{turn}-{n}", report()).id) for n in range(5)]
                sender.sync()
            page = world.api.get("/erp/v1/changes", limit=2, cursor=cursor)
            seen, cursor = seen + [(each["vesselId"], each["id"]) for each in page["items"]], page["nextCursor"]
    assert (sorted(seen), page["more"]) == (sorted(written), False)
    with refused("INVALID", "cursor"):
        world.api.get("/erp/v1/changes", cursor="AAAA")


def test_physical_and_book_stock_stay_apart_and_both_ends_report_the_same_difference(voyage, ship):
    def count(name, day, *lines):
        rows = [dict(zip(("itemId", "quantity", "unit", "location"), row, strict=True)) for row in lines]
        ship.put("stock_count", name, {"countedAt": day, "lines": rows})

    count("z-older", "2026-08-01", ("oil", 99, "л", "A"), ("oil", Decimal("0.1"), "л", "B"), ("rope", 1, "м", "A"))
    count("a-newer", "2026-08-08T10:00:00+03:00", ("oil", Decimal("0.2"), "л", "A"), ("rope", 1, "бухта", "B"))
    for item in ("oil", "paint"):
        voyage.erp_writes("book_stock", item, {"itemId": item, "quantity": 1, "cost": "10.00", "currency": "CNY"})
    voyage.sync()
    ashore = list(voyage.api.each(f"/erp/v1/vessels/{voyage.id}/stock", limit=1))
    assert ashore == [row.model_dump() for row in ship.stock()]
    assert [(row["itemId"], row["physical"], row["book"], row["difference"]) for row in ashore] == [
        ("oil", Decimal("0.3"), 1, Decimal("-0.7")),
        ("paint", None, 1, None),
        ("rope", None, None, None),
    ]
