"""Firstleg's steps in a timeline."""

from collections.abc import Iterator
from itertools import islice
from typing import get_args

from towline.access.caller import Caller
from towline.cases.trace import Step, failed_attempts
from towline.contract.envelope import SourceType
from towline.firstleg.model import Version
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.store import fee_key, outbox_key
from towline.store.table import KeyRange, Table

LATEST_VERSIONS = 10


def steps(table: Table, identifier: str, caller: Caller, related: list[str]) -> Iterator[Step]:
    for source_type in get_args(SourceType):
        newest = KeyRange.under("version", backwards=True, fetch=LATEST_VERSIONS)
        for version in islice(table.partition(Version, fee_key(source_type, identifier).pk, newest), LATEST_VERSIONS):
            if caller.sees(version.terms.tenant_id):
                related += (act.event_id for act in (version.published, version.voided) if act)
    item = table.get(OutboxItem, outbox_key(identifier))
    if item is None or not caller.sees(item.tenant_id):
        return
    step = Step(
        at=item.created_at, place="outbox", subject=identifier, what="WRITTEN", detail=f"traceId {item.trace_id}"
    )
    yield step
    yield from failed_attempts("outbox", identifier, item.failures)
    if item.delivered_at:
        yield step.but(at=item.delivered_at, what="DELIVERED", detail=f"Attempt {item.attempts}, code {item.code}")
    elif item.due:
        yield step.but(at=item.due, what=item.status, detail=f"Attempt {item.attempts + 1} is due")
