"""What other teams build on: contracts/ and events/."""

import json
from pathlib import Path

import jsonschema
import openapi_spec_validator
import pytest

from tests.support.fees import Peer, event, fee_path, outbox
from tests.support.world import SERVICE_TOKEN, World
from towline_infra.contracts.files import generated

ROOT = Path(__file__).parents[2]


def read(name):
    return json.loads((ROOT / f"{name}.json").read_text(encoding="utf-8"))


def test_the_files_have_not_drifted_from_the_code():
    files = [file for folder in ("contracts", "events") for file in (ROOT / folder).rglob("*.json")]
    on_disk = {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in files}
    assert on_disk == generated(), "run `make contracts`"


def test_the_openapi_description_is_valid():
    openapi_spec_validator.validate(read("contracts/openapi"))


def test_the_fixtures_fit_their_schemas_and_finance_accepts_them_in_order():
    firstleg = Peer()
    world = World({"firstleg": {"url": "https://firstleg.example.com"}}, peer=firstleg)
    for name in ("published", "adjusted", "voided", "container-published"):
        fixture = read(f"contracts/fixtures/{name}")
        firstleg.answer = fixture["snapshot"]
        reply = world.send(fixture["event"])
        assert reply["consumerStatus"] == "ACCEPTED"
        for schema, value in (fixture | {"event-result": reply["data"]}).items():
            jsonschema.validate(value, read(f"contracts/schemas/fee-{schema}"))


@pytest.mark.parametrize("wrong", [event(tenantId=1), event(eventVersion=2), event(extra={"feeVersion": 0}), {}])
def test_the_event_schema_refuses_what_finance_refuses(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, read("contracts/schemas/fee-event"))


def test_the_sample_requests_and_lambda_events_work(world):
    world.api.put(fee_path(), read("events/fee-draft"))
    world.api.post(f"{fee_path()}/approve")
    world.run()
    assert world.send(read("events/fee-event"))["replay"] == "FIN-EVT-001"
    request = read("events/lambda/finance-api") | {"headers": {"X-Internal-Service-Token": SERVICE_TOKEN}}
    assert json.loads(world.invoke("finance", request)["body"])["replay"] == "FIN-EVT-001"
    world.api.post(f"{fee_path()}/adjust", read("events/fee-adjustment"))
    world.api.post(f"{fee_path()}/void", read("events/fee-void"))
    assert world.invoke("relay", read("events/lambda/relay-queue")) == {"batchItemFailures": []}
    world.clock.skip(60)
    world.invoke("relay", read("events/lambda/sweep"))
    assert [status for status, *_ in outbox(world.api)] == ["DELIVERED"] * 3
