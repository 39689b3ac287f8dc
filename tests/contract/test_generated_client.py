"""A client that `openapi-python-client` generates from the description, against the local stack."""

import os
import re
import subprocess
import sys
from datetime import date
from importlib import import_module
from pathlib import Path

import pytest

from tests.support.fees import DRAFT
from tests.support.stack import local_stack
from towline_cli.checks import until
from towline_infra.contracts.openapi import ALL_ROUTES

ROOT = Path(__file__).parents[2]
GENERATOR = Path(sys.prefix, "generator/bin/openapi-python-client")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "towline_client"
    command = [GENERATOR, "generate", "--path", ROOT / "contracts/openapi.json", "--output-path", folder]
    with_ruff = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = ["--meta", "none", "--fail-on-warning"]
    done = subprocess.run([*command, *options], capture_output=True, text=True, env=with_ruff, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


def test_every_route_is_there_and_every_name_is_readable(package):
    assert len([each for each in package.glob("api/*/*.py") if each.stem != "__init__"]) == len(ALL_ROUTES)
    names = [each.stem for each in package.glob("models/*.py")]
    assert [each for each in names if re.search(r"\d|response|additional_property", each)] == []


def test_it_drives_a_fee_to_its_bill_and_a_vessel_to_a_new_key(package, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(package.parent)
    models = import_module("towline_client.models")
    with local_stack(tmp_path) as stack:
        client = import_module("towline_client").AuthenticatedClient(stack.url, stack.admin_token)

        def call(name, *ids, **given):
            return import_module(f"towline_client.api.{name.partition('_')[0]}.{name}").sync(
                *ids, client=client, **given
            )

        fee = models.Draft.from_dict(DRAFT)
        change = models.FeeChange(models.FeeChangeAction.PUBLISH, fee_id="海/1", version=1, inbound_id="456", fee=fee)
        [result] = call("firstleg_change_fees", body=models.FeeChanges(changes=[change])).data.results
        assert result.status is models.ChangeResultStatus.APPLIED
        [source] = until("the source", lambda: call("finance_pool", tenant_id="123").data.items)
        assert source.posting_date == date(2026, 8, 10)
        bill = call("finance_issue_bill", "B-1", body=models.NewBill(tenant_id="123", source_ids=[source.source_id]))
        assert (bill.data.total, call("finance_export_bill", "B-1").payload.read(2)) == ("600.00", b"PK")
        assert isinstance(refusal := call("finance_bill", "absent"), models.Refusal) and refusal.code == "NOT-FOUND"
        first = call("ops_add_vessel", body=models.AddedVessel(name="Star")).data
        assert call("ops_rotate_vessel_key", first.vessel_id, body=models.KeyRotation(overlap=0)).data.key != first.key
        assert call("ops_status").data.open_cases == 0
