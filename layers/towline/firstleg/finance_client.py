"""Carries outbox items to Finance over HTTP."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import httpx

from towline import budgets, exact_json
from towline.clock import Clock
from towline.contract.delivery import BATCH_PATH, EVENT_PATH, SERVICE_TOKEN_HEADER, trace_headers
from towline.contract.logs import event_fields
from towline.errors import Unavailable
from towline.firstleg.outbox import OutboxItem, consumer_status_in, outcome_of
from towline.jobs.model import NOT_STARTED, Outcome
from towline.outbound import Answer, call, with_token
from towline.telemetry import logger

PARALLEL_POSTS = 10


@dataclass(frozen=True)
class FinanceClient:
    client: httpx.Client
    base_url: str
    token: Callable[[bool], str]
    """Gives the service token; a fresh copy where it is asked for."""
    takes_batches: bool
    """Only Towline's own Finance does."""
    clock: Clock

    def send(self, items: Sequence[OutboxItem], deadline: datetime) -> list[Outcome]:
        if len(items) == 1:
            return [self._single(items[0])]
        return self._batch(items) if self.takes_batches else self._side_by_side(items, deadline)

    def _single(self, item: OutboxItem) -> Outcome:
        try:
            answer = self._post(
                EVENT_PATH, item.envelope, trace_headers(item.trace_id) | {"X-Attempt": str(item.attempts)}
            )
        except Unavailable as error:
            return _unanswered(item, error)
        return self._answered(item, answer, answer.status, answer.json_object())

    def _side_by_side(self, items: Sequence[OutboxItem], deadline: datetime) -> list[Outcome]:
        """Fees go in parallel, and the events of one fee in order."""
        outcomes, by_fee = [NOT_STARTED] * len(items), defaultdict(list)
        for index, item in enumerate(items):
            by_fee[item.fee.source_type, item.fee.fee_id].append(index)

        def in_order(indexes: list[int]) -> None:
            for index in indexes:
                if index == 0 or self.clock.now() < deadline:
                    outcomes[index] = self._single(items[index])

        with ThreadPoolExecutor(PARALLEL_POSTS) as pool:
            list(pool.map(in_order, by_fee.values()))
        return outcomes

    def _batch(self, items: Sequence[OutboxItem]) -> list[Outcome]:
        entries = [{"body": item.envelope, "traceId": item.trace_id, "attempt": item.attempts} for item in items]
        try:
            answer = self._post(BATCH_PATH, exact_json.dumps({"events": entries}), {})
        except Unavailable as error:
            return [_unanswered(item, error) for item in items]
        reply = answer.json_object()
        match answer.status, reply:
            case 200, {"data": {"items": list(replies)}} if len(replies) == len(items):
                pairs = zip(items, replies, strict=True)
                return [self._answered(item, answer, each["httpStatus"], each) for item, each in pairs]
        return [self._answered(item, answer, answer.status, None if answer.status == 200 else reply) for item in items]

    def _post(self, path: str, body: str, headers: dict[str, str]) -> Answer:
        def post(token: str) -> Answer:
            sent = headers | {SERVICE_TOKEN_HEADER: token, "Content-Type": "application/json; charset=utf-8"}
            return call(self.client, "POST", self.base_url + path, sent, budgets.FINANCE, body.encode())

        return with_token(self.token, post, lambda answer: answer.status in (401, 403))

    def _answered(self, item: OutboxItem, answer: Answer, status: int, reply: dict[str, Any] | None) -> Outcome:
        outcome = outcome_of(item.event_id, status, reply or {})
        if answer.retry_after:
            outcome = replace(outcome, retry_after_seconds=answer.retry_after_seconds(self.clock.now()))
        return _logged(item, outcome, consumer_status_in(reply or {}))


def _unanswered(item: OutboxItem, error: Unavailable) -> Outcome:
    return _logged(item, Outcome("FAILED", error.code, f"Finance was not reached: {error}"), None)


def _logged(item: OutboxItem, outcome: Outcome, consumer_status: str | None) -> Outcome:
    about = event_fields(item.event_id, item.trace_id, item.tenant_id, item.fee, item.attempts, consumer_status)
    logger.info("relayed", extra=about | {"outcome": _LOGGED[outcome.state], "code": outcome.code})
    return outcome


_LOGGED = {"DONE": "DELIVERED", "FAILED": "RETRYING", "REFUSED": "REJECTED"}
