"""The local stack can be paused and backed up as one on AWS can, and forgets neither at a start."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from botocore.exceptions import ClientError

from tests.infra.probing import Probes, eventually
from towline_infra.deployed import Deployed
from towline_infra.local.stack import LocalStack
from towline_infra.restore.switches import Switches


def deployed(stack):
    return Deployed("towline-local", stack.aws, stack.url)


def nothing():
    pass


def two_more_sweeps(probes, module):
    """Long enough for every event source to have delivered, if it were going to."""
    before = len(probes.calls(module))
    eventually(lambda: len(probes.calls(module)) >= before + 2)


def test_paused_function_is_throttled_once_its_running_call_has_ended(probes, tmp_path):
    lambda_, gate = probes.stack.aws("lambda"), tmp_path / "gate"
    name = Switches(deployed(probes.stack)).function_names["firstleg"]
    with ThreadPoolExecutor() as threads:
        try:
            call = threads.submit(probes.invoke, "firstleg", do="wait_for", path=str(gate))
            eventually(lambda: f"waiting for {gate}" in probes.log())
            pause = threads.submit(lambda_.put_function_concurrency, FunctionName=name, ReservedConcurrentExecutions=0)
            eventually(lambda: httpx.get(f"{probes.stack.url}/firstleg/x", trust_env=False).status_code == 503)
            with pytest.raises(ClientError, match="TooManyRequestsException"):
                probes.stack._emulator.aws.client("lambda", retries={"max_attempts": 0}).invoke(FunctionName=name)
            assert not pause.done()
        finally:
            gate.touch()
    assert "FunctionError" not in call.result()
    lambda_.delete_function_concurrency(FunctionName=name)
    assert httpx.get(f"{probes.stack.url}/firstleg/x", trust_env=False).status_code == 200


@pytest.mark.parametrize("paused", ["sources", "function"])
def test_paused_sources_deliver_nothing_and_lose_nothing(probes, paused):
    stack = deployed(probes.stack)
    switches, lambda_ = Switches(stack), stack.client("lambda")
    relay = switches.function_names["relay"]
    (rule,) = (name for logical_id, name in stack.resources("Events::Rule").items() if "Relay" in logical_id)
    if paused == "function":
        lambda_.put_function_concurrency(FunctionName=relay, ReservedConcurrentExecutions=0)
    else:
        stack.client("events").disable_rule(Name=rule)
        for uuid in stack.resources("Lambda::EventSourceMapping").values():
            lambda_.update_event_source_mapping(UUID=uuid, Enabled=False)
    two_more_sweeps(probes, "operations_worker")
    before = len(probes.calls("relay"))
    probes.put(f"outbox#{paused}")
    probes.sqs.send_message(QueueUrl=probes.stack.resources["FirstlegRetry"], MessageBody=paused)
    two_more_sweeps(probes, "operations_worker")
    assert len(probes.calls("relay")) == before

    switches.start({}, nothing, nothing)
    eventually(lambda: f"outbox#{paused}" in probes.streamed())
    eventually(lambda: paused in [record.get("body") for record in probes.records("relay")])
    eventually(lambda: {"sweep": {}} in [call["event"] for call in probes.calls("relay")[before:]])


def test_pauses_and_backups_survive_a_start(probe_folder, caplog):
    folder = probe_folder()
    with LocalStack(folder, port=0) as stack:
        probes, table = Probes(stack, folder), stack.resources["FirstlegTable"]
        Switches(deployed(stack)).pause(nothing)
        probes.put("outbox#backed-up")
        gone = probes.dynamodb.create_backup(TableName=table, BackupName="deleted")["BackupDetails"]["BackupArn"]
        probes.dynamodb.create_backup(TableName=table, BackupName="kept")
        probes.dynamodb.delete_backup(BackupArn=gone)
        probes.put("outbox#later")
        assert stat.S_IMODE((folder / "aws.json").stat().st_mode) == 0o600
        assert json.loads((folder / "aws.json").read_text())["endpoint"] == probes.dynamodb.meta.endpoint_url
    assert not (folder / "aws.json").exists()
    (folder / "functions.log").unlink()

    with LocalStack(folder, port=0) as stack:
        probes, switches = Probes(stack, folder), Switches(deployed(stack))
        assert "PAUSED" in caplog.text
        assert (switches.running(), probes.log()) == ([], "")
        (backup,) = probes.dynamodb.list_backups(TableName=stack.resources["FirstlegTable"])["BackupSummaries"]
        probes.dynamodb.restore_table_from_backup(TargetTableName="copy", BackupArn=backup["BackupArn"])
        assert [item["pk"]["S"] for item in probes.dynamodb.scan(TableName="copy")["Items"]] == ["outbox#backed-up"]

        switches.start({}, nothing, nothing)
        eventually(lambda: probes.streamed() == ["outbox#backed-up", "outbox#later"])
        assert eventually(lambda: probes.calls("shore_worker"))[0]["event"] == {"sweep": {"restart": True}}
