"""The entry point that all background functions share: queue messages, sweeps, and calls to the desk."""

from collections.abc import Mapping
from typing import Any

from towline import telemetry
from towline.aws.clients import left_to_the_sweeper
from towline.aws.queue import Message, Queue, messages_in
from towline.aws.rpc import serve
from towline.cases.service import Desk, Owner
from towline.jobs.messages import DeadLetter, RetryMessage, read_message


class Worker:
    def __init__(self, owner: Owner, desk: Desk, queue: Queue, peers: Mapping[str, Queue]) -> None:
        """`peers` are the queues of owners with the same dead-letter queue, which is redriven as a whole."""
        self._owner, self._desk, self._queue, self._peers = owner, desk, queue, peers

    def __call__(self, event: dict[str, Any], context: Any = None) -> Any:
        if "call" in event:
            return serve(Desk, self._desk, event)
        if "sweep" in event:
            return self.sweep(restart=bool(event["sweep"].get("restart")))
        return {"batchItemFailures": [{"itemIdentifier": each.id} for each in self.take(messages_in(event))]}

    def sweep(self, restart: bool = False) -> None:
        self._owner.cases.post_owed_letters(again=restart)
        self._owner.sweep(restart)
        telemetry.count(f"{self._owner.cases.owner.title()}Sweeps")

    def take(self, messages: list[Message]) -> list[Message]:
        """Returns the messages that must come back. They back off by visibility: sending them again would stop
        at 15 minutes, and Lambda would take the chain for a loop."""
        nudges: dict[RetryMessage, Message] = {}
        redriven = []
        for message in messages:
            content = read_message(message.body)
            if content and content.owner in self._peers:
                self._peers[content.owner].send([(message.body, 0)])
            elif isinstance(content, RetryMessage):
                nudges[content] = message
            elif isinstance(content, DeadLetter):
                redriven.append(content.case_id)
            else:
                self._owner.cases.unreadable_message(message.body)
        if redriven:
            self._desk.redrive(redriven)
        later = self._owner.retry(list(nudges))
        with left_to_the_sweeper():
            self._queue.hide((nudges[nudge], self._owner.cases.table.clock.until(due)) for nudge, due in later.items())
        return [nudges[nudge] for nudge in later]
