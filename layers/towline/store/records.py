"""How a model is kept as a DynamoDB item.

Format 1: the keys `pk` and `sk`; `t`, the kind; `v`, the format; `r`, a random etag that every write replaces; and
the model's JSON, in `d`, or deflated in `z` where that may save a write unit. An item that is listed somewhere also
has `shelf` and `place`, the keys of the table's one sparse index.
"""

import zlib
from base64 import b64decode
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field

from towline.model import Model, digest, iso

FORMAT = 1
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

    def attributes(self) -> Item:
        return {"pk": {"S": self.pk}, "sk": {"S": self.sk}}


class IndexKey(NamedTuple):
    """Where a record is listed: a shelf, and a place on it that no other record has."""

    shelf: str
    place: str


@lru_cache(maxsize=4096)  # one event's keys are each asked for several times
def joined(*parts: str | int) -> str:
    """A key of several parts. A separator inside a part is escaped, and numbers sort as numbers."""
    return "#".join(
        [f"{part:010}" if isinstance(part, int) else part.replace("\\", "\\\\").replace("#", "\\+") for part in parts]
    )


def subject_of(pk: str) -> str:
    """The ID in a partition key that was joined from a kind and an ID."""
    return "\\".join(part.replace("\\+", "#") for part in pk.partition("#")[2].split("\\\\"))


def shard(shelf: str, identifier: str) -> str:
    return f"{shelf}#{zlib.crc32(identifier.encode()) % SHARDS}"


def shards(shelf: str) -> list[str]:
    return [f"{shelf}#{number}" for number in range(SHARDS)]


def due_index_key(state: str, subject: str, due: datetime, since: datetime) -> IndexKey:
    """Where work waits: on a sharded shelf, in order of its due time."""
    return IndexKey(shard(state, subject), f"{iso(due)}#{iso(since)}#{digest(subject, 12)}")


def etag_of(item: Item | None) -> str | None:
    return None if item is None else str(item.get("r", {}).get("S", ""))


def _deflated(data: bytes) -> bytes:
    """With tables no larger than the data, since setting them up costs more than deflating a kilobyte."""
    bits = min(max(len(data).bit_length(), 9), zlib.MAX_WBITS)
    deflater = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=bits, memLevel=bits - 6)
    return deflater.compress(data) + deflater.flush()


class DamagedItem(Exception):
    """An item that is damaged, or that a later release wrote."""

    def __init__(self, item: Item, cause: str) -> None:
        super().__init__(f"The stored item {item['pk']['S']} cannot be read: {cause}")
        self.item = item


class Record(Model):
    KIND: ClassVar[str]

    etag: str | None = Field(default=None, exclude=True, repr=False)

    @property
    def key(self) -> Key:
        raise NotImplementedError

    @property
    def spot(self) -> IndexKey | None:
        return None

    def to_item(self) -> Item:
        data = self.__pydantic_serializer__.to_json(self, exclude_defaults=True)
        key, spot = self.key, self.spot
        item = key.attributes() | {"t": {"S": self.KIND}, "v": {"N": str(FORMAT)}, "r": {"S": self.etag}}
        if spot:
            item |= {"shelf": {"S": spot.shelf}, "place": {"S": spot.place}}
        if len(data) + len("".join((*key, *(spot or ()))).encode()) <= PLAIN_ITEM_BYTES:
            item["d"] = {"S": data.decode()}
        else:
            item["z"] = {"B": _deflated(data)}
        return item

    @classmethod
    def from_item(cls, item: Item) -> Self:
        """Takes an item as the API returns it, or as a stream record carries it, with binary in base64."""
        try:
            if int(item["v"]["N"]) != FORMAT:
                raise DamagedItem(item, f"it has format {item['v']['N']}, and this release knows {FORMAT}")
            if "d" in item:
                data = item["d"]["S"]
            else:
                packed = item["z"]["B"]
                data = zlib.decompress(b64decode(packed) if isinstance(packed, str) else packed)
            record = cls.model_validate_json(data)
        except (KeyError, ValueError, zlib.error) as error:
            raise DamagedItem(item, f"it is damaged ({type(error).__name__})") from error
        record.__dict__["etag"] = etag_of(item)
        return record
