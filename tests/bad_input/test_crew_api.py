"""Whatever is sent to the ship's local API, it answers as the manual says, and its lists still load."""

import json
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bad_input.hostile import encoded, spoiled
from tests.support.vessels import decision, requisition, stock_line
from towline.vessel.crew.app import create_app
from towline.vessel.crew.background import BackgroundSync
from towline.vessel.crew.replies import STATIC
from towline.vessel.documents.types import MODELS
from towline_infra.contracts.samples import DOCUMENTS

WORDS = json.loads((STATIC / "en.json").read_bytes())
FILE = {"name": "a", "size": 1, "sha256": "0" * 64, "uploadId": "0" * 24}
BODIES = [*DOCUMENTS.values(), {"reason": "Why"}, {"keep": "mine"}]
BODIES += [{"formId": "form-one", "body": each, "attachments": files} for each in BODIES for files in ([], [FILE])]
QUERIES = {
    "type": list(MODELS),
    "q": ["seal"],
    "since": ["2026-08-01", "0001-01-01T00:00+23:00"],
    "until": ["9999-12-31T23:59-23:00", "2026-W32-1"],
    "cursor": ["1/", "report/r", "9" * 30 + "/", "²/"],
    "order": ["newest"],
    "state": ["REJECTED"],
    "name": ["a", "CON", "я" * 200],
    "revisionId": ["x"],
    "uploadId": ["../ship.db"],
    "columns": ["1:quantity,2:ignore", "1:x"],
    "encoding": ["utf-16", "hex"],
    "sheet": ["x"],
    "decimal": [","],
    "limit": ["1", "0"],
}
LISTS = ["status", "stock", "places", "documents?q=a&since=2026-08-01", "catalogue?q=a", "choices?type=requisition"]


def test_any_request_gets_an_answer_that_the_page_has_words_for(voyage, ship):
    ship.put("requisition", "q", requisition())
    ship.put("stock_count", "q", {"countedAt": "2026-08-01", "lines": [stock_line(1)]})
    voyage.erp_writes("supply_decision", "q", decision())
    voyage.sync()
    app = create_app(ship.db.path, BackgroundSync(ship.db.path, None, 900))
    app.testing, client = True, app.test_client()
    methods = ("GET", "PUT", "POST", "DELETE")
    routes = sorted((it, rule.rule) for rule in app.url_map.iter_rules() for it in methods if it in rule.methods)
    parameter = st.sampled_from(list(QUERIES)).flatmap(
        lambda name: st.tuples(st.just(name), st.sampled_from(QUERIES[name]) | st.text(max_size=9))
    )

    @settings(max_examples=1500)
    @given(
        st.sampled_from([each for each in routes if each[1].startswith("/api")]),
        st.sampled_from([*MODELS, "nothing"]),
        st.just("q") | st.text(min_size=1, max_size=5),
        st.lists(parameter, max_size=3),
        st.sampled_from(BODIES).flatmap(lambda body: st.just(body) | spoiled(body)).map(encoded) | st.binary(),
    )
    def ask(route, kind, name, query, body):
        path = route[1].replace("<kind>", kind).replace("<path:name>", quote(name, safe=""))
        response = client.open(path, method=route[0], query_string=query, data=body, buffered=True)
        if "Content-Disposition" not in response.headers:
            reply = response.json
            assert response.status_code in (200, 404), reply
            assert reply["code"] == "200" or f"code.{reply['code']}" in WORDS, reply
            assert all(f"problem.{each['kind']}" in WORDS for each in reply.get("problems", ()))

    ask()
    assert {client.get(f"/api/v1/{each}").json["code"] for each in LISTS} == {"200"}
