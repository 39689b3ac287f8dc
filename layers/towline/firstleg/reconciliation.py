"""Firstleg's side of a reconciliation: each fee's current version, and how far its event has got."""

from collections.abc import Iterable, Sequence

from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.budgets import LEASE_SECONDS, RESEND_START_SECONDS
from towline.cases.inspection import FeeFact, Inspection
from towline.contract.envelope import SourceType
from towline.firstleg.model import Fee, Version
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.store import fee_key, outbox_key, version_key
from towline.jobs.runner import Runner
from towline.model import Record
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork


class PublishedFees:
    def __init__(self, table: Table, relay: Runner[OutboxItem]) -> None:
        self._table, self._relay = table, relay

    def check(self, records: Sequence[Record], repair: bool) -> Inspection:
        return Inspection(fees=self._facts(each for each in records if isinstance(each, Fee)))

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        return self._facts(self._table.get_many(Fee, (fee_key(*name) for name in names)).values())

    def keeps_fees(self) -> bool:
        return True

    def resend(self, events: list[str], by: Attribution) -> None:
        """Whatever the outbox says, since Finance may have lost what it acknowledged."""
        items = self._relay.read(events)

        def record(work: UnitOfWork) -> None:
            for item in items:
                audit(work, item.event_id, "RESENT", by, tenant_id=item.tenant_id)

        self._table.change(record)
        self._relay.run_now(items, self._table.clock.after(RESEND_START_SECONDS))

    def _facts(self, fees: Iterable[Fee]) -> list[FeeFact]:
        keys = (version_key(fee.address.at(fee.version)) for fee in fees if fee.version)
        versions = self._table.get_many(Version, keys).values()
        last_events = {(version.voided or version.published).event_id: version for version in versions}
        items = self._table.get_many(OutboxItem, map(outbox_key, last_events))
        return [
            FeeFact(
                source_type=version.fee.source_type,
                fee_id=version.fee.fee_id,
                parent_id=version.fee.parent_id,
                tenant_id=version.terms.tenant_id,
                version=version.fee.fee_version,
                voided=version.voided is not None,
                source_hash=version.source_hash,
                amount=str(version.terms.total_amount),
                event_id=event_id,
                delivery=self._delivery(items.get(outbox_key(event_id))),
            )
            for event_id, version in last_events.items()
        ]

    def _delivery(self, item: OutboxItem | None) -> str:
        if item is None:
            return "MISSING"
        young = item.status == "PENDING" and -self._table.clock.until(item.created_at) < LEASE_SECONDS
        return "ON_ITS_WAY" if young or item.status == "HELD" else item.status
