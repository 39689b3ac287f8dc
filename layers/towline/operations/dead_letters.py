"""Keeps a dead-letter queue in step with the cases, so that its alarm means open work and nothing else."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from towline.aws.queue import Message, Queue
from towline.cases.messages import DeadLetter, read_message
from towline.clock import Clock
from towline.operations.owners import Cases

HIDE_SECONDS = 30


def tidy(queue: Queue, owners: Mapping[str, Cases], clock: Clock, deadline: datetime) -> None:
    """SQS cannot delete by ID, so this reads the queue. Reading hides messages from the alarm, so it happens only
    where the queue and the cases disagree. The first owner takes messages that name no owner."""
    depth = queue.depth()
    if (
        not depth
        or clock.now() >= deadline
        or depth == sum(owner.backlog().dead_letter_cases for owner in owners.values())
    ):
        return
    kept: dict[str, Message] = {}
    try:
        while depth > 0 and clock.now() < deadline and (messages := queue.receive(HIDE_SECONDS)):
            depth -= len(messages)
            by_owner = defaultdict(list)
            for message in messages:
                content = read_message(message.body)
                named = content.owner if isinstance(content, DeadLetter) else ""
                by_owner[named if named in owners else next(iter(owners))].append(message)
            for name, some in by_owner.items():
                cases = owners[name].open_cases_behind([message.body for message in some])
                for message, case_id in zip(some, cases, strict=True):
                    if case_id and kept.get(case_id, message).id == message.id:
                        kept[case_id] = message
            needed = {message.id for message in kept.values()}
            queue.delete(message for message in messages if message.id not in needed)
    finally:
        queue.hide((message, 0) for message in kept.values())
