"""The snapshot function's answers, from Firstleg's own table."""

from datetime import date
from itertools import islice

from towline import exact_json
from towline.cases.model import Case
from towline.cases.store import cases_partition
from towline.contract.snapshot import Lookup, SnapshotAnswer
from towline.firstleg.model import Version
from towline.firstleg.outbox import WAITING, OutboxItem
from towline.firstleg.store import outbox_key, version_key
from towline.store.records import DamagedItem, Item, from_item, key_of, shards
from towline.store.table import Table

MAX_UNDELIVERED = 5000


class OwnSnapshots:
    def __init__(self, table: Table) -> None:
        self._table = table

    def fetch(self, lookups: list[Lookup]) -> list[SnapshotAnswer]:
        found = self._table.items(version_key(lookup.fee) for lookup in lookups)
        return [_answer(lookup, found.get(version_key(lookup.fee))) for lookup in lookups]

    def undelivered(self, tenant_id: str | None, through: date) -> list[str]:
        """A publication counts if its day does. An adjustment or a void may move a fee out of any day."""
        waiting = self._table.index(OutboxItem, shards(*WAITING), damaged=lambda _: None)
        cases = self._table.index(Case, [cases_partition("OPEN")])
        keys = [outbox_key(case.subject) for case in islice(cases, MAX_UNDELIVERED) if case.kind.startswith("OUTBOX")]
        items = [*islice(waiting, MAX_UNDELIVERED), *self._table.get_many(OutboxItem, keys).values()]
        items = [item for item in items if tenant_id in (None, item.tenant_id)]
        firsts = self._table.get_many(Version, (version_key(item.fee) for item in items if item.fee.fee_version == 1))
        later = {key_of(version) for version in firsts.values() if version.terms.business_date > through}
        return [item.event_id for item in items if version_key(item.fee) not in later]


def _answer(lookup: Lookup, item: Item | None) -> SnapshotAnswer:
    try:
        version = from_item(Version, item) if item else None
    except DamagedItem as error:
        return SnapshotAnswer(outcome="UNREACHABLE", detail=str(error))
    if version is None or version.fee != lookup.fee:
        return SnapshotAnswer(outcome="MISSING")
    return SnapshotAnswer(outcome="FOUND", dto=exact_json.dumps(version.snapshot()))
