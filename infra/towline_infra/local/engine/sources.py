"""What invokes a function besides a caller: streams, queues and schedules."""

import asyncio
import json
import time
from typing import Any

from ministack.services import sqs

from towline_infra.local.engine.deployment import Resource
from towline_infra.local.engine.durable_tables import Stream
from towline_infra.local.engine.functions import Function
from towline_infra.local.engine.pauses import is_paused
from towline_infra.local.launch import REGION

QUEUE_POLL_SECONDS = 0.05
PAUSE_POLL_SECONDS = 0.05
STREAM_RETRY_SECONDS = 0.5
SCHEDULE_SECONDS = 2  # whatever the rule's own rate
RESTART_EVENT = json.dumps({"sweep": {"restart": True}})

Record = dict[str, Any]


async def follow_stream(stream: Stream, function: Function) -> None:
    """One shard: batches go in order, and one is repeated from its first failed record until its retries are spent."""
    mapping = stream.mapping.properties
    failures = 0
    while True:
        batch = await stream.read(int(mapping["BatchSize"]))
        await _unpaused(stream.mapping, function)
        names = [record["dynamodb"]["SequenceNumber"] for record in batch.values()]
        failed = await _deliver(function, mapping, list(batch.values()), names)
        done = min(map(names.index, failed), default=len(names))
        failures = failures + 1 if failed else 0
        if 0 <= int(mapping.get("MaximumRetryAttempts", -1)) < failures:
            done, failures = len(names), 0
        stream.forget(list(batch)[:done])
        if failures:
            await asyncio.sleep(STREAM_RETRY_SECONDS)


async def consume_queue(source: Resource, function: Function) -> None:
    mapping = source.properties
    queue = sqs._queue_by_arn(mapping["EventSourceArn"])
    room = asyncio.Semaphore(int(mapping["ScalingConfig"]["MaximumConcurrency"]))

    async def handle(records: list[Record]) -> None:
        failed = await _deliver(function, mapping, records, [record["messageId"] for record in records])
        handled = {record["receiptHandle"] for record in records if record["messageId"] not in failed}
        sqs._delete_messages_for_esm(queue["url"], handled)
        room.release()

    async with asyncio.TaskGroup() as batches:
        while True:
            await room.acquire()
            await _unpaused(source, function)
            while not (messages := _receive(queue, int(mapping["BatchSize"]))):
                await asyncio.sleep(QUEUE_POLL_SECONDS)
                await _unpaused(source, function)
            batches.create_task(handle([_record(message, mapping["EventSourceArn"]) for message in messages]))


async def keep_schedule(rule: Resource, function: Function, event: str, restarted: asyncio.Event) -> None:
    """Queues do not survive a start, so the first sweep is told to put back what they held."""

    async def fire(text: str) -> bool:
        await _unpaused(rule, function)
        return not (await function.invoke(text.encode())).failed

    while not await fire(RESTART_EVENT):
        await asyncio.sleep(SCHEDULE_SECONDS)
    restarted.set()
    while True:
        await asyncio.sleep(SCHEDULE_SECONDS)
        await fire(event)


async def _unpaused(source: Resource, function: Function) -> None:
    while is_paused(source) or function.paused:
        await asyncio.sleep(PAUSE_POLL_SECONDS)


async def _deliver(function: Function, mapping: dict[str, Any], records: list[Record], names: list[str]) -> set[str]:
    """Gives the names of the records that failed. As on Lambda, a reply that makes no sense fails them all."""
    outcome = await function.invoke(json.dumps({"Records": records}).encode())
    if outcome.failed:
        return set(names)
    if "ReportBatchItemFailures" not in mapping.get("FunctionResponseTypes", ()):
        return set()
    try:
        failures = (json.loads(outcome.payload) or {}).get("batchItemFailures") or ()
        failed = {failure["itemIdentifier"] for failure in failures}
    except KeyError, TypeError, AttributeError:
        return set(names)
    return failed if failed.issubset(names) else set(names)


def _receive(queue: dict[str, Any], most: int) -> list[dict[str, Any]]:
    now = time.time()
    if not any(message["visible_at"] <= now for message in queue["messages"]):
        return []
    return list(sqs._receive_messages_for_esm(queue["url"], most))


def _record(message: dict[str, Any], queue_arn: str) -> Record:
    return {
        "messageId": message["id"],
        "receiptHandle": message["receipt_handle"],
        "body": message["body"],
        "md5OfBody": message["md5_body"],
        "attributes": sqs._build_sys_attrs(message, ["All"]),
        "messageAttributes": {
            name: {field[0].lower() + field[1:]: value for field, value in attribute.items()}
            for name, attribute in message["message_attributes"].items()
        },
        "eventSource": "aws:sqs",
        "eventSourceARN": queue_arn,
        "awsRegion": REGION,
    }
