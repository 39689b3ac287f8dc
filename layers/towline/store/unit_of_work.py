"""A unit of work: what was read, what is to be written, and the one conditional write that commits it."""

import secrets
from collections.abc import Callable, Iterable
from typing import Any, Protocol, cast

from botocore.exceptions import ClientError

from towline.aws.clients import error_code, left_to_the_sweeper, retrying, sorting_faults
from towline.clock import Clock
from towline.errors import TransientError, Unavailable
from towline.model import Record
from towline.store.records import (
    INDEX_PARTITION,
    INDEX_SORT,
    DamagedItem,
    Item,
    Key,
    etag_of,
    from_item,
    key_of,
    to_item,
)

MAX_ACTIONS = 100
MAX_TRANSACTION_BYTES = 3_500_000  # DynamoDB takes 4 MB, keys included
ETAG_BYTES = 6

_TRANSIENT_REASONS = {"TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded", "RequestLimitExceeded"}


class WriteConflict(Unavailable):
    """Someone else changed a record between our read and our write. Nothing was written."""


class TransactionTooLarge(Exception):
    """More than one transaction holds. Nothing was written, and the caller should take smaller steps."""


class Store(Protocol):
    client: Any
    name: str
    clock: Clock

    def items(self, keys: Iterable[Key]) -> dict[Key, Item]: ...


class UnitOfWork:
    """Reads see earlier writes of the same work. Each write is conditional on the etag that was read, or on
    the key being free where nothing was."""

    def __init__(self, table: Store, hints: Iterable[Record] = (), first: bool = False) -> None:
        self._table, self._first, self.clock = table, first, table.clock
        self.etag = table.clock.random_id(ETAG_BYTES)
        self._seen: dict[Key, Record | Item | None] = {key_of(hint): hint for hint in hints}
        self._etags: dict[Key, str | None] = {key: cast(Record, hint).etag for key, hint in self._seen.items()}
        self._written: dict[Key, None] = {}
        self._guarded: dict[Key, None] = {}
        self._afterwards: list[Callable[[], object]] = []

    def load(self, keys: Iterable[Key]) -> None:
        """Reads ahead, in one call."""
        missing = [key for key in keys if key not in self._seen]
        found = self._table.items(missing)
        for key in missing:
            self._seen[key], self._etags[key] = found.get(key), etag_of(found.get(key))

    def get[R: Record](self, kind: type[R], key: Key, likely_absent: bool = False) -> R | None:
        """With `likely_absent` the first run reads nothing. The caller must then write the key: that write's
        condition is what checks the guess."""
        if key not in self._seen:
            if likely_absent and self._first:
                return None
            self.load([key])
        seen = self._seen[key]
        if isinstance(seen, dict):
            seen = self._seen[key] = from_item(kind, seen)
        return cast(R | None, seen)

    def is_damaged(self, kind: type[Record], key: Key) -> bool:
        try:
            self.get(kind, key)
        except DamagedItem:
            return True
        return False

    def put[R: Record](self, record: R) -> R:
        """Returns the record as it will be stored, which can be a hint to a later change."""
        record = record.but(etag=self.etag)
        key = key_of(record)
        self._seen[key], self._written[key] = record, None
        return record

    def put_if_absent(self, record: Record) -> None:
        """For a record that is nearly always new, so the first run reads nothing."""
        if self.get(type(record), key_of(record), likely_absent=True) is None:
            self.put(record)

    def overwrite[R: Record](self, record: R) -> R:
        """The same, but it takes the place of one that is there."""
        self.get(type(record), key_of(record), likely_absent=True)
        return self.put(record)

    def delete(self, key: Key) -> None:
        self._seen[key], self._written[key] = None, None

    def unindex(self, key: Key) -> None:
        """Takes an item that cannot be read out of the index, and leaves the rest of it alone."""
        stored = self._seen[key]
        if isinstance(stored, dict) and INDEX_PARTITION in stored:
            kept = {name: value for name, value in stored.items() if name not in (INDEX_PARTITION, INDEX_SORT)}
            self._seen[key], self._written[key] = kept | {"r": {"S": self.etag}}, None

    def guard(self, key: Key) -> None:
        """Commits only if this record, which is read but not written, is still as it was read."""
        self.load([key])
        self._guarded[key] = None

    @property
    def size(self) -> int:
        """The actions that a commit would now take."""
        return len(self._written) + len(self._guarded)

    def afterwards(self, action: Callable[[], object]) -> None:
        """Runs after the commit. It may be lost, so it must be only a shortcut to what a sweeper would do."""
        self._afterwards.append(action)

    def commit(self) -> None:
        if self._written:
            self._write()
        for action in self._afterwards:
            with left_to_the_sweeper():
                action()

    def _write(self) -> None:
        actions = [self._action(key) for key in self._written | self._guarded]
        if len(actions) > MAX_ACTIONS or sum(map(_size, actions)) > MAX_TRANSACTION_BYTES:
            raise TransactionTooLarge(f"{len(actions)} actions do not fit one transaction")
        unsure, token = False, secrets.token_hex(16)  # with one token, DynamoDB applies a re-sent transaction once

        def send() -> None:
            nonlocal unsure
            try:
                with sorting_faults():
                    self._send(actions, token)
            except TransientError:
                unsure = True
                raise
            except WriteConflict:
                if not (unsure and self._landed()):
                    raise

        retrying(self._table.clock, send)

    def _landed(self) -> bool:
        """A write that is sent again fails against its own first attempt; its etag shows that."""
        return any(etag_of(item) == self.etag for item in self._table.items(self._written).values())

    def _action(self, key: Key) -> Item:
        request: Item = {"TableName": self._table.name}
        etag, seen = self._etags.get(key), self._seen[key]
        if etag is None:
            request["ConditionExpression"] = "attribute_not_exists(pk)"
        elif etag:
            request |= {"ConditionExpression": "r = :read", "ExpressionAttributeValues": {":read": {"S": etag}}}
        else:
            request["ConditionExpression"] = "attribute_not_exists(r)"
        if key not in self._written:
            return {"ConditionCheck": request | {"Key": key.attributes()}}
        if seen is None:
            return {"Delete": request | {"Key": key.attributes()}}
        return {"Put": request | {"Item": seen if isinstance(seen, dict) else to_item(seen)}}

    def _send(self, actions: list[Item], token: str) -> None:
        client = self._table.client
        try:
            match actions:  # a transaction costs twice as much, so a lone write goes without one
                case [{"Put": request}]:
                    client.put_item(**request)
                case [{"Delete": request}]:
                    client.delete_item(**request)
                case _:
                    client.transact_write_items(TransactItems=actions, ClientRequestToken=token)
        except ClientError as error:
            reasons = {reason.get("Code") for reason in error.response.get("CancellationReasons", [])}
            if "ConditionalCheckFailed" in reasons or error_code(error) == "ConditionalCheckFailedException":
                raise WriteConflict("Others are changing the same records; try again.") from error
            if reasons & _TRANSIENT_REASONS:
                raise TransientError("DynamoDB cancelled the transaction because it is busy; try again.") from error
            raise


def _size(action: Item) -> int:
    item = action.get("Put", {}).get("Item", {})
    return len(item.get("z", {}).get("B", b"")) + 4096
