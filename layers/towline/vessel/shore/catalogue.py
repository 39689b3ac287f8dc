"""The catalogue: written once, for every vessel. Items share records by a hash of their ID, so that 20,000 of them
take a few transactions, not hundreds."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import Field

from towline import exact_json
from towline.batching import batched
from towline.errors import Invalid, NotFound, Refused, TowlineError
from towline.model import Id, Input, Model, Page, Paging, Record
from towline.paging import page_of, position_of
from towline.store.records import Key, joined, key_of, stored_as
from towline.store.table import KeyRange
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.types import CATALOGUE_ITEM, Types, body_text
from towline.vessel.protocol.packet import Revision
from towline.vessel.shore.blob_store import BlobStore
from towline.vessel.shore.erp_writes import changes_nothing, send
from towline.vessel.shore.log_store import CATALOGUE, head_key, head_of

SHARDS = 512
SHARDS_PER_TRANSACTION = 64
MAX_SHARD_BYTES = 350_000
MAX_BULK_ITEMS = 50_000


class NewItem(Input):
    id: Id
    body: dict[str, Any]


class NewItems(Input):
    items: list[NewItem] = Field(max_length=MAX_BULK_ITEMS)


class Written(Model):
    written: int
    unchanged: int


class ItemView(Model):
    type: str = CATALOGUE_ITEM
    id: str
    revision: int
    body: dict[str, Any]


class ShardEntry(NamedTuple):
    revision: int
    position: int
    body: str


class CatalogueShard(Record):
    number: int
    entries: dict[str, ShardEntry] = Field(default_factory=dict, alias="cards")

    def view(self, item_id: str) -> ItemView:
        return ItemView(
            id=item_id, revision=self.entries[item_id].revision, body=exact_json.loads(self.entries[item_id].body)
        )


stored_as(CatalogueShard, "drawer", lambda shard: Key(CATALOGUE, joined(shard.number)))


def _shard_of(item_id: str) -> CatalogueShard:
    return CatalogueShard(number=zlib.crc32(item_id.encode()) % SHARDS)


class Catalogue:
    def __init__(self, blobs: BlobStore, types: Types) -> None:
        self._blobs, self._table, self._types = blobs, blobs.table, types

    def write(self, items: Sequence[NewItem]) -> Written:
        """Checks every item before it writes any. If it is cut off, sending the same items again finishes it."""
        by_shard: dict[int, dict[str, tuple[str, Any]]] = defaultdict(dict)
        for index, item in enumerate(items):
            shard, text = by_shard[_shard_of(item.id).number], body_text(item.body)
            try:
                if item.id in shard:
                    raise Invalid("This ID occurs twice.")
                shard[item.id] = text, self._types.accept(CATALOGUE_ITEM, item.id, text, "erp")
            except TowlineError as error:
                raise Invalid(f"Item {index + 1} ({item.id}): {error}", code=error.code) from None
        groups, written = sorted(by_shard.items()), 0
        for part in batched(groups, SHARDS_PER_TRANSACTION):
            written += sum(self._table.change_each(self._fill, part))
        return Written(written=written, unchanged=len(items) - written)

    def _fill(self, work: UnitOfWork, groups: Sequence[tuple[int, dict[str, tuple[str, Any]]]]) -> list[int]:
        work.load([head_key(CATALOGUE), *(key_of(CatalogueShard(number=number)) for number, _ in groups)])
        position, changed = head_of(work, CATALOGUE).position + 1, dict[str, ShardEntry]()
        for number, items in groups:
            shard, entries = (
                work.get(CatalogueShard, key_of(CatalogueShard(number=number))) or CatalogueShard(number=number),
                {},
            )
            for item_id, (text, body) in items.items():
                entry = shard.entries.get(item_id)
                if not (entry and changes_nothing(work, CATALOGUE, entry.position, entry.body, body)):
                    entries[item_id] = ShardEntry(entry.revision + 1 if entry else 1, position, text)
            if entries:
                shard = work.put(shard.but(entries=shard.entries | entries))
                if len(shard.model_dump_json().encode()) > MAX_SHARD_BYTES:
                    raise Refused("The catalogue is full: it holds about a million items of usual size.")
                changed |= entries
        if changed:
            revisions = [
                (Revision(type=CATALOGUE_ITEM, id=id, number=entry.revision), entry.body)
                for id, entry in sorted(changed.items())
            ]
            send(work, self._blobs, CATALOGUE, revisions)
        return [len(changed)]

    def get(self, item_id: str) -> ItemView:
        if not (found := self.found([item_id])):
            raise NotFound("The catalogue has no item of this ID.")
        return found[0]

    def found(self, item_ids: Sequence[str]) -> list[ItemView]:
        keys = {item_id: key_of(_shard_of(item_id)) for item_id in item_ids}
        shards = self._table.get_many(CatalogueShard, keys.values())
        return [shards[key].view(each) for each, key in keys.items() if key in shards and each in shards[key].entries]

    def listed(self, paging: Paging) -> Page[ItemView]:
        after = position_of(paging) or ""

        def rows() -> Iterator[tuple[str, ItemView]]:
            for shard in self._table.partition(
                CatalogueShard, CATALOGUE, KeyRange(after.partition("#")[0] or " ", fetch=20)
            ):
                positions = sorted((joined(shard.number, item_id), item_id) for item_id in shard.entries)
                yield from ((position, shard.view(item_id)) for position, item_id in positions if position > after)

        return page_of(rows(), paging.limit)
