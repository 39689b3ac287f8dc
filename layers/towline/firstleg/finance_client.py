"""Carries outbox items to Finance over HTTP."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx

from towline import exact_json
from towline.contract.delivery import BATCH_PATH, EVENT_PATH, MAX_BATCH_EVENTS, SERVICE_TOKEN_HEADER
from towline.errors import Unavailable
from towline.firstleg.outbox import Outcome, Try, outcome_of
from towline.outbound import Answer, Timeouts, call, with_token

TIMEOUTS = Timeouts(connect_seconds=3, read_seconds=12, total_seconds=15)  # Finance answers within 10 s
PARALLEL_POSTS = 10
LAST_START_SECONDS = 25
"""No post starts later than this, so that every outcome is written before the function's timeout."""


class FinanceClient:
    def __init__(self, client: httpx.Client, base_url: str, token: Callable[[bool], str], batches: bool) -> None:
        """`token(fresh)` gives the service token. Only Towline's own Finance takes batches."""
        self._client, self._base_url, self._token, self._batches = client, base_url, token, batches

    def send(self, tries: Sequence[Try]) -> list[Outcome]:
        assert len(tries) <= MAX_BATCH_EVENTS
        if len(tries) <= 1:
            return [self._single(attempt) for attempt in tries]
        return self._batch(tries) if self._batches else self._side_by_side(tries)

    def _single(self, attempt: Try) -> Outcome:
        headers = {"X-Trace-Id": attempt.item.trace_id, "X-Attempt": str(attempt.number)}
        try:
            answer = self._post(EVENT_PATH, attempt.item.envelope, headers)
        except Unavailable as error:
            return _unanswered(error)
        return outcome_of(attempt.item.event_id, answer.status, answer.json_object())

    def _side_by_side(self, tries: Sequence[Try]) -> list[Outcome]:
        """Fees go in parallel, and the events of one fee in order."""
        last_start = time.monotonic() + LAST_START_SECONDS
        outcomes = [_unanswered(Unavailable("earlier events used up the time", code="TIMEOUT"))] * len(tries)
        by_fee = defaultdict(list)
        for index, attempt in enumerate(tries):
            by_fee[attempt.item.fee.source_type, attempt.item.fee.fee_id].append(index)

        def in_order(indexes: list[int]) -> None:
            for index in indexes:
                if time.monotonic() < last_start:
                    outcomes[index] = self._single(tries[index])

        with ThreadPoolExecutor(PARALLEL_POSTS) as pool:
            list(pool.map(in_order, by_fee.values()))
        return outcomes

    def _batch(self, tries: Sequence[Try]) -> list[Outcome]:
        entries = [{"body": one.item.envelope, "traceId": one.item.trace_id, "attempt": one.number} for one in tries]
        try:
            answer = self._post(BATCH_PATH, exact_json.dumps({"events": entries}), {})
        except Unavailable as error:
            return [_unanswered(error)] * len(tries)
        reply = answer.json_object()
        match answer.status, reply:
            case 200, {"data": {"items": list(items)}} if len(items) == len(tries):
                pairs = zip(tries, items, strict=True)
                return [outcome_of(one.item.event_id, item["httpStatus"], item) for one, item in pairs]
        return [outcome_of(one.item.event_id, answer.status, None if answer.status == 200 else reply) for one in tries]

    def _post(self, path: str, body: str, headers: dict[str, str]) -> Answer:
        def post(token: str) -> Answer:
            sent = headers | {SERVICE_TOKEN_HEADER: token, "Content-Type": "application/json; charset=utf-8"}
            return call(self._client, "POST", self._base_url + path, sent, TIMEOUTS, body.encode())

        return with_token(self._token, post, lambda answer: answer.status in (401, 403))


def _unanswered(error: Unavailable) -> Outcome:
    return Outcome("RETRYING", error.code, f"Finance was not reached: {error}")
