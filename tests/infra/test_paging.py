"""The emulator's shortcut for large partitions gives the pages that DynamoDB would."""

import random

import pytest

from towline_infra.local.emulator import bare_emulator

CONDITIONS = {
    "": lambda key: True,
    " AND #sort = :a": lambda key: key == "b1",
    " AND #sort < :a": lambda key: key < "b1",
    " AND #sort <= :a": lambda key: key <= "b1",
    " AND #sort > :a": lambda key: key > "b1",
    " AND #sort >= :a": lambda key: key >= "b1",
    " AND begins_with(#sort, :a)": lambda key: key.startswith("b1"),
    " AND #sort BETWEEN :a AND :b": lambda key: "b1" <= key <= "中2",
}


def schema(group, sort):
    return [{"AttributeName": group, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]


@pytest.fixture(scope="module")
def table():
    """A client, and the items that are left after puts, moves and deletes made between reads."""
    with bare_emulator() as aws:
        client, items, dice = aws.client("dynamodb"), {}, random.Random(1)
        index = {"IndexName": "shelves", "KeySchema": schema("shelf", "place"), "Projection": {"ProjectionType": "ALL"}}
        client.create_table(
            TableName="items",
            KeySchema=schema("pk", "sk"),
            AttributeDefinitions=[{"AttributeName": n, "AttributeType": "S"} for n in ("pk", "sk", "shelf", "place")],
            GlobalSecondaryIndexes=[index],
            BillingMode="PAY_PER_REQUEST",
        )

        def word():
            return f"{dice.choice('abя中')}{dice.randrange(30)}"

        for step in range(600):
            key = {"pk": dice.choice("ppq"), "sk": word()}
            if dice.random() < 0.15:
                items.pop((key["pk"], key["sk"]), None)
                client.delete_item(TableName="items", Key=typed(key))
            else:
                shelved = {"shelf": dice.choice("pppq"), "place": word()} if dice.random() < 0.9 else {}
                items[key["pk"], key["sk"]] = key | shelved
                client.put_item(TableName="items", Item=typed(key | shelved))
            if step == 300:
                read(client, "scan")
                query(client, "pk", "sk", "")
                query(client, "shelf", "place", "", IndexName="shelves")
        yield client, list(items.values())


def typed(item):
    return {name: {"S": value} for name, value in item.items()}


def read(client, operation, **request):
    pages = client.get_paginator(operation).paginate(TableName="items", Limit=7, **request)
    return [{name: value["S"] for name, value in item.items()} for page in pages for item in page["Items"]]


def query(client, group, sort, condition, **request):
    expression = f"#group = :group{condition}"
    names, values = {"#group": group, "#sort": sort}, typed({":group": "p", ":a": "b1", ":b": "中2"})
    return read(
        client,
        "query",
        KeyConditionExpression=expression,
        ExpressionAttributeNames={name: value for name, value in names.items() if name in expression},
        ExpressionAttributeValues={name: value for name, value in values.items() if name in expression},
        **request,
    )


@pytest.mark.parametrize("forward", [True, False])
@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize(("group", "sort", "index"), [("pk", "sk", {}), ("shelf", "place", {"IndexName": "shelves"})])
def test_query_pages_hold_every_match_once_and_in_order(table, group, sort, index, condition, forward):
    client, items = table
    matches = [item for item in items if item.get(group) == "p" and CONDITIONS[condition](item[sort])]
    expected = sorted(matches, key=lambda item: (item[sort], item["pk"], item["sk"]), reverse=not forward)
    assert query(client, group, sort, condition, ScanIndexForward=forward, **index) == expected


def test_scan_pages_hold_every_item_once(table):
    client, items = table
    assert read(client, "scan") == sorted(items, key=lambda item: (item["pk"], item["sk"]))
