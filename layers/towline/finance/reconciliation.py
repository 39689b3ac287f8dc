"""Finance's side of a reconciliation: each fee's current version."""

from collections.abc import Sequence

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.cases.inspection import FeeFact, Inspection
from towline.contract.envelope import SourceType, stored_event
from towline.finance.arrival import Arrival
from towline.finance.inbox import Inbox
from towline.finance.model import FeeHead
from towline.finance.store import TENANTS, head_key
from towline.model import Record
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork


class ReceivedFees:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._table = inbox, inbox.cases.table

    def check(self, records: Sequence[Record], repair: bool) -> Inspection:
        return Inspection(fees=[_fact(each) for each in records if isinstance(each, FeeHead)])

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        return list(map(_fact, self._table.get_many(FeeHead, (head_key(*name) for name in names)).values()))

    def keeps_fees(self) -> bool:
        return next(self._table.partition_items(TENANTS, KeyRange(fetch=0)), None) is not None

    def resend(self, events: list[str], by: Attribution) -> None:
        def record(work: UnitOfWork) -> None:
            for event in map(stored_event, events):
                audit(work, event.id, "RESENT", by, tenant_id=event.envelope.tenant_id)

        self._table.change(record)
        self._inbox.receive([Arrival(text.encode(), self._table.clock.random_id()) for text in events])


def _fact(head: FeeHead) -> FeeFact:
    return FeeFact(
        source_type=head.source_type,
        fee_id=head.fee_id,
        tenant_id=head.tenant_id,
        parent_id=head.parent_id,
        version=head.latest,
        voided=head.voided,
        source_hash=head.source.source_hash if head.source else None,
        amount=str(head.source.total_amount) if head.source else None,
    )
