"""The ERP's feed of what the ships sent. It reads the vessels' logs, and no index, so it skips nothing."""

import zlib
from collections.abc import Iterator

from pydantic import Field, TypeAdapter

from towline import exact_json
from towline.batching import batched
from towline.errors import Invalid
from towline.model import Model, Paging
from towline.paging import BAD_CURSOR, MAX_PAGE_BYTES, MAX_ROWS_EXAMINED, cursor_content, cursor_text
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.protocol.log import Cursor, Position
from towline.vessel.protocol.names import PartyId, Tag
from towline.vessel.shore import log_store
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.queries import DOCUMENTS_PER_READ, DocumentView, Queries
from towline.vessel.shore.register import DocumentRecord, Register, document_record_key

MAX_CURSOR_BYTES = 256 * 1024

Mark = tuple[Position, Tag, Position]
"""The last entry that was read to its end; the tag of the last that was touched; and how many arrivals of the
next were read."""
_MARKS = TypeAdapter[dict[str, Mark]](dict[PartyId, Mark], config={"defer_build": True})
START: Mark = (0, "", 0)


class FeedQuery(Paging):
    cursor: str | None = Field(default=None, max_length=9000)


class Changes(Model):
    items: list[DocumentView]
    next_cursor: str
    """Never null: keep it, and ask with it again later."""
    more: bool


def _marks(cursor: str | None) -> dict[str, Mark]:
    if not cursor:
        return {}
    try:
        return _MARKS.validate_json(zlib.decompressobj().decompress(cursor_content(cursor), MAX_CURSOR_BYTES))
    except (ValueError, zlib.error):
        raise Invalid(BAD_CURSOR) from None


class Feed:
    def __init__(self, fleet: Fleet, register: Register, queries: Queries) -> None:
        self._fleet, self._register, self._queries, self._table = fleet, register, queries, register.table

    def changes(self, query: FeedQuery) -> Changes:
        marks, items, size, more = _marks(query.cursor), list[DocumentView](), 0, False
        rows = (
            row
            for vessel_id in self._behind(marks)
            for row in self._rows(vessel_id, marks.get(vessel_id, START), query.limit)
        )
        for examined, (vessel_id, mark, item) in enumerate(rows):
            size += len(exact_json.dumps(item).encode())
            if more := examined == MAX_ROWS_EXAMINED or bool(
                item and items and (len(items) == query.limit or size > MAX_PAGE_BYTES)
            ):
                break
            marks[vessel_id] = mark
            items += filter(None, [item])
        cursor = cursor_text(zlib.compress(_MARKS.dump_json(marks)))
        return Changes(items=items, next_cursor=cursor, more=more)

    def _behind(self, marks: dict[str, Mark]) -> list[str]:
        """The vessels with entries to read. A mark that a restore has undone starts again: it repeats, and
        skips nothing."""
        vessels, work = [vessel.vessel_id for vessel in self._fleet.listed()], UnitOfWork(self._table)
        touched = {
            vessel_id: Cursor(position=position + bool(read), tag=tag)
            for vessel_id, (position, tag, read) in marks.items()
            if vessel_id in vessels
        }
        marked = [log_store.entry_key(vessel_id, cursor.position) for vessel_id, cursor in touched.items()]
        work.load([*map(log_store.head_key, vessels), *marked])
        for vessel_id, cursor in touched.items():
            if not log_store.knows(work, vessel_id, cursor):
                del marks[vessel_id]
        return [each for each in vessels if log_store.head_of(work, each).position > marks.get(each, START)[0]]

    def _rows(self, vessel_id: str, mark: Mark, limit: int) -> Iterator[tuple[str, Mark, DocumentView | None]]:
        position, _, skip = mark
        for record in log_store.entries_after(self._table, vessel_id, position):
            arrivals = enumerate(record.arrivals[skip:], skip + 1)
            for some in batched(arrivals, min(limit + 1, DOCUMENTS_PER_READ)):
                revisions = self._register.revisions(vessel_id, (name for _, name in some))
                keys = {name: document_record_key(vessel_id, name.document_key) for name in revisions}
                documents = self._table.get_many(DocumentRecord, keys.values())
                for read, name in some:
                    view = self._queries.view(documents[keys[name]], revisions[name])
                    yield vessel_id, (record.position - 1, record.entry.tag, read), view
            skip = 0
            yield vessel_id, (record.position, record.entry.tag, 0), None
