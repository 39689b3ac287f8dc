"""The real tools of a deploy, against stand-ins on loopback: the cdk command, and Lambda's own runtime client."""

import json
import os
import platform
import queue
import re
import subprocess
import sys
import time
from base64 import b64decode
from pathlib import Path

import pytest

from tests.support.fees import DRAFT, fee_path
from tests.support.node import NODE, package
from tests.support.released import released_code
from tests.support.stack import local_stack, loopback_server, towline
from tests.support.vessels import report
from towline.vessel.ship import Ship
from towline_infra.contracts.samples import api_event
from towline_infra.local.emulator import bare_emulator
from towline_infra.packages import build_packages
from towline_infra.version import installed_version

ROOT = Path(__file__).parents[2]
HOLDS_DATA = (
    "DynamoDB::Table",
    "S3::Bucket",
    "SecretsManager::Secret",
    "SQS::Queue",
    "ApiGateway::RestApi",
    "ApiGateway::Stage",
)
SYNTHESIS = """
import json, sys
from pathlib import Path
from towline_infra.cloud import app as entry
from towline_infra.cloud.stack import new_app
from towline_infra.packages import empty_packages

app, entry.build_packages = new_app(Path(sys.argv[1])), empty_packages
for name, block in json.loads(sys.argv[2]).items():
    entry.add_towline(app, name, block)
app.synth()
"""


def replaced(before, after):
    """By the list of properties that CloudFormation's own schemas give as fixed at creation."""
    from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

    for name, old in before["Resources"].items():
        if old["Type"].removeprefix("AWS::") not in HOLDS_DATA:
            continue
        schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", old["Type"]).schema
        fixed = (*schema.get("createOnlyProperties", ()), *schema.get("conditionalCreateOnlyProperties", ()))
        watched = {each.split("/")[2] for each in fixed} | {"GenerateSecretString", "GlobalSecondaryIndexes"}
        new = after["Resources"].get(name, {})
        if new.get("Type") != old["Type"] or any(
            old["Properties"].get(it) != new["Properties"].get(it) for it in watched
        ):
            yield name


def test_an_upgrade_replaces_no_table_bucket_secret_or_api(tmp_path):
    def templates(source, out):
        blocks = json.loads((ROOT / "cdk.json").read_text())["context"]["environments"]
        path = os.pathsep.join(str(source / each) for each in ("layers", "functions", "infra"))
        subprocess.run(
            [sys.executable, "-c", SYNTHESIS, out, json.dumps(blocks)],
            env=os.environ | {"PYTHONPATH": path},
            check=True,
        )
        return [json.loads((out / f"towline-{name}.template.json").read_text()) for name in blocks]

    released = templates(released_code(tmp_path).parent, tmp_path / "released")
    for before, after in zip(released, templates(ROOT, tmp_path / "now"), strict=True):
        assert ("JournalBucket" in before["Resources"], list(replaced(before, after))) == (False, [])
    after["Resources"]["FinanceTable"]["Properties"]["KeySchema"].pop()
    del after["Resources"]["AdminSecret"]
    assert sorted(replaced(before, after)) == ["AdminSecret", "FinanceTable"]


def test_a_clone_refuses_to_deploy_an_installed_copy(tmp_path):
    (tmp_path / "layers/towline").mkdir(parents=True)
    done = subprocess.run([sys.executable, "-m", "towline_infra.cloud"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "pip install -e" in done.stderr) == (1, True)


def test_the_manuals_deploy_with_the_cdk_command_and_the_doctor(tmp_path, monkeypatch):
    cdk = NODE, package("aws-cdk") / "bin/cdk"
    config = json.loads((ROOT / "cdk.json").read_text())
    config["context"]["environments"]["staging"] |= {"alarm_emails": ["on-call@example.com"], "parts": ["vessels"]}
    (tmp_path / "cdk.json").write_text(json.dumps(config))
    for name in (".venv", "layers", "functions", "infra"):
        (tmp_path / name).symlink_to(sys.prefix if name == ".venv" else ROOT / name)
    with bare_emulator() as aws:
        endpoint = {"AWS_ENDPOINT_URL": aws.endpoint, "AWS_ENDPOINT_URL_S3": aws.endpoint, "CDK_HOME": str(tmp_path)}
        keys = {"AWS_ACCESS_KEY_ID": aws.access_key, "AWS_SECRET_ACCESS_KEY": aws.secret_key, "AWS_REGION": "us-east-1"}
        monkeypatch.delenv("AWS_DEFAULT_REGION")  # the manual sets AWS_REGION alone
        variables = endpoint | keys | {"AWS_S3_FORCE_PATH_STYLE": "true", "XDG_CONFIG_HOME": str(tmp_path)}

        def run(*arguments):
            command = [*cdk, *arguments, "-c", "env=staging", "--no-notices"]
            done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]
            return done.stderr

        def doctor():
            """The API's address is on AWS, so it is not called."""
            script = (
                "import towline_infra.doctor as d, towline_cli.main as m; d._answers = lambda url, _: url; m.main()"
            )
            command = [sys.executable, "-c", script, "doctor", "--env", "staging", "--json"]
            said = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
            return {
                each["check"]: each["detail"] for each in json.loads(said.stdout)["checks"] if each["result"] == "FAIL"
            }

        assert {name: "Type: " in advice for name, advice in doctor().items()} == {"bootstrap": True, "log role": True}
        run("bootstrap")
        role = [{"op": "replace", "path": "/cloudwatchRoleArn", "value": "arn:aws:iam::000000000000:role/logs"}]
        aws.client("apigateway").update_account(patchOperations=role)
        assert doctor() == {}
        assert "deploy again" in run("deploy", "--require-approval", "never")
        assert "protection" in doctor()
        assert "deploy again" not in run("deploy", "--require-approval", "never")
        assert set(doctor()) <= {"alarm recipient"}
        towline("login", "--env", "staging", cwd=tmp_path, env=variables)
        (stack,) = aws.client("cloudformation").describe_stacks(StackName="towline-staging")["Stacks"]
        assert {each["OutputKey"]: each["OutputValue"] for each in stack["Outputs"]}["Version"] == installed_version()


@pytest.mark.skipif(sys.platform != "linux", reason="Lambda's runtime client is built for Linux.")
def test_the_built_layer_and_functions_answer_under_lambdas_runtime_client(tmp_path):
    """With this machine's processor, and no package but the layer's and the client itself."""
    import awslambdaric

    packages = build_packages(tmp_path / "built", f"{platform.machine()}-manylinux_2_34")
    (runtime := tmp_path / "runtime").mkdir()
    for each in Path(awslambdaric.__file__).parents[1].iterdir():
        if re.match("awslambdaric|runtime_client|snapshot_restore", each.name):
            (runtime / each.name).symlink_to(each)
    with local_stack(tmp_path / "stack") as stack:
        bearer, sweep = {"Authorization": f"Bearer {stack.admin_token}"}, {"sweep": {}}
        enrolment = stack.api.post("/ops/v1/vessels", {"name": "Аврора"})
        with Ship.create(tmp_path / "ship.db", enrolment) as ship:
            ship.put("report", "r", report())
            ship.exchange.pack()
            frame = ship.exchange.seal(ship.exchange.request(10_000))
        events = {
            "firstleg": api_event("PUT", fee_path("费"), json.dumps(DRAFT).encode(), bearer),
            "finance": api_event("GET", "/finance/v1/pool/export?tenantId=123", b"", bearer),
            "erp": api_event("GET", "/ops/v1/vessels", b"", bearer),
            "operations": api_event("GET", "/console/bundle.js", b"", {}),
            "shore": api_event("POST", "/vessel/v1/exchange", frame, {}),
            **dict.fromkeys(("relay", "finance_worker", "shore_worker", "operations_worker"), sweep),
        }
        aws, answers = json.loads((tmp_path / "stack/aws.json").read_text()), {}
        keys = {"AWS_ACCESS_KEY_ID": aws["access_key"], "AWS_SECRET_ACCESS_KEY": aws["secret_key"]}
        common = keys | {"AWS_ENDPOINT_URL": aws["endpoint"], "AWS_DEFAULT_REGION": "us-east-1", "API_URL": stack.url}
        common |= {"AWS_EC2_METADATA_DISABLED": "true", "PYTHONPATH": f"{runtime}:{packages.layer / 'python'}"}
        for function in stack.aws("lambda").list_functions()["Functions"]:
            if (module := function["Handler"].split(".")[1]) in events:
                variables = function["Environment"]["Variables"] | common
                answers[module] = invoked(function["Handler"], events[module], variables, packages.code)
    assert {module: answer and answer["statusCode"] for module, answer in answers.items()} == {
        module: None if event is sweep else 200 for module, event in events.items()
    }
    assert (json.loads(answers["firstleg"]["body"])["code"], answers["firstleg"]["isBase64Encoded"]) == ("200", False)
    assert [b64decode(answers[module]["body"])[:2] for module in ("finance", "shore")] == [b"PK", b"TL"]


def invoked(handler, event, variables, code):
    """Plays Lambda's Runtime API for one event."""
    events, results = queue.Queue(), queue.Queue()
    events.put(event)

    def runtime_api(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if request.command == "POST":
            results.put((request.path, json.loads(body)))
        elif not events.empty():
            content = json.dumps(events.get()).encode()
            request.send_response(200)
            request.send_header("Lambda-Runtime-Aws-Request-Id", "request-1")
            request.send_header("Lambda-Runtime-Deadline-Ms", str(int(time.time() + 60) * 1000))
            request.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:us-east-1:0:function:f")
            request.send_header("Content-Type", "application/json")
            request.send_header("Content-Length", str(len(content)))
            request.end_headers()
            request.wfile.write(content)

    with loopback_server(runtime_api) as url:
        own = {"AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://"), "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512"}
        command = [sys.executable, "-S", "-m", "awslambdaric", handler]
        log = subprocess.run(command, cwd=code, env=variables | own, capture_output=True, text=True, timeout=120).stdout
    path, result = results.get_nowait()
    assert (path.rpartition("/")[2], '"level":"ERROR"' in log) == ("response", False), (result, log)
    return result
