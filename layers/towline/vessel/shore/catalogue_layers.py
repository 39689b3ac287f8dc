"""How the catalogue is kept: as packets that never change, so that a write costs only what it changes.

The catalogue's log is the record. Its packets are merged into a few layers, each at least four times the size of the
one above it. A layer is a row of packets in order of ID, and an item's newest layer has its standing revision. The
layers are also what a new ship is sent. A merge may stop after any packet, and the next write or sweep goes on.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic import Field

from towline.budgets import CATALOGUE_CATCH_UP_SECONDS
from towline.errors import Damaged, Unavailable
from towline.model import Model, Record
from towline.store.records import Key, joined, key_of, stored_as
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.types import CATALOGUE_ITEM
from towline.vessel.protocol import packet
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.log import Cursor, Snapshot
from towline.vessel.protocol.packet import CONTRACT_VERSION, Revision
from towline.vessel.shore.blob_store import BlobStore, StoredBlob, blob_key
from towline.vessel.shore.erp_packets import formed
from towline.vessel.shore.log_store import CATALOGUE, LogEntry, entries_after

GROWTH = 4
PACKET_CHARACTERS = 256 * 1024
ITEM_OVERHEAD_CHARACTERS = 50
MERGE_FROM_PACKETS, MERGE_FROM_BYTES = 8, 8 * 1024
MAX_UNMERGED_PACKETS, MAX_UNMERGED_BYTES = 500, 2 * 1024 * 1024
_KEY = Key("catalogue layers")


class Item(NamedTuple):
    id: str
    revision: int
    position: int
    """Of the entry that wrote it."""
    cancelled: str | None
    body: str

    def as_sent(self, with_position: bool) -> tuple[Revision, str]:
        order = self.position if with_position else 0
        return Revision(
            type=CATALOGUE_ITEM, id=self.id, number=self.revision, cancelled=self.cancelled, order=order
        ), self.body


class Block(Model):
    last_id: str
    blob: Blob


Layer = tuple[Block, ...]


class Merge(Model):
    """The log up to `through` and the newest `depth` layers are being made into one layer."""

    through: Cursor
    depth: int
    blocks: Layer = ()


class Layers(Record):
    through: Cursor = Cursor()
    layers: tuple[Layer, ...] = ()
    """The newest first."""
    merge: Merge | None = None


class ReleasedShard(Record):
    """0.1.0 kept a second copy of the log's items in these. Nothing reads them."""

    number: int
    cards: dict[str, Any] = Field(default_factory=dict)


stored_as(Layers, "layers", lambda _: _KEY)
stored_as(ReleasedShard, "drawer", lambda shard: Key(CATALOGUE, joined(shard.number)))


def in_packets(items: Iterable[Item]) -> Iterator[list[Item]]:
    some, size = list[Item](), 0
    for item in items:
        some.append(item)
        if (size := size + len(item.id) + len(item.body) + ITEM_OVERHEAD_CHARACTERS) >= PACKET_CHARACTERS:
            yield some
            some, size = [], 0
    if some:
        yield some


def _packets(entries: Iterable[LogEntry]) -> list[Blob]:
    return [each.entry.erp for each in entries if each.entry.erp]


def _size(blobs: Iterable[Blob]) -> int:
    return sum(blob.size for blob in blobs)


def _size_of(*layers: Layer) -> int:
    return _size(block.blob for layer in layers for block in layer)


class CatalogueLayers:
    def __init__(self, blobs: BlobStore) -> None:
        self._blobs, self._table = blobs, blobs.table

    def found(self, item_ids: Iterable[str]) -> dict[str, Item]:
        if not (wanted := set(item_ids)):
            return {}
        state, unmerged = self._readable()
        found = {item.id: item for item in self._read(_packets(unmerged)) if item.id in wanted}
        for layer in state.layers:
            missing = wanted - found.keys()
            places = {bisect_left(layer, each, key=attrgetter("last_id")) for each in missing} - {len(layer)}
            found |= {item.id: item for item in self._read([layer[each].blob for each in places]) if item.id in missing}
        return found

    def after(self, item_id: str) -> Iterator[Item]:
        """In order of ID."""
        state, unmerged = self._readable()
        return self._merged(unmerged, state.layers, item_id)

    def snapshot(self) -> Snapshot | None:
        if not (state := self._state()).layers:
            return None
        packets = tuple(block.blob for layer in reversed(state.layers) for block in layer)
        return Snapshot(position=state.through.position, tag=state.through.tag, packets=packets)

    def merge(self, deadline: datetime) -> None:
        """Does what is due, and starts on no packet but the first after the deadline."""
        while self._merge_once(deadline) and self._table.clock.now() < deadline:
            pass

    def _state(self) -> Layers:
        return self._table.get(Layers, _KEY) or Layers()

    def _unmerged(self, state: Layers) -> tuple[list[LogEntry], bool]:
        """As many as one step can hold in memory, and whether those are all."""
        entries, size = list[LogEntry](), 0
        for entry in entries_after(self._table, CATALOGUE, state.through.position):
            if len(entries) == MAX_UNMERGED_PACKETS or size > MAX_UNMERGED_BYTES:
                return entries, False
            entries.append(entry)
            size += _size(_packets([entry]))
        return entries, True

    def _readable(self) -> tuple[Layers, list[LogEntry]]:
        deadline = self._table.clock.after(CATALOGUE_CATCH_UP_SECONDS)
        while True:
            entries, are_all = self._unmerged(state := self._state())
            if are_all:
                return state, entries
            if self._table.clock.now() >= deadline:
                raise Unavailable("The catalogue is being put in order after many writes. Try again in a minute.")
            self._merge_once(deadline)

    def _merge_once(self, deadline: datetime) -> bool:
        """Says whether it got any further."""
        state = self._state()
        entries, _ = self._unmerged(state)
        if (merge := state.merge or _due(state, entries)) is None:
            return False
        entries, blocks = [each for each in entries if each.position <= merge.through.position], list(merge.blocks)
        for items in in_packets(
            self._merged(entries, state.layers[: merge.depth], blocks[-1].last_id if blocks else "")
        ):
            if len(blocks) > len(merge.blocks) and self._table.clock.now() >= deadline:
                return self._save(state.but(merge=merge.but(blocks=tuple(blocks))))
            blocks.append(self._block(items, merge.through.position))
        return self._save(
            state.but(through=merge.through, layers=(tuple(blocks), *state.layers[merge.depth :]), merge=None)
        )

    def _block(self, items: list[Item], position: int) -> Block:
        documents = [item.as_sent(with_position=True) for item in items]
        blob, data = formed(self._table.clock, CATALOGUE, position, documents, CONTRACT_VERSION)

        def keep(work: UnitOfWork) -> None:
            if work.get(StoredBlob, blob_key(CATALOGUE, blob.checksum), likely_absent=True) is None:
                self._blobs.keep(work, CATALOGUE, blob, "erp", data, position)

        self._table.change(keep)
        return Block(last_id=items[-1].id, blob=blob)

    def _save(self, state: Layers) -> bool:
        """Not where someone else has merged meanwhile."""

        def commit(work: UnitOfWork) -> bool:
            is_unchanged = (work.get(Layers, key_of(state)) or Layers()).etag == state.etag
            return is_unchanged and bool(work.put(state))

        return self._table.change(commit)

    def _merged(self, entries: list[LogEntry], layers: Sequence[Layer], after: str) -> Iterator[Item]:
        newest = sorted({item.id: item for item in self._read(_packets(entries))}.values())
        rows = [newest, *(self._layer_after(layer, after) for layer in layers)]
        merged = heapq.merge(*rows, key=attrgetter("id"))  # of equal IDs, the one from the first row comes first
        return (next(same) for item_id, same in groupby(merged, attrgetter("id")) if item_id > after)

    def _layer_after(self, layer: Layer, after: str) -> Iterator[Item]:
        return (item for block in layer if block.last_id > after for item in self._read([block.blob]))

    def _read(self, blobs: Sequence[Blob]) -> Iterator[Item]:
        stored = self._table.get_many(StoredBlob, keys := [blob_key(CATALOGUE, blob.checksum) for blob in blobs])
        for key in keys:
            if key not in stored:
                raise Damaged(f"A packet of the catalogue is missing: the item with pk {key.pk}.")
            content = packet.read(self._blobs.read(stored[key]), {})
            for revision, body in content:
                position = revision.order or content.manifest.number
                yield Item(revision.id, revision.number, position, revision.cancelled, body)


def _due(state: Layers, entries: list[LogEntry]) -> Merge | None:
    size, depth = _size(_packets(entries)), 0
    worth_it = min(MERGE_FROM_BYTES, _size_of(*state.layers) // GROWTH)
    if not entries or (len(entries) < MERGE_FROM_PACKETS and size < worth_it):
        return None
    while depth < len(state.layers) and size * GROWTH >= _size_of(state.layers[depth]):
        size, depth = size + _size_of(state.layers[depth]), depth + 1
    return Merge(through=Cursor(position=entries[-1].position, tag=entries[-1].entry.tag), depth=depth)
