"""A bill's fees in a timeline, and the links from a fee to the bills that it has left."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from towline.access.caller import Caller
from towline.billing.claims import lines_of, link_to_bill
from towline.billing.losses import view
from towline.billing.model import Bill, Line, Lost
from towline.billing.store import LOST, locate_bill
from towline.cases.links import Ref
from towline.cases.trace import Found, Members, Step
from towline.errors import NotFound
from towline.finance import trace
from towline.finance.queries import Queries
from towline.model import Record
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork


def steps(queries: Queries, ref: Ref, caller: Caller) -> Found:
    """A bill that a trace only passes through does not bring in its other fees."""
    yield from trace.steps(queries, ref, caller)
    if ref.kind == "any":
        yield from _lost(queries.table, ref.id, caller)
        with suppress(NotFound):
            yield from _fees_of(queries.table, locate_bill(queries.table, ref.id, None, caller))


def _lost(table: Table, identifier: str, caller: Caller) -> Found:
    for lost in table.partition(Lost, LOST, KeyRange(fetch=1000)):
        if lost.facts.name[1] == identifier and caller.sees(lost.tenant_id):
            yield Step(
                at=None, place="bill", subject=identifier, what="LOST", detail=f"{view(lost)} A restore lost it."
            )
            yield Ref(kind="bill", id=lost.facts.subject.bill_id, tenant_id=lost.tenant_id)


def _versions(table: Table, bill: Bill) -> Iterator[tuple[int, Line]]:
    for version in range(1, bill.version + 1):
        yield from ((version, line) for line in lines_of(UnitOfWork(table), bill, version))


def _fees_of(table: Table, bill: Bill) -> Found:
    spans: dict[str, tuple[Line, int, int]] = {}
    for version, line in _versions(table, bill):
        spans[line.source_id] = line, spans.get(line.source_id, (line, version))[1], version
    for line, first, last in spans.values():
        issue = bill.issue_of(first)
        versions = f"version {first}" if first == last else f"versions {first} to {last}"
        yield Step(
            at=issue and issue.at,
            place="bill",
            subject=line.source_id,
            what="LINE",
            detail=f"{line.fee_item_name}, {line.total_amount}, in {versions} of {bill.bill_id}",
            tenant_id=bill.tenant_id,
        )
    yield Members(refs=[Ref(kind="source", id=each) for each in spans])


def add_links(table: Table, records: Sequence[Record]) -> None:
    for bill in records:
        if isinstance(bill, Bill) and (bill.status == "VOIDED" or bill.version > 1):
            table.overwrite(link_to_bill(line.source_id, bill) for _, line in _versions(table, bill))
