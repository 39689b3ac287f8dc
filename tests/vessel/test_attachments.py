"""The ERP's attachments, and what becomes of detached ones."""

import io
import random

import pytest

from tests.support.refusals import refused
from tests.support.vessels import defect, flip, report

MB = 1024 * 1024


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def aboard(ship, name, kind="defect", document="d"):
    ship.read_attachment(kind, document, name, file := io.BytesIO())
    return file.getvalue()


def bytes_held(ship):
    return sum(row.bytes_here for row in ship.db.blobs.attachments())


@pytest.fixture
def film(tmp_path):
    (tmp_path / "film").write_bytes(noise(3 * MB))
    return tmp_path / "film"


def test_a_small_file_comes_by_itself_and_a_large_one_when_the_crew_asks(voyage, ship):
    voyage.erp_writes("defect", "d", defect())
    for name, size in (("схема 1.pdf", MB), ("large", MB + 1), ("large", MB + 1)):
        written = voyage.erp_attaches("defect", "d", name, noise(size, size))
    assert written["revision"] == 3
    voyage.erp_writes("defect", "d", defect("The files stay"))
    result = voyage.sync()
    assert (result.done, MB < result.bytes_received < 1.1 * MB) == (True, True)
    assert (aboard(ship, "схема 1.pdf"), voyage.ashore("defect", "d")["state"]) == (noise(MB, MB), "APPLIED")
    with refused("NOT-FOUND", "towline ship fetch"):
        aboard(ship, "large")
    for _ in range(2):
        assert [each.requested for each in ship.fetch("defect", "d", "large").attachments] == [False, True]
    assert not voyage.sync(wait=None, max_bytes=300_000).done
    assert (voyage.sync().done, aboard(ship, "large")) == (True, noise(MB + 1, MB + 1))
    assert voyage.attachment("defect", "d", "large") == noise(MB + 1, MB + 1)
    voyage.api.request("DELETE", voyage.document_path("defect", "d") + "/attachments/large")
    voyage.sync()
    assert (bytes_held(ship), ship.status().alerts, voyage.world.cases()) == (MB, [], [])


def test_a_file_too_large_for_a_request_is_uploaded_first(world, voyage, ship):
    voyage.erp_writes("defect", "d", defect())
    target, data = voyage.document_path("defect", "d") + "/attachments/drawing", noise(5 * MB)
    with refused("VSL-DOC-003", "100 MB"):
        world.api.post("/erp/v1/uploads", {"size": 100 * MB + 1})
    upload = world.api.post("/erp/v1/uploads", {"size": len(data)})
    for sent, code in [(None, "NOT-FOUND"), (data[:-1], "INVALID"), (data + b"!", "INVALID")]:
        if sent:
            world.bucket.put(upload["url"][upload["url"].index("uploads/") :], sent)
        with refused(code):
            world.api.put(target, None, uploadId=upload["uploadId"])
    with refused("INVALID", "uploadId"):
        world.api.put(target, None)
    world.bucket.put(upload["url"][upload["url"].index("uploads/") :], data)
    assert [world.api.put(target, None, uploadId=upload["uploadId"])["revision"] for _ in range(2)] == [2, 2]
    voyage.sync()
    ship.fetch("defect", "d", "drawing")
    assert (voyage.sync().done, aboard(ship, "drawing")) == (True, data)


def test_the_erp_attaches_only_to_a_live_document_of_its_own(voyage, ship):
    ship.put("report", "r", report())
    voyage.sync()
    voyage.erp_writes("defect", "d", defect())
    voyage.erp_cancels("defect", "d")
    for kind, name, code in [
        ("report", "r", "VSL-OWN-001"),
        ("defect", "none", "NOT-FOUND"),
        ("defect", "d", "REFUSED"),
    ]:
        with refused(code):
            voyage.erp_attaches(kind, name, "file", b"x")


def test_a_restored_shore_is_not_sent_its_own_file_and_raises_no_alert(world, voyage, ship):
    voyage.erp_writes("defect", "d", defect())
    earlier = dict(world.stored("vessel").items)
    voyage.erp_attaches("defect", "d", "small", noise(100_000))
    voyage.erp_attaches("defect", "d", "large", noise(2 * MB))
    voyage.sync()
    ship.fetch("defect", "d", "large")
    world.stored("vessel").restore(earlier)
    result = voyage.sync()
    assert (result.done, result.bytes_sent < 2000, ship.status().alerts) == (True, True, [])
    voyage.erp_attaches("defect", "d", "large", noise(2 * MB))
    assert (voyage.sync().done, aboard(ship, "large")) == (True, noise(2 * MB))


@pytest.mark.parametrize("sent", ["not at all", "in part", "wholly"])
def test_a_detached_file_is_freed_and_sent_no_further(voyage, ship, film, sent):
    ship.put("report", "r", report(), attach=[film])
    if sent != "not at all":
        voyage.sync(wait=None, max_bytes=500_000 if sent == "in part" else None)
    ship.put("report", "r", report(), detach=["film"])
    assert (bytes_held(ship), ship.db.path.stat().st_size < MB) == (0, True)
    result = voyage.sync()
    assert (result.done, result.bytes_sent < 2000, ship.check().alerts) == (True, True, [])
    if sent == "in part":
        with refused("NOT-FOUND", "detached"):
            voyage.api.get(voyage.document_path("report", "r") + "/attachments/film", revision=1)
    ship.put("report", "r", report(), attach=[film])
    assert (voyage.sync().done, voyage.attachment("report", "r", "film")) == (True, film.read_bytes())


@pytest.mark.parametrize("other_is_damaged", [False, True])
def test_a_file_that_another_document_has_stays(ship, film, other_is_damaged):
    for name in ("r", "other"):
        ship.put("report", name, report(), attach=[film])
    if other_is_damaged:
        flip(ship, "revisions", "attachments", "id = 'other'")
    ship.put("report", "r", report(), detach=["film"])
    assert bytes_held(ship) == 3 * MB


def test_a_replacement_fetches_only_the_files_that_documents_still_have(voyage, ship, film, tmp_path):
    (photo := tmp_path / "photo").write_bytes(noise(10_000))
    ship.put("report", "r", report(), attach=[film, photo])
    voyage.sync()
    for number in range(600):  # so that the log takes several pages
        voyage.erp_writes("defect", "d", defect(str(number)))
    ship.put("report", "r", report(), detach=["film"])
    voyage.sync()
    voyage.replace()
    result = voyage.sync(new := voyage.new_database())
    assert (result.done, result.bytes_received < 100_000) == (True, True)
    assert (aboard(new, "photo", "report", "r"), bytes_held(new)) == (photo.read_bytes(), 10_000)


@pytest.mark.parametrize("by", ["the crew", "a cancellation"])
def test_a_fetch_is_called_off_and_goes_on_from_where_it_was(voyage, ship, by):
    voyage.erp_writes("defect", "d", defect())
    voyage.erp_attaches("defect", "d", "large", noise(3 * MB))
    voyage.sync()
    ship.fetch("defect", "d", "large")
    voyage.sync(wait=None, max_bytes=MB)
    assert 2 * MB <= ship.status().bytes_to_fetch < 3 * MB
    if by == "the crew":
        ship.fetch("defect", "d", "large", stop=True)
    else:
        voyage.erp_cancels("defect", "d")
    assert (voyage.sync().bytes_received < MB / 2, ship.status().bytes_to_fetch) == (True, 0)
    ship.fetch("defect", "d", "large")
    assert (voyage.sync().bytes_received < 2.5 * MB, aboard(ship, "large")) == (True, noise(3 * MB))
