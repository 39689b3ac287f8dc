"""The AWS calls that Towline makes, in memory and on a virtual clock. It knows no business rule, and the store tests
hold it to the same behaviour as the two emulators."""

import bisect
import io
import itertools
import json
import math
import zlib
from collections import defaultdict, deque
from datetime import timedelta
from types import SimpleNamespace

from botocore.exceptions import ClientError


def aws_error(code, status=400, **more):
    return ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}, **more}, "Operation")


def cancelled(*reasons):
    return aws_error("TransactionCanceledException", CancellationReasons=[{"Code": code} for code in reasons])


def _key(item):
    return item["pk"]["S"], item["sk"]["S"]


def item_bytes(item):
    values = (next(iter(value.values())) for value in item.values())
    return sum(map(len, item)) + sum(len(value if isinstance(value, bytes) else value.encode()) for value in values)


STORAGE_PARTITIONS = 4


def _scan_position(key):
    """DynamoDB scans in order of a hash of the partition key."""
    return zlib.crc32(key[0].encode()), *key


class MemoryTable:
    def __init__(self, clock, lag):
        self.items, self.indexed, self.inserted = {}, {}, []
        self.order = defaultdict(list)  # (index or None, partition) -> sorted (sort value, key)
        self._clock, self._lag, self._keys, self._behind = clock, lag, [], defaultdict(deque)

    def keys_after(self, after, limit, segment, segments):
        """Sorts only after keys have gone, so that a page of a scan costs the same in any table."""
        if len(self._keys) != len(self.items):
            self._keys = sorted(self.items, key=_scan_position)
        first, past = ((2**32 * number // segments,) for number in (segment, segment + 1))
        start = bisect.bisect_right(self._keys, _scan_position(after) if after else first, key=_scan_position)
        return self._keys[start : min(start + limit, bisect.bisect_left(self._keys, past, key=_scan_position))]

    def _move(self, items, key, item, index, partition, sort):
        if old := items.pop(key, None):
            rows = self.order[index, old[partition]["S"]]
            del rows[bisect.bisect_left(rows, (old[sort]["S"], key))]
        if item and partition in item:
            items[key] = item
            bisect.insort(self.order[index, item[partition]["S"]], (item[sort]["S"], key))

    def set(self, key, item):
        if item and key not in self.items:
            self.inserted.append(item)
            if self._keys:
                bisect.insort(self._keys, key, key=_scan_position)
        elif not item and key in self.items:
            self._keys = []
        self._move(self.items, key, item, None, "pk", "sk")
        due = self._clock.instant + timedelta(seconds=self._lag())
        self._behind[_scan_position(key)[0] % STORAGE_PARTITIONS].append((due, key, item))

    def catch_up(self, wholly=False):
        """The index has its own copy of each item. Each storage partition feeds it in order, at its own pace."""
        for changes in self._behind.values():
            while changes and (wholly or changes[0][0] <= self._clock.instant):
                self._move(self.indexed, *changes.popleft()[1:], "shelves", "shelf", "place")

    def restore(self, items):
        for key in list(self.items):
            self.set(key, None)
        for key, item in items.items():
            self.set(key, item)
        self.catch_up(wholly=True)
        self.inserted.clear()


class MemoryDynamoDb:
    def __init__(self, clock):
        self.clock, self.tables, self.items_read = clock, {}, 0
        self.index_lag = lambda: 0  # seconds, for each write
        self.on_commit = lambda table, changes: None

    def create_table(self, TableName, **_):
        self.tables[TableName] = MemoryTable(self.clock, lambda: self.index_lag())

    def batch_get_item(self, RequestItems):
        [(name, request)] = RequestItems.items()
        keys = [_key(key) for key in request["Keys"]]
        if not 0 < len(set(keys)) == len(keys) <= 100:
            raise aws_error("ValidationException")
        self.items_read += len(keys)
        return {"Responses": {name: [self.tables[name].items[key] for key in keys if key in self.tables[name].items]}}

    def query(self, TableName, ExpressionAttributeValues, Limit, IndexName=None, ExclusiveStartKey=None, **options):
        table, values = self.tables[TableName], {name: value["S"] for name, value in ExpressionAttributeValues.items()}
        table.catch_up()
        rows = table.order.get((IndexName, values[":value"]), [])
        start = bisect.bisect_left(rows, values[":low"], key=lambda row: row[0])
        end = bisect.bisect_right(rows, values[":high"], key=lambda row: row[0])
        if options["ScanIndexForward"]:
            start = bisect.bisect_right(rows, ExclusiveStartKey) if ExclusiveStartKey else start
            page = rows[start : min(end, start + Limit)]
        else:
            end = bisect.bisect_left(rows, ExclusiveStartKey) if ExclusiveStartKey else end
            page = rows[max(start, end - Limit) : end][::-1]
        self.items_read += len(page)
        more = {"LastEvaluatedKey": page[-1]} if len(page) == Limit else {}
        return {"Items": [(table.indexed if IndexName else table.items)[key] for _, key in page], **more}

    def describe_table(self, TableName):
        return {"Table": {"ItemCount": len(self.tables[TableName].items)}}

    def scan(self, TableName, Limit, ExclusiveStartKey=None, Segment=0, TotalSegments=1, **_):
        table = self.tables[TableName]
        after = _key(ExclusiveStartKey) if ExclusiveStartKey else None
        page = [table.items[key] for key in table.keys_after(after, Limit, Segment, TotalSegments)]
        self.items_read += len(page)
        more = {"LastEvaluatedKey": {name: page[-1][name] for name in ("pk", "sk")}} if len(page) == Limit else {}
        return {"Items": page, **more}

    def put_item(self, **request):
        if self._write([request]) != ["None"]:
            raise aws_error("ConditionalCheckFailedException")

    delete_item = put_item

    def batch_write_item(self, RequestItems):
        [(name, writes)] = RequestItems.items()
        assert 0 < len(writes) <= 25
        self._write([each["PutRequest"] | {"TableName": name} for each in writes])
        return {}

    def transact_write_items(self, TransactItems, ClientRequestToken):
        """It forgets the token, as AWS does after ten minutes, so conditions alone must keep a repeat out."""
        requests = [
            request | {"check": kind == "ConditionCheck"} for one in TransactItems for kind, request in one.items()
        ]
        reasons = self._write(requests)
        if set(reasons) != {"None"}:
            raise cancelled(*reasons)

    def _write(self, requests):
        keys = [_key(request.get("Item") or request["Key"]) for request in requests]
        items = [request["Item"] for request in requests if "Item" in request]
        sizes = [item_bytes(item) for item in items]
        sort_keys = [item[name]["S"].encode() for item in items for name in ("sk", "place") if name in item]
        too_large = max(sizes, default=0) > 400 * 1024 or sum(sizes) > 4_000_000
        if not len(set(keys)) == len(keys) <= 100 or too_large or not all(0 < len(key) <= 1024 for key in sort_keys):
            raise aws_error("ValidationException")
        reasons = [
            "None" if self.holds(*pair) else "ConditionalCheckFailed" for pair in zip(requests, keys, strict=True)
        ]
        for request, key in zip(requests, keys, strict=True) if set(reasons) == {"None"} else ():
            if not request.get("check"):
                self.tables[request["TableName"]].set(key, request.get("Item"))
        if set(reasons) == {"None"}:
            changes = {key: each.get("Item") for each, key in zip(requests, keys, strict=True) if not each.get("check")}
            self.on_commit(requests[0]["TableName"], changes)
        return reasons

    def holds(self, request, key):
        stored = self.tables[request["TableName"]].items.get(key, {})
        match request.get("ConditionExpression"):
            case None:
                return True
            case "r = :read":
                return stored.get("r") == request["ExpressionAttributeValues"][":read"]
            case absent:
                return absent.removeprefix("attribute_not_exists(").removesuffix(")") not in stored


class MemorySqs:
    def __init__(self, clock):
        self.clock, self.queues, self._numbers = clock, defaultdict(dict), itertools.count(1)
        self.redrive = {}  # queue -> (its dead-letter queue, the receives after which a message moves there)

    def create_queue(self, QueueName, Attributes):
        if policy := json.loads(Attributes.get("RedrivePolicy", "null")):
            self.redrive[QueueName] = policy["deadLetterTargetArn"].rpartition(":")[2], policy["maxReceiveCount"]
        return {"QueueUrl": QueueName}

    def send_message_batch(self, QueueUrl, Entries):
        assert len(Entries) <= 10
        for entry in Entries:
            assert entry["DelaySeconds"] <= 900
            number, shows = str(next(self._numbers)), self.clock.after(entry["DelaySeconds"])
            message = {"MessageId": number, "ReceiptHandle": number, "Body": entry["MessageBody"], "shows": shows}
            self.queues[QueueUrl][number] = message | {"receives": 0}
        return {}

    def receive_message(self, QueueUrl, MaxNumberOfMessages, VisibilityTimeout, **_):
        now, (dead_letters, most) = self.clock.now(), self.redrive.get(QueueUrl, (None, math.inf))
        shown = [each for each in self.queues[QueueUrl].values() if each["shows"] <= now]
        for worn in (each for each in shown if each["receives"] >= most):
            self.queues[dead_letters][worn["MessageId"]] = self.queues[QueueUrl].pop(worn["MessageId"])
        shown = sorted((each for each in shown if each["receives"] < most), key=lambda each: each["shows"])
        for message in shown[:MaxNumberOfMessages]:
            message.update(shows=self.clock.after(VisibilityTimeout), receives=message["receives"] + 1)
            message["Attributes"] = {"ApproximateReceiveCount": str(message["receives"])}
        return {"Messages": shown[:MaxNumberOfMessages]}

    def change_message_visibility_batch(self, QueueUrl, Entries):
        for entry in Entries:
            self.queues[QueueUrl].get(entry["ReceiptHandle"], {})["shows"] = self.clock.after(
                entry["VisibilityTimeout"]
            )
        return {}

    def delete_message_batch(self, QueueUrl, Entries):
        for entry in Entries:
            self.queues[QueueUrl].pop(entry["ReceiptHandle"], None)
        return {}

    def get_queue_attributes(self, QueueUrl, AttributeNames):
        return {"Attributes": dict.fromkeys(AttributeNames, 0) | {AttributeNames[0]: len(self.queues[QueueUrl])}}


class MemoryS3:
    def __init__(self):
        self.objects = {}

    def create_bucket(self, Bucket):
        return {}

    def put_object(self, Bucket, Key, Body, IfNoneMatch=None, **_):
        if IfNoneMatch and (Bucket, Key) in self.objects:
            raise aws_error("PreconditionFailed", 412)
        self.objects[Bucket, Key] = bytes(Body)

    def list_objects_v2(self, Bucket, Prefix):
        return {
            "Contents": [
                {"Key": key} for bucket, key in sorted(self.objects) if bucket == Bucket and key.startswith(Prefix)
            ]
        }

    def delete_objects(self, Bucket, Delete):
        for each in Delete["Objects"]:
            self.objects.pop((Bucket, each["Key"]), None)

    def get_object(self, Bucket, Key, Range=None):
        if (Bucket, Key) not in self.objects:
            raise aws_error("NoSuchKey", 404)
        body = self.objects[Bucket, Key]
        if Range:
            first, last = map(int, Range.removeprefix("bytes=").split("-"))
            body = body[first : last + 1]
        return {"Body": io.BytesIO(body)}

    def generate_presigned_url(self, operation, Params, ExpiresIn):
        return f"http://127.0.0.1/s3/{Params['Bucket']}/{Params['Key']}"


class MemorySecrets:
    def __init__(self):
        self.values, self._versions = {}, defaultdict(dict)

    def create_secret(self, Name, SecretString):
        self.put_secret_value(Name, SecretString, "first")

    def put_secret_value(self, SecretId, SecretString, ClientRequestToken):
        if ClientRequestToken not in self._versions[SecretId]:
            self.values[SecretId] = self._versions[SecretId][ClientRequestToken] = SecretString
        elif self._versions[SecretId][ClientRequestToken] != SecretString:
            raise aws_error("ResourceExistsException")

    def get_secret_value(self, SecretId):
        return {"SecretString": self.values[SecretId], "VersionId": list(self._versions[SecretId])[-1]}


class MemoryCloudWatch:
    """A stack with no alarm and no data."""

    def get_paginator(self, operation):
        return SimpleNamespace(paginate=lambda **_: [])

    def get_metric_data(self, **_):
        return {"MetricDataResults": []}


def memory_clients(clock):
    return {
        "dynamodb": MemoryDynamoDb(clock),
        "sqs": MemorySqs(clock),
        "s3": MemoryS3(),
        "secretsmanager": MemorySecrets(),
    }
