"""Names for the things that a trace follows, and the stored links that lead to them."""

from collections.abc import Iterator
from typing import Literal

from towline.contract.envelope import SourceType
from towline.model import MAX_ID_BYTES, Model, Record, digest
from towline.store.records import IndexKey, Key, joined, shard_of, stored_as
from towline.store.table import KeyRange, Table

Kind = Literal["any", "parent", "request", "fee", "event", "source", "bill", "packet", "document", "case"]


class Ref(Model):
    """Names a thing. The ID that a person gives may be of any kind."""

    kind: Kind
    id: str
    tenant_id: str | None = None
    """Of a bill, whose ID is unique only there."""
    source_type: SourceType | None = None

    def may_be(self, kind: Kind) -> bool:
        return self.kind in ("any", kind)

    def may_be_of(self, source_type: str | None) -> bool:
        return None in (self.source_type, source_type) or self.source_type == source_type


class Link(Record):
    """Leads a trace from an ID that is in no key to the thing that it belongs to."""

    kind: Kind
    id: str
    to: Ref
    tenant_id: str | None

    @property
    def position(self) -> str:
        return joined(self.tenant_id or "", self.id, self.to.source_type or "", self.to.id)


PARENTS = "parents"
"""In the index: the links from inbounds and containers, which so list all fees."""


def _links_partition(identifier: str) -> str:
    return joined("link", identifier)


stored_as(
    Link,
    "link",
    lambda it: Key(_links_partition(it.id), joined(it.kind, digest(it.to.model_dump_json(), 20))),
    lambda it: IndexKey(shard_of(PARENTS, it.to.id), it.position) if it.kind == "parent" else None,
)


def named_id(value: object) -> str | None:
    """From a body that was refused, and so may hold anything."""
    text = str(value) if isinstance(value, str | int) else ""
    return text if text.isprintable() and 0 < len(text.encode()) <= MAX_ID_BYTES else None


def links_from(table: Table, identifier: str, kind: Kind) -> Iterator[Link]:
    key_range = KeyRange.under("" if kind == "any" else kind, fetch=1000)
    return table.partition(Link, _links_partition(identifier), key_range)
