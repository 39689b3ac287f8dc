"""A bill run: the plan of one bill for each counterparty, its start, and how far it has got."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import batched
from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.billing import rules
from towline.billing.bills import Bills
from towline.billing.model import (
    MAX_LINES,
    ZERO,
    BillRun,
    PlannedBill,
    RunStep,
    StepStatus,
    request_digest,
    run_name,
)
from towline.billing.pool import Counterparty, DayRange, Pool, PoolQuery
from towline.billing.store import run_key, steps_of
from towline.contract.plain import must_be_plain
from towline.errors import NotFound
from towline.finance.queries import SourceView
from towline.jobs.schedule import Schedule
from towline.model import Day, Instant, Model, Page, Paging, digest
from towline.paging import MAX_ROWS_EXAMINED, cursor_at, position_of
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

MAX_BILLS_PER_RUN = 1000
STEPS_PER_WRITE = 50
ROWS_PER_READ = 500


class NewRun(DayRange):
    bills: list[PlannedBill] = Field(min_length=1, max_length=MAX_BILLS_PER_RUN, description="As the plan gave them")


class RunBill(Counterparty):
    line_count: int
    total: str
    status: StepStatus
    """Nothing was billed where it is `CHANGED` or `REFUSED`."""
    bill_id: str | None
    why_skipped: str | None


class RunView(Model):
    run_id: str
    tenant_id: str
    status: Literal["RUNNING", "DONE", "FAILED"]
    """A run that has failed has a case, whose replay takes it up again."""
    first_day: Day = Field(alias="from")
    last_day: Day = Field(alias="to")
    actor: str
    started_at: Instant
    bills: list[RunBill]


class BillRuns:
    def __init__(self, table: Table, pool: Pool, bills: Bills, schedule: Schedule) -> None:
        self._table, self._pool, self._bills, self.schedule = table, pool, bills, schedule

    def plan(self, query: PoolQuery, caller: Caller) -> Page[PlannedBill]:
        """A page ends only between two bills."""
        caller.must_see(query.tenant_id)
        planned, lines, before, last = list[PlannedBill](), list[SourceView](), query.cursor, query.cursor
        for examined, (position, fee) in enumerate(self._pool.billable(query, position_of(query), ROWS_PER_READ)):
            if fee and lines and (len(lines) == MAX_LINES or _party(fee) != _party(lines[0])):
                planned.append(planned_bill(lines, before))
                lines = []
            if not lines:
                if len(planned) == query.limit or examined >= MAX_ROWS_EXAMINED:
                    return Page(items=planned, next_cursor=last)
                before = last
            if fee:
                lines.append(fee)
            last = cursor_at(position)
        return Page(items=[*planned, planned_bill(lines, before)] if lines else planned)

    def start(self, run_id: str, wanted: NewRun, caller: Caller) -> RunView:
        caller.must_see(wanted.tenant_id)
        must_be_plain({"runId": run_id})
        for each in wanted.bills:
            position_of(Paging(cursor=each.after))
        new = BillRun(
            tenant_id=wanted.tenant_id,
            run_id=run_id,
            request=digest(wanted.model_dump_json(), 32),
            first_day=wanted.first_day,
            last_day=wanted.last_day,
            actor=caller.name,
            started_at=self._table.clock.now(),
        )

        def add_steps(work: UnitOfWork, some: Sequence[tuple[int, PlannedBill]]) -> list[None]:
            for position, planned in some:
                work.put_if_absent(RunStep(run_name=new.name, request=new.request, position=position, planned=planned))
            return []

        def add(work: UnitOfWork) -> BillRun:
            if known := work.get(BillRun, run_key(new.name)):
                return known
            detail = f"{len(wanted.bills)} bills, posted from {new.first_day} to {new.last_day}"
            audit(work, run_id, "BILL_RUN", Attribution(actor=caller.name), tenant_id=new.tenant_id, detail=detail)
            return self.schedule.add(work, new, work.clock.now())

        if (run := self._table.get(BillRun, run_key(new.name))) is None:
            self._bills.must_be_open()
            for some in batched(enumerate(wanted.bills), STEPS_PER_WRITE):
                self._table.change_each(add_steps, some)
            run = self._table.change(add)
        if run.request != new.request:
            message = f"The run {run_id} exists, with other bills. Choose another ID."
            raise rules.not_allowed(message).because("idTaken", id=run_id)
        return self._view(run)

    def get(self, run_id: str, tenant_id: str, caller: Caller) -> RunView:
        caller.must_see(tenant_id)
        if (run := self._table.get(BillRun, run_key(run_name(tenant_id, run_id)))) is None:
            raise NotFound("This tenant has no bill run of this ID.")
        return self._view(run)

    def _view(self, run: BillRun) -> RunView:
        unfinished: Literal["RUNNING", "FAILED"] = "RUNNING" if run.due else "FAILED"
        return RunView.model_validate(
            run.model_dump(include={"run_id", "tenant_id", "actor", "started_at"})
            | {"from": run.first_day, "to": run.last_day, "status": "DONE" if run.finished else unfinished}
            | {"bills": [step.model_dump() | step.planned.model_dump() for step in steps_of(self._table, run)]}
        )


def _party(fee: SourceView) -> tuple[str, str]:
    return fee.direction, fee.counterparty_id


def planned_bill(lines: list[SourceView], after: str | None) -> PlannedBill:
    return PlannedBill(
        direction=lines[0].direction,
        counterparty_id=lines[0].counterparty_id,
        counterparty_name=lines[0].counterparty_name[:1000],
        line_count=len(lines),
        total=str(sum((Decimal(line.total_amount) for line in lines), ZERO)),
        after=after,
        accepted_through=max(line.accepted_at for line in lines),
        digest=request_digest(lines[0].tenant_id, [line.source_id for line in lines]),
    )
