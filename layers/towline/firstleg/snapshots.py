"""The snapshot function's answers, from Firstleg's own table."""

from collections.abc import Iterator
from datetime import date
from itertools import batched

from towline import exact_json
from towline.budgets import OUTBOX_COUNT_SECONDS
from towline.cases.model import Case
from towline.cases.store import cases_partition
from towline.contract.snapshot import MAX_EXAMPLES, Lookup, SnapshotAnswer, Undelivered
from towline.errors import Damaged
from towline.firstleg.changes import ROW_REFUSED
from towline.firstleg.model import Version
from towline.firstleg.outbox import WAITING, OutboxItem
from towline.firstleg.outbox_tables import OutboxTables
from towline.firstleg.store import outbox_key, version_key
from towline.store.index_probe import index_caught_up
from towline.store.records import DamagedItem, Item, from_item, shards
from towline.store.table import KeyRange, Table

EVENTS_PER_READ = 100
VERSIONS_LOOKED_AT = 10
_LARGE_PAGES = KeyRange(fetch=1000)


class OwnSnapshots:
    def __init__(self, table: Table) -> None:
        self._table = table

    def fetch(self, lookups: list[Lookup]) -> list[SnapshotAnswer]:
        found = self._table.items(version_key(lookup.fee) for lookup in lookups)
        events = self._table.get_many(OutboxItem, (outbox_key(each.event_id) for each in lookups if each.event_id))
        delivered = {item.event_id: item.delivered_at for item in events.values()}
        answers = ((each.event_id, _answer(each, found.get(version_key(each.fee)))) for each in lookups)
        return [answer.but(acknowledged_at=delivered.get(asked)) if asked else answer for asked, answer in answers]

    def undelivered(self, tenant_id: str | None, through: date) -> Undelivered:
        tables = OutboxTables(self._table).of_tenant(tenant_id)  # first, since their rows move on from there
        caught_up, deadline = index_caught_up(self._table), self._table.clock.after(OUTBOX_COUNT_SECONDS)
        event_ids: dict[str, None] = {}
        damaged, refused, cut_short = list[object](), list[Case](), False
        for items in self._unfinished(damaged, refused):
            if cut_short := self._table.clock.now() >= deadline:
                break
            own = [item for item in items if tenant_id in (None, item.tenant_id)]
            event_ids |= dict.fromkeys(self._concerning(own, through))
        rows = [case for case in refused if None in (tenant_id, case.tenant_id) or case.tenant_id == tenant_id]
        return Undelivered(
            refused_rows=len(rows),
            unsettled_tables=sum(1 for each in tables if each.rows or each.silent),
            tables_reported_at=min((each.reported_at for each in tables), default=None),
            count=len(event_ids),
            examples=list(event_ids)[:MAX_EXAMPLES],
            damaged=len(damaged),
            cut_short=cut_short,
            index_behind=not caught_up,
        )

    def _unfinished(self, damaged: list[object], refused: list[Case]) -> Iterator[list[OutboxItem]]:
        """Those that wait, and then those that have a case, since that is the way they move."""
        yield from batched(
            self._table.index(OutboxItem, shards(*WAITING), _LARGE_PAGES, damaged.append), EVENTS_PER_READ
        )
        open_cases = self._table.index(Case, [cases_partition("OPEN")], _LARGE_PAGES, damaged.append)
        for cases in batched(open_cases, EVENTS_PER_READ):
            damaged += (case for case in cases if case.code == Damaged.code)
            refused += (case for case in cases if case.kind == ROW_REFUSED)
            keys = (outbox_key(case.subject) for case in cases if case.kind.startswith("OUTBOX"))
            yield list(self._table.get_many(OutboxItem, keys).values())

    def _concerning(self, items: list[OutboxItem], through: date) -> Iterator[str]:
        """An event concerns a day if any version of its fee so far is dated then, since it may move the fee away."""
        keys = {
            item.event_id: [version_key(item.fee.but(fee_version=number + 1)) for number in range(item.fee.fee_version)]
            for item in items
            if item.fee.fee_version <= VERSIONS_LOOKED_AT
        }
        versions = self._table.get_many(Version, (key for some in keys.values() for key in some))
        later = {key for key, version in versions.items() if version.terms.business_date > through}
        return (
            item.event_id for item in items if not (item.event_id in keys and later.issuperset(keys[item.event_id]))
        )


def _answer(lookup: Lookup, item: Item | None) -> SnapshotAnswer:
    try:
        version = from_item(Version, item) if item else None
    except DamagedItem as error:
        return SnapshotAnswer(outcome="UNREACHABLE", detail=str(error))
    if version is None or version.fee != lookup.fee:
        return SnapshotAnswer(outcome="MISSING")
    return SnapshotAnswer(outcome="FOUND", dto=exact_json.dumps(version.snapshot()))
