"""Cancelling, sending again, decisions, and the order in which the ERP hears of documents."""

import json
import random

import httpx
import pytest

from tests.support.refusals import refused
from tests.support.vessels import decision, defect, items_read, report, requisition, stock_line
from tests.support.world import World
from towline import exact_json
from towline.vessel.documents.types import MODELS
from towline_infra.contracts.samples import DOCUMENTS

PUSHED = {"erp": {"url": "https://erp.example.com"}}


class Erp:
    """Answers by the document's ID, and otherwise with 200."""

    def __init__(self):
        self.posts, self.answers = [], {}

    def __call__(self, request):
        self.posts.append(post := json.loads(request.content))
        return self.answers.get(post["id"], httpx.Response(200))

    @property
    def ids(self):
        return [each["id"] for each in self.posts]


@pytest.fixture
def erp():
    return Erp()


@pytest.fixture
def world(erp):
    return World(peer=erp)


def sample(kind):
    return exact_json.loads(exact_json.dumps(DOCUMENTS[f"documents/{kind}"]))


def target(voyage, kind):
    return "/erp/v1/catalogue/x" if kind == "catalogue_item" else voyage.document_path(kind, "x")


@pytest.mark.parametrize("kind", MODELS)
def test_only_its_owner_cancels_a_document_which_stays_readable_and_can_be_written_again(voyage, ship, kind):
    body, url = sample(kind) | {"extra": {"ours": [1, {"цвет": "red"}]}}, target(voyage, kind)
    by_ship = lambda: ship.put(kind, "x", body), lambda why: ship.cancel(kind, "x", why)
    by_erp = lambda: voyage.api.put(url, body), lambda why: voyage.api.post(url + "/cancel", {"reason": why})
    (write, cancel), (_, others_cancel) = (by_ship, by_erp) if MODELS[kind][0] == "ship" else (by_erp, by_ship)

    def at_both_ends():
        assert voyage.sync().done
        aboard, ashore = ship.get(kind, "x").model_dump(), voyage.api.get(url)
        [same] = {(each["revision"], each["cancelled"], each["cancelReason"]) for each in (aboard, ashore)}
        assert aboard["body"] == ashore["body"] == body
        return same

    with refused("NOT-FOUND"):
        cancel("Too early")
    write()
    assert at_both_ends() == (1, False, None)
    with refused("VSL-OWN-001"):
        others_cancel("Not ours")
    with refused("INVALID", "reason"):
        cancel(" ")
    cancel("Ошибка")
    cancel("A second click")
    assert at_both_ends() == (2, True, "Ошибка")
    write()
    assert (at_both_ends(), voyage.world.cases()) == ((3, False, None), [])


@pytest.mark.parametrize("extra", [{"price": 1}, {"a": [{"Поставщик": "x"}]}])
def test_a_requisitions_own_fields_are_not_financial_either(ship, extra):
    with refused("VSL-DOC-002", "extra."):
        ship.put("requisition", "q", requisition(extra=extra))


def test_a_cancellation_is_never_current_in_the_feed_and_waits_for_no_verdict(world, voyage, ship):
    world.configure({"erp": {"confirms": True}})
    ship.put("requisition", "q", requisition())
    voyage.sync(wait=None)
    ship.cancel("requisition", "q", "Found one")
    assert (voyage.sync().done, ship.status().open) == (True, 0)
    feed = world.api.get("/erp/v1/changes")["items"]
    assert [(each["current"], each["latest"], each["cancelled"]) for each in feed] == [
        (False, False, False),
        (False, True, True),
    ]


def test_a_cancellation_is_posted_as_a_type_of_its_own_and_stands_whatever_the_erp_says(world, voyage, ship, erp):
    world.configure(PUSHED)
    erp.answers["requisition:q"] = httpx.Response(422, json={"message": "Already shipped"})
    ship.put("requisition", "q", requisition())
    ship.cancel("requisition", "q", "Found one")
    voyage.sync()
    about = {"type": "requisition", "id": "q", "reason": "Found one"}
    post = {"type": "cancellation", "id": "requisition:q", "revision": 2, "cancelled": True, "body": about}
    assert erp.posts == [{"vesselId": voyage.id} | post]
    document = ship.get("requisition", "q")
    assert (document.cancelled, document.state, document.receipt.message) == (True, "REJECTED", "Already shipped")


def test_a_cancellation_survives_a_lost_disk_and_can_be_kept_in_a_conflict(voyage, ship):
    ship.put("report", "r", report())
    voyage.sync()
    twin = voyage.copy()
    ship.cancel("report", "r", "Wrong day")
    twin.put("report", "r", report("Changed"))
    for each in (ship, twin):
        voyage.sync(each)
    with refused("VSL-DOC-004"):
        twin.cancel("report", "r", "Which one?")
    twin.resolve("report", "r", "other")
    voyage.sync(twin)
    voyage.replace()
    voyage.sync(new := voyage.new_database())
    assert new.get("report", "r").cancel_reason == voyage.ashore("report", "r")["cancelReason"] == "Wrong day"


def test_a_rejected_document_is_sent_again_once_and_the_erps_message_reaches_the_crew(world, voyage, ship, erp):
    world.configure(PUSHED)
    erp.answers["q"] = httpx.Response(422, json={"message": "Unknown vessel"})
    ship.put("requisition", "q", requisition())
    voyage.sync()
    erp.answers["q"] = httpx.Response(201, json={"message": "Заказ № 417"})
    ship.resend("requisition", "q")
    with refused("REFUSED", "RECORDED"):
        ship.resend("requisition", "q")
    assert voyage.sync().rejected == 0
    assert [(each["revision"], each["body"]) for each in erp.posts] == [(1, requisition()), (2, requisition())]
    assert ship.get("requisition", "q").receipt.model_dump() == {"state": "APPLIED", "message": "Заказ № 417"}


def urgent_after_routine(ship):
    ship.put_many(("report", f"r{number:02}", report()) for number in range(16))
    ship.put("local_item", "rags", {"name": "Rags"})
    ship.put("equipment", "pump", {"name": "Pump"})
    ship.put("report", "r16", report())
    return {"lines": [stock_line(1, item="rags")], "equipmentId": "pump", "priority": "urgent"}


@pytest.mark.parametrize("how", ["at once", "after they were packed", "made urgent later"])
def test_what_a_document_names_goes_first_and_otherwise_the_order_of_writing_holds(world, voyage, ship, erp, how):
    world.configure(PUSHED)
    body = urgent_after_routine(ship)
    if how == "made urgent later":
        ship.put("requisition", "q", body := body | {"priority": "low"})
    if how != "at once":
        voyage.send_file()
    ship.put("requisition", "q", body, urgent=True)
    assert (voyage.sync().done, world.cases()) == (True, [])
    expected = ["rags", "pump", "q", *(f"r{number:02}" for number in range(17))]
    assert erp.ids == [name for name, _ in voyage.feed()] == expected


def test_an_item_that_was_changed_after_its_requisition_still_goes_first(voyage, ship):
    ship.put("delivery", "d", {"receivedAt": "2026-08-01", "requisitionId": "q", "lines": [stock_line(1)]})
    ship.put("requisition", "q", {"lines": [stock_line(1, item="rags")]})
    ship.put("local_item", "rags", {"name": "Rags", "extra": {"itemId": "rags"}})
    voyage.sync()
    assert [name for name, _ in voyage.feed()] == ["rags", "q", "d"]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_holds_in_whatever_order_the_queues_deliver(world, voyage, ship, erp, seed):
    world.configure(PUSHED)
    voyage.jobs_run, names, chance = False, [f"r{number}" for number in range(30, 0, -1)], random.Random(seed)
    for start in range(0, 30, 5):
        ship.put_many(("report", name, report()) for name in names[start : start + 5])
        voyage.sync(wait=None)
    for message in world.messages("vessel").values():
        message["shows"] = world.clock.after(chance.randrange(3))
    for _ in range(4):
        world.run(after=1)
    assert erp.ids == [name for name, _ in voyage.feed()] == names


@pytest.mark.parametrize("action", ["replay", "dismiss"])
def test_a_post_that_fails_holds_up_only_what_names_it(world, voyage, ship, erp, action):
    world.configure(PUSHED | {"retry": {"max_attempts": 1}})
    erp.answers["rags"] = httpx.Response(503)
    ship.put("requisition", "q", urgent_after_routine(ship))
    voyage.sync(wait=None)
    world.run(after=3600)
    assert ("q" in erp.ids, len(erp.ids)) == (False, 19)
    [case] = world.cases()
    erp.answers.clear()
    world.api.post(f"/ops/v1/cases/{case['caseId']}/{action}", {"reason": "Seen"})
    world.run(after=1802)
    assert (erp.ids[-1], erp.ids.count("q"), world.cases()) == ("q", 1, [])


def part(description):
    return {"description": description, "quantity": 1, "unit": "pcs"}


def answered(voyage):
    voyage.sync()
    aboard = voyage.ship.get("supply_decision", "d").requisition
    assert voyage.ashore("supply_decision", "d")["requisition"] == aboard.model_dump()
    return aboard.revision, [line["description"] for line in aboard.lines], aboard.outdated


def test_a_decision_belongs_to_the_revision_that_it_answered(voyage, ship, tmp_path):
    ship.put("requisition", "q", first := {"lines": [part("bearing"), part("rags")]})
    voyage.sync()
    bearing = {"itemId": "BEARING", "quantity": 1, "expectedAt": "2026-09-01", "note": "In Murmansk"}
    voyage.erp_writes("supply_decision", "d", decision(bearing, {"line": 2, "itemId": None, "method": "Refused"}))
    (photo := tmp_path / "photo").write_bytes(b"photo")
    ship.put("requisition", "q", first, attach=[photo])
    assert answered(voyage) == (1, ["bearing", "rags"], False)
    ship.put("requisition", "q", {"lines": [part("rags")]})
    assert answered(voyage) == (1, ["bearing", "rags"], True)
    late = bearing | {"expectedAt": "2026-10-01"}
    voyage.erp_writes("supply_decision", "d", decision(late, {"line": 2, "itemId": None, "method": "refused"}))
    assert answered(voyage) == (1, ["bearing", "rags"], True)
    voyage.erp_writes("supply_decision", "d", decision({"itemId": "RAGS"}))
    assert answered(voyage) == (3, ["rags"], False)
    voyage.erp_writes("supply_decision", "d", decision({"line": 2}, requisitionRevision=2))
    assert answered(voyage) == (2, ["bearing", "rags"], True)
    voyage.erp_writes("supply_decision", "d", decision(requisitionRevision=3))
    ship.cancel("requisition", "q", "Found some")
    assert answered(voyage) == (3, ["rags"], True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (decision({"line": 2}), "no line 2"),
        (decision({"line": 0}), "no line 0"),
        (decision({"itemId": None}), "needs an itemId"),
        (decision({"quantity": 0}), "lines.0.quantity"),
        (decision(requisitionRevision=2), "no revision 2"),
    ],
)
def test_a_decision_on_what_the_requisition_lacks_is_refused(voyage, ship, body, cause):
    ship.put("requisition", "q", requisition())
    voyage.sync()
    with refused("VSL-DOC-001", cause):
        voyage.erp_writes("supply_decision", "d", body)


def test_the_erp_reads_earlier_revisions_by_number_or_id(voyage, ship):
    first = ship.put("report", "r", report("first"))
    voyage.sync()
    for text in ("unsent", "third"):
        ship.put("report", "r", report(text))
    voyage.sync()
    url = voyage.document_path("report", "r") + "/revisions/"
    for name in (1, first.revision_id):
        earlier = voyage.api.get(f"{url}{name}")
        assert (earlier["body"]["text"], earlier["current"]) == ("first", False)
    with refused("NOT-FOUND", "never sent"):
        voyage.api.get(f"{url}2")


def test_a_write_or_a_verdict_reads_no_history(world, voyage, ship):
    world.configure({"erp": {"confirms": True}})

    def costs(number):
        ship.put("report", "r", report(str(number)))
        voyage.sync(wait=None)
        url, verdict = voyage.document_path("report", "r") + "/receipt", {"revision": number, "state": "APPLIED"}
        write = items_read(world, lambda: voyage.erp_writes("defect", "d", defect(str(number))))
        return write, items_read(world, lambda: voyage.api.put(url, verdict))

    found = [costs(number) for number in range(1, 41)]
    assert found[-1] == found[1]
    written, read = voyage.erp_writes("defect", "d", defect()), voyage.ashore("defect", "d")
    assert [(len(each["history"]), each["historyComplete"]) for each in (written, read)] == [(1, False), (41, True)]
    assert voyage.api.get(voyage.document_path("defect", "d") + "/revisions/7")["body"] == defect("7")


def test_the_same_import_or_catalogue_again_undoes_no_cancellation(world, voyage, ship):
    ship.put_many(documents := [("report", name, report()) for name in "ab"])
    world.api.put(
        "/erp/v1/catalogue", {"items": (items := [{"id": it, "body": sample("catalogue_item")} for it in "ab"])}
    )
    for name in "ab":
        ship.cancel("report", name, "A slip")
        world.api.post(f"/erp/v1/catalogue/{name}/cancel", {"reason": "Superseded"})
    documents[1][2]["text"] = items[1]["body"]["name"] = "Changed"
    expected = {"written": 1, "unchanged": 1, "stillCancelled": 1, "revived": 1}
    assert ship.put_many(documents).model_dump() == world.api.put("/erp/v1/catalogue", {"items": items}) == expected
    voyage.sync()
    assert [each.cancelled for each in ship.documents()] == [True, False] * 2


@pytest.mark.parametrize(("first_answer", "rejected"), [(200, 1), (422, 0)])
def test_a_rejected_cancellation_needs_the_crew_only_if_the_erp_has_the_document(
    world, voyage, ship, erp, first_answer, rejected
):
    world.configure(PUSHED)
    erp.answers = {"q": httpx.Response(first_answer), "requisition:q": httpx.Response(422)}
    ship.put("requisition", "q", requisition())
    voyage.sync()
    ship.cancel("requisition", "q", "Found one")
    assert voyage.sync().rejected == rejected
