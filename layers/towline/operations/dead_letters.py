"""Keeps a dead-letter queue in step with the cases, so that its alarm means open work and nothing else."""

from collections import defaultdict
from collections.abc import Mapping

from towline.aws.queue import Message, Queue
from towline.cases.service import Desk
from towline.clock import Clock
from towline.jobs.messages import read_message

READ_SECONDS = 12
HIDE_SECONDS = 30


def tidy(queue: Queue, desks: Mapping[str, Desk], clock: Clock) -> None:
    """SQS cannot delete by ID, so this reads the queue. Reading hides messages from the alarm, so it happens only
    where the queue and the cases disagree. The first desk takes messages that name no owner."""
    depth = queue.depth()
    if not depth or depth == sum(desk.backlog().dead_letter_cases for desk in desks.values()):
        return
    stop, kept = clock.after(READ_SECONDS), dict[str, Message]()
    try:
        while depth > 0 and clock.now() < stop and (messages := queue.receive(HIDE_SECONDS)):
            depth -= len(messages)
            by_owner = defaultdict(list)
            for message in messages:
                content = read_message(message.body)
                by_owner[content.owner if content and content.owner in desks else next(iter(desks))].append(message)
            for owner, some in by_owner.items():
                cases = desks[owner].open_cases_behind([message.body for message in some])
                for message, case_id in zip(some, cases, strict=True):
                    if case_id and kept.get(case_id, message).id == message.id:
                        kept[case_id] = message
            needed = {message.id for message in kept.values()}
            queue.delete(message for message in messages if message.id not in needed)
    finally:
        queue.hide((message, 0) for message in kept.values())
