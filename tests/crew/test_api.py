import pytest

from tests.support.vessels import Voyage, defect, flip, report, requisition
from towline.errors import Refused, TooManyAttempts
from towline.vessel.crew.app import create_app
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.crew.guard import Attempts
from towline.vessel.crew.server import CrewServer
from towline.vessel.ship import Ship

REPORT = "/api/v1/documents/report/r"


def client_of(ship, password=None):
    return create_app(ship.db.path, BackgroundSync(ship.db.path, None, 900), password).test_client()


def test_numbers_stay_exact_and_pages_cover_everything(ship):
    client = client_of(ship)
    for name in ("a/1", "b", "c"):
        body = '{"kind":"noon","reportedAt":"2026-08-10","values":{"fuel":0.10000000000000000010}}'
        assert "0.10000000000000000010" in client.put(f"/api/v1/documents/report/{name}", data=body).text
    for order, expected in (("id", ["a/1", "b", "c"]), ("newest", ["c", "b", "a/1"])):
        first = client.get(f"/api/v1/documents?limit=2&order={order}").json["data"]
        rest = client.get(f"/api/v1/documents?order={order}&cursor={first['nextCursor']}").json["data"]
        assert [each["id"] for each in first["items"] + rest["items"]] == expected


def test_attachments_go_up_and_down_and_name_no_folder(ship):
    client, url = client_of(ship), "/api/v1/attachments/report/r?name="
    ship.put("report", "r", report())
    client.put(url + "фото.jpg", data=bytes(range(256)))
    assert client.get(url + "фото.jpg", buffered=True).data == bytes(range(256))
    assert client.put(url + "../x", data=b"x").json["code"] == "INVALID"
    assert client.delete(url + "фото.jpg").json["data"]["attachments"] == []


def test_search_ignores_case_in_russian(ship):
    ship.put_many(("local_item", f"i{n}", {"name": f"Жёлтый Фильтр {n}"}) for n in range(30))
    found = client_of(ship).get("/api/v1/catalogue?q=фИЛЬТР желт").json["data"]
    assert (len(found["items"]), found["total"]) == (20, 30)


def test_other_sites_wrong_passwords_and_bad_input_write_nothing(ship):
    client, locked = client_of(ship), client_of(ship, "пароль")
    for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Sec-Fetch-Site": "cross-site"}):
        assert client.put(REPORT, json=report(), headers=headers).status_code == 403
    assert locked.put(REPORT, json=report(), auth=("crew", "wrong")).status_code == 401
    assert client.put(REPORT, data=b" " * 6_000_000).status_code == 413
    for body in (b"", b"[]", b"\xff", b"[" * 9999):
        response = client.put(REPORT, data=body)
        assert (response.status_code, response.json["data"]) == (200, None)
    assert locked.get("/api/v1/documents", auth=("crew", "пароль")).json["data"]["items"] == []


def test_the_network_needs_a_password(tmp_path):
    with pytest.raises(Refused, match="needs a password"):
        CrewServer(tmp_path / "none.db", "0.0.0.0", 0, None, 900)


def test_the_sync_outlives_any_error_and_backs_off(ship, monkeypatch):
    monkeypatch.setattr(Ship, "sync", lambda *_: 1 / 0)
    sync = BackgroundSync(ship.db.path, None, 900)
    pauses = [sync.attempt() for _ in range(12)]
    assert sync.link.state == "stopped"
    assert pauses[0] < pauses[3] < pauses[-1] <= 300


def test_lines_come_from_a_sheet(ship):
    client, url = client_of(ship), "/api/v1/lines?type=requisition"
    sheet = "Наименование;Количество;Ед. изм.\nВетошь;1,5;кг\n".encode()
    [line] = client.post(url, data=sheet).json["data"]["items"]
    assert (line["description"], str(line["quantity"])) == ("Ветошь", "1.5")
    assert client.post(url, data=b"PK\x03\x04").json["data"] is None


def test_a_conflict_is_shown_and_resolved(world, tmp_path):
    voyage = Voyage(world, tmp_path)
    restored = voyage.copy()
    for each, text in ((voyage.ship, "first"), (restored, "second")):
        each.put("report", "r", report(text))
        voyage.sync(each)
    client = client_of(restored)
    [conflict] = client.get("/api/v1/conflicts").json["data"]["items"]
    client.post("/api/v1/conflicts/report/r", json={"keep": conflict["versions"][1]["revisionId"]})
    assert (restored.get("report", "r").body["text"], restored.conflicts()) == ("first", [])
    voyage.close()


def test_a_damaged_document_spoils_no_list_and_no_search(ship):
    ship.put_many(("local_item", name, {"name": f"Фильтр масляный {name}"}) for name in "ab")
    flip(ship, "revisions", "body", "id = 'a'", bit=7)
    ship.db.sql("UPDATE revisions SET body = substr(body, 2) WHERE id = 'a'")
    client = client_of(ship)
    assert [each["damaged"] for each in client.get("/api/v1/documents").json["data"]["items"]] == [True, False]
    assert [each["id"] for each in client.get("/api/v1/catalogue?q=фильтр").json["data"]["items"]] == ["b"]
    assert client.get("/api/v1/documents/local_item/a").json["code"] == "VSL-DB-003"
    assert client.get("/api/v1/status").json["data"]["alerts"] == ["COPY_LOST"]


def test_wrong_passwords_are_limited_for_each_address(ship):
    client = client_of(ship, "right")

    def status(password, address="10.0.0.2", path="/api/v1/status"):
        return client.get(path, auth=("crew", password), environ_base={"REMOTE_ADDR": address})

    assert {status("outdated").status_code for _ in range(30)} | {status("right").status_code} == {401, 200}
    assert [status(f"guess {number}").status_code for number in range(11)] == [401] * 9 + [429] * 2
    assert (status("right").status_code, status("right", "10.0.0.3").status_code) == (429, 200)
    assert "Слишком много" in (page := status("right", path="/")).text and page.headers["Retry-After"] == "300"


def test_the_limit_on_passwords_ends():
    now = [0]
    attempts = Attempts(lambda: now[0])
    assert not any(attempts.check("a", str(number), "right") for number in range(10))
    now[0] = 299
    with pytest.raises(TooManyAttempts):
        attempts.check("a", "right", "right")
    now[0] = 301
    assert attempts.check("a", "right", "right")


def save(client, body, form="form-one", **more):
    return client.post("/api/v1/forms/requisition/q", json={"formId": form, "body": body} | more).json


def test_a_save_is_one_revision_with_its_files_or_nothing(ship):
    client, body = client_of(ship), requisition()
    file = client.post("/api/v1/uploads", data=b"photo").json["data"] | {"name": "a.jpg"}
    lost = file | {"name": "b.jpg", "uploadId": "0" * 24, "sha256": "0" * 64}
    assert save(client, body, attachments=[file, lost])["problems"] == [{"kind": "fileGone", "name": "b.jpg"}]
    assert (list(ship.documents()), ship.db.blobs.attachments()) == ([], [])
    assert [save(client, body, attachments=[file])["data"]["revision"] for _ in range(2)] == [1, 1]
    assert save(client, body | {"text": "After a lost reply"}, attachments=[file])["data"]["revision"] == 2
    assert save(client, body, form="another-form")["code"] == "VSL-DOC-007"
    assert client.get("/api/v1/attachments/requisition/q?name=a.jpg", buffered=True).data == b"photo"


def test_a_form_leaves_the_fleets_own_fields_as_they_are(ship):
    base = ship.put("requisition", "q", requisition(extra={"job": 7, "hot": True})).revision_id
    assert save(client_of(ship), requisition(text="Edited"), base=base)["data"]["body"]["extra"] == {
        "job": 7,
        "hot": True,
    }


def test_the_search_offers_no_cancelled_item_and_the_catalogues_for_a_linked_one(voyage, ship):
    for name in ("RAG-10", "RAG-20"):
        voyage.api.put(f"/erp/v1/catalogue/{name}", {"name": "Cotton rags", "unit": "kg"})
    voyage.api.post("/erp/v1/catalogue/RAG-20/cancel", {"reason": "Superseded"})
    ship.put("local_item", "own", {"name": "Ветошь, rags"})
    ship.put("equipment", "pump", {"name": "Насос № 2"})
    voyage.erp_writes("item_link", "l", {"localItemId": "own", "itemId": "RAG-10"})
    voyage.erp_writes("equipment_link", "l", {"localEquipmentId": "pump", "equipmentId": "PUMP-2"})
    voyage.erp_writes("defect", "d", defect())
    voyage.sync()
    client = client_of(ship)
    for word in ("rags", "ветошь"):
        assert [each["id"] for each in client.get(f"/api/v1/catalogue?q={word}").json["data"]["items"]] == ["RAG-10"]
    found = client.get("/api/v1/documents?type=defect&q=насос").json["data"]
    assert (len(found["items"]), found["names"]["equipmentId"]["PUMP-2"]) == (1, "Насос № 2")


def test_a_list_is_searched_and_cut_by_dates_page_after_page(ship):
    days = {"a": "2026-08-01", "b": "2026-08-02T23:30:00Z", "c": "2026-08-03", "d": "2026-08-03T21:00:00Z"}
    ship.put_many(
        ("report", name, report("Шторм" if name != "c" else "Штиль", reportedAt=at)) for name, at in days.items()
    )

    def listed(**query):
        page = client_of(ship).get("/api/v1/documents", query_string={"limit": 1} | query).json["data"]
        rest = listed(**query | {"cursor": page["nextCursor"]}) if page["nextCursor"] else ""
        return "".join(each["id"] for each in page["items"]) + rest

    assert listed(q="ШТОРМ noon") == "abd"
    assert listed(since="2026-08-03T00:00:00+03:00", until="2026-08-03T23:59:59+03:00") == "bc"
