"""What the relays of the teams' own outbox tables have last reported."""

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.cases.backlog import OutboxState
from towline.errors import NotFound
from towline.firstleg.changes import OutboxReport
from towline.model import Record, digest
from towline.store.records import Key, joined, stored_as
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

_PARTITION = "outbox tables"
LATELY_SECONDS = 120


class OutboxTable(OutboxState, Record):
    database: str | None = None


def _key(name: str, database: str | None, tenant_id: str | None) -> Key:
    return Key(_PARTITION, digest(joined(tenant_id or "", name, database or ""), 32))


stored_as(OutboxTable, "outbox-table", lambda it: _key(it.name, it.database, it.tenant_id))


class OutboxTables:
    def __init__(self, table: Table) -> None:
        self._table, self._clock = table, table.clock

    def report(self, report: OutboxReport, caller: Caller) -> OutboxState:
        def note(work: UnitOfWork) -> OutboxTable:
            key, now = _key(report.name, report.database, caller.tenant_id), work.clock.now()
            known = None if work.is_damaged(OutboxTable, key) else work.get(OutboxTable, key)
            since = known.oldest_since if known and known.oldest_row == report.oldest_row else None
            return work.put(
                OutboxTable(
                    name=report.name,
                    database=report.database,
                    tenant_id=caller.tenant_id,
                    rows=report.rows,
                    reported_at=now,
                    oldest_row=report.oldest_row,
                    oldest_since=(since or now) if report.rows else None,
                    why=report.why,
                )
            )

        return OutboxState.part_of(self._table.change(note))

    def listed(self) -> list[OutboxState]:
        found = self._table.partition(OutboxTable, _PARTITION)
        lately = self._clock.after(-LATELY_SECONDS)
        states = (OutboxState.part_of(each).but(silent=each.reported_at < lately) for each in found)
        return sorted(states, key=lambda each: each.name)

    def forget(self, name: str, by: Attribution, caller: Caller) -> None:
        named = [
            each
            for each in self._table.partition(OutboxTable, _PARTITION)
            if each.name == name and caller.sees(each.tenant_id)
        ]
        if not named:
            raise NotFound("No outbox table has this name. `towline outbox list` shows them.")

        def forget(work: UnitOfWork) -> None:
            for each in named:
                work.load([key := _key(each.name, each.database, each.tenant_id)])
                work.delete(key)
                audit(work, name, "OUTBOX_FORGOTTEN", by, tenant_id=each.tenant_id, detail=f"{each.rows} rows")

        self._table.change(forget)

    def of_tenant(self, tenant_id: str | None) -> list[OutboxState]:
        """Those that may hold this tenant's fees."""
        return [each for each in self.listed() if None in (tenant_id, each.tenant_id) or each.tenant_id == tenant_id]
