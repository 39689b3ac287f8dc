"""How a record is kept as a DynamoDB item. Each subject says, with `stored_as`, where its records go.

Format 1: the keys `pk` and `sk`; `t`, the kind; `v`, the format; `r`, the etag, which every write replaces; and the
record's JSON, in `d`, or deflated in `z` where that may save a write unit. An item that is listed somewhere also has
`shelf` and `place`, the partition key and sort key of the table's one sparse index.
"""

import zlib
from base64 import b64decode
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

from towline.errors import Damaged
from towline.model import Record, digest, iso

FORMAT = 1
INDEX, INDEX_PARTITION, INDEX_SORT = "shelves", "shelf", "place"
PLAIN_ITEM_BYTES = 980  # with its attributes' names and etag, such an item stays within one write unit of 1 KB
MAX_PARTITION_KEY_BYTES = 2048
MAX_SORT_KEY_BYTES = 1024
SHARDS = 4  # one partition takes 1,000 writes a second

Item = dict[str, Any]


class Key(NamedTuple):
    pk: str
    sk: str = "-"

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(item["pk"]["S"], item["sk"]["S"])

    @property
    def possible(self) -> bool:
        """DynamoDB refuses any other key, even in a read."""
        return 0 < len(self.pk.encode()) <= MAX_PARTITION_KEY_BYTES and 0 < len(self.sk.encode()) <= MAX_SORT_KEY_BYTES

    @property
    def subject(self) -> str:
        """The ID in a partition key that was joined from a kind and an ID. Several IDs are parted by colons."""
        parts = self.pk.split("#")[1:] or [self.pk]
        return ":".join("\\".join(each.replace("\\+", "#") for each in part.split("\\\\")) for part in parts)

    def attributes(self) -> Item:
        return {"pk": {"S": self.pk}, "sk": {"S": self.sk}}


class IndexKey(NamedTuple):
    """Where a record is listed. No other record of the partition has its sort key."""

    partition: str
    sort: str


@lru_cache(maxsize=4096)  # one event's keys are each asked for several times
def joined(*parts: str | int) -> str:
    """A key of several parts. A separator inside a part is escaped, and numbers sort as numbers."""
    return "#".join(
        [f"{part:010}" if isinstance(part, int) else part.replace("\\", "\\\\").replace("#", "\\+") for part in parts]
    )


def shards(*states: str) -> list[str]:
    return [f"{state}#{number}" for state in states for number in range(SHARDS)]


def shard_of(state: str, subject: str) -> str:
    return f"{state}#{zlib.crc32(subject.encode()) % SHARDS}"


def due_index_key(state: str, subject: str, due: datetime | None, since: datetime) -> IndexKey | None:
    """Where a job waits: in one of its state's shards, in order of its due time."""
    return IndexKey(shard_of(state, subject), f"{iso(due)}#{iso(since)}#{digest(subject, 12)}") if due else None


class _Layout(NamedTuple):
    kind: str
    key: Callable[[Any], Key]
    index_key: Callable[[Any], IndexKey | None]


_LAYOUTS: dict[type[Record], _Layout] = {}
KINDS: dict[str, type[Record]] = {}


def stored_as[R: Record](
    model: type[R], kind: str, key: Callable[[R], Key], index_key: Callable[[R], IndexKey | None] = lambda _: None
) -> None:
    _LAYOUTS[model], KINDS[kind] = _Layout(kind, key, index_key), model


def key_of(record: Record) -> Key:
    return _LAYOUTS[type(record)].key(record)


def model_of(item: Item) -> type[Record] | None:
    return KINDS.get(item.get("t", {}).get("S"))


def etag_of(item: Item | None) -> str | None:
    return None if item is None else str(item.get("r", {}).get("S", ""))


class DamagedItem(Damaged):
    def __init__(self, model: type[Record], item: Item, cause: str) -> None:
        pk, sk = Key.of(item)
        super().__init__(f"The stored item with pk {pk} and sk {sk} cannot be read: {cause}.")
        self.model, self.item = model, item


def to_item(record: Record) -> Item:
    data, layout = record.__pydantic_serializer__.to_json(record, exclude_defaults=True), _LAYOUTS[type(record)]
    key, index_key = layout.key(record), layout.index_key(record)
    item = key.attributes() | {"t": {"S": layout.kind}, "v": {"N": str(FORMAT)}, "r": {"S": record.etag}}
    if index_key:
        item |= {INDEX_PARTITION: {"S": index_key.partition}, INDEX_SORT: {"S": index_key.sort}}
    if len(data) + len("".join((*key, *(index_key or ()))).encode()) <= PLAIN_ITEM_BYTES:
        item["d"] = {"S": data.decode()}
    else:
        item["z"] = {"B": _deflated(data)}
    return item


def from_item[R: Record](model: type[R], item: Item) -> R:
    """Takes an item as the API returns it, or as a stream record carries it, with binary in base64."""
    try:
        if int(item["v"]["N"]) != FORMAT:
            raise DamagedItem(model, item, f"it has format {item['v']['N']}, and this release knows {FORMAT}")
        record = model.model_validate_json(json_of(item))
    except (KeyError, ValueError, zlib.error) as error:
        raise DamagedItem(model, item, "it is damaged") from error
    record.__dict__["etag"] = etag_of(item)
    return record


def json_of(item: Item) -> str | bytes:
    if "d" in item:
        return str(item["d"]["S"])
    packed = item["z"]["B"]
    return zlib.decompress(b64decode(packed) if isinstance(packed, str) else packed)


def is_filed_right(record: Record, item: Item) -> bool:
    """Whether the item has the keys, in the table and in the index, that its record calls for."""
    right = to_item(record)
    return all(item.get(name) == right.get(name) for name in ("pk", "sk", INDEX_PARTITION, INDEX_SORT))


def _deflated(data: bytes) -> bytes:
    """With tables no larger than the data, since setting them up costs more than deflating a kilobyte."""
    bits = min(max(len(data).bit_length(), 9), zlib.MAX_WBITS)
    deflater = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=bits, memLevel=bits - 6)
    return deflater.compress(data) + deflater.flush()
