"""Requests generated from the OpenAPI description, both fitting it and breaking it, against every route."""

import json
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from werkzeug import Request, Response

from tests.support.world import ADMIN_TOKEN, SERVICE, URL, World
from towline_infra.contracts.openapi import ALL_ROUTES

SCHEMA = schemathesis.openapi.from_dict(json.loads((Path(__file__).parents[2] / "contracts/openapi.json").read_bytes()))
CREDENTIALS = SERVICE | {"Authorization": f"Bearer {ADMIN_TOKEN}"}
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
EXAMPLES = 20
LONGEST_QUERY = 60_000  # httpx builds no URL past 64 KB


def as_wsgi(serve):
    @Request.application
    def application(request):
        target = URL + request.environ["RAW_URI"].partition("?")[0] + "?" + request.query_string.decode()
        reply = serve(httpx.Request(request.method, target, headers=CREDENTIALS, content=request.get_data()))
        return Response(reply.content, reply.status_code, reply.headers.multi_items())

    return application


@pytest.mark.parametrize("route", ALL_ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_no_request_fails_the_server_and_every_reply_fits_the_description(filled, route):
    world, known = filled
    operation = SCHEMA[route.path][route.method]
    modes = list(GenerationMode) if route.hints.get("params") or route.hints.get("body") else [GenerationMode.POSITIVE]
    rotates_the_credentials = "shared-tokens" in route.path

    @settings(max_examples=EXAMPLES * len(modes), suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes), st.integers(0, 3))
    def check(case, real):
        for part in (case.path_parameters, case.query, case.body)[:real]:
            if isinstance(part, dict):
                part.update({name: known[name] for name in part.keys() & known.keys()})
        assume(len(urlencode(case.query or {})) < LONGEST_QUERY)
        reply = case.call(app=as_wsgi((World() if rotates_the_credentials else world).serve))
        case.validate_response(reply, checks=CHECKS)
        assert reply.status_code not in (401, 403) or route.access == "anyone"
        world.run()

    check()
