"""Replays or dismisses every open case that matches a filter. The run is a record, so it goes on without its caller."""

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar, Literal

from towline.access.caller import Caller
from towline.audit.entries import Attribution, Reasoned
from towline.cases.model import CaseFilter, CaseQuery
from towline.cases.service import Action, Desk
from towline.errors import NotFound
from towline.model import Instant, Model
from towline.store.records import IndexKey, Key, Record, joined
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

RUNNING = "bulk"
CASES_PER_STEP = 25
CASES_PER_SECOND = 100
FIRST_SECONDS = 1
"""How long the request that starts a run works on it."""
LEASE_SECONDS = 30


class BulkRequest(CaseFilter, Reasoned):
    action: Action = "replay"
    dry_run: bool = False


class BulkView(Model):
    bulk_id: str | None
    action: Action
    status: Literal["DRY_RUN", "RUNNING", "DONE"]
    total: int
    done: int = 0
    closed: int = 0


class BulkRun(BulkView, Record):
    KIND: ClassVar[str] = "bulk"

    bulk_id: str
    wanted: CaseFilter
    order: Attribution
    caller: Caller
    owners: tuple[str, ...]
    """Those that are left, the current one first."""
    cursor: str | None = None
    busy_until: Instant

    @property
    def key(self) -> Key:
        return _key(self.bulk_id)

    @property
    def spot(self) -> IndexKey | None:
        return IndexKey(RUNNING, self.bulk_id) if self.status == "RUNNING" else None


def _key(bulk_id: str) -> Key:
    return Key(joined("bulk", bulk_id))


class BulkActions:
    def __init__(self, table: Table, desks: Mapping[str, Desk]) -> None:
        self._table, self._desks, self._clock = table, desks, table.clock

    def start(self, order: BulkRequest, caller: Caller) -> BulkView:
        """Cases that open later are left alone, so a run ends."""
        if order.tenant_id:
            caller.must_see(order.tenant_id)
        now = self._clock.now()
        wanted = CaseFilter(**dict(order) | {"until": min(order.until or now, now)})
        counts = {
            owner: sum(cause.count for cause in desk.causes(wanted, caller)) for owner, desk in self._desks.items()
        }
        view = BulkView(bulk_id=None, action=order.action, status="DRY_RUN", total=sum(counts.values()))
        if order.dry_run:
            return view
        run = BulkRun(
            **dict(view.but(bulk_id=self._clock.random_id(), status="RUNNING" if view.total else "DONE")),
            wanted=wanted,
            order=order.by(caller.name),
            caller=caller,
            owners=tuple(owner for owner, count in counts.items() if count),
            busy_until=self._clock.after(LEASE_SECONDS),
        )
        return BulkView(
            **dict(self._advance(self._table.change(lambda work: work.put(run)), self._clock.after(FIRST_SECONDS)))
        )

    def get(self, bulk_id: str, caller: Caller) -> BulkView:
        run = self._table.get(BulkRun, _key(bulk_id))
        if run is None or not caller.sees(run.caller.tenant_id):
            raise NotFound("No bulk action has this ID.")
        return BulkView(**dict(run))

    def sweep(self, seconds: float) -> None:
        stop = self._clock.after(seconds)
        for run in self._table.shelf(BulkRun, [RUNNING]):
            if run.busy_until <= self._clock.now() < stop and (held := self._save(run, run, LEASE_SECONDS)):
                self._advance(held, stop)

    def _advance(self, run: BulkRun, stop: datetime) -> BulkRun:
        while run.owners and self._clock.now() < stop:
            desk, earliest_end = self._desks[run.owners[0]], self._clock.after(CASES_PER_STEP / CASES_PER_SECOND)
            page = desk.cases(
                CaseQuery(**dict(run.wanted), status="OPEN", cursor=run.cursor, limit=CASES_PER_STEP), run.caller
            )
            after = desk.act(run.action, [case.case_id for case in page.items], run.order, run.caller)
            owners = run.owners if page.next_cursor else run.owners[1:]
            counts = {
                "done": run.done + len(page.items),
                "closed": run.closed + sum(case.status != "OPEN" for case in after),
            }
            moved = run.but(owners=owners, cursor=page.next_cursor, status="RUNNING" if owners else "DONE", **counts)
            if (saved := self._save(run, moved, LEASE_SECONDS)) is None:
                return run
            run = saved
            self._clock.sleep(max(self._clock.until(earliest_end), 0) if page.next_cursor else 0)
        return (self._save(run, run, 0) if run.owners else None) or run

    def _save(self, before: BulkRun, after: BulkRun, busy_seconds: float) -> BulkRun | None:
        """Gives None where someone else has taken the run over."""

        def save(work: UnitOfWork) -> BulkRun | None:
            ours = work.get(BulkRun, before.key) == before
            return work.put(after.but(busy_until=self._clock.after(busy_seconds))) if ours else None

        return self._table.change(save, [before])
