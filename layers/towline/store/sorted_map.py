"""Many small values in order of key, packed into few items, where an item for each would cost too much."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice, takewhile

from pydantic import Field

from towline.model import Record
from towline.store.records import Key, stored_as
from towline.store.table import LAST, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

MAX_BLOCK_CHARACTERS = 48_000
CHANGES_PER_STEP = 2000
CHARACTERS_PER_STEP = 20 * MAX_BLOCK_CHARACTERS  # split into blocks, they still fit one transaction


class MapBlock(Record):
    """Holds the keys above `after`, up to `last`. Together, a map's blocks cover every key."""

    map: str
    after: str = ""
    last: str = LAST
    values: dict[str, str] = Field(default_factory=dict)


stored_as(MapBlock, "block", lambda block: Key(block.map, block.last))


class SortedMap:
    """Keys sort between `FIRST` and `LAST`. A value is well below the size of a block."""

    def __init__(self, table: Table, name: str) -> None:
        self._table, self._name = table, name

    def _blocks(self, first: str) -> Iterator[MapBlock]:
        return self._table.partition(MapBlock, self._name, KeyRange(first, fetch=0))

    def items_from(self, first: str) -> Iterator[tuple[str, str]]:
        for block in self._blocks(first):
            yield from sorted(item for item in block.values.items() if item[0] >= first)

    def update(self, changes: Mapping[str, str | None], deadline: datetime) -> bool:
        """None deletes a key. Says whether it finished; if not, the same call goes on, since what is done costs only
        reads."""
        left = sorted(changes, reverse=True)
        while left:
            block = next(self._blocks(left[-1]), None) or MapBlock(map=self._name)
            keys = takewhile(block.last.__ge__, islice(reversed(left), CHANGES_PER_STEP))
            some = next(_in_parts({key: changes[key] for key in keys}, CHARACTERS_PER_STEP))
            if any(block.values.get(key) != value for key, value in some.items()):
                if not self._change(block, some):
                    continue
                if len(some) < len(left) and self._table.clock.now() >= deadline:
                    return False
            del left[-len(some) :]
        return True

    def _change(self, seen: MapBlock, changes: dict[str, str | None]) -> bool:
        """False where someone else has split the block meanwhile."""

        def commit(work: UnitOfWork) -> bool:
            block = work.get(MapBlock, Key(seen.map, seen.last)) or seen
            if block.after != seen.after:
                return False
            values = {key: value for key, value in sorted((block.values | changes).items()) if value is not None}
            parts = list(_in_parts(values, MAX_BLOCK_CHARACTERS))
            if len(parts) > 1:
                parts = list(_in_parts(values, MAX_BLOCK_CHARACTERS * 2 // 3))
            after = block.after
            for part in parts[:-1]:
                after = work.put(MapBlock(map=block.map, after=after, last=max(part), values=part)).last
            work.put(block.but(after=after, values=parts[-1]))
            return True

        return self._table.change(commit, [seen] if seen.etag else [])


def _in_parts[V: (str, str | None)](values: dict[str, V], most_characters: int) -> Iterator[dict[str, V]]:
    """One part at least."""
    part, size = dict[str, V](), 0
    for key, value in values.items():
        size += (added := len(key) + len(value or ""))
        if part and size > most_characters:
            yield part
            part, size = {}, added
        part[key] = value
    yield part
