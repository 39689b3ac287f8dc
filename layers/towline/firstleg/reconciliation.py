"""What Firstleg tells the people on call."""

from collections.abc import Iterable, Iterator
from typing import get_args

from towline.access.caller import Caller
from towline.audit.entries import Attribution
from towline.cases.inspection import Difference, FeeFact, Step
from towline.cases.service import Desk
from towline.contract.envelope import SourceType
from towline.firstleg.model import HEAD, Fee, Version, fee_partition, version_key
from towline.firstleg.outbox import LEASE_SECONDS, OutboxItem, outbox_key
from towline.firstleg.relay import Relay
from towline.store.records import Item, Key
from towline.store.table import KeyRange, of_kind, readable

LATEST_VERSIONS = 10


class FirstlegDesk(Desk):
    def __init__(self, relay: Relay) -> None:
        super().__init__(relay)
        self._relay = relay

    def _steps(self, identifier: str, caller: Caller, related: list[str]) -> Iterator[Step]:
        for source_type in get_args(SourceType):
            newest = KeyRange.under("version", backwards=True, fetch=LATEST_VERSIONS)
            versions = self._table.partition(Version, fee_partition(source_type, identifier), newest)
            for version, _ in zip(versions, range(LATEST_VERSIONS), strict=False):
                if caller.sees(version.terms.tenant_id):
                    related += (act.event_id for act in (version.published, version.voided) if act)
        item = self._table.get(OutboxItem, outbox_key(identifier))
        if item is None or not caller.sees(item.tenant_id):
            return
        step = Step(
            at=item.created_at, place="outbox", subject=identifier, what="WRITTEN", detail=f"traceId {item.trace_id}"
        )
        yield step
        for failure in item.failures:
            yield step.but(at=failure.at, what="ATTEMPT_FAILED", detail=f"{failure.code} {failure.message}")
        if item.delivered_at:
            yield step.but(at=item.delivered_at, what="DELIVERED", detail=f"Attempt {item.attempts}, code {item.code}")
        elif item.due:
            yield step.but(at=item.due, what=item.status, detail=f"Attempt {item.attempts + 1} is due")

    def _inspect(self, items: list[Item], repair: bool) -> tuple[int, list[Difference], list[FeeFact]]:
        return 0, [], self._facts(of_kind(Fee, items, self._book.unreadable_item))

    def fee_facts(self, names: list[tuple[SourceType, str]]) -> list[FeeFact]:
        return self._facts(self._table.get_many(Fee, (Key(fee_partition(*name), HEAD) for name in names)).values())

    def keeps_fees(self) -> bool:
        return True

    def resend(self, events: list[str], by: Attribution) -> None:
        self._relay.resend(events, by)

    def _facts(self, fees: Iterable[Fee]) -> list[FeeFact]:
        versions = self._table.get_many(
            Version, (version_key(fee.address.at(fee.version)) for fee in fees if fee.version)
        )
        last_events = {(version.voided or version.published).event_id: version for version in versions.values()}
        found = self._table.items(map(outbox_key, last_events)).values()
        items = {item.event_id: item for item in readable(OutboxItem, found, self._book.unreadable_item)}
        return [
            FeeFact(
                **dict(version.fee),
                tenant_id=version.terms.tenant_id,
                version=version.fee.fee_version,
                voided=version.voided is not None,
                source_hash=version.source_hash,
                amount=str(version.terms.total_amount),
                event_id=event_id,
                delivery=self._delivery(items.get(event_id)),
            )
            for event_id, version in last_events.items()
        ]

    def _delivery(self, item: OutboxItem | None) -> str:
        if item is None:
            return "MISSING"
        young = item.status == "PENDING" and -self._table.clock.until(item.created_at) < LEASE_SECONDS
        return "ON_ITS_WAY" if young or item.status == "HELD" else item.status
