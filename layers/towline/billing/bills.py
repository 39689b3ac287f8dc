"""Issuing, voiding, reissuing and reading bills."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from towline.access.caller import Caller
from towline.audit.model import Attribution, Reasoned
from towline.billing import claims, rules
from towline.billing.claims import Claims, lines_of, new_version
from towline.billing.gate import RestoreGate
from towline.billing.model import (
    MAX_LINES,
    MAX_VERSIONS,
    Bill,
    Change,
    ClaimProgress,
    Dropped,
    DroppedLines,
    Fault,
    Line,
    OfBill,
    request_digest,
)
from towline.billing.store import (
    current,
    find_bill,
    head_key_of,
    locate_bill,
    must_not_be_lost,
    part_key,
)
from towline.billing.views import BillView, summary
from towline.budgets import BILL_REQUEST_SECONDS
from towline.contract.plain import must_be_plain
from towline.errors import NotFound, Unavailable
from towline.finance.model import Period, parse_source_id
from towline.finance.store import head_key
from towline.model import Id, Input, Reason
from towline.settings import Settings
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork


class NewBill(Input):
    tenant_id: Id
    source_ids: list[Annotated[str, Field(max_length=200)]] = Field(min_length=1, max_length=MAX_LINES)


class Reissue(Input):
    from_version: int = Field(strict=True, ge=1)
    reason: Reason | None = Field(default=None, description="Required, except in a dry run")
    dry_run: bool = False
    lines_digest: str | None = Field(default=None, max_length=64, description="That of the dry run that you looked at")

    @model_validator(mode="after")
    def _has_a_reason(self) -> Self:
        if not (self.reason or self.dry_run):
            raise ValueError("reason: required")
        return self


class Void(Reasoned):
    from_version: int | None = Field(default=None, strict=True, ge=1, description="The version that you looked at")


class Bills:
    def __init__(self, table: Table, gate: RestoreGate, settings: Settings) -> None:
        self._table, self._clock, self._gate = table, table.clock, gate
        self._claims, self._held_back = Claims(settings.billing.hold_on_gap), settings.rollout.hold_billing

    def issue(self, bill_id: str, wanted: NewBill, caller: Caller) -> BillView:
        caller.must_see(wanted.tenant_id)
        request = request_digest(wanted.tenant_id, wanted.source_ids)

        def start(work: UnitOfWork) -> Bill:
            if known := find_bill(work, bill_id, wanted.tenant_id):
                if known.status == "VOIDED" or known.request != request:
                    raise rules.not_allowed(
                        f"The bill {bill_id} exists, and is {known.status}. Choose another ID."
                    ).because("idTaken", id=bill_id)
                return known
            return self.begin(work, bill_id, wanted, caller.name)

        deadline = self._clock.after(BILL_REQUEST_SECONDS)
        bill = self.finish(self._table.change(start), deadline)
        if bill.faults:
            raise rules.unbillable(bill.faults, f" The bill {bill_id} is {bill.status}, and keeps its ID.")
        return self.view(bill)

    def begin(self, work: UnitOfWork, bill_id: str, wanted: NewBill, actor: str) -> Bill:
        """Under an ID that no bill has. It fills the rest of the transaction."""
        must_not_be_lost(self._table, wanted.tenant_id, [bill_id])
        self.must_be_open()
        must_be_plain({"billId": bill_id})
        return self._claims.step(work, self._planned(work, bill_id, wanted, actor))

    def locate(self, bill_id: str, tenant_id: str | None, caller: Caller) -> Bill:
        return locate_bill(self._table, bill_id, tenant_id, caller)

    def _planned(self, work: UnitOfWork, bill_id: str, wanted: NewBill, actor: str) -> Bill:
        keys = {each: head_key(*parsed[:2]) for each in wanted.source_ids if (parsed := parse_source_id(each))}
        found = self._claims.heads(work, keys.values())
        heads = {each: found.get(keys[each]) if each in keys else None for each in wanted.source_ids}
        sound = (
            head
            for each, head in heads.items()
            if head and not self._claims.fault(work, each, wanted.tenant_id, head, None)
        )
        first = next(sound, None)
        party = rules.party_of(first) if first else None
        faults = list(
            filter(
                None, (self._claims.fault(work, each, wanted.tenant_id, head, party) for each, head in heads.items())
            )
        )
        twice = [each for each, count in Counter(wanted.source_ids).items() if count > 1]
        faults += (
            Fault(source_id=each, reason="REPEATED", message=f"{each} is listed more than once") for each in twice
        )
        if faults or not (first and first.source and party):
            raise rules.unbillable(faults)
        lines = sorted(map(rules.line_of, found.values()), key=head_key_of)
        issue = new_version(work, OfBill(bill_id=bill_id, scope=party.tenant_id), 1, lines, Attribution(actor=actor))
        return Bill(
            **dict(party),
            bill_id=bill_id,
            scope=party.tenant_id,
            counterparty_name=first.source.counterparty_name,
            request=request_digest(wanted.tenant_id, wanted.source_ids),
            status="BUILDING",
            history=(issue,),
            progress=ClaimProgress(kind="claim", version=1),
        )

    def void(self, bill: Bill, command: Void, caller: Caller) -> BillView:
        def void(work: UnitOfWork, bill: Bill) -> Change | None:
            if bill.status == "VOIDED":
                return None
            rules.must_stand(bill, "voided")
            rules.must_be_at(bill, command.from_version)
            if bill.paid:
                raise rules.not_allowed(
                    f"{bill.paid} of the bill is settled. Refund what is overpaid, or reverse settlements that were "
                    "entered by mistake."
                ).because("stillPaid", amount=str(bill.paid))
            return bill.history[-1].but(action="VOIDED", at=self._clock.now(), actor=caller.name, reason=command.reason)

        return self.view(self._amend(bill, void))

    def reissue(self, bill: Bill, command: Reissue, caller: Caller) -> BillView:
        def reissue(work: UnitOfWork, bill: Bill) -> Change | None:
            rules.must_stand(bill, "reissued")
            done = bill.issue_of(command.from_version + 1)
            if done and done.reason == command.reason and not command.dry_run:
                _must_be_as_seen(command, bill, lines_of(work, bill, done.version))
                return None
            self.must_be_open()
            rules.must_be_at(bill, command.from_version)
            if bill.version == MAX_VERSIONS:
                raise rules.not_allowed(f"A bill has at most {MAX_VERSIONS} versions. Void it, and issue a new one.")
            staying, dropped = self._sorted_out(work, bill)
            _must_be_as_seen(command, bill, staying)
            work.overwrite(
                DroppedLines(bill_id=bill.bill_id, scope=bill.scope, version=bill.version + 1, dropped=dropped)
            )
            return new_version(
                work, bill, bill.version + 1, staying, Attribution(actor=caller.name, reason=command.reason)
            )

        if command.dry_run:
            change = reissue(never_committed := UnitOfWork(self._table), bill)
            return self.view(bill.but(history=(*bill.history, change)), work=never_committed).but(status="DRY_RUN")
        return self.view(self._amend(bill, reissue), command.from_version + 1)

    def _sorted_out(self, work: UnitOfWork, bill: Bill) -> tuple[list[Line], list[Dropped]]:
        """Each fee's line at its current version, or why it no longer belongs."""
        lines, staying, dropped = lines_of(work, bill, bill.version), [], []
        heads = self._claims.heads(work, map(head_key_of, lines))
        for line in lines:
            if (
                (head := heads.get(head_key_of(line))) is None
                or head.is_before(line.fee_version)
                or head.lacks_a_change
            ):
                raise rules.not_allowed(
                    f"Finance has lost the fee of {line.source_id}. Run `towline reconcile --repair`."
                )
            head = head.but(claim=None)
            if fault := self._claims.fault(work, head.source_id(head.latest), bill.tenant_id, head, bill):
                dropped.append(
                    Dropped(
                        source_id=line.source_id,
                        total_amount=line.total_amount,
                        reason=fault.reason,
                        message=fault.message,
                    )
                )
            else:
                staying.append(rules.line_of(head))
        return staying, dropped

    def _amend(self, found: Bill, decide: Callable[[UnitOfWork, Bill], Change | None]) -> Bill:
        """Commits a void or a reissue, and then aligns the claims. `decide` gives None for a repeat."""

        def amend(work: UnitOfWork) -> Bill:
            bill = current(work, found)
            if (change := decide(work, bill)) is None:
                return bill
            if bill.progress:
                raise Unavailable("The bill's last change is still being carried out. Try again in a moment.")
            status = "VOIDED" if change.action == "VOIDED" else "ISSUED"
            progress = ClaimProgress(kind="align", version=bill.version)
            bill = bill.but(status=status, history=(*bill.history, change), progress=progress)
            claims.record(work, bill, f"BILL_{change.action}", Attribution(actor=change.actor, reason=change.reason))
            return self._claims.step(work, bill)

        must_not_be_lost(self._table, found.tenant_id, [found.bill_id])
        deadline = self._clock.after(BILL_REQUEST_SECONDS)
        before = self.finish(found, deadline)
        return self.finish(self._table.change(amend, [before]), deadline)

    def align(self, work: UnitOfWork, bill: Bill, period: Period | None = None) -> Bill:
        """Stores the bill, and begins to make each fee that it ever had agree with it."""
        return self._claims.step(work, bill.but(progress=ClaimProgress(kind="align", version=1, period=period)))

    def step(self, bill: OfBill, hints: Sequence[Bill] = ()) -> Bill:
        """Anyone may take a bill's next step, since each is conditional on the bill."""
        return self._table.change(lambda work: self._claims.step(work, current(work, bill)), hints)

    def finish(self, bill: Bill, deadline: datetime) -> Bill:
        while bill.progress and self._clock.now() < deadline:
            bill = self.step(bill, [bill])
        return bill

    def must_be_open(self) -> None:
        if self._held_back:
            raise rules.not_allowed("Billing is held back by the setting rollout.hold_billing.").because("heldBack")
        self._gate.must_be_answered()

    def view(self, bill: Bill, version: int | None = None, work: UnitOfWork | None = None) -> BillView:
        issue, work = bill.issue_of(version or bill.version), work or UnitOfWork(self._table)
        if issue is None:
            raise NotFound(f"The bill has no version {version}; its latest is {bill.version}.")
        lines = sorted(lines_of(work, bill, issue.version), key=lambda line: (line.posting_date, head_key_of(line)))
        left_out = work.get(DroppedLines, part_key(bill, "dropped", issue.version)) if issue.version > 1 else None
        dropped = left_out.dropped if left_out else []
        return BillView(
            **dict(summary(bill, issue)),
            lines=lines,
            lines_digest=_digest_of(bill, lines),
            history=bill.history,
            faults=bill.faults,
            dropped=dropped,
        )


def _digest_of(bill: Bill, lines: list[Line]) -> str:
    return request_digest(bill.tenant_id, [line.source_id for line in lines])


def _must_be_as_seen(command: Reissue, bill: Bill, lines: list[Line]) -> None:
    if command.lines_digest not in (None, _digest_of(bill, lines)):
        message = "The bill's fees have changed since the dry run, so nothing was reissued. Look at it again."
        raise rules.not_allowed(message).because("billChanged")
