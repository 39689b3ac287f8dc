"""Starting, stopping and killing the local stack."""

import json
import shutil
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, suppress

import httpx
import psutil
import pytest

from tests.infra.probing import Probes, alive, eventually
from towline.errors import TowlineError
from towline.settings import Retry, Settings
from towline_infra.local.stack import LocalStack


def emulator_of(folder):
    def holds_state(process):
        with suppress(psutil.Error):
            return str(folder / "state.db") in [file.path for file in process.open_files()]

    (emulator,) = filter(holds_state, psutil.Process().children())
    return emulator


def test_url_and_tokens_survive_a_restart_from_a_copy_without_local_json(probe_folder, tmp_path):
    folder = probe_folder()
    with LocalStack(folder, port=0) as stack:
        first = json.loads((folder / "local.json").read_text())
    assert first == {"url": stack.url, "serviceToken": stack.service_token, "adminToken": stack.admin_token}
    assert len({stack.service_token, stack.admin_token}) == 2
    assert stack.admin_token.isalnum() and len(stack.admin_token) == 48
    (folder / "local.json").unlink()
    copy = shutil.copytree(folder, tmp_path / "копия с пробелом")
    with LocalStack(copy):
        assert json.loads((copy / "local.json").read_text()) == first
        assert stat.S_IMODE((copy / "local.json").stat().st_mode) == 0o600


def test_items_records_secrets_and_objects_survive_a_kill(probe_folder, tmp_path):
    folder, gate = probe_folder(), tmp_path / "gate"
    with LocalStack(folder, port=0) as stack:
        probes, s3, bucket = Probes(stack, folder), stack.aws("s3"), stack.resources["ProbeBucket"]
        probes.put("outbox#read")
        eventually(probes.streamed)
        probes.put("outbox#in-hand", gate=str(gate))
        eventually(lambda: f"waiting for {gate}" in probes.log())
        probes.put("outbox#unread")
        key = {"pk": {"S": "outbox#read"}, "sk": {"S": "-"}}
        probes.dynamodb.delete_item(TableName=stack.resources["FirstlegTable"], Key=key)
        secret = {"SecretId": stack.resources["ServiceSecret"], "SecretString": '{"token": "rotated"}'}
        stack.aws("secretsmanager").put_secret_value(**secret)
        for name in ("kept/中", "deleted"):
            s3.put_object(Bucket=bucket, Key=name, Body=b"\x00\xff", ContentType="image/png")
        s3.delete_object(Bucket=bucket, Key="deleted")

        emulator = emulator_of(folder)
        family = emulator.children(recursive=True)
        emulator.kill()
        with pytest.raises(TowlineError, match="stopped unexpectedly"):
            stack.wait()
        eventually(lambda: not alive(family))
    gate.touch()
    (folder / "functions.log").unlink()
    with LocalStack(folder, port=0) as stack:
        probes, s3, bucket = Probes(stack, folder), stack.aws("s3"), stack.resources["ProbeBucket"]
        items = probes.dynamodb.scan(TableName=stack.resources["FirstlegTable"])["Items"]
        assert [item["pk"]["S"] for item in items] == eventually(probes.streamed) == ["outbox#in-hand", "outbox#unread"]
        assert stack.service_token == "rotated"
        assert [entry["Key"] for entry in s3.list_objects_v2(Bucket=bucket)["Contents"]] == ["kept/中"]
        reply = httpx.get(
            s3.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "kept/中"}), trust_env=False
        )
        assert (reply.content, reply.headers["Content-Type"]) == (b"\x00\xff", "image/png")


@pytest.mark.parametrize(("ending", "exit_code"), [("kill", -9), ("terminate", 0)])
def test_no_process_outlives_the_supervisor(probe_folder, ending, exit_code):
    folder = probe_folder()
    script = (
        "import pathlib, sys, threading\n"
        "from towline_infra.local.stack import LocalStack\n"
        "with LocalStack(pathlib.Path(sys.argv[1]), port=0) as stack:\n"
        "    item = {'pk': {'S': 'outbox#1'}, 'sk': {'S': '-'}, 'gate': {'S': sys.argv[1] + '/never'}}\n"
        "    put = dict(TableName=stack.resources['FirstlegTable'], Item=item)\n"
        "    threading.Timer(0.1, stack.aws('dynamodb').put_item, kwargs=put).start()\n"
        "    stack.wait()\n"
    )
    supervisor = psutil.Popen([sys.executable, "-c", script, str(folder)], stdin=subprocess.DEVNULL)
    try:
        eventually(lambda: (folder / "local.json").exists() and "waiting" in (folder / "functions.log").read_text())
        family = supervisor.children(recursive=True)
        listening = [one for member in family for one in member.net_connections() if one.status == "LISTEN"]
        assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
    finally:
        getattr(supervisor, ending)()
    assert supervisor.wait(30) == exit_code
    eventually(lambda: not alive(family))


def test_stacks_side_by_side_have_their_own_settings_and_ignore_the_users_aws(probes, probe_folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        nowhere = f"http://127.0.0.1:{unused.getsockname()[1]}"
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SQS", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, nowhere)
    for name in ("AWS_PROFILE", "AWS_CA_BUNDLE", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "the-users-own")
    folder, settings = probe_folder(), Settings(retry=Retry(max_attempts=2))
    with LocalStack(folder, port=0, settings=settings) as stack:
        second = Probes(stack, folder)
        seen = second.ask("relay", do="environment")
        assert not {nowhere, "the-users-own"} & set(seen.values())
        assert Settings.model_validate_json(seen["TOWLINE_SETTINGS"]) == settings
        assert stack.admin_token != probes.stack.admin_token
        assert probes.ask("relay", do="environment")["API_URL"] != seen["API_URL"]


def test_folder_in_use_is_refused_and_left_as_it_is(probes):
    with pytest.raises(TowlineError, match="Another stack is running"), LocalStack(probes.folder, port=0):
        pass
    assert (probes.folder / "local.json").exists()


def test_taken_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(TowlineError, match=f"Port {port} cannot be used"), LocalStack(tmp_path, port):
            pass


def test_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TowlineError, match="cannot keep its data"), LocalStack(tmp_path / "file", port=0):
        pass


def test_state_of_another_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state.db")) as state:
        state.execute("PRAGMA user_version = 99")
    with pytest.raises(TowlineError, match="has format 99"), LocalStack(tmp_path, port=0):
        pass


def test_damaged_state_is_refused(tmp_path):
    (tmp_path / "state.db").write_text("not a database" * 100)
    with pytest.raises(TowlineError, match="cannot be read"), LocalStack(tmp_path, port=0):
        pass
