"""The entry point that all background functions share: queue messages, sweeps, and calls from operations."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, cast

lazy from aws_lambda_powertools.utilities import batch

from towline import telemetry
from towline.aws import rpc
from towline.aws.clients import left_to_the_sweeper
from towline.aws.queue import MAX_RECEIVES, Message, Queue
from towline.budgets import WORKER_START_SECONDS
from towline.cases.messages import DeadLetter, RetryMessage, read_message
from towline.cases.service import CaseService
from towline.errors import Unavailable
from towline.jobs.runner import Runner
from towline.telemetry import logger

LAST_RECEIVE = MAX_RECEIVES - 100
"""A message this worn is dropped, before SQS takes it for a dead letter. The sweeper gives its job a new one."""

SqsRecord = dict[str, Any]


@dataclass(frozen=True)
class Worker:
    cases: CaseService
    runners: Sequence[Runner[Any]]
    served: Mapping[type, object] = field(default_factory=dict)
    """What operations may call, by interface."""
    peers: Mapping[str, Queue] = field(default_factory=dict)
    """The queues of owners with the same dead-letter queue, which is redriven as a whole."""
    routines: Sequence[Callable[[datetime], object]] = ()
    """What each sweep does before the jobs, each with its deadline."""

    def __call__(self, event: dict[str, Any], context: Any) -> Any:
        if "call" in event:
            return rpc.serve(self.served, event, self.cases.store.reporting_damage)
        if "sweep" in event:
            return self._sweep(restart=bool(event["sweep"].get("restart")))
        return self._consume(event["Records"])

    def _sweep(self, restart: bool) -> None:
        """Each part gets an equal share of the time that is left. One that fails holds up no other, and leaves out
        the heartbeat."""
        store, clock = self.cases.store, self.cases.store.table.clock
        parts: list[Callable[[datetime], object]] = [
            *self.routines,
            lambda deadline: store.send_owed_dead_letters(again=restart),
            *(partial(runner.sweep, restart) for runner in self.runners),
        ]
        end, all_worked = clock.after(WORKER_START_SECONDS), True
        for index, part in enumerate(parts):
            try:
                with store.reporting_damage():
                    part(clock.after(clock.until(end) / (len(parts) - index)))
            except Exception:
                logger.exception("a part of the sweep failed")
                all_worked = False
        if all_worked:
            telemetry.count(f"{store.owner.title()}Sweeps")

    def _consume(self, records: list[SqsRecord]) -> dict[str, Any]:
        deadline = self.cases.store.table.clock.after(WORKER_START_SECONDS)
        retries: dict[RetryMessage, SqsRecord] = {}
        others = []
        for record in records:
            if isinstance(message := read_message(record["body"]), RetryMessage):
                retries[message] = record
            else:
                others.append(record)
        again = [each for runner in self.runners for each in self._run(runner, retries, deadline)]
        failures = [{"itemIdentifier": each.id} for each in again]
        return {"batchItemFailures": failures + (self._one_by_one(others, deadline) if others else [])}

    def _run(self, runner: Runner[Any], records: Mapping[RetryMessage, SqsRecord], deadline: datetime) -> list[Message]:
        """Returns the messages that must come back. They back off by visibility: sending them again would stop
        at 15 minutes, and Lambda would take the chain for a loop."""
        schedule = runner.schedule
        later = []
        for message, due in runner.run_messages([m for m in records if m.schedule == schedule.name], deadline).items():
            record = records[message]
            if int(record.get("attributes", {}).get("ApproximateReceiveCount", 1)) < LAST_RECEIVE:
                later.append(
                    (Message(record["messageId"], record["receiptHandle"], record["body"]), schedule.clock.until(due))
                )
        if schedule.queue:
            with left_to_the_sweeper():
                schedule.queue.hide(later)
        return [message for message, _ in later]

    def _one_by_one(self, records: list[SqsRecord], deadline: datetime) -> list[Any]:
        """Dead letters that someone moved back, and messages that cannot be read."""

        def handle(record: Any) -> None:
            message = read_message(record.body)
            if not isinstance(message, DeadLetter):
                self.cases.store.report_bad_message(record.body)
            elif message.owner in self.peers:
                self.peers[message.owner].send([(record.body, 0)])
            elif self.cases.store.table.clock.now() < deadline:
                self.cases.redrive(message.case_id)
            else:
                raise Unavailable("No time is left for this dead letter; it comes back.")

        processor = batch.BatchProcessor(
            batch.EventType.SQS, raise_on_entire_batch_failure=False, logger=cast(logging.Logger, logger)
        )
        return batch.process_partial_response({"Records": records}, handle, processor)["batchItemFailures"]
