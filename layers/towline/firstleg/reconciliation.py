"""Firstleg's side of a reconciliation: each fee's current version, and how far its event has got."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.budgets import LEASE_SECONDS, RESEND_START_SECONDS
from towline.cases.inspection import FeeCopy, FeeFact, Inspection
from towline.cases.model import CaseSummary
from towline.cases.store import CaseStore
from towline.contract.envelope import SourceType
from towline.errors import Invalid
from towline.firstleg.model import Fee, LostFee, Version
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.recovery import put_back, versions_in
from towline.firstleg.store import fee_key, lost_fee_key, outbox_key, version_key
from towline.jobs.runner import Runner
from towline.model import Record
from towline.settings import Rollout
from towline.store.records import Key
from towline.store.unit_of_work import UnitOfWork

EARLIER_VERSIONS_RESENT = 10


class PublishedFees:
    def __init__(self, cases: CaseStore, relay: Runner[OutboxItem], rollout: Rollout) -> None:
        self._cases, self._table, self._relay, self._rollout = cases, cases.table, relay, rollout

    def check(self, records: Sequence[Record], repair: bool) -> Inspection:
        return Inspection(
            fees=self._facts(each for each in records if isinstance(each, Fee)),
            lost_fees=[_fact(each.versions[-1]) for each in records if isinstance(each, LostFee)],
        )

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        return self._facts(self._table.get_many(Fee, (fee_key(*name) for name in names)).values())

    def published(self, names: list[tuple[SourceType, str]]) -> list[tuple[SourceType, str]]:
        fees = self._table.get_many(Fee, (fee_key(*name) for name in names)).values()
        return [(fee.address.source_type, fee.address.fee_id) for fee in fees if fee.version]

    def refusals(self, event_ids: list[str]) -> list[CaseSummary]:
        return self._cases.about(item.event_id for item in self._relay.read(event_ids) if item.status == "REJECTED")

    def put_back(self, copies: list[FeeCopy], by: Attribution) -> None:
        def take(copy: FeeCopy, work: UnitOfWork) -> None:
            if versions := versions_in(copy, by, work):
                put_back(work, versions, self._rollout)

        for copy in copies:
            with suppress(Invalid):  # a snapshot that is no draft of ours stays a difference
                self._table.change(partial(take, copy))

    def put_back_from_the_journal(self, names: list[tuple[SourceType, str]]) -> None:
        def take(key: Key, work: UnitOfWork) -> None:
            if lost := work.get(LostFee, key):
                put_back(work, lost.versions, self._rollout)
                work.delete(key)

        for name in names:
            self._table.change(partial(take, lost_fee_key(*name)))

    def resend(self, events: list[str], by: Attribution) -> None:
        """Whatever the outbox says, since Finance may have lost what it acknowledged."""
        items = self._relay.read(events)

        def record(work: UnitOfWork) -> None:
            for item in items:
                audit(work, item.event_id, "RESENT", by, tenant_id=item.tenant_id)

        self._table.change(record)
        earlier = self._relay.read(each for item in items for each in self._earlier(item))
        in_order = [*(item for item in earlier if item.status == "DELIVERED"), *items]
        self._relay.run_now(in_order, self._table.clock.after(RESEND_START_SECONDS))

    def _earlier(self, item: OutboxItem) -> list[str]:
        """The fee's events before this one, so that Finance gets each version back."""
        numbers = range(max(item.fee.fee_version - EARLIER_VERSIONS_RESENT, 1), item.fee.fee_version + 1)
        keys = [version_key(item.fee.but(fee_version=number)) for number in numbers if len(numbers) > 1]
        found = self._table.get_many(Version, keys)
        acts = (act for key in keys if key in found for act in (found[key].published, found[key].voided) if act)
        return [act.event_id for act in acts if act.event_id != item.event_id]

    def _facts(self, fees: Iterable[Fee]) -> list[FeeFact]:
        keys = (version_key(fee.address.at(fee.version)) for fee in fees if fee.version)
        versions = self._table.get_many(Version, keys).values()
        last_events = {(version.voided or version.published).event_id: version for version in versions}
        items = self._table.get_many(OutboxItem, map(outbox_key, last_events))
        return [
            self._with_delivery(_fact(version).but(event_id=event_id), items.get(outbox_key(event_id)))
            for event_id, version in last_events.items()
        ]

    def _with_delivery(self, fact: FeeFact, item: OutboxItem | None) -> FeeFact:
        if item is None:
            return fact.but(delivery="MISSING")
        young = item.status == "PENDING" and -self._table.clock.until(item.created_at) < LEASE_SECONDS
        failures = [each.message for each in item.failures if each.at >= (item.delivered_at or each.at)]
        return fact.but(
            delivery="ON_ITS_WAY" if young or item.status == "HELD" else item.status,
            failure=failures[-1] if failures else None,
        )


def _fact(version: Version) -> FeeFact:
    return FeeFact(
        source_type=version.fee.source_type,
        fee_id=version.fee.fee_id,
        parent_id=version.fee.parent_id,
        tenant_id=version.terms.tenant_id,
        version=version.fee.fee_version,
        voided=version.voided is not None,
        source_hash=version.source_hash,
        amount=str(version.terms.total_amount),
    )
