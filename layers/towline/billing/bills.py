"""Issuing, voiding, reissuing and reading bills."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Annotated

from pydantic import Field

from towline.access.caller import TOWLINE, Caller
from towline.billing import claims, rules
from towline.billing.claims import Claims, lines_of
from towline.billing.model import (
    LINES_PER_PAGE,
    MAX_LINES,
    MAX_VERSIONS,
    Bill,
    BillStatus,
    Change,
    ClaimProgress,
    Fault,
    Line,
    LinePage,
    request_digest,
    total_of,
)
from towline.billing.store import bill_key, bill_position, bills_partition, head_key_of
from towline.billing.views import BillSummary, BillView, summary
from towline.budgets import BILL_REQUEST_SECONDS
from towline.errors import NotFound, Unavailable
from towline.finance.model import parse_source_id
from towline.finance.store import head_key
from towline.model import Id, Input, Page, Paging, Reason
from towline.paging import page_of, position_of
from towline.settings import Settings
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork


class NewBill(Input):
    tenant_id: Id
    source_ids: list[Annotated[str, Field(max_length=200)]] = Field(min_length=1, max_length=MAX_LINES)


class Reissue(Input):
    from_version: int = Field(strict=True, ge=1)
    reason: Reason


class BillQuery(Paging):
    tenant_id: Id
    status: BillStatus | None = None
    counterparty_id: Id | None = None


def visible(bill: Bill | None, caller: Caller) -> Bill:
    if bill is None or not caller.sees(bill.tenant_id):
        raise NotFound("No bill has this ID.")
    return bill


class Bills:
    def __init__(self, table: Table, settings: Settings) -> None:
        self._table, self._clock = table, table.clock
        self._claims, self._held_back = Claims(settings.billing.hold_on_gap), settings.rollout.hold_billing

    def issue(self, bill_id: str, wanted: NewBill, caller: Caller) -> BillView:
        caller.must_see(wanted.tenant_id)
        request = request_digest(wanted.tenant_id, wanted.source_ids)

        def start(work: UnitOfWork) -> Bill:
            if known := work.get(Bill, bill_key(bill_id)):
                if known.request != request:
                    raise rules.not_allowed("A bill with this ID exists, with other sources. Choose another ID.")
                return known
            self._must_be_open()
            return self._claims.step(work, self._planned(work, bill_id, wanted, request, caller))

        bill = self.finish(bill_id, self._clock.after(BILL_REQUEST_SECONDS), self._table.change(start))
        if bill.faults:
            raise rules.unbillable(bill.faults)
        return self._view(bill)

    def _planned(self, work: UnitOfWork, bill_id: str, wanted: NewBill, request: str, caller: Caller) -> Bill:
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
        issue = self._version(work, bill_id, 1, lines, caller, None)
        return Bill(
            **dict(party),
            bill_id=bill_id,
            counterparty_name=first.source.counterparty_name,
            request=request,
            status="BUILDING",
            history=(issue,),
            progress=ClaimProgress(kind="claim", version=1),
        )

    def void(self, bill_id: str, reason: str, caller: Caller) -> BillView:
        def void(work: UnitOfWork, bill: Bill) -> Change | None:
            if bill.status == "VOIDED":
                return None
            rules.must_stand(bill, "voided")
            if bill.settled:
                raise rules.not_allowed(f"{bill.settled} of the bill is settled. Reverse its settlements first.")
            return bill.history[-1].but(action="VOIDED", at=self._clock.now(), actor=caller.name, reason=reason)

        return self._view(self._amend(bill_id, caller, void))

    def reissue(self, bill_id: str, command: Reissue, caller: Caller) -> BillView:
        def reissue(work: UnitOfWork, bill: Bill) -> Change | None:
            done = bill.issue_of(command.from_version + 1)
            if done and done.reason == command.reason:
                return None
            self._must_be_open()
            rules.must_stand(bill, "reissued")
            if bill.version != command.from_version:
                raise rules.not_allowed(
                    f"The bill is at version {bill.version}, not {command.from_version}; read it again."
                )
            if bill.version == MAX_VERSIONS:
                raise rules.not_allowed(f"A bill has at most {MAX_VERSIONS} versions. Void it, and issue a new one.")
            heads = self._claims.heads(
                work, (head_key_of(line) for line in lines_of(work, bill, bill.version))
            ).values()
            free = (head.but(claim=None) for head in heads)
            staying = [
                head
                for head in free
                if not self._claims.fault(work, head.source_id(head.latest), bill.tenant_id, head, bill)
            ]
            return self._version(
                work, bill_id, bill.version + 1, list(map(rules.line_of, staying)), caller, command.reason
            )

        return self._view(self._amend(bill_id, caller, reissue), command.from_version + 1)

    def _amend(self, bill_id: str, caller: Caller, decide: Callable[[UnitOfWork, Bill], Change | None]) -> Bill:
        """Commits a void or a reissue, and then aligns the claims. `decide` gives None for a repeat."""

        def amend(work: UnitOfWork) -> Bill:
            bill = visible(work.get(Bill, bill_key(bill_id)), caller)
            if (change := decide(work, bill)) is None:
                return bill
            if bill.progress:
                raise Unavailable("The bill's last change is still being carried out. Try again in a moment.")
            claims.record(work, bill, change)
            status = "VOIDED" if change.action == "VOIDED" else "ISSUED"
            progress = ClaimProgress(kind="align", version=bill.version)
            return self._claims.step(work, bill.but(status=status, history=(*bill.history, change), progress=progress))

        deadline = self._clock.after(BILL_REQUEST_SECONDS)
        before = self.finish(bill_id, deadline, visible(self._table.get(Bill, bill_key(bill_id)), caller))
        return self.finish(bill_id, deadline, self._table.change(amend, [before]))

    def _version(
        self, work: UnitOfWork, bill_id: str, version: int, lines: list[Line], caller: Caller, reason: str | None
    ) -> Change:
        for page, start in enumerate(range(0, len(lines), LINES_PER_PAGE)):
            work.put(LinePage(bill_id=bill_id, version=version, page=page, lines=lines[start : start + LINES_PER_PAGE]))
        return Change(
            version=version,
            action="ISSUED" if version == 1 else "REISSUED",
            at=self._clock.now(),
            actor=caller.name,
            reason=reason,
            total=str(total_of(lines)),
            line_count=len(lines),
        )

    def finish(self, bill_id: str, deadline: datetime, known: Bill | None = None) -> Bill:
        """Takes the bill's steps until the deadline. Anyone may, since each is conditional on the bill."""

        def step(work: UnitOfWork) -> Bill:
            return self._claims.step(work, visible(work.get(Bill, bill_key(bill_id)), TOWLINE))

        bill = known or self._table.change(step)
        while bill.progress and self._clock.now() < deadline:
            bill = self._table.change(step, [bill])
        return bill

    def _must_be_open(self) -> None:
        if self._held_back:
            raise rules.not_allowed("Billing is held back by the setting rollout.hold_billing.")

    def get(self, bill_id: str, version: int | None, caller: Caller) -> BillView:
        return self._view(visible(self._table.get(Bill, bill_key(bill_id)), caller), version)

    def _view(self, bill: Bill, version: int | None = None) -> BillView:
        issue = bill.issue_of(version or bill.version)
        if issue is None:
            raise NotFound(f"The bill has no version {version}; its latest is {bill.version}.")
        lines = sorted(
            lines_of(UnitOfWork(self._table), bill, issue.version),
            key=lambda line: (line.posting_date, head_key_of(line)),
        )
        return BillView(**dict(summary(bill, issue)), lines=lines, history=bill.history, faults=bill.faults)

    def listed(self, query: BillQuery, caller: Caller) -> Page[BillSummary]:
        caller.must_see(query.tenant_id)
        key_range = KeyRange(after=position_of(query), backwards=True, fetch=query.limit)

        def shown(bill: Bill) -> BillSummary | None:
            return (
                summary(bill)
                if query.status in (None, bill.status) and query.counterparty_id in (None, bill.counterparty_id)
                else None
            )

        bills = self._table.index(Bill, [bills_partition(query.tenant_id)], key_range)
        return page_of(((bill_position(bill), shown(bill)) for bill in bills), query.limit)
