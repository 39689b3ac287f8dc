"""Stands in for every handler. It logs what invokes it, and does what its event asks."""

import base64
import json
import os
import time
from pathlib import Path

import boto3
from botocore.exceptions import ClientError


def handler(event, context):
    if "httpMethod" in event:
        return answer_request(event)
    if "do" in event:
        return globals()[event.pop("do")](**event)
    print("probe", json.dumps({"pid": os.getpid(), "at": time.time(), "event": event}))
    return {"batchItemFailures": [{"itemIdentifier": name} for name in map(failure, event.get("Records", ())) if name]}


def answer_request(event):
    if event["path"].endswith("/crash"):
        raise RuntimeError("as asked")
    if event["path"].endswith("/echo"):
        return {"statusCode": 200, "body": event["body"], "isBase64Encoded": event["isBase64Encoded"]}
    body = json.dumps({"module": __name__.split(".")[1], "event": event}).encode()
    return {"statusCode": 200, "body": base64.b64encode(body).decode(), "isBase64Encoded": True}


def failure(record):
    if "dynamodb" in record:
        gate = record["dynamodb"]["NewImage"].get("gate")
        if gate:
            wait_for(gate["S"])
        return "poison" in record["dynamodb"]["NewImage"] and record["dynamodb"]["SequenceNumber"]
    if record["body"].startswith("fail") and record["attributes"]["ApproximateReceiveCount"] == "1":
        handle = {"QueueUrl": os.environ["FIRSTLEG_QUEUE"], "ReceiptHandle": record["receiptHandle"]}
        boto3.client("sqs").change_message_visibility(**handle, VisibilityTimeout=1)
        return record["messageId"]
    return None


def wait_for(path):
    print("waiting for", path)
    while not Path(path).exists():
        time.sleep(0.02)


def call(service, operation, arguments):
    try:
        getattr(boto3.client(service), operation)(**arguments)
    except ClientError as error:
        return error.response["Error"]["Code"]
    return "done"


def say(line):
    print(line)


def environment():
    return dict(os.environ)


def die():
    os._exit(1)
