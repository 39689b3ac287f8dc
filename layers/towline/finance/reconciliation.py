"""Finance's side of a reconciliation: each fee's current version."""

from collections.abc import Iterable, Sequence
from itertools import islice

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.cases.inspection import VERSIONS_PUT_BACK, Difference, FeeCopy, FeeFact, Inspection, VersionCopy
from towline.cases.model import CaseSummary
from towline.contract.codes import Code
from towline.contract.envelope import SourceType, stored_event
from towline.contract.snapshot import Lookup, SnapshotAnswer
from towline.finance import disputes
from towline.finance.arrival import Arrival
from towline.finance.holds import why_held
from towline.finance.inbox import Inbox
from towline.finance.inbox_record import InboxRecord
from towline.finance.model import FeeHead, PastSource
from towline.finance.rules import why_behind
from towline.finance.store import TENANTS, head_key, inbox_key
from towline.model import Record
from towline.store.records import key_of
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork

_DECIDED_AGAIN = (Code.PERIOD_CLOSED, Code.NOT_POSITIVE, Code.NOT_PUBLISHED)
"""Refusals that confirmed their version, and the one that waited for a void which a restore may have undone."""


class ReceivedFees:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._table = inbox, inbox.cases.table

    def check(self, records: Sequence[Record], repair: bool) -> Inspection:
        heads = [each for each in records if isinstance(each, FeeHead)]
        held = (head for head in heads if head.source and head.lacks_a_change)
        lost = [
            Difference(subject=head.source_id(head.latest), kind="LOST", detail=f"It {why_held('LOST_CHANGE', head)}.")
            for head in held
        ]
        return Inspection(fees=_facts(heads), differences=lost)

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        return _facts(self._heads(names))

    def _heads(self, names: list[tuple[SourceType, str]]) -> list[FeeHead]:
        return list(self._table.get_many(FeeHead, (head_key(*name) for name in names)).values())

    def expect(self, facts: list[FeeFact]) -> None:
        def mark(work: UnitOfWork, some: Sequence[FeeFact]) -> list[None]:
            work.load(key for fact in some for key in (head_key(*fact.name), inbox_key(fact.event_id or "")))
            for fact in some:
                known = work.get(InboxRecord, inbox_key(fact.event_id or ""))
                head = work.get(FeeHead, head_key(*fact.name)) or FeeHead.placeholder(fact.ref, fact.tenant_id)
                settled = known and (known.status == "ACCEPTED" or known.code in _DECIDED_AGAIN)
                if settled and head.is_before(fact.version, fact.voided):
                    work.put(head.awaiting(fact.version, fact.voided))
            return []

        self._table.change_each(mark, facts)

    def dispute(self, names: list[tuple[SourceType, str]]) -> None:
        heads = [head for head in self._heads(names) if head.source and not head.voided and not head.dispute_released]
        trace_id, cases = self._table.clock.random_id(), self._inbox.cases
        answers = self._inbox.ask([Lookup(fee=head.ref, trace_id=trace_id) for head in heads])

        def judge(work: UnitOfWork, some: Sequence[tuple[FeeHead, SnapshotAnswer]]) -> list[None]:
            for asked_of, answer in some:
                head = work.get(FeeHead, key_of(asked_of))
                if head is None or head.latest != asked_of.latest or head.voided:
                    continue
                if why := why_behind(head, answer):
                    disputes.hold(cases, work, head, "FIRSTLEG_BEHIND", why)
                elif answer.outcome == "FOUND" and head.disputed == "FIRSTLEG_BEHIND":
                    work.put(disputes.lift(cases, work, head))
            return []

        self._table.change_each(judge, list(zip(heads, answers, strict=True)), heads)

    def copies_of(self, names: list[tuple[SourceType, str]]) -> list[FeeCopy]:
        return [self._copy_of(head) for head in self._heads(names) if head.latest]

    def _copy_of(self, head: FeeHead) -> FeeCopy:
        newest_first = KeyRange.under("version", backwards=True, fetch=VERSIONS_PUT_BACK)
        earlier = self._table.partition(PastSource, key_of(head).pk, newest_first) if head.latest > 1 else ()
        past = [each for each in islice(earlier, VERSIONS_PUT_BACK) if each.source.version < head.latest]
        holders: list[FeeHead | PastSource] = [*reversed(past), head]
        versions = [
            VersionCopy(snapshot=each.source.snapshot, voided=each.voided, accepted_at=each.source.accepted_at)
            for each in holders
            if each.source
        ]
        return FeeCopy(fact=_fact(head), versions=versions)

    def refusals(self, event_ids: list[str]) -> list[CaseSummary]:
        records = self._table.get_many(InboxRecord, map(inbox_key, event_ids)).values()
        return self._inbox.cases.about(each.envelope for each in records if each.status == "REJECTED")

    def keeps_fees(self) -> bool:
        return next(self._table.partition_items(TENANTS, KeyRange(fetch=0)), None) is not None

    def resend(self, events: list[str], by: Attribution) -> None:
        def record(work: UnitOfWork) -> None:
            for event in map(stored_event, events):
                audit(work, event.id, "RESENT", by, tenant_id=event.envelope.tenant_id)

        self._table.change(record)
        self._inbox.receive([Arrival(text.encode(), self._table.clock.random_id()) for text in events])


def _facts(heads: Iterable[FeeHead]) -> list[FeeFact]:
    return [_fact(head) for head in heads if head.latest]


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
