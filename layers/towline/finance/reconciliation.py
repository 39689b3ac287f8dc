"""What Finance tells the people on call."""

from collections.abc import Iterator
from typing import get_args

from towline.access.caller import Caller
from towline.audit.entries import Attribution, audit
from towline.billing import reconciliation
from towline.billing.model import Bill
from towline.billing.rules import parse_source_id
from towline.cases.inspection import Difference, FeeFact, Step
from towline.cases.service import Desk
from towline.contract.envelope import SourceType, stored_event
from towline.finance.arrival import Arrival
from towline.finance.inbox_record import InboxRecord, inbox_key
from towline.finance.model import TENANTS, FeeHead, PastSource, head_key, source_key
from towline.finance.reversals import Reversal, reversal_key
from towline.finance.service import Finance
from towline.store.records import Item
from towline.store.table import KeyRange, of_kind
from towline.store.unit_of_work import UnitOfWork


class FinanceDesk(Desk):
    def __init__(self, finance: Finance) -> None:
        super().__init__(finance.follow_up)
        self._finance = finance

    def _steps(self, identifier: str, caller: Caller, related: list[str]) -> Iterator[Step]:
        heads = self._table.get_many(FeeHead, (head_key(kind, identifier) for kind in get_args(SourceType))).values()
        related += (head.source_id(head.latest) for head in heads if caller.sees(head.tenant_id))
        if parsed := parse_source_id(identifier):
            yield from self._source_steps(identifier, *parsed, caller, related)
        record = self._table.get(InboxRecord, inbox_key(identifier))
        if record and caller.sees(stored_event(record.envelope).envelope.tenant_id if record.holds_id else None):
            step = Step(
                at=record.received_at,
                place="inbox",
                subject=identifier,
                what="RECEIVED",
                detail=f"traceId {record.trace_id}",
            )
            yield step
            yield step.but(
                at=record.decided_at,
                what=record.status,
                detail=f"{record.code} {record.message} (run {record.attempts})",
            )
            related += filter(None, [record.source_id])

    def _source_steps(
        self, source_id: str, source_type: str, fee_id: str, version: int, caller: Caller, related: list[str]
    ) -> Iterator[Step]:
        head = self._table.get(FeeHead, head_key(source_type, fee_id))
        record = (
            head
            if head and head.latest == version
            else self._table.get(PastSource, source_key(source_type, fee_id, version))
        )
        if not (head and record and record.source and caller.sees(head.tenant_id)):
            return
        _, view = next(self._finance.queries.views([record]))
        now = ", ".join(filter(None, (view.status, *view.holds, view.bill_id and f"on the bill {view.bill_id}")))
        detail = f"{view.total_amount} {view.currency}; now {now}"
        yield (step := Step(at=view.accepted_at, place="source", subject=source_id, what="STORED", detail=detail))
        task = self._table.get(Reversal, reversal_key(source_id))
        related += filter(None, (view.event_id, view.bill_id, task.bill_id if task else None))
        if task:
            yield step.but(
                at=task.opened_at, place="bill", what="REVERSAL_OPENED", detail=f"{task.cause} on {task.bill_id}"
            )
        if task and task.done_at:
            yield step.but(at=task.done_at, place="bill", what="REVERSAL_DONE", detail=f"No longer on {task.bill_id}")

    def _inspect(self, items: list[Item], repair: bool) -> tuple[int, list[Difference], list[FeeFact]]:
        heads, bills = (
            of_kind(FeeHead, items, self._book.unreadable_item),
            of_kind(Bill, items, self._book.unreadable_item),
        )
        differences = [
            *reconciliation.of_claims(self._table, heads),
            *(each for bill in bills for each in reconciliation.of_bill(self._table, bill)),
        ]
        return len(bills), differences, list(map(_fact, heads))

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        return list(map(_fact, self._table.get_many(FeeHead, (head_key(*name) for name in names)).values()))

    def keeps_fees(self) -> bool:
        return next(self._table.partition_items(TENANTS, KeyRange(fetch=0)), None) is not None

    def resend(self, events: list[str], by: Attribution) -> None:
        def record(work: UnitOfWork) -> None:
            for event in map(stored_event, events):
                audit(work, event.id, "RESENT", by, tenant_id=event.envelope.tenant_id)

        self._table.change(record)
        self._finance.inbox.receive([Arrival(text.encode(), self._table.clock.random_id()) for text in events])


def _fact(head: FeeHead) -> FeeFact:
    source = head.source
    stored = {"source_hash": source.source_hash, "amount": str(source.total_amount)} if source else {}
    return FeeFact(**dict(head), version=head.latest, **stored)
