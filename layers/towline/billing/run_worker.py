"""Issues exactly the bills that a run has planned.

A bill takes its number, its first claims and its step's mark in one transaction. So a crash leaves no gap in the
numbers, and no step is done twice.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count, islice

from towline.access.caller import Caller
from towline.billing.bills import Bills, NewBill
from towline.billing.gate import RestoreGate
from towline.billing.model import (
    BillNumber,
    BillRun,
    Lost,
    PlannedBill,
    RunStep,
)
from towline.billing.pool import Pool, PoolFilter
from towline.billing.runs import planned_bill
from towline.billing.store import RUNNING, find_bill, lost_key, number_key, run_key, steps_of
from towline.cases.model import Case, Finding
from towline.contract.codes import Code
from towline.errors import Refused
from towline.finance.queries import SourceView
from towline.jobs.handler import Handler
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.model import Paging
from towline.paging import position_of
from towline.store.records import Key, key_of, shards
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork

RUN_FAILED = "BILL_RUN_FAILED"
CHANGED = "Its fees were changed or billed after the preview. Preview the run again."


class RunningBills(Handler[BillRun]):
    model, partitions = BillRun, shards(RUNNING)

    def __init__(self, table: Table, pool: Pool, bills: Bills, gate: RestoreGate) -> None:
        self._table, self._pool, self._bills, self._gate = table, pool, bills, gate

    def key(self, subject: str) -> Key:
        return run_key(subject)

    def run(self, jobs: Sequence[BillRun], deadline: datetime) -> list[Outcome]:
        return [self._go_on(run, deadline) for run in jobs]

    def finished(self, work: UnitOfWork, job: BillRun, started: BillRun, outcome: Outcome) -> BillRun:
        return job.but(finished=True, due=None)

    def finding(self, work: UnitOfWork, job: BillRun, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        cause = f"The bill run {job.run_id} stopped. {usual.cause}"
        return usual.but(kind=RUN_FAILED, tenant_id=job.tenant_id, cause=cause), {}

    def replays(self, case: Case) -> bool:
        return case.kind == RUN_FAILED

    def _go_on(self, run: BillRun, deadline: datetime) -> Outcome:
        self._gate.must_be_recovered()
        left = (step for step in steps_of(self._table, run) if step.status in ("WAITING", "BUILDING"))
        for number, step in enumerate(left):
            if number and self._table.clock.now() >= deadline:
                return UNFINISHED
            begun = self._begin(run, step) if step.status == "WAITING" else step
            if begun.status == "BUILDING" and self._finish(run, begun, deadline).status == "BUILDING":
                return UNFINISHED
        return DONE

    def _lines(self, run: BillRun, planned: PlannedBill) -> Iterator[SourceView]:
        party = planned.model_dump(include={"direction", "counterparty_id"})
        wanted = PoolFilter.model_validate(
            party | {"tenantId": run.tenant_id, "from": run.first_day, "to": run.last_day}
        )
        rows = self._pool.billable(wanted, position_of(Paging(cursor=planned.after)), min(planned.line_count, 1000))
        fees = (fee for _, fee in rows if fee and fee.accepted_at <= planned.accepted_through)
        return islice(fees, planned.line_count)

    def _begin(self, run: BillRun, step: RunStep) -> RunStep:
        lines = list(self._lines(run, step.planned))
        if not lines or planned_bill(lines, step.planned.after) != step.planned:
            return self._mark(step, status="CHANGED", why_skipped=CHANGED)
        wanted = NewBill(tenant_id=run.tenant_id, source_ids=[line.source_id for line in lines])

        def begin(work: UnitOfWork) -> RunStep:
            if (now := work.get(RunStep, key_of(step)) or step).status != "WAITING":
                return now
            now = work.put(now.but(status="BUILDING", bill_id=(bill_id := _next_number(work, run.tenant_id))))
            bill = self._bills.begin(work, bill_id, wanted, run.actor)
            return work.put(now.but(status="ISSUED")) if bill.status == "ISSUED" else now

        try:
            return self._table.change(begin, [step])
        except Refused as error:
            return self._mark(
                step, status="CHANGED" if error.code == Code.UNBILLABLE else "REFUSED", why_skipped=str(error)
            )

    def _finish(self, run: BillRun, step: RunStep, deadline: datetime) -> RunStep:
        bill = self._bills.locate(str(step.bill_id), run.tenant_id, Caller(name=run.actor))
        bill = self._bills.finish(self._bills.step(bill) if bill.progress else bill, deadline)
        if bill.status == "BUILDING":
            return step
        return (
            self._mark(step, status="CHANGED", why_skipped=CHANGED)
            if bill.faults
            else self._mark(step, status="ISSUED")
        )

    def _mark(self, step: RunStep, **changes: object) -> RunStep:
        """Unless another attempt has moved it on."""

        def mark(work: UnitOfWork) -> RunStep:
            now = work.get(RunStep, key_of(step)) or step
            return work.put(now.but(**changes)) if now.status == step.status else now

        return self._table.change(mark, [step])


def _next_number(work: UnitOfWork, tenant_id: str) -> str:
    """Passes over an ID that a clerk has used by hand, or that a restore has lost."""
    counter = work.get(BillNumber, number_key(tenant_id)) or BillNumber(tenant_id=tenant_id)

    def is_free(bill_id: str) -> bool:
        return not (
            find_bill(work, bill_id, tenant_id) or work.get(Lost, lost_key(tenant_id, bill_id, "bill", bill_id))
        )

    number = next(each for each in count(counter.last + 1) if is_free(_bill_id(each)))
    work.put(counter.but(last=number))
    return _bill_id(number)


def _bill_id(number: int) -> str:
    return f"B-{number:06}"
