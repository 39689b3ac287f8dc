"""Carries an outbox table's rows to Firstleg's batch route.

A row is deleted only once Towline has applied it, or keeps it in a case, and sending it again is harmless. So the relay
needs no lock and no stored position. Each pass starts from the lowest ID, which finds a row that committed late.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from towline import exact_json
from towline.clock import Clock
from towline.firstleg.changes import MAX_BATCH_BYTES, MAX_CHANGES, ChangeResult, ChangeResults, OutboxReport
from towline.model import clipped
from towline.outbox.table import OutboxTable, Row

REPORT_EVERY_SECONDS = 30
"""As often, it asks again about rows that wait."""
_EMPTY = (None, None)

Post = Callable[[str, Any], Any]
"""Takes a path and a body, and returns the reply's data."""


class TableRelay:
    def __init__(
        self,
        table: OutboxTable,
        post: Post,
        name: str,
        clock: Clock,
        on_refusal: Callable[[Row, ChangeResult], None] = lambda row, result: None,
        rows_per_call: int = MAX_CHANGES,
    ) -> None:
        self._table, self._post, self._name, self._clock = table, post, name, clock
        self._on_refusal, self._rows_per_call = on_refusal, rows_per_call
        self.counts = Counter[str]()
        self.waiting: dict[int, str] = {}
        """By row, why."""
        self._ask_again = self._report_due = clock.now()
        self._reported: tuple[int | None, str | None] = _EMPTY
        """The oldest row, and why it waits."""

    def drain(self) -> None:
        """Until no row is left that can go."""
        self._report_if_due()
        ask_again = self._clock.now() >= self._ask_again
        while self._pass(ask_again):
            ask_again = True
        if ask_again:
            self._ask_again = self._clock.after(REPORT_EVERY_SECONDS)
        if self._reported != min(self.waiting.items(), default=_EMPTY):
            self.report()

    def _pass(self, ask_again: bool) -> bool:
        """Says whether another pass may get further."""
        moved, waiting, after = False, dict[int, str](), None
        while rows := self._table.rows(after, self._rows_per_call):
            if after is not None and self._reported == _EMPTY:  # a backlog, which may take a while
                self.report()
            after = rows[-1].id
            known = {} if ask_again else {row.id: self.waiting[row.id] for row in rows if row.id in self.waiting}
            waiting |= known
            for some in _fitting([row for row in rows if row.id not in known]):
                moved |= self._send(some, waiting)
                self._report_if_due()
            if len(rows) < self._rows_per_call:
                break
        self.waiting = waiting
        return moved

    def _send(self, rows: list[Row], waiting: dict[int, str]) -> bool:
        body = {"outbox": self._name, "changes": [row.message for row in rows]}
        reply = ChangeResults.model_validate(self._post("/firstleg/v1/fee-changes", body))
        results = dict(zip(rows, reply.results, strict=True))
        waiting |= {row.id: each.message for row, each in results.items() if each.status == "WAITING"}
        settled = {row: each for row, each in results.items() if each.status not in ("WAITING", "UNTRIED")}
        self._table.delete([row.id for row in settled])
        for row, result in settled.items():
            self.counts[result.status] += 1
            if result.status == "REFUSED":
                self._on_refusal(row, result)
        return any(each.status != "WAITING" for each in reply.results)

    def _report_if_due(self) -> None:
        if self._clock.now() >= self._report_due:
            self.report()

    def report(self) -> int:
        """Returns how many rows the table has."""
        rows, oldest = self._table.count()
        why = self.waiting.get(oldest) if oldest is not None else None
        report = OutboxReport(
            name=self._name, database=self._table.name, rows=rows, oldest_row=oldest, why=why and clipped(why, 1000)
        )
        self._post("/firstleg/v1/outboxes/report", report)
        self._report_due, self._reported = self._clock.after(REPORT_EVERY_SECONDS), (oldest, why)
        return rows


def _fitting(rows: list[Row]) -> Iterator[list[Row]]:
    """In parts that each fit a request."""
    if len(rows) > 1 and len(exact_json.dumps([row.message for row in rows]).encode()) > MAX_BATCH_BYTES // 2:
        yield from _fitting(rows[: len(rows) // 2])
        yield from _fitting(rows[len(rows) // 2 :])
    elif rows:
        yield rows
