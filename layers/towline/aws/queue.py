"""An SQS queue whose messages only point at records: the table is the truth."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any

from towline.aws.clients import retrying
from towline.clock import Clock
from towline.errors import TransientError

MAX_DELAY_SECONDS = 900
MAX_HIDDEN_SECONDS = 11 * 3600  # SQS allows 12 hours, counted from the receive
MAX_ENTRIES = 10
MAX_RECEIVES = 1000  # SQS allows no higher maxReceiveCount


@dataclass(frozen=True)
class Message:
    id: str
    handle: str
    body: str


def _whole_seconds(seconds: float, most: int) -> int:
    return min(max(math.ceil(seconds), 0), most)


class Queue:
    def __init__(self, client: Any, url: str, clock: Clock) -> None:
        self._client, self._url, self._clock = client, url, clock

    def send(self, messages: Sequence[tuple[str, float]]) -> None:
        """Sends each body after its delay. A message comes early where SQS cannot wait that long."""
        entries = [
            {"MessageBody": body, "DelaySeconds": _whole_seconds(delay, MAX_DELAY_SECONDS)} for body, delay in messages
        ]
        self._in_batches(self._client.send_message_batch, entries)

    def hide(self, messages: Iterable[tuple[Message, float]]) -> None:
        """Lets each received message come back after so many seconds."""
        entries = [
            {"ReceiptHandle": message.handle, "VisibilityTimeout": _whole_seconds(seconds, MAX_HIDDEN_SECONDS)}
            for message, seconds in messages
        ]
        self._in_batches(self._client.change_message_visibility_batch, entries)

    def delete(self, messages: Iterable[Message]) -> None:
        self._in_batches(self._client.delete_message_batch, [{"ReceiptHandle": each.handle} for each in messages])

    def receive(self, hide_seconds: int) -> list[Message]:
        request = {"MaxNumberOfMessages": MAX_ENTRIES, "VisibilityTimeout": hide_seconds, "WaitTimeSeconds": 1}
        reply = retrying(self._clock, partial(self._client.receive_message, QueueUrl=self._url, **request))
        return [Message(each["MessageId"], each["ReceiptHandle"], each["Body"]) for each in reply.get("Messages", [])]

    def depth(self) -> int:
        """Messages that wait, and those that someone is looking at."""
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        read = partial(self._client.get_queue_attributes, QueueUrl=self._url, AttributeNames=names)
        attributes = retrying(self._clock, read)["Attributes"]
        return sum(int(attributes[name]) for name in names)

    def _in_batches(self, operation: Any, entries: list[dict[str, Any]]) -> None:
        for part in batched(entries, MAX_ENTRIES):
            batch = {str(number): entry for number, entry in enumerate(part)}
            retrying(self._clock, partial(self._until_taken, operation, batch))

    def _until_taken(self, operation: Any, batch: dict[str, dict[str, Any]]) -> None:
        """A batch call fails entry by entry under HTTP 200. An expired handle is no failure: its message is back."""
        reply = operation(QueueUrl=self._url, Entries=[entry | {"Id": number} for number, entry in batch.items()])
        failed = {
            entry["Id"]
            for entry in reply.get("Failed", [])
            if not (entry.get("SenderFault") and "ReceiptHandle" in batch[entry["Id"]])
        }
        for number in batch.keys() - failed:
            del batch[number]
        if batch:
            raise TransientError(f"SQS refused {len(batch)} entries of a batch; try again.")
