"""A DynamoDB table of records: consistent reads by key, ordered lists, and changes that commit together."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from towline.aws.clients import retrying
from towline.batching import in_halves
from towline.clock import Clock
from towline.errors import Invalid, TransientError
from towline.model import Record, Text
from towline.paging import BAD_CURSOR
from towline.store.records import (
    INDEX,
    INDEX_PARTITION,
    INDEX_SORT,
    MAX_SORT_KEY_BYTES,
    DamagedItem,
    Item,
    Key,
    from_item,
    key_of,
    to_item,
)
from towline.store.unit_of_work import ETAG_BYTES, TransactionTooLarge, UnitOfWork, WriteConflict

MAX_KEYS_PER_READ = 100
MAX_ITEMS_PER_WRITE = 25
FIRST, LAST = " ", "\U0010ffff"
_KEY = TypeAdapter[Any](tuple[Text, Text], config={"defer_build": True})

OnDamage = Callable[[DamagedItem], object]


@dataclass(frozen=True)
class KeyRange:
    """A range of sort keys, both ends included, and where to go on within it."""

    low: str = FIRST
    high: str = LAST
    after: str | None = None
    backwards: bool = False
    fetch: int = 100
    """How many items one call asks for."""

    @classmethod
    def under(cls, prefix: str, **rest: Any) -> KeyRange:
        return cls(prefix or FIRST, prefix + LAST, **rest)

    def ends(self) -> tuple[str, str]:
        if self.after is None:
            return self.low, self.high
        return (self.low, min(self.high, self.after)) if self.backwards else (max(self.low, self.after), self.high)


WHOLE = KeyRange()


class Table:
    def __init__(self, client: Any, name: str, clock: Clock) -> None:
        self.client, self.name, self.clock = client, name, clock

    def change[T](self, decide: Callable[[UnitOfWork], T], hints: Iterable[Record] = ()) -> T:
        """Runs `decide` and commits what it wrote, on condition that nothing it overwrites has changed since it
        was read. Otherwise it runs again on fresh reads. `hints` are records read earlier: they spare the first
        run its reads."""
        run = partial(self._run, decide)
        try:
            return run(UnitOfWork(self, hints, first=True))
        except WriteConflict:
            return retrying(self.clock, lambda: run(UnitOfWork(self)), on=WriteConflict)

    @staticmethod
    def _run[T](decide: Callable[[UnitOfWork], T], work: UnitOfWork) -> T:
        result = decide(work)
        work.commit()
        return result

    def change_each[S, T](
        self, decide: Callable[[UnitOfWork, Sequence[S]], list[T]], subjects: Sequence[S], hints: Sequence[Record] = ()
    ) -> list[T]:
        """A change to several independent subjects: in one transaction if they fit and nobody keeps getting in
        the way, and otherwise in halves."""

        def together(some: Sequence[S]) -> list[T]:
            return self.change(lambda work: decide(work, some), hints)

        return in_halves(together, subjects, on=(TransactionTooLarge, WriteConflict))

    def items(self, keys: Iterable[Key]) -> dict[Key, Item]:
        """Consistent reads, in one call for each 100 keys."""
        found: dict[Key, Item] = {}
        wanted = [key.attributes() for key in dict.fromkeys(keys) if key.possible]

        def read_some() -> None:
            asked = wanted[:MAX_KEYS_PER_READ]
            reply = self.client.batch_get_item(RequestItems={self.name: {"Keys": asked, "ConsistentRead": True}})
            found.update((Key.of(item), item) for item in reply["Responses"].get(self.name, []))
            left = reply.get("UnprocessedKeys", {}).get(self.name, {}).get("Keys", [])
            wanted[: len(asked)] = left
            if len(left) == len(asked):
                raise TransientError("DynamoDB is throttling reads; try again.")

        while wanted:
            retrying(self.clock, read_some)
        return found

    def overwrite(self, records: Iterable[Record]) -> None:
        """With no condition, at half the price of a transaction. It is only for records that never differ."""
        once_each = {key_of(each): each for each in records}.values()
        wanted = [
            {"PutRequest": {"Item": to_item(each.but(etag=self.clock.random_id(ETAG_BYTES)))}} for each in once_each
        ]

        def write_some() -> None:
            asked = wanted[:MAX_ITEMS_PER_WRITE]
            reply = self.client.batch_write_item(RequestItems={self.name: asked})
            wanted[: len(asked)] = left = reply.get("UnprocessedItems", {}).get(self.name, [])
            if len(left) == len(asked):
                raise TransientError("DynamoDB is throttling writes; try again.")

        while wanted:
            retrying(self.clock, write_some)

    def get[R: Record](self, kind: type[R], key: Key) -> R | None:
        return self.get_many(kind, [key]).get(key)

    def get_many[R: Record](self, kind: type[R], keys: Iterable[Key]) -> dict[Key, R]:
        return {key: from_item(kind, item) for key, item in self.items(keys).items()}

    def get_readable[R: Record](self, kind: type[R], keys: Iterable[Key], damaged: OnDamage | None = None) -> list[R]:
        """Those that are there, in the keys' order. One that cannot be read goes to `damaged`."""
        found = self.items(keys := list(keys))
        return list(readable(kind, (found[key] for key in keys if key in found), damaged))

    def partition_items(self, pk: str, key_range: KeyRange = WHOLE) -> Iterator[Item]:
        """The items under one partition key, read consistently."""
        return self._query("pk", "sk", pk, key_range, ConsistentRead=True)

    def partition[R: Record](self, kind: type[R], pk: str, key_range: KeyRange = WHOLE) -> Iterator[R]:
        return (from_item(kind, item) for item in self.partition_items(pk, key_range))

    def index_items(self, partitions: Sequence[str], key_range: KeyRange = WHOLE, **options: Any) -> Iterator[Item]:
        """The items of some index partitions, merged in order. The index lags, so each is only a hint."""
        queries = [
            self._query(INDEX_PARTITION, INDEX_SORT, each, key_range, IndexName=INDEX, **options) for each in partitions
        ]
        return heapq.merge(*queries, key=lambda item: item[INDEX_SORT]["S"], reverse=key_range.backwards)

    def index[R: Record](
        self, kind: type[R], partitions: Sequence[str], key_range: KeyRange = WHOLE, damaged: OnDamage | None = None
    ) -> Iterator[R]:
        return readable(kind, self.index_items(partitions, key_range), damaged)

    def estimated_items(self) -> int:
        """DynamoDB counts them about every six hours."""
        return int(retrying(self.clock, partial(self.client.describe_table, TableName=self.name))["Table"]["ItemCount"])

    def scan(self, cursor: str | None, limit: int, segment: int = 0, of: int = 1) -> tuple[list[Item], str | None]:
        """One page of a segment of the table, and where the next begins."""
        try:
            after = Key(*_KEY.validate_json(cursor)) if cursor else None
        except ValidationError:
            raise Invalid(BAD_CURSOR) from None
        if after and not after.possible:
            raise Invalid(BAD_CURSOR)
        start = {"ExclusiveStartKey": after.attributes()} if after else {}
        share = {"Segment": segment, "TotalSegments": of} if of > 1 else {}
        read = partial(self.client.scan, TableName=self.name, Limit=limit, ConsistentRead=True, **start, **share)
        reply = retrying(self.clock, read)
        last = reply.get("LastEvaluatedKey")
        return reply["Items"], last and _KEY.dump_json(tuple(Key.of(last))).decode()

    def _query(self, partition: str, sort: str, value: str, key_range: KeyRange, **options: Any) -> Iterator[Item]:
        low, high = key_range.ends()
        if low > high or not Key(value).possible:
            return
        values = {":value": value, ":low": _cut(low) or "\0", ":high": _cut(high, upwards=True) or "\0"}
        for item in self._pages(
            self.client.query,
            KeyConditionExpression="#partition = :value AND #sort BETWEEN :low AND :high",
            ExpressionAttributeNames={"#partition": partition, "#sort": sort},
            ExpressionAttributeValues={name: {"S": text} for name, text in values.items()},
            ScanIndexForward=not key_range.backwards,
            Limit=key_range.fetch + 2,  # the row that the cursor names, and one that shows whether more follow
            **options,
        ):
            if low <= item[sort]["S"] <= high and item[sort]["S"] != key_range.after:
                yield item

    def _pages(self, operation: Callable[..., Item], **request: Any) -> Iterator[Item]:
        while True:
            reply = retrying(self.clock, partial(operation, TableName=self.name, **request))
            yield from reply["Items"]
            if "LastEvaluatedKey" not in reply:
                return
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]


def _cut(bound: str, upwards: bool = False) -> str:
    """A query's bound must fit a sort key. The one returned does, and leaves out no key that the given one takes."""
    if len(bound.encode()) <= MAX_SORT_KEY_BYTES:
        return bound
    kept = bound.encode()[:MAX_SORT_KEY_BYTES].decode(errors="ignore")
    last_that_fits = ("", "\x7f", "\u07ff", "\uffff")[MAX_SORT_KEY_BYTES - len(kept.encode())]
    return kept + last_that_fits if upwards else kept


def readable[R: Record](kind: type[R], items: Iterable[Item], damaged: OnDamage | None = None) -> Iterator[R]:
    """Decodes items. With `damaged`, one that cannot be read goes there and holds up no other."""
    for item in items:
        try:
            yield from_item(kind, item)
        except DamagedItem as error:
            if damaged is None:
                raise
            damaged(error)
