"""The ERP's feed of what the ships sent. It reads logs, and no index, so it skips nothing.

A few logs point at every entry of a vessel that announces revisions, so a cursor and an idle poll stay small however
large the fleet is. 0.1.0 wrote no such pointers: its entries come first, from each vessel's own log in turn.
"""

import zlib
from collections.abc import Iterator
from itertools import batched, chain, takewhile

from pydantic import Field, TypeAdapter

from towline import exact_json
from towline.budgets import FEED_SECONDS
from towline.errors import Invalid
from towline.model import Input, Model, Paging
from towline.paging import BAD_CURSOR, MAX_PAGE_BYTES, cursor_content, cursor_text
from towline.store.table import MAX_KEYS_PER_READ, KeyRange
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.protocol.log import Cursor, Position
from towline.vessel.protocol.names import PartyId, Tag
from towline.vessel.shore import log_store
from towline.vessel.shore.fleet import Fleet, vessel_key
from towline.vessel.shore.log_store import FEED_LOGS, LogEntry, LogHead, entries_after, entry_key, head_key
from towline.vessel.shore.queries import DOCUMENTS_PER_PAGE_READ, DocumentView, Queries
from towline.vessel.shore.register import DocumentRecord, Register, document_record_key

MAX_CURSOR_BYTES = 512 * 1024
MAX_CURSOR_CHARACTERS = 200_000

Mark = tuple[Position, Tag, Position]
"""The last entry that was read to its end; the tag of the last that was touched; and how many arrivals of the
next were read."""
START: Mark = (0, "", 0)


class FeedQuery(Paging):
    cursor: str | None = Field(default=None, max_length=MAX_CURSOR_CHARACTERS)


class Changes(Model):
    items: list[DocumentView]
    next_cursor: str
    """Never null: keep it, and ask with it again later."""
    more: bool


class _Place(Input):
    """What a cursor holds. One of 0.1.0 is just the `vessels`."""

    logs: dict[str, Mark]
    vessels: dict[PartyId, Mark] = Field(default_factory=dict)
    """How far the entries of 0.1.0 were read, for the vessels that are still to come."""
    first_vessel: str | None = ""
    """Where those go on. Absent once they are all read."""


_CURSOR = TypeAdapter[_Place | dict[str, Mark]](_Place | dict[PartyId, Mark], config={"defer_build": True})
_Row = tuple[_Place, DocumentView | None]
"""An item or none, and the place after it."""


def _place_of(cursor: str | None) -> _Place:
    try:
        text = zlib.decompressobj().decompress(cursor_content(cursor), MAX_CURSOR_BYTES) if cursor else b"{}"
        found = _CURSOR.validate_json(text)
    except ValueError, zlib.error:
        raise Invalid(BAD_CURSOR) from None
    return found if isinstance(found, _Place) else _Place(logs={}, vessels=found)


def _touched(mark: Mark) -> Cursor:
    position, tag, read = mark
    return Cursor(position=position + bool(read), tag=tag)


class Feed:
    def __init__(self, fleet: Fleet, register: Register, queries: Queries) -> None:
        self._fleet, self._register, self._queries, self._table = fleet, register, queries, register.table

    def changes(self, query: FeedQuery) -> Changes:
        deadline, per_read = self._table.clock.after(FEED_SECONDS), min(query.limit + 1, DOCUMENTS_PER_PAGE_READ)
        place, behind = self._checked(_place_of(query.cursor))
        items, size, more = list[DocumentView](), 0, False
        for after, item in chain(self._released_rows(place, per_read), self._rows(place, behind, per_read)):
            size += len(exact_json.dumps(item).encode())
            if more := bool(item and items and (len(items) == query.limit or size > MAX_PAGE_BYTES)):
                break
            place = after
            items += filter(None, [item])
            if more := self._table.clock.now() >= deadline:
                break
        to_come = {name: mark for name, mark in place.vessels.items() if name >= (place.first_vessel or "")}
        text = place.but(vessels=to_come).model_dump_json(exclude_defaults=True).encode()
        return Changes(items=items, next_cursor=cursor_text(zlib.compress(text)), more=more)

    def _checked(self, place: _Place) -> tuple[_Place, list[str]]:
        """Also returns the logs with entries to read. A mark that a restore has undone starts again: it repeats, and
        skips nothing."""
        work, touched = UnitOfWork(self._table), {log: _touched(place.logs.get(log, START)) for log in FEED_LOGS}
        marked = (entry_key(log, cursor.position) for log, cursor in touched.items() if cursor.position)
        work.load([*map(head_key, FEED_LOGS), *marked])
        logs = {log: place.logs.get(log, START) for log in FEED_LOGS if log_store.knows(work, log, touched[log])}
        behind = [log for log in FEED_LOGS if log_store.head_of(work, log).position > logs.get(log, START)[0]]
        return place.but(logs=logs), behind

    def _rows(self, place: _Place, behind: list[str], per_read: int) -> Iterator[_Row]:
        place = _Place(logs=place.logs, first_vessel=None)
        for log in behind:
            position, _, skip = place.logs.get(log, START)
            for pointers in batched(entries_after(self._table, log, position), per_read):
                keys = {each.position: entry_key(*each.points_at) for each in pointers if each.points_at}
                entries = self._table.get_many(LogEntry, keys.values())
                for pointer in pointers:
                    for mark, item in self._arrivals(entries[keys[pointer.position]], pointer, skip, per_read):
                        yield (place := place.but(logs=place.logs | {log: mark})), item
                    skip = 0

    def _released_rows(self, place: _Place, per_read: int) -> Iterator[_Row]:
        if place.first_vessel is None:
            return
        vessels = self._fleet.listed(KeyRange(vessel_key(place.first_vessel).sk, fetch=1000))
        for some in batched((each.vessel_id for each in vessels), MAX_KEYS_PER_READ):
            work = UnitOfWork(self._table)
            marks = {name: place.vessels.get(name, START) for name in some}
            touched = {name: _touched(mark) for name, mark in marks.items() if mark != START}
            work.load([*map(head_key, some), *(entry_key(name, cursor.position) for name, cursor in touched.items())])
            for name in some:
                is_known = name in touched and log_store.knows(work, name, touched[name])
                for mark, item in self._released(
                    log_store.head_of(work, name), marks[name] if is_known else START, per_read
                ):
                    yield place.but(first_vessel=name, vessels=place.vessels | {name: mark}), item
            yield place.but(first_vessel=some[-1] + "!"), None  # sorts after that ID, and before any other
        yield _Place(logs=place.logs, first_vessel=None), None

    def _released(self, head: LogHead, mark: Mark, per_read: int) -> Iterator[tuple[Mark, DocumentView | None]]:
        (position, _, skip), last = mark, head.position if head.fed_after is None else head.fed_after
        if position < last:
            for entry in takewhile(lambda each: each.position <= last, entries_after(self._table, head.log, position)):
                yield from self._arrivals(entry, entry, skip, per_read)
                skip = 0

    def _arrivals(
        self, entry: LogEntry, marked: LogEntry, skip: int, per_read: int
    ) -> Iterator[tuple[Mark, DocumentView | None]]:
        """What the entry announces, with marks in the log of `marked`."""
        for some in batched(enumerate(entry.arrivals[skip:], skip + 1), per_read):
            revisions = self._register.revisions(entry.log, (name for _, name in some))
            keys = {name: document_record_key(entry.log, name.document_key) for name in revisions}
            documents = self._table.get_many(DocumentRecord, keys.values())
            for read, name in some:
                view = self._queries.view(documents[keys[name]], revisions[name])
                yield (marked.position - 1, marked.entry.tag, read), view
        yield (marked.position, marked.entry.tag, 0), None
