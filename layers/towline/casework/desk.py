"""The desk is what the operations function may ask of a table's owner, since no role reads another's table."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Protocol, get_args

from pydantic import Field

from towline.access.caller import Caller
from towline.aws.table import Span
from towline.casework.audit import Order
from towline.casework.casebook import UNREADABLE, Casebook
from towline.casework.cases import Case, CaseQuery, CaseStatus, CaseSummary, case_key
from towline.casework.messages import DeadLetter, Nudge, read_message
from towline.casework.waiting import MAX_COUNTED, Waiting, count_waiting
from towline.model import Instant, Model, Page
from towline.paging import page_of, position_of


class Owner(Protocol):
    """The service that does a table's unfinished work."""

    cases: Casebook
    waiting_states: Sequence[str]

    def retry(self, nudges: Sequence[Nudge]) -> dict[Nudge, datetime]:
        """Does what is due. Returns when each nudge that is still needed should come back."""

    def sweep(self, restart: bool) -> None:
        """Does what is overdue; after a restart, everything that waits."""

    def replay(self, cases: Sequence[Case], order: Order) -> None:
        """Runs each case through the normal path again, and records the result in it."""

    def abandon(self, nudge: Nudge) -> None:
        """SQS has moved this nudge to the dead-letter queue. Its work must go on, or get a case."""


class VesselState(Model):
    vessel_id: str
    name: str
    imo: str | None
    database_id: str | None
    revoked: bool
    last_contact: Instant | None
    backlog: int
    """Entries of the shore's logs that the ship has not acknowledged."""
    open_aboard: int
    """Documents without a receipt, when the ship last asked."""


class Backlog(Model):
    waiting: list[Waiting]
    open_cases: int
    dead_letter_cases: int
    vessels: list[VesselState] = Field(default_factory=list)


class Desk:
    def __init__(self, owner: Owner) -> None:
        self._owner, self._book, self._table = owner, owner.cases, owner.cases.table

    def backlog(self) -> Backlog:
        cases = list(islice(self._book.listed(span=Span(fetch=1000)), MAX_COUNTED))
        return Backlog(
            waiting=[count_waiting(self._table, state) for state in self._owner.waiting_states],
            open_cases=len(cases),
            dead_letter_cases=sum(case.dead_letter for case in cases),
        )

    def cases(self, query: CaseQuery, caller: Caller) -> Page[CaseSummary]:
        statuses = [query.status] if query.status else get_args(CaseStatus)
        cases = self._book.listed(statuses, Span(after=position_of(query), fetch=query.limit))
        shown = ((case.position, case, query.matches(case) and caller.sees(case.tenant_id)) for case in cases)
        return page_of(((at, CaseSummary(**dict(case)) if ok else None) for at, case, ok in shown), query.limit)

    def open_cases_behind(self, bodies: list[str]) -> list[str | None]:
        """For each dead letter, the open case that it points at. A message with no case yet gets one, with a
        letter of its own, and so is no longer needed."""
        messages = [read_message(body) for body in bodies]
        keys = [case_key(message.case_id) for message in messages if isinstance(message, DeadLetter)]
        standing = {case.case_id for case in self._table.get_many(Case, keys).values() if case.status == "OPEN"}
        for body, message in zip(bodies, messages, strict=True):
            if isinstance(message, Nudge):
                self._owner.abandon(message)
            elif message is None:
                self._book.unreadable_message(body, dead_letter=True)
        return [
            each.case_id if isinstance(each, DeadLetter) and each.case_id in standing else None for each in messages
        ]

    def redrive(self, case_ids: list[str]) -> None:
        """Replays the cases of dead letters that someone moved back; those that fail get their letter again."""
        cases = [case for case in self._table.get_many(Case, map(case_key, case_ids)).values() if case.status == "OPEN"]
        order = Order(actor="sqs-redrive", reason="Moved back from the dead-letter queue")
        self._owner.replay([case for case in cases if case.kind != UNREADABLE], order)
        after = self._table.get_many(Case, [case.key for case in cases]).values()
        self._book.send_letters(case.case_id for case in after if case.status == "OPEN")
