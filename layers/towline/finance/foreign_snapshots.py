"""The snapshot function's answers, from another team's Firstleg over HTTP."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date
from functools import partial

import httpx

from towline import budgets, exact_json
from towline.clock import Clock
from towline.contract.codes import Code
from towline.contract.delivery import SERVICE_TOKEN_HEADER, trace_headers
from towline.contract.envelope import FeeRef
from towline.contract.snapshot import MAX_SNAPSHOT_BYTES, Lookup, SnapshotAnswer, Undelivered
from towline.errors import Unavailable
from towline.outbound import Answer, call, segment, with_token
from towline.settings import Firstleg

PARALLEL_READS = 25
INBOUND_PATH = "/internal/firstleg/v1/inbounds/{inboundId}/fees/{feeId}/source-snapshot"


def snapshot_path(firstleg: Firstleg, fee: FeeRef) -> str:
    template = INBOUND_PATH if fee.source_type == "INBOUND" else firstleg.container_snapshot_path
    parent = segment(fee.parent_id)
    path = template.format(inboundId=parent, containerId=parent, feeId=segment(fee.fee_id))
    return f"{path}?feeVersion={fee.fee_version}"


def _unreachable(detail: str) -> SnapshotAnswer:
    return SnapshotAnswer(outcome="UNREACHABLE", detail=detail)


def interpret(answer: Answer) -> SnapshotAnswer:
    """The DTO comes bare or inside the reply envelope, whose code then stands for a status."""
    if answer.status == 200 and len(answer.body) > MAX_SNAPSHOT_BYTES:
        return SnapshotAnswer(outcome="TOO_LARGE")
    dto = answer.json_object() if answer.status == 200 else None
    code = str(answer.status)
    if dto is not None and "code" in dto and "feeId" not in dto:
        code, dto = str(dto["code"]), dto.get("data")
    if code == Code.OK and isinstance(dto, dict) and not exact_json.nests_deeper(dto, exact_json.MAX_DEPTH):
        return SnapshotAnswer(outcome="FOUND", dto=exact_json.dumps(dto))
    if code in ("404", Code.SOURCE_MISSING):
        return SnapshotAnswer(outcome="MISSING")
    if code in ("401", "403", Code.BAD_TOKEN):
        return SnapshotAnswer(outcome="DENIED")
    if code == Code.OTHER_OWNER:
        return SnapshotAnswer(outcome="OTHER_OWNER")
    return _unreachable("the answer held no snapshot" if code == Code.OK else f"the answer was {code[:64]}")


class ForeignSnapshots:
    def __init__(self, client: httpx.Client, firstleg: Firstleg, token: Callable[[bool], str], clock: Clock) -> None:
        """`token(fresh)` gives the service token."""
        self._client, self._firstleg, self._token, self._clock = client, firstleg, token, clock

    def fetch(self, lookups: list[Lookup]) -> list[SnapshotAnswer]:
        pool = ThreadPoolExecutor(PARALLEL_READS)
        futures = [pool.submit(self._one, lookup) for lookup in lookups]
        wait(futures, timeout=budgets.FIRSTLEG.total_seconds)
        answers = [future.result() if future.done() else _unreachable("no answer in time") for future in futures]
        pool.shutdown(wait=False, cancel_futures=True)
        return answers

    def undelivered(self, tenant_id: str | None, through: date) -> Undelivered:
        return Undelivered(seen=False)

    def _one(self, lookup: Lookup) -> SnapshotAnswer:
        try:
            return with_token(self._token, partial(self._get, lookup), lambda answer: answer.outcome == "DENIED")
        except Unavailable as error:
            return _unreachable(str(error))

    def _get(self, lookup: Lookup, token: str) -> SnapshotAnswer:
        url = f"{self._firstleg.url}{snapshot_path(self._firstleg, lookup.fee)}"
        headers = {SERVICE_TOKEN_HEADER: token, "Accept": "application/json"} | trace_headers(lookup.trace_id)
        answer = call(self._client, "GET", url, headers, budgets.FIRSTLEG, most_bytes=MAX_SNAPSHOT_BYTES)
        return interpret(answer).but(retry_after_seconds=answer.retry_after_seconds(self._clock.now()))
