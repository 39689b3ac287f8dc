"""Answers the real AWS clients from memory, just before a request would be sent, and meters what AWS would charge.

Everything on the client's side of the socket runs and is timed. The time spent answering is kept apart.
"""

import io
import json
import math
import re
import time
from base64 import b64decode
from collections import Counter, defaultdict
from types import SimpleNamespace

from botocore.awsrequest import AWSResponse
from botocore.httpsession import URLLib3Session

CONTEXT = SimpleNamespace(
    function_name="f",
    memory_limit_in_mb=1024,
    invoked_function_arn="arn",
    aws_request_id="1",
    get_remaining_time_in_millis=lambda: 29_000,
)


def _size(value):
    [(kind, content)] = value.items()
    if kind in ("M", "L"):
        members = content.items() if kind == "M" else (("", each) for each in content)
        return 3 + sum(len(name.encode()) + 1 + _size(each) for name, each in members)
    return {
        "S": lambda: len(content.encode()),
        "B": lambda: len(b64decode(content)),
        "N": lambda: len(content) // 2 + 1,
    }.get(kind, lambda: 1)()


def _units(item, unit_bytes):
    return math.ceil(max(_size({"M": item or {}}) - 3 - len(item or {}), 1) / unit_bytes)


class _Body(io.BytesIO):
    def stream(self, **_):
        yield self.getvalue()


class CannedAws:
    def __init__(self):
        self.tables, self.functions = defaultdict(dict), {}
        self.reset()
        URLLib3Session.send = lambda _, request: self._answer(request)

    def reset(self):
        self.calls, self.units, self.own_seconds, self.inserted = [], Counter(), 0, []

    def _answer(self, request):
        target = request.headers.get("X-Amz-Target", "Invoke")
        operation = (target if isinstance(target, str) else target.decode()).rpartition(".")[2]
        self.calls.append(operation)
        if operation == "Invoke":
            status, reply = 200, self.functions[request.url.split("/")[-2]](json.loads(request.body), CONTEXT)
            body = json.dumps(reply).encode()
        else:
            started = time.process_time()
            status, reply = getattr(self, f"_{operation}")(json.loads(request.body))
            body = json.dumps(reply).encode()
            self.own_seconds += time.process_time() - started
        return AWSResponse(request.url, status, {"content-length": str(len(body))}, _Body(body))

    def _stored(self, table, key):
        return self.tables[table].get(_key(key))

    def _read(self, table, key):
        self.units["read"] += _units(item := self._stored(table, key), 4096)
        return item

    def _write(self, request, factor):
        table, new = request["TableName"], request.get("Item")
        old = self._stored(table, new or request["Key"])
        if "UpdateExpression" in request:
            new = _updated(old or request["Key"], request)
        self.units["write"] += factor * max(_units(old, 1024), _units(new, 1024))
        places = {(item["shelf"]["S"], item["place"]["S"]): item for item in (old, new) if item and "shelf" in item}
        self.units["write"] += sum(_units(item, 1024) for item in places.values())
        self.tables[table][_key(new)] = new
        self.inserted += [new] * (old is None)

    def _GetSecretValue(self, request):
        self.calls.pop()  # cached for a minute or more, by both
        return 200, {"SecretString": '{"token": "benchmark"}'}

    def _GetItem(self, request):
        item = self._read(request["TableName"], request["Key"])
        return 200, {"Item": item} if item else {}

    def _BatchGetItem(self, request):
        [(table, asked)] = request["RequestItems"].items()
        return 200, {"Responses": {table: [item for key in asked["Keys"] if (item := self._read(table, key))]}}

    def _PutItem(self, request):
        old = self._stored(request["TableName"], request["Item"])
        if old and "attribute_not_exists" in request.get("ConditionExpression", ""):
            self.units["write"] += 1  # a write that fails its condition is charged too
            return 400, {"__type": "ConditionalCheckFailedException", "Item": old}
        return 200, self._write(request, 1) or {}

    def _BatchWriteItem(self, request):
        [(table, puts)] = request["RequestItems"].items()
        for put in puts:
            self._write({"TableName": table} | put["PutRequest"], 1)
        return 200, {"UnprocessedItems": {}}

    def _UpdateItem(self, request):
        return 200, self._write(request, 1) or {}

    def _TransactWriteItems(self, request):
        for action in request["TransactItems"]:
            if check := action.get("ConditionCheck"):  # it is charged as a write
                self.units["write"] += 2 * _units(self._stored(check["TableName"], check["Key"]), 1024)
            else:
                self._write(*action.values(), 2)
        return 200, {}


def _key(item):
    return item["id"]["S"] if "pk" not in item else (item["pk"]["S"], item["sk"]["S"])


def _updated(item, request):
    names, values = request.get("ExpressionAttributeNames", {}), request["ExpressionAttributeValues"]
    sets, _, removes = request["UpdateExpression"].partition("REMOVE")
    changed = item | {names.get(name, name): values[value] for name, value in re.findall(r"(#?\w+) = (:\w+)", sets)}
    return {name: value for name, value in changed.items() if name not in re.findall(r"\w+", removes)}
