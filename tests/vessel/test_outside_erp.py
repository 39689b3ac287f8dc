"""An ERP that is pushed to, or that polls; and a fleet's own types."""

import json
from decimal import Decimal

import httpx
import pytest

from tests.support.fees import Peer
from tests.support.refusals import refused
from tests.support.vessels import LOST, report
from tests.support.world import World
from towline.configuration import read_settings
from towline.settings import Approvals
from towline_infra.environments import read_environment

PUSHED = {"erp": {"url": "https://erp.example.com/documents"}}


@pytest.fixture
def erp():
    return Peer(httpx.Response(201))


@pytest.fixture
def world(erp):
    return World(PUSHED, peer=erp)


def posted(erp):
    return [json.loads(request.content)["revision"] for request in erp.requests]


def receipt(voyage):
    voyage.sync(wait=None)
    document = voyage.ship.get("report", "r")
    return document.state, document.receipt and document.receipt.message


def verdict(voyage, state, revision=1, **more):
    return voyage.api.put(
        voyage.document_path("report", "r") + "/receipt", {"revision": revision, "state": state} | more
    )


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        *[(httpx.Response(status), ("APPLIED", None)) for status in (200, 201, 204)],
        (httpx.Response(422, json={"message": "Нет такого судна"}), ("REJECTED", "Нет такого судна")),
        (httpx.Response(400, text="<html>"), ("REJECTED", "The ERP refused it with HTTP 400.")),
        *[
            (each, ("TRANSFERRED", None))
            for each in (httpx.ReadTimeout(""), *map(httpx.Response, (202, 302, 401, 409, 500)))
        ],
    ],
)
def test_the_erps_answer_becomes_the_receipt(world, voyage, ship, erp, answer, result):
    world.api.put("/ops/v1/service-tokens/erp", {"token": "theirs"})
    erp.answer, written = answer, ship.put("report", "r", report())
    voyage.sync(wait=None)
    [request] = erp.requests
    assert json.loads(request.content) == {
        "vesselId": voyage.id,
        "type": "report",
        "id": "r",
        "revision": 1,
        "body": report(),
    }
    assert (request.headers["Idempotency-Key"], request.headers["Authorization"]) == (
        written.revision_id,
        "Bearer theirs",
    )
    assert (receipt(voyage), voyage.ashore("report", "r")["body"]) == (result, report())


def test_a_lost_reply_is_posted_again_under_the_same_key(world, voyage, ship, erp):
    ship.put("report", "r", report())
    world.tap.fail("post_document", LOST, after=True)
    voyage.sync(wait=None)
    world.run(after=11)
    assert (receipt(voyage), len(erp.requests), len({r.headers["Idempotency-Key"] for r in erp.requests})) == (
        ("APPLIED", None),
        2,
        1,
    )


def test_a_revision_that_arrives_while_a_slow_erp_works_waits_its_turn_and_one_replaced_is_never_posted(
    world, voyage, ship, erp
):
    def slow(proceed, request):
        for text in ("second", "third"):
            ship.put("report", "r", report(text))
            voyage.sync(wait=None)
        assert erp.requests == []
        return proceed(**request)

    ship.put("report", "r", report())
    world.tap.once("post_document", slow)
    voyage.sync(wait=None)
    world.run(after=2)
    assert (posted(erp), receipt(voyage), world.status()["pending"]) == ([1, 3], ("APPLIED", None), 0)


def test_an_erp_that_stays_down_ends_in_a_dead_letter_that_a_replay_delivers(world, voyage, ship, erp):
    erp.answer = httpx.Response(503)
    ship.put("report", "r", report())
    voyage.sync(wait=None)
    for _ in range(12):
        world.run(after=1802)
    [case] = world.cases()
    assert (len(erp.requests), case["code"], world.status()["deadLetters"]["vessel"]) == (12, "HTTP-503", 1)
    erp.answer = httpx.Response(200)
    assert world.api.post(f"/ops/v1/cases/{case['caseId']}/replay", {"reason": "It is back"})["status"] == "RESOLVED"
    world.sweep()
    assert (receipt(voyage), world.status()["deadLetters"]["vessel"]) == (("APPLIED", None), 0)


def test_a_document_in_conflict_is_not_posted_until_it_is_resolved(voyage, ship, erp):
    twin = voyage.copy()
    for each, text in ((ship, "one"), (twin, "other")):
        each.put("report", "r", report(text))
        voyage.sync(each, wait=5)
    assert posted(erp) == [1]
    twin.resolve("report", "r", "mine")
    assert (voyage.sync(twin).done, posted(erp)) == (True, [1, 2])


@pytest.mark.parametrize("settings", [PUSHED, {"erp": {"confirms": True}}])
def test_a_late_verdict_closes_only_its_revision_and_never_changes(world, voyage, ship, erp, settings):
    world.configure(settings)
    erp.answer = httpx.Response(202)
    for text in ("first", "second"):
        ship.put("report", "r", report(text))
        assert receipt(voyage) == ("TRANSFERRED", None)
    verdict(voyage, "APPLIED")
    world.clock.skip(86400)
    world.sweep()
    assert (receipt(voyage), voyage.feed(), posted(erp)) == (
        ("TRANSFERRED", None),
        [("r", 1), ("r", 2)],
        [1, 2] * (settings is PUSHED),
    )
    for _ in range(2):
        verdict(voyage, "REJECTED", 2, message="Укажите порт")
    with refused("VSL-DOC-005"):
        verdict(voyage, "APPLIED", 2)
    with refused("NOT-FOUND"):
        verdict(voyage, "APPLIED", 3)
    assert (receipt(voyage), ship.status().rejected, ship.status().open) == (("REJECTED", "Укажите порт"), 1, 0)


def restore_the_shore(world, earlier):
    world.sweep()  # so that the journal has all that is lost
    world.clock.skip(60)
    world.stored("vessel").restore(earlier)


@pytest.mark.parametrize("settings", [PUSHED, {"erp": {"confirms": True}}])
@pytest.mark.parametrize("revision_is_lost", [False, True])
@pytest.mark.parametrize(("first", "contrary"), [("APPLIED", "REJECTED"), ("REJECTED", "APPLIED")])
def test_a_restore_undoes_no_verdict(world, voyage, ship, erp, settings, revision_is_lost, first, contrary):
    world.configure(settings)
    erp.answer, empty = httpx.Response(202), dict(world.stored("vessel").items)
    ship.put("report", "r", report())
    receipt(voyage)
    earlier = empty if revision_is_lost else dict(world.stored("vessel").items)
    verdict(voyage, first, message="Так")
    assert receipt(voyage) == (first, "Так")
    for _ in range(2):
        restore_the_shore(world, earlier)
        world.sweep()
        assert voyage.sync().done
        assert (receipt(voyage), voyage.ashore("report", "r")["receipt"]["state"]) == ((first, "Так"), first)
        with refused("VSL-DOC-005"):
            verdict(voyage, contrary)
    assert posted(erp) == [1] * (settings is PUSHED)
    audited = world.api.get("/ops/v1/audit", subject=f"{voyage.id}:report:r")["items"]
    assert [each["action"] for each in audited] == [f"{first}_BY_ERP"]


def test_a_post_that_a_restore_brings_back_is_not_made_again(world, voyage, ship, erp):
    erp.answer = httpx.Response(503)
    ship.put("report", "r", report())
    receipt(voyage)
    erp.answer, earlier = httpx.Response(200), dict(world.stored("vessel").items)
    world.run(after=11)
    restore_the_shore(world, earlier)
    world.sweep(restart=True)
    world.run(after=60)
    assert (receipt(voyage), posted(erp)) == (("APPLIED", None), [1, 1])


def test_the_first_verdict_ousts_one_that_came_before_the_restore_was_noticed(world, voyage, ship, erp):
    erp.answer = httpx.Response(202)
    ship.put("report", "r", report())
    receipt(voyage)
    earlier = dict(world.stored("vessel").items)
    verdict(voyage, "APPLIED")
    restore_the_shore(world, earlier)
    verdict(voyage, "REJECTED")
    assert receipt(voyage) == ("REJECTED", None)
    world.sweep()
    assert receipt(voyage) == ("APPLIED", None)
    restore_the_shore(world, earlier)
    world.sweep()
    assert (receipt(voyage), voyage.ashore("report", "r")["receipt"]["state"]) == (("APPLIED", None), "APPLIED")


def test_prod_refuses_an_erp_until_all_six_approvals_are_named():
    def block(approvals):
        return {name: {"settings": {"erp": PUSHED["erp"] | {"approvals": approvals}}} for name in ("staging", "prod")}

    everyone = dict.fromkeys(Approvals.model_fields, "Fleet director")
    assert len(everyone) == 6 and read_environment("prod", block(everyone)) and read_environment("staging", block({}))
    with refused("INVALID", "approved: pilot_transport."):
        read_environment("prod", block(everyone | {"pilot_transport": None}))


SAMPLE = {"type": "object", "required": ["water"], "properties": {"water": {"type": "number", "multipleOf": 0.1}}}


def test_a_ship_at_sea_learns_a_new_type_at_its_next_sync_and_both_ends_check_it(world, voyage, ship):
    world.configure(
        {"vessel": {"types": {"sample": {"owner": "ship", "schema": SAMPLE}, "advice": {"owner": "erp", "schema": {}}}}}
    )
    voyage.erp_writes("advice", "a", {"text": "Change the oil"})
    voyage.sync()
    ship.put("sample", "s", {"water": Decimal("0.3")})
    for kind, body, code in [
        ("sample", {"water": Decimal("0.35")}, "VSL-DOC-001"),
        ("sample", {}, "VSL-DOC-001"),
        ("advice", {}, "VSL-OWN-001"),
    ]:
        with refused(code):
            ship.put(kind, "s", body)
    assert voyage.sync().bytes_received < 350
    assert (voyage.ashore("sample", "s")["body"], ship.get("advice", "a").state) == (
        {"water": Decimal("0.3")},
        "RECEIVED",
    )
    assert "sample" in world.api.post("/ops/v1/vessels", {"name": "New"})["types"]


@pytest.mark.parametrize(
    ("name", "schema", "cause"),
    [
        ("report", {}, "built-in"),
        ("sample", {"type": "nothing"}, "JSON Schema"),
        ("sample", {"$ref": "https://example.com/s"}, "offline"),
    ],
)
def test_an_unusable_type_is_refused_in_the_settings(name, schema, cause):
    with refused("INVALID", cause):
        read_settings({"vessel": {"types": {name: {"owner": "ship", "schema": schema}}}}, "a file")


def test_a_dismissal_does_not_cover_the_next_revisions_failure_or_conflict(world, voyage, ship, erp):
    world.configure(PUSHED | {"retry": {"max_attempts": 1}})
    erp.answer, twin = httpx.Response(503), voyage.copy()
    for writer, text, kind in [
        (ship, "1", "JOB_FAILED"),
        (ship, "2", "JOB_FAILED"),
        *[(twin, text, "DOCUMENT_CONFLICT") for text in "34"],
    ]:
        writer.put("report", "r", report(text))
        voyage.sync(writer, wait=None)
        assert kind in {case["kind"] for case in world.cases()}
        world.api.post("/ops/v1/bulk", {"action": "dismiss", "reason": "Seen"})


@pytest.mark.parametrize("state", ["APPLIED", "REJECTED"])
@pytest.mark.parametrize("later", [False, True])
def test_each_verdict_is_audited_once(world, voyage, ship, erp, state, later):
    world.api.put("/ops/v1/service-tokens/erp", {"token": "theirs"})
    erp.answer = httpx.Response(202 if later else {"APPLIED": 200, "REJECTED": 422}[state])
    written = ship.put("report", "r", report())
    voyage.sync(wait=None)
    for _ in range(2):
        verdict(voyage, state)
    [entry] = world.api.get("/ops/v1/audit", subject=f"{voyage.id}:report:r")["items"]
    assert (entry["action"], entry["actor"] == "towline") == (f"{state}_BY_ERP", not later)
    assert entry["detail"].startswith(f"Revision 1 ({written.revision_id})")
