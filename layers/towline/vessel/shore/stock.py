"""The stock report ashore.

A job keeps what each document says about each item in an index, in order of item, so that a page reads only its own
rows. The report reads the few documents that the job has yet to reach for itself, and so is never behind.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import batched, groupby, islice, takewhile
from typing import Any

from pydantic import TypeAdapter

from towline import exact_json
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.model import Page, Paging, Record
from towline.paging import page_of, position_of
from towline.store.records import Key, joined, key_of, stored_as
from towline.store.sorted_map import SortedMap
from towline.store.table import LAST, KeyRange
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.stock import StockDifference, in_unit_of, row_of
from towline.vessel.documents.stock_facts import STOCK_TYPES, Fact, facts_of, is_ahead
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Base
from towline.vessel.protocol.releases import FIRST_RELEASE
from towline.vessel.shore.catalogue import Catalogue
from towline.vessel.shore.jobs import ShoreJob, ShoreJobs
from towline.vessel.shore.log_store import contact_of
from towline.vessel.shore.register import (
    DOCUMENTS_PER_READ,
    DocumentRecord,
    Register,
    RevisionRecord,
    documents_partition,
)
from towline.vessel.shore.stock_changes import StockChange, change_key

LINES_PER_ENTRY = 20
_FACT = TypeAdapter(Fact, config={"defer_build": True})
_SEPARATOR = "\t"  # no ID has one, and it sorts before all that they have


class StockIndexing(Record):
    """How far the documents that were there before the index have been taken into it, in order of type and ID."""

    vessel_id: str
    after: str | None = None
    is_done: bool = False


def _indexing_key(vessel_id: str) -> Key:
    return Key(joined("stock indexing", vessel_id))


stored_as(StockIndexing, "stock-indexing", lambda it: _indexing_key(it.vessel_id))


def _prefix(item_id: str) -> str:
    return _SEPARATOR.join(("item", item_id, ""))


def _item_of(entry: tuple[str, str]) -> str:
    return entry[0].split(_SEPARATOR)[1]


def _document_of(entry: tuple[str, str]) -> str:
    return entry[0].split(_SEPARATOR)[2]


class Stock:
    def __init__(self, register: Register, catalogue: Catalogue, jobs: ShoreJobs) -> None:
        self._register, self._table, self._catalogue, self._jobs = register, register.table, catalogue, jobs

    def page(self, vessel_id: str, paging: Paging) -> Page[StockDifference]:
        index, behind = self._index(vessel_id), self._behind(vessel_id)
        fresh = sorted(self._entries_now(vessel_id, behind).items())

        def entries_from(first: str) -> Iterator[tuple[str, str]]:
            indexed = (entry for entry in index.items_from(first) if _document_of(entry) not in behind)
            return heapq.merge(indexed, islice(fresh, bisect_left(fresh, (first,)), None))

        def facts_about(item_id: str) -> list[Fact]:
            return _facts(takewhile(lambda entry: _item_of(entry) == item_id, entries_from(_prefix(item_id))))

        # A ship that cannot record deliveries would only ever lose stock.
        with_movements = contact_of(self._table, vessel_id).release != FIRST_RELEASE
        after, now = position_of(paging), self._table.clock.now()
        items = groupby(entries_from(_prefix(after) + LAST if after else _prefix("")), _item_of)
        rows = ((item, row_of(item, _facts(entries), facts_about, now, with_movements)) for item, entries in items)
        page = page_of(rows, paging.limit)
        known = self.items(vessel_id, [row.item_id for row in page.items if row.difference is not None])
        return page.but(items=[in_unit_of(row, known.get(row.item_id, {}).get("unit")) for row in page.items])

    def bring_up_to_date(self, job: ShoreJob, deadline: datetime) -> Outcome:
        vessel_id, clock = job.vessel_id, self._table.clock
        index, indexing = self._index(vessel_id), self._indexing(vessel_id)
        for documents in batched(self._not_taken_in(indexing), DOCUMENTS_PER_READ):
            if not index.update(self._entries_now(vessel_id, (each.name for each in documents)), deadline):
                return UNFINISHED
            indexing = self._table.change(partial(_overwrite, indexing.but(after=documents[-1].position)))
            if clock.now() >= deadline:
                return UNFINISHED
        if not indexing.is_done:
            self._table.change(partial(_overwrite, indexing.but(is_done=True)))
        for changes in batched(self._changes(vessel_id), DOCUMENTS_PER_READ):
            outdated = dict.fromkeys(key for change in changes for key in self._keys_it_may_have(change))
            fresh = self._entries_now(vessel_id, (change.document_key for change in changes))
            if not index.update({**outdated, **fresh}, deadline):
                return UNFINISHED
            self._table.change_each(_strike, changes, changes)
            if len(changes) == DOCUMENTS_PER_READ and clock.now() >= deadline:
                return UNFINISHED
        return DONE

    def _index(self, vessel_id: str) -> SortedMap:
        return SortedMap(self._table, joined("stock", vessel_id))

    def _indexing(self, vessel_id: str) -> StockIndexing:
        return self._table.get(StockIndexing, _indexing_key(vessel_id)) or StockIndexing(vessel_id=vessel_id)

    def _changes(self, vessel_id: str) -> Iterator[StockChange]:
        return self._table.partition(StockChange, change_key(vessel_id).pk)

    def _not_taken_in(self, indexing: StockIndexing) -> Iterator[DocumentRecord]:
        for kind in () if indexing.is_done else sorted(STOCK_TYPES):
            key_range = KeyRange.under(joined(kind, ""), after=indexing.after, fetch=1000)
            yield from self._table.index(DocumentRecord, [documents_partition(indexing.vessel_id)], key_range)

    def _behind(self, vessel_id: str) -> set[str]:
        """The documents about which the index may be wrong."""
        earlier = {each.name for each in self._not_taken_in(self._indexing(vessel_id))}
        if earlier:
            self._table.change(partial(self._jobs.index_stock, vessel_id=vessel_id))
        return earlier | {change.document_key for change in self._changes(vessel_id)}

    def _entries_now(self, vessel_id: str, names: Iterable[str]) -> dict[str, str]:
        counting = filter(
            None, (self._register.counting(record) for _, record in self._register.shown(vessel_id, names))
        )
        return {key: value for record in counting for key, value in self._entries(record)}

    def _keys_it_may_have(self, change: StockChange) -> Iterator[str]:
        vessel_id, names = change.vessel_id, [Base(change.document_key, each) for each in change.revisions or ()]
        records = list(self._register.revisions(vessel_id, names).values())
        if not records or any(each.is_judged("REJECTED") for each in records):
            history = (each.name for each in self._register.history(vessel_id, change.document_key))
            records = list(self._register.revisions(vessel_id, history).values())
        return (key for record in records for key, _ in self._entries(record))

    def _entries(self, record: RevisionRecord) -> Iterator[tuple[str, str]]:
        revision = record.revision
        if revision.cancelled:
            return

        def was_ahead(date: str) -> bool:
            """0.1.0 does not say, so the time of arrival must do."""
            return revision.ahead or (not revision.order and is_ahead(date, record.at))

        body = exact_json.loads(self._register.body(record))
        for item_id, fact in facts_of(revision.type, revision.id, body, self._written(record), was_ahead).items():
            for part, lines in enumerate(list(batched(fact.lines, LINES_PER_ENTRY)) or [[]]):
                key = f"{_prefix(item_id)}{record.name.document_key}{_SEPARATOR}{part:04}"
                yield key, _FACT.dump_json(fact._replace(lines=tuple(lines))).decode()

    def _written(self, record: RevisionRecord) -> tuple[int, ...]:
        """What 0.1.0 wrote comes first, in the order in which it first arrived."""
        if record.revision.order or record.owner == "erp":
            return (record.revision.order,)
        if record.revision.number > 1:
            record = self._register.history(record.vessel_id, record.name.document_key)[0]
        return 0, round(record.at.timestamp() * 1000), record.packets[0][1]

    def items(self, vessel_id: str, item_ids: list[str]) -> dict[str, dict[str, Any]]:
        """Their bodies, from the catalogue or the ship's own items."""
        found = {item.id: item.body for item in self._catalogue.found(item_ids)}
        own = (document_key("local_item", each) for each in item_ids if each not in found)
        for document, record in self._register.shown(vessel_id, own):
            found[document.id] = exact_json.loads(self._register.body(record))
        return found


def _facts(entries: Iterable[tuple[str, str]]) -> list[Fact]:
    return [_FACT.validate_json(value) for _, value in entries]


def _overwrite(indexing: StockIndexing, work: UnitOfWork) -> StockIndexing:
    work.load([key_of(indexing)])
    return work.put(indexing)


def _strike(work: UnitOfWork, changes: Sequence[StockChange]) -> list[None]:
    """One that was noted again meanwhile stays."""
    work.load(map(key_of, changes))
    for change in changes:
        if (stored := work.get(StockChange, key_of(change))) and stored.etag == change.etag:
            work.delete(key_of(change))
    return []
