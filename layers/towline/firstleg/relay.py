"""The relay delivers outbox items: first from the stream, then from the retry queue, and the sweeper covers both."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import starmap
from typing import Any

from towline import telemetry
from towline.audit.entries import Attribution, audit
from towline.aws.clients import left_to_the_sweeper
from towline.aws.queue import Queue
from towline.batching import batched
from towline.cases.model import Case, Finding
from towline.cases.store import CaseStore
from towline.contract.delivery import MAX_BATCH_EVENTS
from towline.contract.logs import event_fields
from towline.errors import Unavailable
from towline.firstleg import outbox
from towline.firstleg.finance_client import FinanceClient
from towline.firstleg.outbox import WAITING, OutboxItem, Outcome, Try, outbox_key
from towline.jobs.backlog import QUEUE_GRACE_SECONDS, overdue
from towline.jobs.messages import TICKET_BYTES, RetryMessage
from towline.settings import Settings
from towline.store.table import readable
from towline.store.unit_of_work import UnitOfWork
from towline.telemetry import logger


class Relay:
    waiting_states: Sequence[str] = WAITING

    def __init__(self, cases: CaseStore, finance_client: FinanceClient, queue: Queue, settings: Settings) -> None:
        self.cases, self._table, self._clock = cases, cases.table, cases.table.clock
        self._finance_client, self._queue, self._settings = finance_client, queue, settings

    def stream(self, event: dict[str, Any]) -> dict[str, Any]:
        """First attempts. A failing event goes to the queue, so only a failing table makes the stream try again."""
        records = [record["dynamodb"] for record in event["Records"]]
        for part in batched(records, MAX_BATCH_EVENTS):
            images = [record["NewImage"] for record in part]
            try:
                items = readable(OutboxItem, images, self.cases.unreadable_item)
                self._nudge(self._attempt([Try(item, 1, self._ticket()) for item in items if item.status == "PENDING"]))
            except Unavailable:
                logger.exception("the stream will bring these records again")
                return {"batchItemFailures": [{"itemIdentifier": part[0]["SequenceNumber"]}]}
        return {"batchItemFailures": []}

    def retry(self, nudges: Sequence[RetryMessage]) -> dict[RetryMessage, datetime]:
        live = [item for item in self._read([nudge.subject for nudge in nudges]) if self._nudge_for(item) in nudges]
        now = self._clock.now()
        tries = self._claim(live, lambda item: self._nudge_for(item) in nudges and _due_by(item, now), renew=False)
        latest = {item.event_id: item for item in (*live, *self._attempt(tries))}
        return {nudge: item.due for item in latest.values() if item.due and (nudge := self._nudge_for(item)) in nudges}

    def sweep(self, restart: bool) -> None:
        states = [state for state in WAITING if state != "HELD" or not self._settings.rollout.hold_changes]
        due_by = None if restart else self._clock.after(-QUEUE_GRACE_SECONDS)
        for items in overdue(self._table, OutboxItem, states, due_by, MAX_BATCH_EVENTS, self.cases.unreadable_item):
            self._nudge(self._attempt(self._claim(items, lambda item: _due_by(item, due_by), renew=True)))

    def replay(self, cases: Sequence[Case], by: Attribution) -> None:
        for part in batched(cases, MAX_BATCH_EVENTS):
            items = self._read([case.subject for case in part])
            self._attempt([Try(item, item.attempts + 1, "") for item in items], by)

    def resend(self, event_ids: list[str], by: Attribution) -> None:
        """Whatever the outbox says, since Finance may have lost what it acknowledged."""
        items = self._read(event_ids)

        def record(work: UnitOfWork) -> None:
            for item in items:
                audit(work, item.event_id, "RESENT", by, tenant_id=item.tenant_id)

        self._table.change(record)
        self._nudge(self._attempt([Try(item, item.attempts + 1, self._ticket()) for item in items]))

    def abandon(self, nudge: RetryMessage) -> None:
        def give_up(work: UnitOfWork, key: Any) -> None:
            item = work.get(OutboxItem, key)
            if item and item.due and self._nudge_for(item) == nudge:
                self._hand_to_a_person(work, outbox.given_up(item))

        for item in self._read([nudge.subject]):
            self._table.change(partial(give_up, key=item.key), [item])

    def _read(self, event_ids: list[str]) -> list[OutboxItem]:
        keys = [outbox_key(event_id) for event_id in dict.fromkeys(event_ids)]
        found = self._table.items(keys)
        return list(readable(OutboxItem, (found[key] for key in keys if key in found), self.cases.unreadable_item))

    def _claim(self, items: list[OutboxItem], wanted: Callable[[OutboxItem], bool], renew: bool) -> list[Try]:
        """`renew` gives each a new ticket, which retires the queue message that it may still have."""

        def claim(work: UnitOfWork, some: Sequence[OutboxItem]) -> list[Try]:
            work.load(item.key for item in some)
            tries = []
            for item in filter(None, (work.get(OutboxItem, item.key) for item in some)):
                if not wanted(item):
                    continue
                if item.attempts >= self._settings.retry.max_attempts:  # its last attempt never reported back
                    self._hand_to_a_person(work, outbox.given_up(item))
                    continue
                item = work.put(outbox.claimed(item, self._ticket() if renew else item.ticket, self._clock.now()))
                tries.append(Try(item, item.attempts, item.ticket))
            return tries

        return self._table.change_each(claim, items, hints=items)

    def _attempt(self, tries: list[Try], by: Attribution | None = None) -> list[OutboxItem]:
        """Sends, writes each outcome back, and returns the items that changed."""
        results = list(zip(tries, self._finance_client.send(tries), strict=True))

        def write_back(work: UnitOfWork, some: Sequence[tuple[Try, Outcome]]) -> list[OutboxItem]:
            work.load(attempt.item.key for attempt, _ in some)
            return [item for attempt, outcome in some if (item := self._record(work, attempt, outcome, by))]

        changed = self._table.change_each(write_back, results, hints=[attempt.item for attempt in tries])
        telemetry.log_lines("relayed", starmap(_log_line, results))
        return changed

    def _record(self, work: UnitOfWork, attempt: Try, outcome: Outcome, by: Attribution | None) -> OutboxItem | None:
        before = work.get(OutboxItem, attempt.item.key)
        if before is None:  # the table was restored to before this event
            return None
        item = outbox.after(before, attempt, outcome, self._settings.retry, self._clock.now())
        case_id = self.cases.case_id(before.event_id)
        if by:
            worked = (item or before).status == "DELIVERED"
            self.cases.replayed(work, case_id, by, worked, outcome.code, outcome.message)
        if item is None:
            return None
        if before.status in WAITING and item.status in ("FAILED", "REJECTED"):
            return self._hand_to_a_person(work, item)
        if before.status not in WAITING and item.status == "DELIVERED":
            self.cases.close(work, case_id, "RESOLVED", detail="Another attempt delivered it.")
        return work.put(item)

    def _hand_to_a_person(self, work: UnitOfWork, item: OutboxItem) -> OutboxItem:
        finding = Finding(
            case_id=self.cases.case_id(item.event_id),
            kind=f"OUTBOX_{item.status}",
            code=item.code or "",
            subject=item.event_id,
            cause=item.failures[-1].message if item.failures else "No attempt reported its outcome.",
            tenant_id=item.tenant_id,
            dead_letter=item.status == "FAILED",
        )
        self.cases.open(work, finding, {"body": item.envelope.encode()}, item.failures, likely_new=True)
        if item.status == "REJECTED":
            work.afterwards(partial(telemetry.count, "Rejections"))
        return work.put(item)

    def _nudge(self, items: list[OutboxItem]) -> None:
        messages = [
            (self._nudge_for(item).model_dump_json(), self._clock.until(item.due)) for item in items if item.due
        ]
        with left_to_the_sweeper():
            self._queue.send(messages)

    def _nudge_for(self, item: OutboxItem) -> RetryMessage:
        return RetryMessage(owner=self.cases.owner, subject=item.event_id, ticket=item.ticket)

    def _ticket(self) -> str:
        return self._clock.random_id(TICKET_BYTES)


def _due_by(item: OutboxItem, instant: datetime | None) -> bool:
    return item.due is not None and (instant is None or item.due <= instant)


def _log_line(attempt: Try, outcome: Outcome) -> dict[str, object]:
    item = attempt.item
    about = event_fields(
        item.event_id, item.trace_id, item.tenant_id, item.fee, attempt.number, outcome.consumer_status
    )
    return about | {"outcome": outcome.status, "code": outcome.code}
