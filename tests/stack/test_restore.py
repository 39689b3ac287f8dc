"""`towline restore` and `towline backup`, on the local stack."""

import json
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import batched, count, groupby
from pathlib import Path
from pkgutil import walk_packages

import pytest
from botocore import xform_name

import towline as library
from tests.aws.test_requests import faults
from tests.stack.restoring import Killed, Operator, client_of, denied, interrupted, limits
from tests.support.fees import publish, statuses
from tests.support.refusals import refused
from tests.support.stack import TOWLINE, towline
from towline.audit.store import BOOKMARK, UNJOURNALED
from towline.budgets import WORKER_SECONDS
from towline.errors import Unauthenticated, Unavailable
from towline.store.records import KINDS, Key, shards
from towline_cli.api import Api
from towline_cli.checks import until
from towline_infra.local.stack import LocalStack
from towline_infra.restore import backups
from towline_infra.restore.differences import compare
from towline_infra.restore.earlier import OWN_KINDS, Earlier
from towline_infra.restore.procedure import Procedure
from towline_infra.restore.progress import Overtaken, last_restore
from towline_infra.restore.switches import Switches

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/restores.md").read_text()
NUMBERS = count()
MARK = {"t": {"S": "mark"}, "v": {"N": "1"}, "d": {"S": "{}"}}
MARKS = 250  # several transactions


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def stack(home):
    with LocalStack(home / ".towline", 0) as running:
        running.api = Api(running.url, running.admin_token)
        publish(running.api, "first")
        until("the fee", lambda: statuses(running.api, "first"))
        yield running


def mark(stack, numbers, value):
    """Items that no function touches. A value of None deletes them."""
    for part in batched(numbers, 25):
        keys = [Key(f"mark#{number}").attributes() for number in part]
        writes = [
            {"PutRequest": {"Item": key | MARK | {"value": {"S": value}}}} if value else {"DeleteRequest": {"Key": key}}
            for key in keys
        ]
        dynamodb(stack).batch_write_item(RequestItems={stack.resources["FinanceTable"]: writes})


def dynamodb(stack):
    return client_of(stack, "dynamodb")


def marks(stack):
    pages = dynamodb(stack).get_paginator("scan").paginate(TableName=stack.resources["FinanceTable"])
    return {int(each["pk"]["S"][5:]): each["value"]["S"] for page in pages for each in page["Items"] if "value" in each}


def back_up(stack, table="finance"):
    backups.create(Operator(stack).deployed(), table, name := f"backup-{next(NUMBERS)}")
    return name


def copy_of(stack, table, backup=None):
    arn = backups.find(Operator(stack).deployed(), table, backup or back_up(stack, table))
    dynamodb(stack).restore_table_from_backup(TargetTableName=(name := f"copy-{next(NUMBERS)}"), BackupArn=arn)
    return name


def tables(stack):
    return set(dynamodb(stack).list_tables()["TableNames"])


EARLIER = dict.fromkeys(range(MARKS), "earlier")
LATER = {0: "earlier"} | dict.fromkeys(range(3, MARKS + 5), "later")


def diverge(stack):
    """Gives the arguments of a restore that takes the marks from LATER back to EARLIER."""
    mark(stack, range(MARKS + 5), None)
    mark(stack, EARLIER, "earlier")
    name = back_up(stack)
    mark(stack, [1, 2], None)
    mark(stack, range(3, MARKS + 5), "later")
    return "finance", "--backup", name, "--yes"


@pytest.fixture
def command(stack):
    before = tables(stack)
    yield diverge(stack)
    assert limits(stack) == {}
    for name in tables(stack) - before:
        dynamodb(stack).delete_table(TableName=name)


def at_a_write(operator, action):
    """Runs `action` in place of each write to the live table but the first."""
    writes = count()

    def hook(call, request):
        fenced = "ConditionCheck" in request["TransactItems"][0]
        return action(call, request) if fenced and next(writes) else call()

    operator.hooks["TransactWriteItems"] = hook
    return operator


def test_the_drill_works_as_it_is_printed(stack, home):
    shutil.copytree(ROOT / "events", home / "events")
    (drill,) = re.findall(r"(?s)## The drill.*?```sh\n(.*?)```", PAGE)
    settle = """sleep() { until towline status --json | grep -q '"pending":0'; do :; done; }\n"""
    path = {"PATH": f"{TOWLINE.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-uc", settle + drill], cwd=home, env=os.environ | path, capture_output=True)
    printed = (done.stdout + done.stderr).decode()
    assert done.returncode == 0 and "Error" not in printed, printed
    assert re.search(r"head +deleted +1 +fee#INBOUND#902", printed), printed
    assert statuses(stack.api, "901") == statuses(stack.api, "902") == {1: "AVAILABLE"}
    assert not [name for name in tables(stack) if "restored" in name]


def test_it_shows_what_would_change_and_changes_nothing_unasked(stack, command):
    plan = Operator(stack).restore(*command, "--dry-run", "--json")
    rows = {row["effect"]: row for row in plan["changes"] if row["kind"] == "mark"}
    assert {effect: row["count"] for effect, row in rows.items()} == {"added": 2, "changed": MARKS - 3, "deleted": 5}
    assert rows["added"]["examples"] == [{"pk": "mark#1", "sk": "-"}, {"pk": "mark#2", "sk": "-"}]
    for answer in ("n\n", ""):
        assert plan["madeTable"] in Operator(stack).restore(*command[:-1], stdin=answer, code=1)
    assert marks(stack) == LATER


def test_it_writes_only_what_differs_and_can_be_undone(stack, command):
    operator = Operator(stack)
    done = operator.finish(*command)
    assert marks(stack) == EARLIER
    sent = [each["TransactItems"] for _, operation, each in operator.calls if operation == "TransactWriteItems"]
    written = [next(iter(action.values())) for each in sent if "ConditionCheck" in each[0] for action in each[1:]]
    keys = {Key.of(each.get("Item") or each["Key"]) for each in written}
    assert Key("mark#3") in keys and not keys & {Key("mark#0"), BOOKMARK}
    assert len(written) == done["added"] + done["changed"] + done["deleted"]
    Operator(stack).finish("FinanceTable", "--backup", done["backup"], "--yes")
    assert marks(stack) == LATER


def test_a_table_that_the_user_names_is_kept(stack, command):
    copy = copy_of(stack, "finance", command[2])
    Operator(stack).finish("finance", "--from", copy, "--yes")
    assert (marks(stack), copy in tables(stack)) == (EARLIER, True)


@pytest.mark.parametrize(("table", "code", "said"), [("vessel", 1, "is empty"), ("firstleg", 0, "No item of")])
def test_a_backup_that_is_empty_or_no_different_pauses_nothing_and_leaves_no_table(stack, table, code, said):
    live, before = Operator(stack).deployed().table(table), tables(stack)
    until("the journal", lambda: not any(live.index_items(shards(UNJOURNALED))))
    operator = Operator(stack)
    assert said in operator.restore(table, "--backup", back_up(stack, table), "--yes", code=code)
    assert tables(stack) == before and "DisableRule" not in [operation for _, operation, _ in operator.calls]


def test_slips_are_refused(stack, command):
    for name, keys in (("empty", ("pk", "sk")), ("foreign", ("id", "sk"))):
        dynamodb(stack).create_table(
            TableName=name,
            KeySchema=[{"AttributeName": keys[0], "KeyType": "HASH"}, {"AttributeName": keys[1], "KeyType": "RANGE"}],
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
            BillingMode="PAY_PER_REQUEST",
        )
    for option, value, code, cause in [
        ("--from", stack.resources["FinanceTable"], 1, "is a live table"),
        ("--from", stack.resources["VesselTable"], 1, "is a live table"),
        ("--from", copy_of(stack, "firstleg"), 1, "it holds items of firstleg"),
        ("--from", "empty", 1, "is empty"),
        ("--from", "foreign", 1, "its keys are not"),
        ("--from", "absent", 1, "There is no table absent"),
        ("--backup", back_up(stack, "firstleg"), 1, f"Its newest are: {command[2]}"),
        ("--to", "2999-01-01T00:00Z", 1, "is in the future"),
        ("--to", "2020-01-01T00:00Z", 1, "has no point-in-time recovery"),
        ("--to", "2020-01-01T00:00", 2, "must be a time with"),
        ("--env", "local", 2, "one of --to, --backup and --from"),
    ]:
        assert cause in Operator(stack).restore("finance", option, value, "--yes", code=code)
    assert "must be one of" in Operator(stack).restore("fees", *command[1:], code=2)
    assert marks(stack) == LATER


def test_each_kind_of_item_is_known_as_one_tables_own_or_as_shared():
    for module in walk_packages(library.__path__, "towline."):
        import_module(module.name)
    shared = ("towline.audit", "towline.cases", "towline.store")
    modules = {kind: model.__module__ for kind, model in KINDS.items() if model.__module__.startswith("towline.")}
    own = [kind for kind, module in modules.items() if not module.startswith(shared)]
    assert sorted(own) == sorted(" ".join(OWN_KINDS.values()).split())


@pytest.mark.parametrize(
    ("operation", "number"),
    [
        ("RestoreTableFromBackup", 1),
        ("TransactWriteItems", 1),
        ("UpdateEventSourceMapping", 2),
        ("PutFunctionConcurrency", 4),
        ("CreateBackup", 1),
        ("TransactWriteItems", 3),
        ("DeleteFunctionConcurrency", 2),
        ("Invoke", 1),
        ("EnableRule", 1),
        ("DeleteTable", 1),
    ],
)
def test_the_same_command_finishes_a_killed_one(stack, command, operation, number):
    operator, before = Operator(stack), tables(stack)
    with pytest.raises(Killed):
        operator.at(operation, number, operator.die).restore(*command)
    done = Operator(stack).finish(*command)
    assert (marks(stack), tables(stack)) == (EARLIER, before)
    plan = Operator(stack).restore("finance", "--backup", done["backup"], "--dry-run", "--json")
    assert sum(row["count"] for row in plan["changes"] if row["kind"] == "mark") == MARKS + 4


def test_what_is_written_once_the_api_runs_is_not_restored_away(stack, command):
    operator = Operator(stack)
    with pytest.raises(Killed):
        operator.at("EnableRule", 1, operator.die).restore(*command)
    mark(stack, [0], "afterwards")
    Operator(stack).finish(*command)
    assert marks(stack) == EARLIER | {0: "afterwards"}


@pytest.mark.parametrize(("operation", "fault"), [("PutFunctionConcurrency", denied), ("CreateBackup", interrupted)])
def test_a_failure_before_any_write_puts_the_stack_back(stack, command, operation, fault):
    assert "as they were" in Operator(stack, {operation: fault}).restore(*command, code=1)
    assert (marks(stack), limits(stack)) == (LATER, {})
    stack.api.get("/ops/v1/status")


@pytest.mark.parametrize("fault", [denied, interrupted])
def test_a_failure_midway_says_that_the_stack_is_paused_and_only_its_two_commands_go_on(stack, command, fault):
    said = at_a_write(Operator(stack), fault).restore(*command, "--json", code=1)["message"]
    assert "PAUSED" in said and marks(stack) not in (EARLIER, LATER)
    with refused("UNAVAILABLE", "has paused the stack"):
        stack.api.get("/ops/v1/status")
    with pytest.raises(Unavailable):
        stack.api.get("/ops/v1/status")
    finish, undo = re.findall(r"`towline restore (.*?)`", said)
    for table in ("finance", "firstleg"):
        assert finish in Operator(stack).restore(table, "--backup", back_up(stack, table), "--yes", code=1)
    way, result = (finish, EARLIER) if fault is denied else (undo, LATER)
    Operator(stack).finish(*way.split(), "--yes")
    assert marks(stack) == result
    assert not [name for name in tables(stack) if "restored" in name]


def test_a_restore_whose_source_has_gone_lets_go_of_the_stack(stack, command):
    operator, copy = Operator(stack), copy_of(stack, "finance", command[2])
    with pytest.raises(Killed):
        operator.at("PutFunctionConcurrency", 2, operator.die).restore("finance", "--from", copy, "--yes")
    dynamodb(stack).delete_table(TableName=copy)
    assert "There is no table" in Operator(stack).restore("finance", "--from", copy, "--yes", code=1)


@pytest.mark.parametrize("operation", ["PutFunctionConcurrency", "TransactWriteItems"])
def test_a_run_that_stalls_while_another_finishes_harms_nothing(stack, home, command, operation):
    def stall(call, _):
        assert towline("restore", *command, "--json", cwd=home, code=1)["restored"]
        mark(stack, EARLIER, "afterwards")
        return call()

    assert "Another run" in Operator(stack).at(operation, 2, stall).restore(*command, code=1)
    assert marks(stack) == dict.fromkeys(EARLIER, "afterwards")


def test_an_answer_to_a_preview_that_another_restore_has_outdated_is_refused(stack, command):
    slow = Procedure(Operator(stack).deployed(), "finance", Earlier(option="--backup", value=back_up(stack)), "", print)
    slow.preview(lambda _: None)
    Operator(stack).finish(*command)
    with pytest.raises(Overtaken):
        slow.begin()


def test_a_function_that_is_started_meanwhile_is_noticed(stack, command):
    name = Switches(Operator(stack).deployed()).function_names["finance"]
    lambda_ = stack.aws("lambda")

    def start(call, _):
        lambda_.delete_function_concurrency(FunctionName=name)
        return call()

    assert "Someone started FinanceFinanceFunction" in at_a_write(Operator(stack), start).restore(*command, code=1)
    Operator(stack).finish(*command)


def test_a_reserved_concurrency_is_put_back_but_a_pause_by_hand_is_lifted(stack, command):
    names, lambda_ = Switches(Operator(stack).deployed()).function_names, stack.aws("lambda")
    for module, limit in (("erp", 7), ("shore", 0)):
        lambda_.put_function_concurrency(FunctionName=names[module], ReservedConcurrentExecutions=limit)
    Operator(stack, {"CreateBackup": denied}).restore(*command, code=1)
    assert sorted(limits(stack).values()) == [0, 7]
    Operator(stack).finish(*command)
    assert list(limits(stack).values()) == [7]
    lambda_.delete_function_concurrency(FunctionName=names["erp"])


def test_a_comparison_reads_no_further_ahead_than_its_writes(stack, command, monkeypatch):
    monkeypatch.setattr("towline_infra.restore.differences.PAGE_ITEMS", 5)
    operator = Operator(stack)
    live = operator.deployed().table("finance")
    earlier = type(live)(live.client, copy_of(stack, "finance", command[2]), live.clock)
    with pytest.raises(KeyboardInterrupt):
        compare(live, earlier, lambda _: None, interrupted)
    assert 0 < sum(operation == "Scan" for _, operation, _ in operator.calls) < MARKS / 5 / 2


class Aws:
    """What the emulator lacks: point-in-time recovery, and changes that take a while."""

    def __init__(self, stack, backup):
        self.time = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
        self.arn, self.client = backups.find(Operator(stack).deployed(), "finance", backup), dynamodb(stack)
        self.changing = set()
        hooks = {
            "DescribeContinuousBackups": self.window,
            "RestoreTableToPointInTime": self.restore,
            "DescribeTable": self.table,
            "UpdateEventSourceMapping": self.update,
            "GetEventSourceMapping": self.mapping,
        }
        self.operator = Operator(stack, hooks, on_aws=True)

    def window(self, *_):
        recovery = {
            "PointInTimeRecoveryStatus": "ENABLED",
            "EarliestRestorableDateTime": self.time - timedelta(days=1),
            "LatestRestorableDateTime": self.time + timedelta(minutes=55),
        }
        return {"ContinuousBackupsDescription": {"PointInTimeRecoveryDescription": recovery}}

    def restore(self, _, request):
        assert request["RestoreDateTime"] == self.time
        self.changing.add(request["TargetTableName"])
        made = self.client.restore_table_from_backup(TargetTableName=request["TargetTableName"], BackupArn=self.arn)
        self.client.get_waiter("table_exists").wait(TableName=request["TargetTableName"], WaiterConfig={"Delay": 0.1})
        return made

    def table(self, call, request):
        return {"Table": call()["Table"] | self._once(request["TableName"], {"TableStatus": "CREATING"})}

    def update(self, call, request):
        self.changing.add(request["UUID"])
        return call()

    def mapping(self, call, request):
        return call() | self._once(request["UUID"], {"State": "Updating"})

    def _once(self, name, state):
        changing = name in self.changing
        self.changing.discard(name)
        return state if changing else {}


def test_a_time_outside_the_window_is_refused_with_the_window(stack, command):
    aws = Aws(stack, command[2])
    for time in (aws.time - timedelta(days=2), aws.time + timedelta(minutes=58)):
        assert "only to a time from" in aws.operator.restore("finance", "--to", time.isoformat(), code=1)


def test_a_point_in_time_is_restored_in_order_with_requests_that_aws_takes_and_the_page_permits(stack, command):
    aws = Aws(stack, command[2])
    aws.operator.restore("finance", "--to", aws.time.isoformat(), "--dry-run")
    aws.operator.finish("finance", "--to", f"{aws.time + timedelta(hours=8):%Y-%m-%dT%H:%M:%S}+08:00", "--yes")
    assert marks(stack) == EARLIER
    calls = aws.operator.calls

    def step(operation, request):
        if operation == "Sleep":
            return "long wait" if request["seconds"] >= WORKER_SECONDS else "wait"
        if operation == "TransactWriteItems":
            return "write" if "ConditionCheck" in request["TransactItems"][0] else None
        if operation == "PutItem":
            return "rewind" if Key.of(request["Item"]) == BOOKMARK else None
        return (
            operation if re.match("Restore|Create|Delete|Invoke|PutFunction|Update|Disable|Enable", operation) else None
        )

    steps = [name for name, _ in groupby(filter(None, (step(*call[1:]) for call in calls)))]
    assert steps == [
        *("RestoreTableToPointInTime", "DisableRule", "UpdateEventSourceMapping", "wait", "PutFunctionConcurrency"),
        *("long wait", "CreateBackup", "long wait", "rewind", "write"),
        *("DeleteFunctionConcurrency", "Invoke", "DeleteFunctionConcurrency"),
        *("EnableRule", "UpdateEventSourceMapping", "wait", "DeleteTable"),
    ]
    started = [each for _, operation, each in calls if operation in ("DeleteFunctionConcurrency", "Invoke")]
    modules = {name: module for module, name in Switches(Operator(stack).deployed()).function_names.items()}
    order = [modules[each["FunctionName"]] for each in started]
    assert (order[5], set(order[6:])) == ("finance_worker", {"firstleg", "finance", "shore", "erp", "operations"})

    actions = {"TransactWriteItems": "ConditionCheckItem", "Invoke": "InvokeFunction"}
    for service in {service for service, _, _ in calls} - {"clock"}:
        made = [(operation, request) for each, operation, request in calls if each == service]
        assert faults(service, [(xform_name(operation), request) for operation, request in made]) == set()
        assert {name for name, _ in made if f"`{service}:{actions.get(name, name)}`" not in PAGE} == set()


def test_a_deployed_stack_is_that_of_the_last_login_and_no_other(stack, home, tmp_path):
    aws = json.loads((home / ".towline/aws.json").read_text())
    user = {
        "XDG_CONFIG_HOME": str(tmp_path),
        "AWS_ENDPOINT_URL": aws["endpoint"],
        "AWS_ACCESS_KEY_ID": aws["access_key"],
        "AWS_SECRET_ACCESS_KEY": aws["secret_key"],
        "NO_PROXY": "127.0.0.1",
    }

    def backup(*arguments, code=0, **more):
        return towline("backup", "fleet", *arguments, code=code, cwd=tmp_path, env=user | more)

    assert "No stack is known" in backup(code=1)
    towline("login", "--env", "local", "--region", "us-east-1", cwd=tmp_path, env=user)
    assert "--backup once --env local --region us-east-1" in backup("--name", "once", AWS_DEFAULT_REGION="eu-west-1")
    assert "named once already" in backup("--name", "once", code=1)
    assert "TOWLINE_URL is neither" in backup(code=1, TOWLINE_URL=stack.url + "/elsewhere")
    login = tmp_path / "towline/login.json"
    login.write_text(json.dumps(json.loads(login.read_text()) | {"url": stack.url}))
    assert "not the one of the last login" in backup(code=1)
    (tmp_path / ".towline").mkdir()
    (tmp_path / ".towline/state.db").touch()
    assert "local stack is not running" in backup(code=3)
    for name in ("local.json", "aws.json"):  # as a kill leaves them
        shutil.copy(home / ".towline" / name, tmp_path / ".towline")
    assert "local stack is not running" in backup(code=3)


def test_a_local_stack_that_restarts_midway_stays_paused_says_so_and_can_finish(tmp_path, caplog):
    with LocalStack(tmp_path / ".towline", 0) as stack:
        command, operator = diverge(stack), Operator(stack)
        at_a_write(operator, denied).restore(*command, code=1)
    assert "not running" in towline("restore", *command, cwd=tmp_path, code=3)
    with LocalStack(tmp_path / ".towline", 0) as stack:
        assert f"PAUSED. To finish the restore, run `towline restore {' '.join(command[:-1])}`" in caplog.text
        towline("status", cwd=tmp_path, code=3)
        assert towline("restore", *command, "--json", cwd=tmp_path, code=1)["restored"]
        assert (marks(stack), limits(stack)) == (EARLIER, {})


def test_a_restore_of_access_reconciles_without_the_users_token_and_shows_every_open_case(stack, home):
    stack.api.post("/ops/v1/tokens", {"name": "earlier", "role": "operator"})
    name = back_up(stack, "access")
    token = stack.api.post("/ops/v1/tokens", {"name": "later", "role": "admin"})["token"]
    service = {"X-Internal-Service-Token": stack.service_token}
    stack.api.raw("POST", "/internal/finance/v1/fee-source-events", b'{"eventId": "malformed"}', service)
    (case,) = (each for each in stack.api.each("/ops/v1/cases", status="OPEN") if each["kind"] != "TABLE_RESTORED")

    user = {"TOWLINE_URL": stack.url, "TOWLINE_TOKEN": token}
    printed = towline("restore", "access", "--backup", name, "--yes", cwd=home, env=user, code=1)
    assert f"--code {case['code']}" in printed and "not everything is settled" in printed
    with pytest.raises(Unauthenticated):
        Api(stack.url, token).get("/ops/v1/status")
    assert last_restore(Operator(stack).deployed().table("access")).stage == "ENDED"
    towline("cases", "dismiss", case["caseId"], "--reason", "Only a test", cwd=home)
