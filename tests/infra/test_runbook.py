"""The runbook's script, run as it is printed."""

import re
from pathlib import Path
from textwrap import dedent

import boto3
from moto import mock_aws

RUNBOOK = Path(__file__).parents[2] / "docs" / "runbook.md"


def table_of(name, items):
    table = boto3.resource("dynamodb").create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in ("pk", "sk")],
        BillingMode="PAY_PER_REQUEST",
    )
    for pk, value in items.items():
        table.put_item(Item={"pk": pk, "sk": "-", "value": value})
    return table


@mock_aws
def test_restore_script_makes_the_live_table_equal_to_the_restored_one():
    earlier = {"changed": b"old"} | {f"lost{number}": bytes(300_000) for number in range(5)}  # more than one page
    table_of("RESTORED", earlier)
    live = table_of("LIVE", {"changed": b"new", "added": b"later"})
    (script,) = re.findall(r"(?s)```python\n(.*?)```", RUNBOOK.read_text())
    names = {}
    exec(dedent(script), names)
    assert {item["pk"]: item["value"].value for item in names["items"](live)} == earlier
