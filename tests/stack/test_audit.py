from functools import partial

from tests.support.billing import issue, pool, settle
from tests.support.fees import adjust, publish, statuses
from tests.support.stack import local_stack, towline
from towline_cli.checks import until


def test_an_auditor_exports_the_audit_and_finds_an_entry_that_was_deleted(tmp_path):
    with local_stack(tmp_path / ".towline") as stack:
        event_id = publish(stack.api)
        token = stack.api.post("/ops/v1/tokens", {"name": "auditor", "role": "auditor"})["token"]
        run = partial(towline, cwd=tmp_path, env=stack.environment | {"TOWLINE_TOKEN": token})
        assert "Nothing was changed" in run("audit", "--verify")
        heads = run("audit", "--export", "audit.jsonl", "--json")["heads"]
        dynamodb, table = stack.aws("dynamodb"), stack.resources["FirstlegTable"]
        [entry] = (item for item in dynamodb.scan(TableName=table)["Items"] if item["t"]["S"] == "audit")
        dynamodb.delete_item(TableName=table, Key={name: entry[name] for name in ("pk", "sk")})
        assert event_id in run("audit", "--verify", code=1)
        assert "AUDIT_REMOVED" in towline("reconcile", cwd=tmp_path, code=1)
    assert run("audit", "--verify", "--file", "audit.jsonl", "--json")["heads"] == heads
    (file := tmp_path / "audit.jsonl").write_bytes(file.read_bytes().replace(b"600.00", b"60.00"))
    assert "firstleg" in run("audit", "--verify", "audit.jsonl", code=1)


def test_a_clerk_enters_a_bill_and_its_payment_again_after_a_restore(tmp_path):
    with local_stack(tmp_path / ".towline") as stack:
        run = partial(towline, cwd=tmp_path)
        publish(stack.api)
        until("the pool", lambda: pool(stack.api))
        run("backup", "finance", "--name", "before")
        issue(stack.api, ["INBOUND:789:1"])
        settle(stack.api, 600)
        adjust(stack.api, totalAmount="700")
        until("the adjustment", lambda: 2 in statuses(stack.api))
        assert "LOST" in run("restore", "finance", "--backup", "before", "--yes", code=1)
        assert [each["id"] for each in run("lost", "--json")["items"]] == ["B", "S"]
        assert "Enter the bill B first" in run("lost", "enter", "S", code=1)
        assert "Entered 2 again" in run("lost", "enter", "--all")
        assert "FIN-BILL-005" in run("bill", "reissue", "B", "--reason", "Adjusted", code=1)
        run("cases", "dismiss", "--kind", "TABLE_RESTORED", "--reason", "The clerks did nothing else")
        assert run("bill", "reissue", "B", "--reason", "Adjusted", "--json")["outstanding"] == "100.00"
        assert "No differences" in run("reconcile")
